#include "reporter/render/markdown.h"

#include <fmt/core.h>

#include <span>

#include "reporter/model/units.h"
#include "reporter/render/markup.h"
#include "reporter/render/text.h"

namespace warpwise::reporter {
namespace {

constexpr size_t kMarkdownLines = 20;
constexpr size_t kMarkdownAdvice = 5;

std::string markdown_row(const std::vector<std::string>& cells) {
  std::string text;
  for (const std::string& cell : cells) text += "| " + markdown_text(cell) + ' ';
  return text + "|\n";
}

std::string markdown_headings(std::vector<std::string> headings) {
  std::string rule;
  for (std::string& heading : headings) {
    rule += heading.starts_with('>') ? "|--:" : "|---";
    if (heading.starts_with('>')) heading.erase(0, 1);
  }
  return '\n' + markdown_row(headings) + rule + "|\n";
}

std::string markdown_list(const std::string& lead, const std::vector<std::string>& sentences) {
  std::string text;
  for (const std::string& sentence : sentences) text += "- " + lead + markdown_text(sentence) + ".\n";
  return text.empty() ? "" : '\n' + text;
}

}  // namespace

std::string render_markdown(const Summary& summary) {
  std::string text = "### warpwise: " + markdown_text(fitted(joined(summary.runs.front().command, " "), 70)) +
                     '\n' + markdown_list("**Incomplete:** ", summary.gaps) +
                     markdown_list("**Lost:** ", loss_texts(summary));
  if (const GpuTime* time = summary.main_time()) {
    text += markdown_headings({time_heading(summary, *time), ">Time", ">Share", ""});
    for (const TimeRow& row : time_rows(*time))
      text += markdown_row(
          {row.label, duration_text(static_cast<double>(row.time_ns)), percent_text(row.share), row.remark});
    if (time->steps) text += markdown_list("Steps: ", step_texts(*time->steps));
  }
  if (summary.lines && !summary.lines->empty()) {
    const size_t shown = std::min(summary.lines->size(), kMarkdownLines);
    text += markdown_headings(line_headings());
    for (const Line& line : std::span(*summary.lines).first(shown)) text += markdown_row(line_cells(line));
    std::vector<std::string> remarks = line_remarks(summary);
    if (shown < summary.lines->size())
      remarks.push_back(counted(summary.lines->size() - shown, "more line is", "more lines are") +
                        " not listed");
    text += markdown_list("", remarks);
  }
  const std::vector<RankedFinding> advice = rank_advice(summary, false);
  text += '\n' + (advice.empty() ? markdown_text(no_advice_text(summary)) + '\n'
                                 : "Advice, estimated from a model:\n\n");
  for (size_t index = 0; index < std::min(advice.size(), kMarkdownAdvice); ++index) {
    text += fmt::format("{}. **{}** {}\n", index + 1, markdown_text(advice_title(summary, advice[index])),
                        markdown_text(advice_body(advice[index])));
  }
  return text + markdown_list("Note: ", note_texts(summary));
}

}  // namespace warpwise::reporter
