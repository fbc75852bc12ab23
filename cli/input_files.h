#pragma once

#include "cli/commands.h"
#include "formats/plan.h"
#include "reporter/analysis/window.h"

// The names that a user gives for inputs. "-" is the standard input.
namespace warpwise::cli {

// For inputs that are read once, from start to end.
Words as_streams(Words names);

// For an input that is mapped, or read twice. A pipe is first copied into a temporary file with no name.
// Throws InputError.
std::string as_file(const std::string& name);
Words as_files(Words names);

// For traces and logs, which a window that is not whole makes the reporter read twice.
Words as_recordings(Words names, const reporter::Window& window);

struct CheckedPlan {
  formats::Plan plan;
  std::string path;  // by which a child process can open it
};
// Throws InputError, so that a bad plan is refused before the program starts.
CheckedPlan checked_plan(const std::string& name);

}  // namespace warpwise::cli
