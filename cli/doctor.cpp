#include "cli/commands.h"
#include "proto/input_error.h"

namespace warpwise::cli {

int doctor_command(const Words& /*words*/) { throw InputError("doctor is not implemented"); }

}  // namespace warpwise::cli
