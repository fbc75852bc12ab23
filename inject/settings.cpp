#include "inject/settings.h"

#include <sys/un.h>

#include <filesystem>

#include "proto/parse.h"
#include "proto/plain_text.h"
#include "proto/trace_file.h"
#include "proto/variables.h"

namespace warpwise::inject {
namespace {

namespace variables = proto::variables;

class Reader {
 public:
  Reader(const Environment& environment, std::vector<std::string>& complaints)
      : environment_(environment), complaints_(complaints) {}

  [[nodiscard]] std::string text(const std::string& name) const {
    const char* value = environment_(name.c_str());
    return value == nullptr ? "" : value;
  }

  std::optional<bool> flag(const std::string& name) {
    const auto value = proto::parse_switch(text(name));
    if (!value && !proto::trimmed(text(name)).empty()) complain(name, "1 or 0");
    return value;
  }

  std::optional<double> number(const std::string& name, double least, double most) {
    const std::string value(proto::trimmed(text(name)));
    if (value.empty()) return std::nullopt;
    const auto parsed = proto::parse_number<double>(value);
    if (parsed && *parsed >= least && *parsed <= most) return parsed;
    complain(name, "a number from " + std::to_string(static_cast<uint64_t>(least)) + " to " +
                       std::to_string(static_cast<uint64_t>(most)));
    return std::nullopt;
  }

  std::optional<uint64_t> seconds_as_ns(const std::string& name) {
    const auto seconds = number(name, 0, 5e9);
    return seconds ? std::optional(static_cast<uint64_t>(*seconds * kSecond)) : std::nullopt;
  }

  [[nodiscard]] std::string classic(const std::string& suffix) const {
    return proto::classic_variable(suffix, environment_);
  }

 private:
  void complain(const std::string& name, const std::string& wanted) {
    complaints_.push_back("ignoring " + name + "=" + text(name) + ": it must be " + wanted);
  }

  const Environment& environment_;
  std::vector<std::string>& complaints_;
};

// The application may change its directory before the file is opened.
std::string anchored(const std::string& pattern, const char* fallback) {
  if (pattern.starts_with('/')) return pattern;
  std::error_code error;
  const std::string path = proto::literal_pattern(std::filesystem::current_path(error).string());
  return (error ? "./" : path + "/") + (pattern.empty() ? fallback : pattern);
}

// The same for a socket, whose path has room for about a hundred bytes.
std::string anchored_socket(const std::string& path) {
  std::error_code error;
  const std::string whole = path.empty() ? "" : std::filesystem::absolute(path, error).string();
  return error || whole.size() >= sizeof(sockaddr_un::sun_path) ? path : whole;
}

LogSettings read_log_settings(Reader& read) {
  LogSettings log{.path_pattern = anchored(read.text(read.classic("_LOG")), "cuda_profile_%d.log")};
  log.options.csv = read.flag(read.classic("_CSV")).value_or(false);
  if (const std::string config = read.text(read.classic("_CONFIG")); !config.empty()) {
    proto::apply_log_config_file(config, log.options);
  }
  return log;
}

bool has_other_ranks(const Reader& read) {
  bool found = false;
  for (const char* name : {"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    found = found || std::strtol(read.text(name).c_str(), nullptr, 10) > 1;
  }
  return found;
}

}  // namespace

Settings read_settings(const Environment& environment, uint64_t start_ns) {
  Settings settings;
  Reader read(environment, settings.complaints);
  if (read.flag(read.classic("")).value_or(false)) settings.log = read_log_settings(read);

  settings.collector = anchored_socket(read.text(variables::kCollector));
  const std::string output = read.text(variables::kOutput);
  const bool asked_for_trace = !settings.collector.empty() || !output.empty();
  settings.output_pattern = anchored(output, "warpwise.%h.%p.wwtrace");
  settings.writes_trace = asked_for_trace || !settings.log;
  settings.announces_trace = !asked_for_trace;

  settings.light = read.flag(variables::kLight).value_or(false);
  settings.cupti_path = read.text(variables::kCupti);
  if (const std::string injection = read.text("CUDA_INJECTION64_PATH");
      injection.find("libwarpwise") == std::string::npos) {
    settings.other_injection = injection;
  }
  settings.counters = read.flag(variables::kCounters);
  if (!settings.counters && !settings.writes_trace &&
      !settings.log->options.columns.contains(proto::LogColumn::kAchievedOccupancy)) {
    settings.counters = false;
  }
  settings.counter_budget_ns =
      read.seconds_as_ns(variables::kCounterBudget).value_or(settings.counter_budget_ns);
  settings.has_other_ranks = has_other_ranks(read);
  settings.rank = proto::job_rank(environment);

  settings.capture_range =
      read.flag(variables::kCaptureRange).value_or(settings.log && !settings.log->options.enable_on_start);
  const uint64_t origin_ns = read.seconds_as_ns(variables::kOrigin).value_or(start_ns);
  const auto delay_ns = read.seconds_as_ns(variables::kDelay);
  if (delay_ns) settings.from_ns = origin_ns + *delay_ns;
  if (const auto duration_ns = read.seconds_as_ns(variables::kDuration)) {
    settings.until_ns = origin_ns + delay_ns.value_or(0) + *duration_ns;
  }
  if (const auto mib = read.number(variables::kBufferMib, 1, 65536))
    settings.buffer_bytes = static_cast<size_t>(*mib) << 20;
  return settings;
}

}  // namespace warpwise::inject
