// The three functions of the driver's management library that tell what a process holds. With FAKE_HOST_PIDS
// it gives the ids from outside the container.

#include <unistd.h>

#include "tests/fake_cuda/fake.h"

struct NvmlProcess {
  unsigned pid;
  uint64_t used_bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
};

extern "C" {

// NOLINTNEXTLINE(readability-identifier-naming): NVML's name
int nvmlInit_v2() { return fake::outcome(__func__); }

int nvmlDeviceGetHandleByUUID(const char* uuid, void** /*handle*/) {
  return std::string_view(uuid).starts_with("GPU-") ? 0 : 1;
}

// NOLINTNEXTLINE(readability-identifier-naming): NVML's name
int nvmlDeviceGetComputeRunningProcesses_v3(void* /*handle*/, unsigned* count, NvmlProcess* processes) {
  *count = fake::has_neighbour() ? 2 : 1;
  processes[0] = {1, 1};
  processes[*count - 1] = {fake::is_set("FAKE_HOST_PIDS") ? 2 : static_cast<unsigned>(getpid()),
                           fake::bytes_of_process()};
  return 0;
}
}
