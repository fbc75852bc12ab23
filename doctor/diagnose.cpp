#include "doctor/diagnose.h"

#include <cuda.h>
#include <fmt/format.h>

#include <algorithm>

namespace warpwise::doctor {
namespace {

using enum Status;

// Counters and trials wait for the GPU with cuCtxRecordEvent.
constexpr int kOldestDriver = 12050;

constexpr const char* kUpdateDriver = "Install a newer NVIDIA driver.";
constexpr const char* kMatchDriver =
    "The kernel module and libcuda.so.1 are from different drivers. Reboot after an update, and take any "
    "other copy of libcuda out of LD_LIBRARY_PATH.";
constexpr const char* kInstallCupti =
    "Install the CUPTI of the driver's CUDA version (the CUDA Toolkit, or conda-forge's cuda-cupti), and set "
    "CUDA_HOME to the toolkit or WARPWISE_CUPTI to libcupti.so.";
constexpr const char* kStopRival =
    "Run warpwise outside the other profiler or debugger, and unset CUDA_INJECTION64_PATH. --light works "
    "beside it.";
constexpr const char* kFreeCounters =
    "One process at a time can hold a GPU's counters. Wait for the other profiler, or pause DCGM with `dcgmi "
    "profile --pause`.";

std::string driver_fix(const Probe::Error& error) {
  switch (error.result) {
    case CUDA_ERROR_NO_DEVICE:
      return "Check nvidia-smi and CUDA_VISIBLE_DEVICES. A container needs --gpus, and a Slurm job "
             "--gres=gpu.";
    case CUDA_ERROR_STUB_LIBRARY:
      return "The toolkit's stub was loaded in place of the driver. Take its folder out of LD_LIBRARY_PATH.";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE: return kMatchDriver;
    case CUDA_ERROR_SYSTEM_NOT_READY: return "Start nvidia-fabricmanager.";
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
      return "The GPU is in an exclusive compute mode. Wait for its process, which nvidia-smi shows.";
    case CUDA_ERROR_OUT_OF_MEMORY:
      return "The GPU has no room for another context. nvidia-smi shows what holds its memory.";
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND: return "Install the driver's libnvidia-ptxjitcompiler.";
    default: return "Check that nvidia-smi works, and look in dmesg for the driver's messages.";
  }
}

std::string cupti_fix(const Trial& trial) {
  if (trial.codes.contains(wire::Note::CUPTI_IN_USE)) return kStopRival;
  // In the full mode that code only tells why there are no counters.
  if (trial.codes.contains(wire::Note::CUPTI_UNFIT) && trial.mode != wire::MODE_FULL) return kInstallCupti;
  return "Try the CUPTI of the driver's CUDA version, named by WARPWISE_CUPTI.";
}

std::string counters_fix(const Trial& trial) {
  if (trial.codes.contains(wire::Note::COUNTERS_DENIED)) {
    return "Run as root; in a container, add --cap-add SYS_ADMIN. To allow every user, put `options nvidia "
           "NVreg_RestrictProfilingToAdminUsers=0` in a file under /etc/modprobe.d, and reboot.";
  }
  if (trial.codes.contains(wire::Note::COUNTERS_IN_USE)) return kFreeCounters;
  if (trial.codes.contains(wire::Note::GPU_SHARED))
    return "Record when no other process uses the GPU. `nvidia-smi` lists them.";
  if (trial.codes.contains(wire::Note::CUPTI_UNFIT)) return kInstallCupti;
  if (trial.codes.contains(wire::Note::DRIVER_TOO_OLD)) return kUpdateDriver;
  return "Counters are often closed under MIG, vGPU and confidential computing, and to a CUPTI that is older "
         "than the GPU. Everything else works without them.";
}

std::string how_it_stopped(const Trial& trial) {
  return fmt::format("the test program did not finish (exit status {})", trial.exit_status);
}

bool has_stopped(const Trial& trial) { return !trial.probe.has_finished || trial.exit_status != 0; }

Check check_driver(const Trial& plain) {
  const Probe& probe = plain.probe;
  if (!probe.load_error.empty()) {
    return {"driver", kFailed, probe.load_error,
            "Install the NVIDIA driver; a container needs --gpus. report, compare, occupancy and inspect "
            "work without it."};
  }
  if (probe.driver_version == 0) {
    const std::string problem = probe.init_error.text.empty() ? how_it_stopped(plain) : probe.init_error.text;
    return {"driver", kFailed, problem, driver_fix(probe.init_error)};
  }
  const std::string detail =
      fmt::format("for CUDA {}.{}", probe.driver_version / 1000, probe.driver_version % 1000 / 10);
  if (probe.driver_version >= kOldestDriver) return {"driver", kOk, detail};
  return {"driver", kWarning, detail + ", but counters, tune and apply need 12.5, and the light mode 12.3",
          kUpdateDriver};
}

Check check_gpus(const Trial& plain) {
  const Probe& probe = plain.probe;
  if (probe.driver_version == 0) return {"gpus", kSkipped, "needs the driver"};
  std::vector<std::string> lines;
  Probe::Error problem = has_stopped(plain) ? Probe::Error{0, how_it_stopped(plain)} : probe.init_error;
  if (problem.text.empty() && probe.gpus.empty())
    problem = {CUDA_ERROR_NO_DEVICE, "the driver lists none (NO_DEVICE)"};
  if (!problem.text.empty()) lines.push_back(problem.text);
  for (const Probe::Gpu& gpu : probe.gpus) {
    lines.push_back(gpu.description + (gpu.error.text.empty() ? "" : ": " + gpu.error.text));
    if (problem.text.empty()) problem = gpu.error;
  }
  const std::string detail = fmt::format("{}", fmt::join(lines, "; "));
  if (problem.text.empty()) return {"gpus", kOk, "a kernel ran on " + detail};
  return {"gpus", working_gpus(probe) > 0 ? kWarning : kFailed, detail, driver_fix(problem)};
}

Check check_library(const Evidence& evidence) {
  if (evidence.library_error.empty()) return {"library", kOk, evidence.library};
  return {"library", kFailed, evidence.library_error, "Install warpwise again, or copy both of its files."};
}

// Empty if every launch was recorded in this mode.
std::string recording_problem(const Trial& trial, wire::Mode mode, uint64_t expected) {
  if (has_stopped(trial)) return how_it_stopped(trial);
  if (trial.mode == mode && trial.is_whole && trial.launches == expected) return "";
  if (!trial.remarks.empty()) return fmt::format("{}", fmt::join(trial.remarks, "; "));
  return fmt::format("{} of {} launches were recorded", trial.launches, expected);
}

Check check_cupti(const Evidence& evidence) {
  if (!evidence.full) return {"cupti", kSkipped, "needs a GPU and the library"};
  const Trial& trial = *evidence.full;
  const uint64_t expected = working_gpus(evidence.plain.probe);
  std::string problem = recording_problem(trial, wire::MODE_FULL, expected);
  if (problem.empty() && trial.timed_launches != expected) problem = "CUPTI gave a launch no time";
  if (problem.empty()) return {"cupti", kOk, trial.probe.cupti_path + " timed every launch"};
  const bool falls_back = recording_problem(trial, wire::MODE_LIGHT, expected).empty();
  return {"cupti", falls_back ? kWarning : kFailed, problem, cupti_fix(trial)};
}

Check check_counters(const Evidence& evidence) {
  if (!evidence.full || evidence.full->mode != wire::MODE_FULL) return {"counters", kSkipped, "needs CUPTI"};
  const Trial& trial = *evidence.full;
  if (has_stopped(trial)) return {"counters", kFailed, how_it_stopped(trial), "Record with --no-counters."};
  if (trial.measured_launches == working_gpus(evidence.plain.probe))
    return {"counters", kOk, "achieved occupancy was measured"};
  const std::string why =
      trial.why_not_measured.empty() ? "the counters gave no value" : trial.why_not_measured;
  return {"counters", kWarning, "achieved occupancy will be estimated, because " + why, counters_fix(trial)};
}

Check check_samples(const Trial& trial) {
  if (trial.mode != wire::MODE_FULL) return {"samples", kSkipped, "needs CUPTI"};
  if (has_stopped(trial)) return {"samples", kFailed, how_it_stopped(trial), "Record with --no-counters."};
  if (trial.has_samples) return {"samples", kOk, "the stalls inside a kernel were sampled"};
  return {"samples", kWarning, "kernels will have no lines or stalls: " + trial.why_no_samples,
          counters_fix(trial)};
}

Check check_light_mode(const Evidence& evidence) {
  if (!evidence.light) return {"light mode", kSkipped, "needs a GPU and the library"};
  const std::string problem =
      recording_problem(*evidence.light, wire::MODE_LIGHT, working_gpus(evidence.plain.probe));
  if (problem.empty()) return {"light mode", kOk, "the preloaded library saw every launch"};
  return {"light mode", kFailed, problem,
          "It needs a driver for CUDA 12.3, and LD_PRELOAD to work. Try with nothing else preloaded."};
}

Check check_rivals(const Evidence& evidence) {
  if (!evidence.other_injection.empty()) {
    return {"other profilers", kWarning, "CUDA_INJECTION64_PATH is " + evidence.other_injection, kStopRival};
  }
  if (!evidence.full) return {"other profilers", kSkipped, "needs a GPU and the library"};
  const std::string running =
      evidence.other_profilers.empty()
          ? ""
          : fmt::format("; running here: {}", fmt::join(evidence.other_profilers, ", "));
  if (evidence.full->codes.contains(wire::Note::CUPTI_IN_USE))
    return {"other profilers", kWarning, "one holds CUPTI" + running, kStopRival};
  if (evidence.full->codes.contains(wire::Note::COUNTERS_IN_USE))
    return {"other profilers", kWarning, "one holds the counters" + running, kFreeCounters};
  return {"other profilers", kOk, "none got in the way" + running};
}

}  // namespace

uint64_t working_gpus(const Probe& probe) {
  if (!probe.has_finished) return 0;
  return std::ranges::count_if(probe.gpus, [](const Probe::Gpu& gpu) { return gpu.error.text.empty(); });
}

std::vector<Check> diagnose(const Evidence& evidence) {
  std::vector<Check> checks{check_driver(evidence.plain), check_gpus(evidence.plain),
                            check_library(evidence),      check_cupti(evidence),
                            check_counters(evidence),     check_light_mode(evidence),
                            check_rivals(evidence)};
  if (evidence.repeated) checks.push_back(check_samples(*evidence.repeated));
  return checks;
}

}  // namespace warpwise::doctor
