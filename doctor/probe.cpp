#include "doctor/probe.h"

#include <cuda.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <algorithm>

namespace warpwise::doctor {
namespace {

// PTX for an old GPU is compiled by the driver for any later one. Each thread spins for 20,000 cycles, which
// gives the counters something to see.
constexpr const char* kKernel = R"(
.version 6.0
.target sm_50
.address_size 64
.visible .entry warpwise_doctor() {
  .reg .pred %early;
  .reg .u32 %start, %now;
  mov.u32 %start, %clock;
again:
  mov.u32 %now, %clock;
  sub.u32 %now, %now, %start;
  setp.lt.u32 %early, %now, 20000;
  @%early bra again;
  ret;
}
)";

// Its text is as read_error reads it.
class DriverError : public std::runtime_error {
 public:
  DriverError(CUresult result, const std::string& text)
      : std::runtime_error(fmt::format("{} {}", +result, text)) {}
};

Probe::Error read_error(const std::string& line) {
  return {std::atoi(line.c_str()), line.substr(line.find(' ') + 1)};
}

class Driver {
 public:
  explicit Driver(void* library) : library_(library) {}

  // Throws DriverError.
  template <typename Function, typename... Arguments>
  void call(const char* name, Arguments... arguments) const {
    auto* function = reinterpret_cast<Function*>(dlsym(library_, name));
    if (function == nullptr) throw DriverError(CUDA_SUCCESS, std::string("the driver has no ") + name);
    const CUresult result = function(arguments...);
    if (result == CUDA_SUCCESS) return;
    auto* get_name = reinterpret_cast<decltype(cuGetErrorName)*>(dlsym(library_, "cuGetErrorName"));
    const char* error = nullptr;
    if (get_name != nullptr) get_name(result, &error);
    throw DriverError(result,
                      fmt::format("{} returned {}", name, error != nullptr ? error : std::to_string(result)));
  }

 private:
  void* library_;
};
// The first version of each function, which is what its bare name exports.
#define CALL(function, ...) driver.call<decltype(function)>(#function, __VA_ARGS__)

std::string describe(const Driver& driver, CUdevice device) {
  char name[256] = "";
  int major = 0;
  int minor = 0;
  CALL(cuDeviceGetName, name, static_cast<int>(sizeof name - 1), device);
  CALL(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  CALL(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  return fmt::format("{} (compute capability {}.{})", name, major, minor);
}

void run_kernel(const Driver& driver, CUdevice device, uint64_t launches) {
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  CALL(cuDevicePrimaryCtxRetain, &context, device);
  CALL(cuCtxSetCurrent, context);
  CALL(cuModuleLoadData, &module, kKernel);
  CALL(cuModuleGetFunction, &function, module, "warpwise_doctor");
  // Each GPU has its own grid, so that a report keeps them apart.
  for (; launches > 0; --launches)
    CALL(cuLaunchKernel, function, 1024U + device, 1U, 1U, 256U, 1U, 1U, 0U, nullptr, nullptr, nullptr);
  CALL(cuStreamSynchronize, nullptr);
}

int find_cupti(dl_phdr_info* module, size_t /*size*/, void* path) {
  if (std::string_view(module->dlpi_name).find("libcupti.so") == std::string_view::npos) return 0;
  *static_cast<std::string*>(path) = module->dlpi_name;
  return 1;
}

void say(std::ostream& findings, std::string_view key, std::string value) {
  std::ranges::replace(value, '\n', ' ');
  findings << key << ' ' << value << '\n' << std::flush;
}

void try_gpus(const Driver& driver, std::ostream& findings, uint64_t launches) {
  int version = 0;
  int count = 0;
  CALL(cuDriverGetVersion, &version);
  say(findings, "driver", std::to_string(version));
  CALL(cuInit, 0U);
  CALL(cuDeviceGetCount, &count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    CUdevice device = 0;
    CALL(cuDeviceGet, &device, ordinal);
    say(findings, "gpu", describe(driver, device));
    try {
      run_kernel(driver, device, launches);
    } catch (const DriverError& error) {
      say(findings, "gpu-error", error.what());
    }
  }
}

}  // namespace

void run_probe(std::ostream& findings, uint64_t launches) {
  if (void* library = dlopen("libcuda.so.1", RTLD_NOW)) {
    try {
      try_gpus(Driver(library), findings, launches);
    } catch (const DriverError& error) {
      say(findings, "init-error", error.what());
    }
  } else {
    say(findings, "load-error", dlerror());
  }
  std::string cupti;
  dl_iterate_phdr(find_cupti, &cupti);
  say(findings, "cupti", cupti);
  say(findings, "finished", "");
}

Probe read_probe(std::istream& findings) {
  Probe probe;
  for (std::string key, value; findings >> key && std::getline(findings.ignore(), value);) {
    if (key == "load-error") probe.load_error = value;
    if (key == "driver") probe.driver_version = std::atoi(value.c_str());
    if (key == "init-error") probe.init_error = read_error(value);
    if (key == "gpu") probe.gpus.push_back({value});
    if (key == "gpu-error" && !probe.gpus.empty()) probe.gpus.back().error = read_error(value);
    if (key == "cupti") probe.cupti_path = value;
    if (key == "finished") probe.has_finished = true;
  }
  return probe;
}

}  // namespace warpwise::doctor
