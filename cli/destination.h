#pragma once

#include <functional>
#include <ostream>

#include "cli/arguments.h"
#include "cli/output_kind.h"
#include "reporter/render/terminal.h"

namespace warpwise::cli {

inline constexpr Option kOutputOption = {"output,o", "FILE",
                                         "write to FILE; an ending such as .json sets the default --format"};

inline constexpr Option kForceOption = {"force", nullptr,
                                        "replace the output even if it is a file of another kind"};

// Ends the process with a message when memory runs out, and leaves no part of an output behind.
[[noreturn]] void exit_for_lack_of_memory();

// Writes "warpwise: MESSAGE" to stderr.
void tell(std::string_view message);

// Colour only on a terminal, and not if NO_COLOR is set.
reporter::Terminal terminal_at(int descriptor);

// Where a command's result goes: the standard output, or the file that -o names.
class Destination {
 public:
  // Refuses to be one of the inputs or, unless it is forced, a file of another kind.
  Destination(std::string path, const OutputKind& kind, const Words& inputs, bool is_forced);
  Destination(const Arguments& arguments, const OutputKind& kind, const Words& inputs)
      : Destination(arguments.text("output").value_or("-"), kind, inputs, arguments.has("force")) {}

  [[nodiscard]] reporter::Terminal terminal() const;
  // A file is replaced only once all of the new one is written.
  void write(const std::function<void(std::ostream&)>& produce) const;
  void write(const std::string& text) const;

 private:
  std::string path_;
  bool is_private_;
};

}  // namespace warpwise::cli
