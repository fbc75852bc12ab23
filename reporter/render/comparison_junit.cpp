#include <fmt/core.h>

#include "reporter/render/comparison.h"
#include "reporter/render/markup.h"

namespace warpwise::reporter {

std::string comparison_junit(const compare::Comparison& comparison, bool is_strict) {
  size_t failures = 0;
  size_t skipped = 0;
  std::string cases;
  const auto add = [&](const compare::Result& result) {
    const std::string message =
        xml_text(fmt::format("{} {} {}", result.verdict(), ratio_text(result.timing), result.cause()));
    cases += fmt::format(
        R"(    <testcase classname="warpwise" name="{}">)",
        xml_text(result.name
                     ? result.name->full + (result.architecture.empty() ? "" : " for " + result.architecture)
                     : result.label()));
    if (result.outcome == compare::Outcome::kPass) {
      cases += fmt::format("<system-out>{}</system-out>", message);
    } else {
      const bool fails = is_strict || result.outcome == compare::Outcome::kFail;
      ++(fails ? failures : skipped);
      cases += fmt::format(R"(<{} message="{}"/>)", fails ? "failure" : "skipped", message);
    }
    cases += "</testcase>\n";
  };
  const std::vector<const compare::Result*> results = comparison.results();
  for (const compare::Result* result : results) add(*result);
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="warpwise" tests="{}" failures="{}" errors="0" skipped="{}">
{}  </testsuite>
</testsuites>
)",
                     results.size(), failures, skipped, cases);
}

}  // namespace warpwise::reporter
