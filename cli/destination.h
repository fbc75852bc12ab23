#pragma once

#include <functional>
#include <ostream>

#include "cli/arguments.h"
#include "reporter/render/table.h"

namespace warpwise::cli {

inline constexpr Option kOutputOption = {"output,o", "FILE", "write to FILE and not to the standard output"};

inline constexpr Option kForceOption = {"force", nullptr,
                                        "replace the output even if it is a file of another kind"};

// For an output that holds something other than `kind`.
[[noreturn]] void refuse_to_replace(const std::string& path, std::string_view kind);
// Ends the process with a message when memory runs out, and leaves no part of an output behind.
[[noreturn]] void exit_for_lack_of_memory();

// Writes "warpwise: MESSAGE" to stderr.
void tell(std::string_view message);

// Colour only on a terminal, and not if NO_COLOR is set.
reporter::Terminal terminal_at(int descriptor);

// Where a command's result goes: the standard output, or the file that -o names.
class Destination {
 public:
  // Refuses to be one of the inputs or, unless it is forced, a trace.
  Destination(std::string path, const Words& inputs, bool is_forced = false);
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
