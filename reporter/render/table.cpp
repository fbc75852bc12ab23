#include "reporter/render/table.h"

#include <algorithm>
#include <numeric>

#include "text/plain_text.h"

namespace warpwise::reporter {
namespace {

constexpr size_t kGap = 2;
constexpr size_t kNarrowestElastic = 24;

}  // namespace

std::string Terminal::styled(Style style, std::string_view text) const {
  constexpr const char* kCodes[] = {"", "1", "2", "1;31", "32", "33"};
  std::string shown = printable(text);
  if (!colour || style == Style::kPlain) return shown;
  return std::string("\x1b[") + kCodes[static_cast<size_t>(style)] + "m" + shown + "\x1b[0m";
}

std::string Terminal::paragraph(std::string_view lead, std::string_view text, Style style) const {
  std::string lines;
  std::string line(lead);
  bool is_bare = true;
  while (!text.empty()) {
    // What is to be copied into code stays on one line.
    const size_t close = text.starts_with("<<<") ? text.find(">>>") : 0;
    const std::string_view word = text.substr(0, text.find(' ', close == std::string_view::npos ? 0 : close));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    if (!is_bare && width_of(line) + 1 + width_of(word) > width) {
      lines += styled(style, line) + '\n';
      line.assign(width_of(lead), ' ');
      is_bare = true;
    }
    line.append(is_bare ? "" : " ") += word;
    is_bare = false;
  }
  return lines + styled(style, line) + '\n';
}

Table::Table(std::vector<std::string> headings, size_t elastic) : elastic_(elastic) {
  for (std::string& heading : headings) {
    flush_right_.push_back(heading.starts_with('>'));
    if (flush_right_.back()) heading.erase(0, 1);
  }
  add(std::move(headings), Style::kDim);
}

void Table::add(std::vector<std::string> cells, Style style) {
  cells.resize(flush_right_.size());
  for (std::string& cell : cells) cell = printable(cell);
  rows_.push_back({std::move(cells), style});
}

std::string Table::text(const Terminal& terminal) const {
  std::vector<size_t> widths(flush_right_.size());
  for (size_t column = 0; column < widths.size(); ++column) {
    for (size_t row = 1; row < rows_.size(); ++row)
      widths[column] = std::max(widths[column], width_of(rows_[row].cells[column]));
    if (widths[column] > 0) widths[column] = std::max(widths[column], width_of(rows_[0].cells[column]));
  }
  const size_t others =
      std::accumulate(widths.begin(), widths.end(), size_t{0},
                      [](size_t sum, size_t width) { return width == 0 ? sum : sum + width + kGap; }) -
      widths[elastic_];
  widths[elastic_] =
      std::min(widths[elastic_],
               std::max(kNarrowestElastic, terminal.width + kGap - std::min(others, terminal.width)));

  std::string text;
  for (const Row& row : rows_) {
    std::string line;
    for (size_t column = 0; column < widths.size(); ++column) {
      if (widths[column] == 0) continue;
      const std::string cell = fitted(row.cells[column], widths[column]);
      const std::string padding(widths[column] - width_of(cell), ' ');
      line.append(flush_right_[column] ? padding + cell : cell + padding).append(kGap, ' ');
    }
    text += terminal.styled(row.style, line.erase(line.find_last_not_of(' ') + 1)) + '\n';
  }
  return text;
}

}  // namespace warpwise::reporter
