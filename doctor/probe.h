#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

namespace warpwise::doctor {

// What a small CUDA program found.
struct Probe {
  struct Error {
    int result = 0;    // the CUresult, if a call returned one
    std::string text;  // empty if there is no error
  };
  struct Gpu {
    std::string description;
    Error error;  // of running a kernel on it
  };

  std::string load_error;
  int driver_version = 0;  // 13000 for CUDA 13.0
  Error init_error;
  std::vector<Gpu> gpus;
  std::string cupti_path;  // if one was in the process
  bool has_finished = false;
};

// Is that program: launches one kernel on each GPU, so many times, through the driver alone. It writes each
// finding at once, so that what it knew survives a crash.
void run_probe(std::ostream& findings, uint64_t launches);
Probe read_probe(std::istream& findings);

}  // namespace warpwise::doctor
