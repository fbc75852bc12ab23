#include <algorithm>
#include <boost/algorithm/string/split.hpp>

#include "cli/destination.h"
#include "cli/input_files.h"
#include "cli/policy_option.h"
#include "cli/window_options.h"
#include "reporter/compare/side.h"
#include "reporter/model/units.h"
#include "reporter/render/comparison.h"

namespace warpwise::cli {
namespace {

namespace compare = reporter::compare;

Syntax compare_syntax() {
  return {"compare",
          "BASE NEW",
          "Exits 1 if NEW has regressed from BASE. Each is a trace, a CUDA_PROFILE log, or the JSON of "
          "`warpwise\n"
          "report --format json`.",
          "  warpwise compare baseline.json app.wwtrace\n"
          "  warpwise compare --base old1.wwtrace old2.wwtrace --new new1.wwtrace new2.wwtrace --format "
          "markdown\n",
          {{"base", "FILE...", "several runs of the baseline"},
           {"new", "FILE...", "several runs of the change"},
           {"threshold", "PERCENT", "the least slowdown that fails (default 5)"},
           {"noise-floor", "PERCENT", "the least that a run's times are taken to vary (default 1.5)"},
           {"gate", "NAME",
            "also fail on more registers, more shared memory or another block: registers,shared,shape"},
           {"strict", nullptr, "exit 3 if a check is unsure"},
           {"allow-incomplete", nullptr, "take an incomplete side, and call counts and totals unsure"},
           kFromOption,
           kToOption,
           kConfigOption,
           {"format", "FORMAT", "text (default), json, markdown, html or junit"},
           kOutputOption}};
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

reporter::Summary checked_side(const Arguments& arguments, const Words& paths) {
  const reporter::Window window = window_of(arguments);
  reporter::Summary side = compare::read_side(as_recordings(paths, window), window);
  if (!side.complete && !arguments.has("allow-incomplete")) {
    throw InputError(side.gaps.front() +
                     ". Record it again, or compare what there is with --allow-incomplete");
  }
  return side;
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
  const std::string format = arguments->choice("format", {"text", "json", "markdown", "junit", "html"});
  const compare::Policy policy = policy_with_options(*arguments);
  const Destination destination(*arguments, arguments->inputs({"base", "new", "config"}));

  const reporter::Summary before = checked_side(*arguments, base);
  const reporter::Summary after = checked_side(*arguments, changed);
  const compare::Comparison comparison = compare::compare_sides(before, after, policy);
  if (format == "text") destination.write(reporter::comparison_text(comparison, destination.terminal()));
  if (format == "json") destination.write(reporter::comparison_json(comparison));
  if (format == "markdown") destination.write(reporter::comparison_markdown(comparison));
  if (format == "junit") destination.write(reporter::comparison_junit(comparison, arguments->has("strict")));
  if (format == "html")
    destination.write(
        reporter::comparison_html(comparison, reporter::joined(base, ", "), reporter::joined(changed, ", ")));
  if (arguments->has("output")) tell(reporter::comparison_heading(comparison));

  if (comparison.outcome == compare::Outcome::kFail) return kRegression;
  return comparison.outcome == compare::Outcome::kUnsure && arguments->has("strict") ? kUnsure : 0;
}

}  // namespace warpwise::cli
