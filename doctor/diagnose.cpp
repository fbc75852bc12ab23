#include "doctor/diagnose.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace warpwise::doctor {
namespace {

using enum Status;

// Counters and trials wait for the GPU with cuCtxRecordEvent.
constexpr int kOldestDriver = 12050;

struct KnownFix {
  std::string_view sign;  // in the driver's error or the library's note
  std::string_view fix;
};

constexpr std::string_view kUpdateDriver = "Install a newer NVIDIA driver.";
constexpr std::string_view kMatchDriver =
    "The kernel module and libcuda.so.1 are from different drivers. Reboot after an update, and take any "
    "other copy of libcuda out of LD_LIBRARY_PATH.";
constexpr std::string_view kInstallCupti =
    "Install the CUPTI of the driver's CUDA version (the CUDA Toolkit, or conda-forge's cuda-cupti), and set "
    "CUDA_HOME to the toolkit or WARPWISE_CUPTI to libcupti.so.";
constexpr std::string_view kStopRival =
    "Run warpwise outside the other profiler or debugger, and unset CUDA_INJECTION64_PATH. --light works "
    "beside it.";
constexpr std::string_view kFreeCounters =
    "One process at a time can hold a GPU's counters. Wait for the other profiler, or pause DCGM with `dcgmi "
    "profile --pause`.";

constexpr KnownFix kDriverRemedies[] = {
    {"NO_DEVICE",
     "Check nvidia-smi and CUDA_VISIBLE_DEVICES. A container needs --gpus, and a Slurm job --gres=gpu."},
    {"STUB_LIBRARY",
     "The toolkit's stub was loaded in place of the driver. Take its folder out of LD_LIBRARY_PATH."},
    {"SYSTEM_DRIVER_MISMATCH", kMatchDriver},
    {"COMPAT_NOT_SUPPORTED", kMatchDriver},
    {"SYSTEM_NOT_READY", "Start nvidia-fabricmanager."},
    {"DEVICE_UNAVAILABLE",
     "The GPU is in an exclusive compute mode. Wait for its process, which nvidia-smi shows."},
    {"OUT_OF_MEMORY", "The GPU has no room for another context. nvidia-smi shows what holds its memory."},
    {"JIT_COMPILER_NOT_FOUND", "Install the driver's libnvidia-ptxjitcompiler."},
    {"", "Check that nvidia-smi works, and look in dmesg for the driver's messages."}};

constexpr KnownFix kCuptiRemedies[] = {
    {"another tool", kStopRival},
    {"was found", kInstallCupti},
    {"cannot be loaded", kInstallCupti},
    {"is from CUDA", kInstallCupti},
    {"", "Try the CUPTI of the driver's CUDA version, named by WARPWISE_CUPTI."}};

constexpr KnownFix kCounterRemedies[] = {
    {"no permission",
     "Run as root; in a container, add --cap-add SYS_ADMIN. To allow every user, put `options nvidia "
     "NVreg_RestrictProfilingToAdminUsers=0` in a file under /etc/modprobe.d, and reboot."},
    {"holds the GPU's counters", kFreeCounters},
    {"no range profiler", kInstallCupti},
    {"older than CUDA 12.8", kInstallCupti},
    {"the driver is for", kUpdateDriver},
    {"",
     "Counters are often closed under MIG, vGPU and confidential computing, and to a CUPTI that is older "
     "than the GPU. Everything else works without them."}};

// Each list ends with a remedy that fits anything.
std::string fix_for(std::string_view problem, std::span<const KnownFix> remedies) {
  return std::string(std::ranges::find_if(remedies, [&](const KnownFix& remedy) {
                       return problem.find(remedy.sign) != std::string_view::npos;
                     })->fix);
}

std::string how_it_stopped(const Trial& trial) {
  return fmt::format("the test program did not finish (exit status {})", trial.exit_status);
}

bool has_stopped(const Trial& trial) { return !trial.probe.has_finished || trial.exit_status != 0; }

Check check_driver(const Trial& plain) {
  const Probe& probe = plain.probe;
  if (!probe.load_error.empty()) {
    return {
        "driver", kFailed, probe.load_error,
        "Install the NVIDIA driver; a container needs --gpus. report, compare, occupancy and inspect work "
        "without it."};
  }
  if (probe.driver_version == 0) {
    const std::string problem = probe.init_error.empty() ? how_it_stopped(plain) : probe.init_error;
    return {"driver", kFailed, problem, fix_for(problem, kDriverRemedies)};
  }
  const std::string detail =
      fmt::format("for CUDA {}.{}", probe.driver_version / 1000, probe.driver_version % 1000 / 10);
  if (probe.driver_version >= kOldestDriver) return {"driver", kOk, detail};
  return {"driver", kWarning, detail + ", but counters, tune and apply need 12.5, and the light mode 12.3",
          std::string(kUpdateDriver)};
}

Check check_gpus(const Trial& plain) {
  const Probe& probe = plain.probe;
  if (probe.driver_version == 0) return {"gpus", kSkipped, "needs the driver"};
  std::vector<std::string> lines;
  std::string problem = has_stopped(plain) ? how_it_stopped(plain) : probe.init_error;
  if (problem.empty() && probe.gpus.empty()) problem = "the driver lists none (NO_DEVICE)";
  if (!problem.empty()) lines.push_back(problem);
  for (const Probe::Gpu& gpu : probe.gpus) {
    lines.push_back(gpu.description + (gpu.error.empty() ? "" : ": " + gpu.error));
    if (problem.empty()) problem = gpu.error;
  }
  const std::string detail = fmt::format("{}", fmt::join(lines, "; "));
  if (problem.empty()) return {"gpus", kOk, "a kernel ran on " + detail};
  return {"gpus", working_gpus(probe) > 0 ? kWarning : kFailed, detail, fix_for(problem, kDriverRemedies)};
}

Check check_library(const Evidence& evidence) {
  if (evidence.library_error.empty()) return {"library", kOk, evidence.library};
  return {"library", kFailed, evidence.library_error, "Install warpwise again, or copy both of its files."};
}

// Empty if every launch was recorded in this mode.
std::string recording_problem(const Trial& trial, const std::string& mode, uint64_t expected) {
  if (has_stopped(trial)) return how_it_stopped(trial);
  if (trial.mode == mode && trial.is_whole && trial.launches == expected) return "";
  if (!trial.remarks.empty()) return fmt::format("{}", fmt::join(trial.remarks, "; "));
  return fmt::format("{} of {} launches were recorded", trial.launches, expected);
}

Check check_cupti(const Evidence& evidence) {
  if (!evidence.full) return {"cupti", kSkipped, "needs a GPU and the library"};
  const Trial& trial = *evidence.full;
  const uint64_t expected = working_gpus(evidence.plain.probe);
  std::string problem = recording_problem(trial, "full", expected);
  if (problem.empty() && trial.timed_launches != expected) problem = "CUPTI gave a launch no time";
  if (problem.empty()) return {"cupti", kOk, trial.probe.cupti_path + " timed every launch"};
  const bool falls_back = recording_problem(trial, "light", expected).empty();
  return {"cupti", falls_back ? kWarning : kFailed, problem, fix_for(problem, kCuptiRemedies)};
}

Check check_counters(const Evidence& evidence) {
  if (!evidence.full || evidence.full->mode != "full") return {"counters", kSkipped, "needs CUPTI"};
  const Trial& trial = *evidence.full;
  if (has_stopped(trial)) return {"counters", kFailed, how_it_stopped(trial), "Record with --no-counters."};
  if (trial.measured_launches == working_gpus(evidence.plain.probe))
    return {"counters", kOk, "achieved occupancy was measured"};
  const std::string why =
      trial.why_not_measured.empty() ? "the counters gave no value" : trial.why_not_measured;
  return {"counters", kWarning, "achieved occupancy will be estimated, because " + why,
          fix_for(why, kCounterRemedies)};
}

Check check_light_mode(const Evidence& evidence) {
  if (!evidence.light) return {"light mode", kSkipped, "needs a GPU and the library"};
  const std::string problem = recording_problem(*evidence.light, "light", working_gpus(evidence.plain.probe));
  if (problem.empty()) return {"light mode", kOk, "the preloaded library saw every launch"};
  return {"light mode", kFailed, problem,
          "It needs a driver for CUDA 12.3, and LD_PRELOAD to work. Try with nothing else preloaded."};
}

Check check_rivals(const Evidence& evidence) {
  if (!evidence.other_injection.empty()) {
    return {"other profilers", kWarning, "CUDA_INJECTION64_PATH is " + evidence.other_injection,
            std::string(kStopRival)};
  }
  if (!evidence.full) return {"other profilers", kSkipped, "needs a GPU and the library"};
  const auto says = [](std::string_view sign) {
    return [sign](const std::string& text) { return text.find(sign) != std::string::npos; };
  };
  const std::string running =
      evidence.other_profilers.empty()
          ? ""
          : fmt::format("; running here: {}", fmt::join(evidence.other_profilers, ", "));
  if (std::ranges::any_of(evidence.full->remarks, says("another tool")))
    return {"other profilers", kWarning, "one holds CUPTI" + running, std::string(kStopRival)};
  if (says("holds the GPU's counters")(evidence.full->why_not_measured))
    return {"other profilers", kWarning, "one holds the counters" + running, std::string(kFreeCounters)};
  return {"other profilers", kOk, "none got in the way" + running};
}

}  // namespace

uint64_t working_gpus(const Probe& probe) {
  if (!probe.has_finished) return 0;
  return std::ranges::count_if(probe.gpus, [](const Probe::Gpu& gpu) { return gpu.error.empty(); });
}

std::vector<Check> diagnose(const Evidence& evidence) {
  return {check_driver(evidence.plain), check_gpus(evidence.plain), check_library(evidence),
          check_cupti(evidence),        check_counters(evidence),   check_light_mode(evidence),
          check_rivals(evidence)};
}

}  // namespace warpwise::doctor
