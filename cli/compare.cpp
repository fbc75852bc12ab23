#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/split.hpp>

#include "cli/destination.h"
#include "cli/input_files.h"
#include "cli/policy_option.h"
#include "cli/window_options.h"
#include "reporter/compare/compiled_code.h"
#include "reporter/compare/side.h"
#include "reporter/model/units.h"
#include "reporter/page/html.h"
#include "reporter/render/comparison.h"

namespace warpwise::cli {
namespace {

namespace compare = reporter::compare;

Syntax compare_syntax() {
  return {"compare",
          "BASE NEW",
          "Exits 1 if NEW has regressed from BASE. Both are recordings: traces, logs, other profilers' files "
          "or the JSON of\n"
          "`warpwise report`. Or both are compiled code, which needs no GPU: binaries or the JSON of "
          "`warpwise inspect`.",
          "  warpwise compare baseline.json app.wwtrace\n"
          "  warpwise compare old/libsolver.so new/libsolver.so\n"
          "  warpwise compare --base old1.wwtrace old2.wwtrace --new new1.wwtrace new2.wwtrace --format "
          "markdown\n",
          {{"base", "FILE...", "several runs of the baseline"},
           {"new", "FILE...", "several runs of the change"},
           {"threshold", "PERCENT", "the least slowdown that fails (default 5)"},
           {"noise-floor", "PERCENT", "the least that a run's times are taken to vary (default 1.5)"},
           {"gate", "NAME",
            "also fail on more registers, more shared memory or another block; any of: registers, shared or "
            "shape, with commas between"},
           {"strict", nullptr, "exit 3 if a check is unsure"},
           {"allow-incomplete", nullptr, "take an incomplete side, and call counts and totals unsure"},
           {"block", "N", "of compiled code: the threads of a block, where nothing else tells (default 256)"},
           {"blocks-from", "TRACE", "of compiled code: take each kernel's block from this recording"},
           kFromOption,
           kToOption,
           kConfigOption,
           {"format", "FORMAT", "text (default), json, markdown, html or junit"},
           kOutputOption,
           kForceOption}};
}

compare::Policy policy_with_options(const Arguments& arguments) {
  compare::Policy policy = policy_of(arguments);
  for (const auto& [option, target] : {std::pair("threshold", &policy.precision.threshold),
                                       {"noise-floor", &policy.precision.noise_floor}}) {
    const auto given = arguments.text(option);
    if (!given) continue;
    const auto fraction = reporter::parse_percent(*given);
    if (!fraction) arguments.refuse(option, "a percentage, such as 5");
    *target = *fraction;
  }
  for (const std::string& list : arguments.list("gate")) {
    Words gates;
    for (const std::string& gate : boost::split(gates, list, [](char letter) { return letter == ','; })) {
      if (std::ranges::count(compare::kOptionalGates, gate) == 0)
        arguments.misuse("--gate takes registers, shared or shape, not '" + gate + "'");
      policy.gates.insert(gate);
    }
  }
  return policy;
}

compare::Side checked_side(const Arguments& arguments, const Words& paths, const compare::Policy& policy) {
  const reporter::Window window = window_of(arguments);
  compare::Side side =
      compare::read_side(as_recordings(paths, window), {.window = window, .collectives = policy.collectives});
  if (!side.complete && !arguments.has("allow-incomplete")) {
    throw InputError(side.why_incomplete.front() +
                     ". Record it again, or compare what there is with --allow-incomplete");
  }
  return side;
}

// A pipe can be looked at only by using it up, so it is taken for a recording unless another file says
// otherwise.
bool is_of_compiled_code(const Words& names) {
  return std::ranges::any_of(names, [](const std::string& name) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(name, ignored) && compare::holds_compiled_code(name);
  });
}

compare::BlockSources block_sources(const Arguments& arguments) {
  compare::BlockSources sources;
  if (const auto threads = arguments.number("block", 1, 1024))
    sources.default_threads = static_cast<uint32_t>(*threads);
  if (const auto trace = arguments.text("blocks-from"))
    sources.trace = compare::read_side(as_streams({*trace}), {});
  return sources;
}

void refuse_options(const Arguments& arguments, const Words& options, const std::string& sides) {
  for (const std::string& option : options) {
    if (arguments.has(option)) arguments.misuse(fmt::format("--{} does not apply to {}", option, sides));
  }
}

}  // namespace

int compare_command(const Words& words) {
  const auto arguments = Arguments::parse(compare_syntax(), words);
  if (!arguments) return 0;
  const Words& operands = arguments->operands();
  Words base = arguments->list("base");
  Words changed = arguments->list("new");
  if (operands.size() == 2 && base.empty() && changed.empty()) {
    base = {operands[0]};
    changed = {operands[1]};
  } else if (!operands.empty() || base.empty() || changed.empty()) {
    arguments->misuse("name two files, BASE and NEW, or use --base FILE... --new FILE...");
  }
  const std::string format = arguments->format({"text", "json", "markdown", "junit", "html"});
  const compare::Policy policy = policy_with_options(*arguments);
  const Destination destination(*arguments, output_kind("compare", format),
                                arguments->inputs({"base", "new", "config", "blocks-from"}));

  const auto conclude = [&](const compare::Comparison& comparison) {
    if (format == "text") destination.write(reporter::comparison_text(comparison, destination.terminal()));
    if (format == "json") destination.write(reporter::json_text(reporter::comparison_json(comparison)));
    if (format == "markdown") destination.write(reporter::comparison_markdown(comparison));
    if (format == "junit")
      destination.write(reporter::comparison_junit(comparison, arguments->has("strict")));
    if (format == "html")
      destination.write(reporter::comparison_html(comparison, reporter::joined(base, ", "),
                                                  reporter::joined(changed, ", ")));
    if (arguments->has("output")) tell(reporter::comparison_heading(comparison));
    if (comparison.outcome == compare::Outcome::kFail) return int{kRegression};
    return comparison.outcome == compare::Outcome::kUnsure && arguments->has("strict") ? int{kUnsure} : 0;
  };
  if (is_of_compiled_code(base) || is_of_compiled_code(changed)) {
    refuse_options(*arguments, {"from", "to"}, "compiled code");
    return conclude(
        compare::CompiledCode(as_files(base), as_files(changed), block_sources(*arguments)).compare(policy));
  }
  refuse_options(*arguments, {"block", "blocks-from"}, "recordings");
  const compare::Side before = checked_side(*arguments, base, policy);
  return conclude(compare::compare_sides(before, checked_side(*arguments, changed, policy), policy));
}

}  // namespace warpwise::cli
