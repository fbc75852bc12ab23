#include <fcntl.h>
#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/destination.h"
#include "os/application.h"
#include "text/input_error.h"

namespace warpwise::cli {
namespace {

struct Command {
  std::string_view name;
  int (*run)(const Words&);
  std::string_view purpose;
  bool runs_program = false;  // and so fails as env(1) does
};

constexpr Command kCommands[] = {
    {"run", run_command, "record a program; print a summary and advice; keep a trace", true},
    {"report", report_command, "read a trace, or another profiler's file, on any machine"},
    {"top", top_command, "watch a recording that is still running"},
    {"tune", tune_command, "try other launch shapes and recompiled code on a program's kernels; write a plan",
     true},
    {"apply", apply_command, "run a program with the faster kernels of a plan", true},
    {"compare", compare_command, "the CI gate: fail if a recording has regressed from a baseline"},
    {"occupancy", occupancy_command, "calculate occupancy and launch shapes, with no GPU"},
    {"inspect", inspect_command, "say which kernels of a binary can be reshaped, with no GPU"},
    {"collect", collect_command, "collect from all of a node's programs; serve metrics to Prometheus"},
    {"doctor", doctor_command, "check what works on this machine, and say how to fix the rest"},
};

std::string usage() {
  std::string text =
      "warpwise shows where an unmodified CUDA program's time and memory go, and what to change.\n\nUsage: "
      "warpwise COMMAND "
      "[OPTIONS]\n\n";
  for (const Command& command : kCommands) text += fmt::format("  {:<11}{}\n", command.name, command.purpose);
  return text +
         "\n`warpwise COMMAND --help` describes one, and `warpwise --version` prints the "
         "version.\n\nExample:\n  warpwise run -- ./app --size 1024\n";
}

int dispatch(Words words) {
  if (words.empty()) {
    std::fputs(usage().c_str(), stderr);
    return kBadInput;
  }
  if (words.size() == 2 && words[0] == "help") words = {words[1], "--help"};
  const std::string name = words.front();
  if (name == "--help" || name == "-h" || name == "help" || name == "--version") {
    std::fputs(name == "--version" ? "warpwise " WARPWISE_VERSION "\n" : usage().c_str(), stdout);
    return 0;
  }
  for (const Command& command : kCommands) {
    if (name != command.name) continue;
    // An exception would not do: some destructors allocate. A command that serves programs must go on.
    if (!command.runs_program && command.run != collect_command)
      std::set_new_handler(exit_for_lack_of_memory);
    try {
      return command.run({words.begin() + 1, words.end()});
    } catch (const InputError& error) {
      tell(error.what());
      return kBadInput;
    } catch (const os::StartError& error) {
      tell(error.what());
      return command.runs_program ? error.exit_status() : kBadInput;
    } catch (const std::exception& error) {
      tell(error.what());
      return command.runs_program ? kOwnFailure : kBadInput;
    }
  }
  tell(fmt::format(
      "there is no command '{}'. To record a program: warpwise run -- PROGRAM. See warpwise --help", name));
  return kBadInput;
}

}  // namespace
}  // namespace warpwise::cli

int main(int count, char** words) {
  // A closed standard stream must not lend its number to a trace. It is closed again for the application.
  for (int number = 0; number <= 2; ++number) {
    if (fcntl(number, F_GETFD) < 0) open("/dev/null", O_RDONLY | O_CLOEXEC);
  }
  return warpwise::cli::dispatch({words + 1, words + count});
}
