#include "inject/environment.h"

#include <sys/un.h>
#include <unistd.h>

#include <filesystem>

#include "os/output_file.h"
#include "os/variables.h"
#include "text/parse.h"
#include "text/plain_text.h"

namespace warpwise::inject {
namespace {

namespace variables = os::variables;

class VariableReader {
 public:
  VariableReader(const GetVariable& get_variable, std::vector<std::string>& warnings)
      : get_variable_(get_variable), warnings_(warnings) {}

  [[nodiscard]] std::string text(const std::string& name) const {
    const char* value = get_variable_(name.c_str());
    return value == nullptr ? "" : value;
  }

  std::optional<bool> flag(const std::string& name) {
    const auto value = parse_switch(text(name));
    if (!value && !trimmed(text(name)).empty()) warn_of(name, "1 or 0");
    return value;
  }

  // Whether it is the second of two words, of which the first is the default.
  bool is_other_word(const std::string& name, const std::string& usual, const std::string& other) {
    const std::string value = lower_case(trimmed(text(name)));
    if (!value.empty() && value != usual && value != other) warn_of(name, usual + " or " + other);
    return value == other;
  }

  std::optional<double> number(const std::string& name, double least, double most) {
    const std::string value(trimmed(text(name)));
    if (value.empty()) return std::nullopt;
    const auto parsed = parse_number<double>(value);
    if (parsed && *parsed >= least && *parsed <= most) return parsed;
    warn_of(name, "a number from " + std::to_string(static_cast<uint64_t>(least)) + " to " +
                      std::to_string(static_cast<uint64_t>(most)));
    return std::nullopt;
  }

  std::optional<uint64_t> seconds_as_ns(const std::string& name) {
    const auto seconds = number(name, 0, 5e9);
    return seconds ? std::optional(static_cast<uint64_t>(*seconds * kSecond)) : std::nullopt;
  }

  [[nodiscard]] std::string classic(const std::string& suffix) const {
    return formats::classic_variable(suffix, get_variable_);
  }

 private:
  void warn_of(const std::string& name, const std::string& wanted) {
    warnings_.push_back("ignoring " + name + "=" + text(name) + ": it must be " + wanted);
  }

  const GetVariable& get_variable_;
  std::vector<std::string>& warnings_;
};

// The application may change its directory before the file is opened.
std::string absolute_pattern(const std::string& pattern, const char* fallback) {
  if (pattern.starts_with('/')) return pattern;
  std::error_code error;
  const std::string path = os::literal_pattern(std::filesystem::current_path(error).string());
  return (error ? "./" : path + "/") + (pattern.empty() ? fallback : pattern);
}

// The same for a socket, whose path has room for about a hundred bytes.
std::string absolute_socket(const std::string& path) {
  std::error_code error;
  const std::string whole = path.empty() ? "" : std::filesystem::absolute(path, error).string();
  return error || whole.size() >= sizeof(sockaddr_un::sun_path) ? path : whole;
}

LogSettings read_log_settings(VariableReader& read) {
  LogSettings log{.path_pattern = absolute_pattern(read.text(read.classic("_LOG")), "cuda_profile_%d.log")};
  log.options.csv = read.flag(read.classic("_CSV")).value_or(false);
  if (const std::string config = read.text(read.classic("_CONFIG")); !config.empty()) {
    formats::apply_log_config_file(config, log.options);
  }
  return log;
}

const char* value_if_set(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr || *value == '\0' ? nullptr : value;
}

bool has_other_ranks(const VariableReader& read) {
  bool found = false;
  for (const char* name : {"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    found = found || std::strtol(read.text(name).c_str(), nullptr, 10) > 1;
  }
  return found;
}

// "PID:FILE", from the Python package. The processes that that one starts inherit it, and record nothing.
void record_parts(const std::string& parts, Settings& settings) {
  const std::string prefix = std::to_string(getpid()) + ":";
  if (!parts.starts_with(prefix)) {
    settings.until_ns = 0;
    return;
  }
  settings.output_pattern = os::literal_pattern(parts.substr(prefix.size()));
  settings.announces_trace = false;
  settings.capture_range = true;
}

}  // namespace

Environment read_environment(const GetVariable& get_variable, uint64_t start_ns) {
  Environment environment;
  Settings& settings = environment.settings;
  VariableReader read(get_variable, environment.warnings);
  if (read.flag(read.classic("")).value_or(false)) environment.log = read_log_settings(read);
  settings.writes_log = environment.log.has_value();

  settings.collector = absolute_socket(read.text(variables::kCollector));
  const std::string output = read.text(variables::kOutput);
  const bool asked_for_trace = !settings.collector.empty() || !output.empty();
  settings.output_pattern = absolute_pattern(output, "warpwise.%h.%p.wwtrace");
  settings.writes_trace = asked_for_trace || !environment.log;
  settings.announces_trace = !asked_for_trace;

  settings.light = read.flag(variables::kLight).value_or(false);
  settings.samples_graphs = read.is_other_word(variables::kGraphs, "nodes", "sampled");
  settings.records_memory = settings.writes_trace && read.flag(variables::kMemory).value_or(true);
  settings.samples_host = read.flag(variables::kHostSamples).value_or(true);
  settings.samples_by_signal = read.flag(variables::kHostSignals).value_or(false);
  settings.cupti_path = read.text(variables::kCupti);
  if (const std::string injection = read.text("CUDA_INJECTION64_PATH");
      injection.find("libwarpwise") == std::string::npos) {
    settings.other_injection = injection;
  }
  settings.counters = read.flag(variables::kCounters);
  if (!settings.counters && !settings.writes_trace &&
      !environment.log->options.columns.contains(formats::LogColumn::kAchievedOccupancy)) {
    settings.counters = false;
  }
  settings.counter_budget_ns =
      read.seconds_as_ns(variables::kCounterBudget).value_or(settings.counter_budget_ns);
  settings.has_other_ranks = has_other_ranks(read);
  settings.rank = os::job_rank(get_variable);

  settings.capture_range = read.flag(variables::kCaptureRange)
                               .value_or(environment.log && !environment.log->options.enable_on_start);
  const uint64_t origin_ns = read.seconds_as_ns(variables::kOrigin).value_or(start_ns);
  const auto delay_ns = read.seconds_as_ns(variables::kDelay);
  if (delay_ns) settings.from_ns = origin_ns + *delay_ns;
  if (const auto duration_ns = read.seconds_as_ns(variables::kDuration)) {
    settings.until_ns = origin_ns + delay_ns.value_or(0) + *duration_ns;
  }
  if (const auto mib = read.number(variables::kBufferMib, 1, 65536))
    settings.buffer_bytes = static_cast<size_t>(*mib) << 20;
  if (const std::string parts = read.text(variables::kParts); !parts.empty() && !asked_for_trace)
    record_parts(parts, settings);
  return environment;
}

const char* tuner_socket() { return value_if_set(variables::kTuner); }
const char* plan_path() { return value_if_set(variables::kPlan); }

}  // namespace warpwise::inject
