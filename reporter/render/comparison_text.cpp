// The comparison for people: in a terminal, and as Markdown.

#include <fmt/core.h>

#include <algorithm>

#include "reporter/model/units.h"
#include "reporter/names/call_site.h"
#include "reporter/render/comparison.h"
#include "reporter/render/markup.h"

namespace warpwise::reporter {
namespace {

using compare::Comparison;
using compare::Outcome;
using compare::Result;

constexpr size_t kMaxRows = 50;
constexpr size_t kMaxNotes = 10;

std::vector<const Result*> listed(const Comparison& comparison) {
  std::vector<const Result*> results;
  size_t kernels = 0;
  for (const Result* result : comparison.results()) {
    // The total, the step and the window are all of the time.
    if (result->name ? result->is_notable() && ++kernels <= kMaxRows
                     : result->share >= 1 || result->outcome != Outcome::kPass || !result->changes.empty())
      results.push_back(result);
  }
  return results;
}

std::vector<std::string> cells_of(const Result& result) {
  const auto time = [](std::optional<double> nanoseconds) {
    return nanoseconds ? duration_text(*nanoseconds) : "-";
  };
  if (!result.architecture.empty())
    return {result.outcome == Outcome::kFail ? "FAIL" : "",
            fitted(result.label(), 100),
            std::string(result.verdict()),
            "",
            "",
            "",
            ""};
  return {result.outcome == Outcome::kFail ? "FAIL" : "",
          fitted(result.label(), 100),
          std::string(result.verdict()),
          time(result.timing.base_ns),
          time(result.timing.new_ns),
          ratio_text(result.timing),
          percent_text(result.share)};
}

// Of the kernel's costliest configuration in the new build.
std::string launching_line(const Result& result) {
  const compare::Kernel& kernel = result.match.changed;
  return kernel.empty() || !kernel.front()->call_site
             ? ""
             : line_text(kernel.front()->call_site.value_or(CallSite{}));
}

std::vector<std::string> remarks(const Comparison& comparison) {
  std::vector<std::string> lines;
  const size_t notable = std::ranges::count_if(comparison.kernels, &Result::is_notable);
  if (notable > kMaxRows)
    lines.push_back(fmt::format("{} more are not listed; --format json has all", notable - kMaxRows));
  if (notable < comparison.kernels.size())
    lines.push_back(
        comparison.total
            ? counted(comparison.kernels.size() - notable, "other kernel is", "other kernels are") +
                  " unchanged or too small to judge"
            : counted(comparison.kernels.size() - notable, "build of a kernel is", "builds of kernels are") +
                  " no worse");
  if (comparison.ignored > 0)
    lines.push_back(counted(comparison.ignored, "kernel is", "kernels are") + " ignored");
  for (size_t index = 0; index < std::min(comparison.notes.size(), kMaxNotes); ++index)
    lines.push_back("Note: " + fitted(comparison.notes[index], 400));
  if (!comparison.total) return lines;
  lines.push_back(fmt::format("{} against {}; threshold {:g}%; each run is taken to vary by at least {:g}%",
                              counted(comparison.base_runs, "base run"),
                              counted(comparison.new_runs, "new run"), comparison.precision.threshold * 100,
                              comparison.precision.noise_floor * 100));
  return lines;
}

}  // namespace

std::string comparison_heading(const Comparison& comparison) {
  const auto count = [&](Outcome outcome) {
    return std::ranges::count(comparison.results(), outcome, &Result::outcome);
  };
  if (comparison.outcome == Outcome::kFail) return "FAIL: " + counted(count(Outcome::kFail), "regression");
  if (comparison.outcome == Outcome::kPass) return "PASS: no regression";
  return "UNSURE: no regression was shown, but " + counted(count(Outcome::kUnsure), "check") +
         " could not rule one out";
}

std::string ratio_text(const compare::TimingResult& timing) {
  return timing.ratio ? fmt::format("{:.2f}x ({:.2f} to {:.2f})", *timing.ratio, timing.low, timing.high)
                      : "";
}

std::string comparison_text(const Comparison& comparison, const Terminal& terminal) {
  constexpr Style kStyles[] = {Style::kGreen, Style::kYellow, Style::kRed};
  Table table({"", "Kernel", "Verdict", ">Base", ">New", "Ratio", ">Share"}, 1);
  std::string causes;
  for (const Result* result : listed(comparison)) {
    table.add(cells_of(*result), result->outcome == Outcome::kPass
                                     ? Style::kPlain
                                     : kStyles[static_cast<size_t>(result->outcome)]);
    const std::string cause = result->cause();
    const bool is_in_notes =
        std::ranges::any_of(comparison.notes, [&](const std::string& note) { return note.ends_with(cause); });
    const bool is_only_noise = !result->name && result->outcome == Outcome::kPass && result->changes.empty();
    if (!cause.empty() && !is_in_notes && !is_only_noise)
      causes += terminal.paragraph("- ", fitted(result->label(), 100) + ": " + cause + ".");
  }
  std::string text = terminal.paragraph("", comparison_heading(comparison),
                                        kStyles[static_cast<size_t>(comparison.outcome)]) +
                     (listed(comparison).empty() ? "" : '\n' + table.text(terminal));
  text += (causes.empty() ? "" : "\n" + causes) + '\n';
  for (const std::string& line : remarks(comparison)) text += terminal.paragraph("", line + ".", Style::kDim);
  return text;
}

std::string comparison_markdown(const Comparison& comparison) {
  std::string text = fmt::format(
      "### warpwise: {}\n\n| | Kernel | Verdict | Base | New | Ratio | Share | Cause "
      "| Line |\n|---|---|---|--:|--:|---|--:|---|---|\n",
      comparison_heading(comparison));
  for (const Result* result : listed(comparison)) {
    for (const std::string& cell : cells_of(*result)) text += "| " + markdown_text(cell) + ' ';
    text += "| " + markdown_text(fitted(result->cause(), 200)) + " | " +
            markdown_text(launching_line(*result)) + " |\n";
  }
  text += '\n';
  for (const std::string& line : remarks(comparison)) text += "- " + markdown_text(line) + ".\n";
  return text;
}

}  // namespace warpwise::reporter
