#include "cli/doctor_trials.h"

#include <algorithm>
#include <fstream>

#include "os/application.h"
#include "os/environment.h"
#include "os/output_file.h"
#include "os/private_folder.h"
#include "os/variables.h"
#include "reporter/read/inputs.h"
#include "text/parse.h"

namespace warpwise::cli {
namespace {

namespace fs = std::filesystem;
namespace variables = os::variables;

class ProbeRuns {
 public:
  ProbeRuns() {
    // These would choose what is recorded, or have it written somewhere else.
    for (const char* name :
         {variables::kLight, variables::kCounterBudget, variables::kCaptureRange, variables::kDelay,
          variables::kDuration, variables::kPlan, "CUDA_PROFILE", "COMPUTE_PROFILE"}) {
      environment_.set(name, "");
    }
    environment_.set(variables::kCollector, "");
    environment_.set(variables::kOutput, "/dev/null");
  }

  doctor::Trial plain() { return run({}, "plain", "1"); }

  doctor::Trial recorded(const std::string& option, const std::string& launches = "1") {
    const std::string trace = folder_.path() / (option + launches + ".wwtrace");
    doctor::Trial trial = run({self_, "run", "--quiet", option, "-o", os::literal_pattern(trace), "--"},
                              option + launches, launches);
    try {
      add_summary(trial, reporter::read_summary({trace}, {}));
    } catch (const InputError& error) {
      trial.remarks.emplace_back(error.what());
    }
    return trial;
  }

 private:
  doctor::Trial run(os::Words command, const std::string& name, const std::string& launches) {
    const std::string findings = folder_.path() / name;
    command.insert(command.end(), {self_, "doctor", "--probe", findings, "--launches", launches});
    application_.start(command, environment_.words());
    const os::Ending ending = application_.wait();
    if (application_.interruption()) throw std::runtime_error("the checks were interrupted");
    std::ifstream stream(findings);
    return {.probe = doctor::read_probe(stream), .exit_status = ending.status};
  }

  static void add_summary(doctor::Trial& trial, const reporter::Summary& summary) {
    if (summary.mode == reporter::Mode::kFull) trial.mode = wire::MODE_FULL;
    if (summary.mode == reporter::Mode::kLight) trial.mode = wire::MODE_LIGHT;
    trial.codes = summary.note_codes;
    trial.is_whole = summary.complete && summary.lost_launches() == 0;
    trial.launches = summary.launches;
    trial.why_no_samples = summary.why_no_samples;
    trial.remarks = summary.notes;
    trial.remarks.insert(trial.remarks.end(), summary.why_incomplete.begin(), summary.why_incomplete.end());
    for (const reporter::Configuration& configuration : summary.configurations) {
      trial.timed_launches += configuration.times.timed_launches;
      trial.has_samples = trial.has_samples || configuration.usable_samples() != nullptr;
      if (configuration.counters) {
        ++trial.measured_launches;
      } else {
        trial.why_not_measured = configuration.why_not_measured;
      }
    }
  }

  std::string self_ = fs::read_symlink("/proc/self/exe");
  os::Application application_;
  os::Environment environment_;
  os::PrivateFolder folder_;
};

std::vector<std::string> running_profilers() {
  constexpr std::string_view kNames[] = {"nv-hostengine", "dcgm-exporter", "ncu",
                                         "nsys",          "nvprof",        "cuda-gdb"};
  std::vector<std::string> found;
  std::error_code ignored;
  for (const fs::directory_entry& process : fs::directory_iterator("/proc", ignored)) {
    std::string name;
    std::ifstream(process.path() / "comm") >> name;
    if (std::ranges::count(kNames, name) > 0)
      found.push_back(name + " (" + process.path().filename().string() + ")");
  }
  return found;
}

}  // namespace

doctor::Evidence gather_evidence() {
  ProbeRuns trials;
  doctor::Evidence evidence{.plain = trials.plain(), .other_profilers = running_profilers()};
  try {
    evidence.library = os::find_library();
  } catch (const std::runtime_error& error) {
    evidence.library_error = error.what();
  }
  const char* injection = std::getenv("CUDA_INJECTION64_PATH");
  if (injection != nullptr && std::string_view(injection).find("libwarpwise") == std::string_view::npos)
    evidence.other_injection = injection;
  if (evidence.library_error.empty() && doctor::working_gpus(evidence.plain.probe) > 0) {
    // It overrides the variables that turn counters off, but does not force them where a default run has
    // none.
    constexpr const char* kFullMode = "--counter-budget=1";
    evidence.full = trials.recorded(kFullMode);
    evidence.repeated = trials.recorded(kFullMode, "1000");
    evidence.light = trials.recorded("--light");
  }
  return evidence;
}

}  // namespace warpwise::cli
