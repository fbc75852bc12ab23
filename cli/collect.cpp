#include "cli/commands.h"
#include "proto/input_error.h"

namespace warpwise::cli {

int collect_command(const Words& /*words*/) { throw InputError("collect is not implemented"); }

}  // namespace warpwise::cli
