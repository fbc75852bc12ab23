#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "reporter/model/units.h"
#include "reporter/names/call_site.h"
#include "reporter/render/text.h"

namespace warpwise::reporter {
namespace {

constexpr size_t kScreenLines = 14;

}  // namespace

std::vector<std::string> line_cells(const Line& line) {
  const auto time = [](std::optional<uint64_t> nanoseconds) {
    return nanoseconds > 0U ? duration_text(static_cast<double>(nanoseconds.value_or(0))) : "";
  };
  const auto count = [](uint64_t number) { return number > 0 ? count_text(number) : ""; };
  const Cost copies = line.copies.value_or(Cost{});
  return {line.site ? line_text(*line.site) : "(no line of yours)",
          line.site ? line.site->called : "",
          time(line.gpu_ns),
          count(line.launches),
          time(copies.gpu_ns),
          count(copies.count),
          time(line.idle_ns),
          time(line.idle_after_ns)};
}

std::vector<std::string> line_headings() {
  return {"Line",       "Calls",   ">Kernel time", ">Launches",
          ">Copy time", ">Copies", ">Idle caused", ">Idle after"};
}

std::vector<std::string> line_remarks(const Summary& summary) {
  const std::vector<Line>& lines = summary.lines.value();
  std::vector<std::string> remarks;
  if (std::ranges::any_of(lines, [](const Line& line) { return line.idle_ns > 0U; }))
    remarks.emplace_back(
        "Idle caused: in the line's calls, or in host code before it. Idle after: what followed its waits, "
        "and "
        "is also in other lines' figures");
  if (std::ranges::any_of(lines, [](const Line& line) { return !line.idle_ns; }))
    remarks.emplace_back(
        "Without the host's calls, each kernel counts for the line of its first launch, and copies and idle "
        "time have no line");
  if (summary.is_sampled()) remarks.emplace_back("The light mode's times are from a sample of launches");
  if (std::ranges::any_of(lines, [](const Line& line) {
        return line.site && line.site->file.empty() && !line.site->is_operator();
      }))
    remarks.emplace_back("Compile with -g for lines in place of functions");
  return remarks;
}

std::string line_table(const Summary& summary, const TextOptions& options) {
  const std::vector<Line>& lines = summary.lines.value();
  const size_t shown = std::min(lines.size(), options.top.value_or(kScreenLines));
  Table table(line_headings(), 1);
  for (const Line& line : std::span(lines).first(shown)) table.add(line_cells(line));
  const Terminal& terminal = options.terminal;
  std::string text = table.text(terminal);
  if (shown < lines.size())
    text += terminal.paragraph(
        "", fmt::format("and {}; --top N shows them.", counted(lines.size() - shown, "more line")),
        Style::kDim);
  for (const std::string& remark : line_remarks(summary))
    text += terminal.paragraph("", remark + ".", Style::kDim);
  return text;
}

}  // namespace warpwise::reporter
