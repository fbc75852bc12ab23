#include "reporter/render/terminal.h"

#include <algorithm>

namespace warpwise::reporter {
namespace {

constexpr size_t kColumnSpacing = 2;
constexpr size_t kNarrowestElastic = 24;

// A remark says the most important thing first, so it loses its last words and not its middle.
std::string fitted_remark(std::string text, size_t width) {
  constexpr std::string_view kCut = " ..";
  if (width_of(text) <= width) return text;
  while (width_of(text) + kCut.size() > width && text.find(' ') != std::string::npos)
    text.erase(text.rfind(' '));
  return fitted(text.append(kCut), width);
}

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

std::string Terminal::table(const Table& table) const {
  std::vector<size_t> widths(table.columns.size());
  size_t total = 0;
  Table::Row headings{{}, Style::kDim};
  for (size_t column = 0; column < widths.size(); ++column) {
    headings.cells.push_back({table.columns[column].title});
    for (const Table::Row& row : table.rows)
      widths[column] = std::max(widths[column], width_of(printable(row.cells[column].text)));
    if (widths[column] == 0) continue;
    widths[column] = std::max(widths[column], width_of(printable(table.columns[column].title)));
    total += widths[column] + kColumnSpacing;
  }
  size_t& elastic = widths[table.elastic];
  elastic = std::min(elastic,
                     std::max(kNarrowestElastic, width + kColumnSpacing - std::min(total - elastic, width)));

  const auto line_of = [&](const Table::Row& row) {
    std::string line;
    for (size_t column = 0; column < widths.size(); ++column) {
      if (widths[column] == 0) continue;
      const std::string text = printable(row.cells[column].text);
      const std::string cell = table.columns[column].title.empty() ? fitted_remark(text, widths[column])
                                                                   : fitted(text, widths[column]);
      const std::string padding(widths[column] - width_of(cell), ' ');
      line.append(table.is_flush_right(column) ? padding + cell : cell + padding).append(kColumnSpacing, ' ');
    }
    return styled(row.style, line.erase(line.find_last_not_of(' ') + 1)) + '\n';
  };
  std::string text = line_of(headings);
  for (const Table::Row& row : table.rows) text += line_of(row);
  return text;
}

std::string Terminal::draw(const View& view) const {
  std::string text;
  for (const Section& section : view) {
    if (!section.is_footnote && !text.empty()) text += '\n';
    if (section.needs_title()) text += paragraph("", section.title, section.style);
    for (const auto& block : section.blocks) {
      if (const auto* rows = std::get_if<Table>(&block)) text += table(*rows);
      if (const auto* sentence = std::get_if<Sentence>(&block))
        text += paragraph(sentence->lead, sentence->text, sentence->style);
      if (const auto* item = std::get_if<Item>(&block))
        text += paragraph(std::to_string(item->number) + ". ", item->title, Style::kBold) +
                paragraph("   ", item->text);
    }
  }
  return text;
}

}  // namespace warpwise::reporter
