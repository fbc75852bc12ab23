#include "cli/arguments.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <iostream>

#include "reporter/model/units.h"
#include "text/input_error.h"
#include "text/plain_text.h"

namespace warpwise::cli {
namespace {

namespace po = boost::program_options;

po::options_description describe(const Syntax& syntax, bool is_for_help) {
  po::options_description description("Options", 100, 60);
  for (const Option& option : syntax.options) {
    if (option.help == nullptr) {
      if (!is_for_help) description.add_options()(option.name, po::value<std::string>());
    } else if (option.value == nullptr) {
      description.add_options()(option.name, option.help);
    } else if (std::string_view(option.value).ends_with("...")) {
      description.add_options()(option.name, po::value<Words>()->multitoken()->value_name(option.value),
                                option.help);
    } else {
      description.add_options()(option.name, po::value<std::string>()->value_name(option.value), option.help);
    }
  }
  description.add_options()("help,h", "show this text");
  return description;
}

// Boost also offers an option's value to this parser, alone, to see whether it is an option. So a last word
// is left to its own rules, which make it an operand anyway.
std::vector<po::option> take_rest_as_operands(Words& words) {
  std::vector<po::option> operands;
  if (words.size() < 2 || words.front().starts_with('-')) return operands;
  for (const std::string& word : words) operands.emplace_back("", Words{word}).position_key = INT_MAX;
  words.clear();
  return operands;
}

}  // namespace

std::optional<Arguments> Arguments::parse(const Syntax& syntax, const Words& words) {
  Arguments arguments;
  arguments.command_ = syntax.command;
  const po::options_description description = describe(syntax, false);
  po::command_line_parser parser(words);
  // With abbreviations, a new option could break a user's script.
  parser.options(description)
      .style(po::command_line_style::unix_style & ~po::command_line_style::allow_guessing);
  if (syntax.operands_end_options) parser.extra_style_parser(take_rest_as_operands);
  try {
    for (const po::option& option : parser.run().options) {
      Words& values = option.string_key.empty() ? arguments.operands_ : arguments.values_[option.string_key];
      values.insert(values.end(), option.value.begin(), option.value.end());
    }
  } catch (const po::error& error) {
    arguments.misuse(error.what());
  }
  if (!arguments.has("help")) return arguments;
  std::cout << "Usage: warpwise " << syntax.command << " [OPTIONS] " << syntax.operands << "\n\n"
            << syntax.purpose << "\n\n"
            << describe(syntax, true) << "\nExamples:\n"
            << syntax.examples;
  return std::nullopt;
}

Words Arguments::list(const std::string& name) const { return has(name) ? values_.at(name) : Words{}; }

Words Arguments::inputs(const Words& names) const {
  Words words = operands_;
  for (const std::string& name : names) std::ranges::copy(list(name), std::back_inserter(words));
  return words;
}

std::optional<std::string> Arguments::text(const std::string& name) const {
  const Words values = list(name);
  if (values.size() > 1) misuse("--" + name + " is given twice");
  return values.empty() ? std::nullopt : std::optional(values.front());
}

std::optional<uint64_t> Arguments::number(const std::string& name, uint64_t least, uint64_t most) const {
  const auto given = text(name);
  if (!given) return std::nullopt;
  const auto value = reporter::parse_size(*given);
  if (!value || *value < least || *value > most)
    refuse(name, fmt::format("a whole number from {} to {}", least, most));
  return value;
}

std::optional<uint64_t> Arguments::duration_ns(const std::string& name) const {
  const auto given = text(name);
  if (!given) return std::nullopt;
  const auto value = reporter::parse_duration_ns(*given);
  if (!value) refuse(name, "seconds, or a time such as 500ms");
  return value;
}

std::string Arguments::choice(const std::string& name, const Words& choices) const {
  return choices[choice_index(name, choices)];
}

size_t Arguments::choice_index(const std::string& name, const Words& choices) const {
  const auto found = std::ranges::find(choices, lower_case(text(name).value_or(choices.front())));
  if (found == choices.end()) refuse(name, "one of " + reporter::joined(choices, ", "));
  return found - choices.begin();
}

std::string Arguments::format(const Words& formats) const {
  constexpr std::pair<std::string_view, const char*> kEndings[] = {
      {".json", "json"}, {".csv", "csv"},          {".md", "markdown"},   {".html", "html"},
      {".xml", "junit"}, {".pftrace", "perfetto"}, {".folded", "folded"}, {".pb.gz", "pprof"}};
  const std::string output = lower_case(text("output").value_or(""));
  for (const auto& [ending, name] : kEndings) {
    if (!has("format") && output.ends_with(ending) && std::ranges::count(formats, name) > 0) return name;
  }
  return choice("format", formats);
}

void Arguments::refuse_together(const std::string& one, const std::string& other) const {
  if (has(one) && has(other)) misuse(fmt::format("--{} and --{} cannot be used together", one, other));
}

void Arguments::refuse(const std::string& name, const std::string& wanted) const {
  throw InputError(fmt::format("--{} takes {}, not '{}'", name, wanted, text(name).value_or("")));
}

void Arguments::misuse(const std::string& message) const {
  throw InputError(fmt::format("{}. See warpwise {} --help", message, command_));
}

}  // namespace warpwise::cli
