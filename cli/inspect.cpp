#include "cli/commands.h"
#include "proto/input_error.h"

namespace warpwise::cli {

int inspect_command(const Words& /*words*/) { throw InputError("inspect is not implemented"); }

}  // namespace warpwise::cli
