#include "cli/commands.h"
#include "proto/input_error.h"

namespace warpwise::cli {

int apply_command(const Words& /*words*/) { throw InputError("apply is not implemented"); }

}  // namespace warpwise::cli
