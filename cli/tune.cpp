#include "cli/commands.h"
#include "proto/input_error.h"

namespace warpwise::cli {

int tune_command(const Words& /*words*/) { throw InputError("tune is not implemented"); }

}  // namespace warpwise::cli
