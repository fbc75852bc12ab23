#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "text/plain_text.h"

namespace warpwise::reporter {

enum class Style : uint8_t { kPlain, kBold, kDim, kRed, kGreen, kYellow };

// Where text goes. All that passes through it is made printable.
struct Terminal {
  size_t width = 120;
  bool colour = false;

  [[nodiscard]] std::string styled(Style style, std::string_view text) const;
  // Breaks at spaces. Lines after the first are indented as far as `lead` reaches.
  [[nodiscard]] std::string paragraph(std::string_view lead, std::string_view text,
                                      Style style = Style::kPlain) const;
};

class Table {
 public:
  // A heading that starts with '>' is of a column set flush right. The column at `elastic` gives way when the
  // terminal is narrow.
  Table(std::vector<std::string> headings, size_t elastic);

  void add(std::vector<std::string> cells, Style style = Style::kPlain);
  // A column with no text in any row is left out.
  [[nodiscard]] std::string text(const Terminal& terminal) const;

 private:
  struct Row {
    std::vector<std::string> cells;
    Style style;
  };
  std::vector<Row> rows_;
  std::vector<bool> flush_right_;
  size_t elastic_;
};

}  // namespace warpwise::reporter
