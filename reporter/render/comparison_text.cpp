// The comparison for people: in a terminal, and as Markdown.

#include <fmt/core.h>

#include <algorithm>

#include "reporter/model/units.h"
#include "reporter/names/call_site.h"
#include "reporter/render/comparison.h"
#include "reporter/render/markdown.h"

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

std::vector<Cell> cells_of(const Result& result) {
  std::vector<Cell> cells{
      {result.outcome == Outcome::kFail ? "FAIL" : ""},
      Cell::name(fitted(result.label(), 100)),
      {std::string(result.verdict())},
      Cell::duration(result.timing.base_ns, result.is_base_sampled),
      Cell::duration(result.timing.new_ns, result.is_new_sampled),
      {ratio_text(result.timing)},
      Cell::share(result.name || result.share > 0 ? std::optional(result.share) : std::nullopt)};
  // Compiled code has no times.
  for (size_t column = 3; !result.architecture.empty() && column < cells.size(); ++column)
    cells[column].text.clear();
  return cells;
}

Table empty_results() {
  return {{{""}, {"Figure or kernel"}, {"Verdict"}, {"Base"}, {"New"}, {"Ratio"}, {"Share"}}, 1};
}

// Of the kernel's costliest configuration in the new build.
std::string launching_line(const Result& result) {
  const compare::Configurations& kernel = result.match.changed;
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
  if (std::ranges::any_of(listed(comparison), [](const Result* result) {
        return result->is_base_sampled || result->is_new_sampled;
      }))
    lines.emplace_back("* from a sample of launches");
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

std::string comparison_reason(const Comparison& comparison) {
  const auto count = [&](Outcome outcome) {
    return std::ranges::count(comparison.results(), outcome, &Result::outcome);
  };
  if (comparison.outcome == Outcome::kFail) return counted(count(Outcome::kFail), "regression");
  if (comparison.outcome == Outcome::kPass) return "no regression";
  return "no regression was shown, but " + counted(count(Outcome::kUnsure), "check") +
         " could not rule one out";
}

std::string comparison_heading(const Comparison& comparison) {
  constexpr const char* kWords[] = {"PASS: ", "UNSURE: ", "FAIL: "};
  return kWords[static_cast<size_t>(comparison.outcome)] + comparison_reason(comparison);
}

std::string ratio_text(const compare::TimingResult& timing) {
  return timing.ratio ? fmt::format("{:.2f}x ({:.2f} to {:.2f})", *timing.ratio, timing.low, timing.high)
                      : "";
}

std::string comparison_text(const Comparison& comparison, const Terminal& terminal) {
  constexpr Style kStyles[] = {Style::kGreen, Style::kYellow, Style::kRed};
  Table table = empty_results();
  std::string causes;
  for (const Result* result : listed(comparison)) {
    table.rows.push_back({cells_of(*result), result->outcome == Outcome::kPass
                                                 ? Style::kPlain
                                                 : kStyles[static_cast<size_t>(result->outcome)]});
    const std::string cause = result->cause();
    const bool is_in_notes =
        std::ranges::any_of(comparison.notes, [&](const std::string& note) { return note.ends_with(cause); });
    const bool is_only_noise = !result->name && result->outcome == Outcome::kPass && result->changes.empty();
    if (!cause.empty() && !is_in_notes && !is_only_noise)
      causes += terminal.paragraph("- ", fitted(result->label(), 100) + ": " + cause + ".");
  }
  std::string text = terminal.paragraph("", comparison_heading(comparison),
                                        kStyles[static_cast<size_t>(comparison.outcome)]) +
                     (listed(comparison).empty() ? "" : '\n' + terminal.table(table));
  text += (causes.empty() ? "" : "\n" + causes) + '\n';
  for (const std::string& line : remarks(comparison)) text += terminal.paragraph("", line + ".", Style::kDim);
  return text;
}

std::string comparison_markdown(const Comparison& comparison) {
  Table table = empty_results();
  table.columns.insert(table.columns.end(), {{"Cause"}, {"Line"}});
  for (const Result* result : listed(comparison)) {
    std::vector<Cell>& cells = table.rows.emplace_back(Table::Row{cells_of(*result)}).cells;
    cells.insert(cells.end(), {{fitted(result->cause(), 200)}, {launching_line(*result)}});
  }
  Section section{.blocks = {std::move(table)}};
  for (const std::string& line : remarks(comparison)) section.say(line + ".");
  return render_markdown(comparison_heading(comparison), {section});
}

}  // namespace warpwise::reporter
