#pragma once

#include <functional>
#include <ostream>

#include "cli/arguments.h"
#include "reporter/render/table.h"

namespace warpwise::cli {

inline constexpr Option kOutputOption = {"output,o", "FILE", "write to FILE and not to the standard output"};

// Writes "warpwise: MESSAGE" to stderr.
void tell(std::string_view message);

// Colour only on a terminal, and not if NO_COLOR is set.
reporter::Terminal terminal_at(int descriptor);

// Where a command's result goes: the standard output, or the file that -o names.
class Destination {
 public:
  // Refuses to be one of the inputs, or a trace.
  Destination(std::string path, const Words& inputs);
  Destination(const Arguments& arguments, const Words& inputs)
      : Destination(arguments.text("output").value_or("-"), inputs) {}

  [[nodiscard]] reporter::Terminal terminal() const;
  // A file is replaced only once all of the new one is written.
  void write(const std::function<void(std::ostream&)>& produce) const;
  void write(const std::string& text) const;

 private:
  std::string path_;
};

}  // namespace warpwise::cli
