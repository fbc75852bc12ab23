#pragma once

#include "formats/plan.h"
#include "tests/support/command.h"

namespace warpwise::tests {

class SimulatedGpu : public Command {
 protected:
  Outcome simulated(const std::string& command) {
    return shell("export PATH=" BUILD_FOLDER "/simulated_gpu:$PATH LD_LIBRARY_PATH=" BUILD_FOLDER
                 "/simulated_gpu:$LD_LIBRARY_PATH\n" +
                 command);
  }

  formats::Plan plan() { return formats::read_plan(path_of("p.toml")); }
};

}  // namespace warpwise::tests
