#include "reporter/compare/policy.h"

#include <algorithm>
#include <cmath>

#include "formats/toml_file.h"
#include "reporter/model/units.h"
#include "text/input_error.h"
#include "text/parse.h"
#include "text/plain_text.h"

namespace warpwise::reporter::compare {
namespace {

using namespace formats::toml_file;

constexpr uint32_t kMaxMib = 1;

// A bare 1 could be 1% or all of it, so only what is unmistakable is taken.
double fraction_of(Node node) {
  const std::string text = node.value_or(std::string());
  if (const auto percent = parse_percent(text); percent && text.ends_with('%')) return *percent;
  const double number = node.value_or(-1.0);
  if (number < 0 || number > 1 || std::isnan(number) || (number == 1 && node.is_integer())) {
    refuse(node.source(),
           R"(this must be a percentage in quotes, such as "5%", or a fraction, such as 0.05)");
  }
  return number;
}

uint64_t time_of(Node node) {
  const std::string text = node.value_or(std::string());
  const auto nanoseconds = parse_duration_ns(text);
  if (!nanoseconds || parse_number<double>(trimmed(text)))
    refuse(node.source(), R"(this must be a time with its unit, such as "250us")");
  return *nanoseconds;
}

uint64_t size_of(Node node) {
  const int64_t number = node.is_integer() ? node.value_or(int64_t{-1}) : -1;
  const auto bytes = number >= 0 ? std::optional<uint64_t>(number) : parse_size(node.value_or(std::string()));
  if (!bytes)
    refuse(node.source(), R"(this must be a whole number of bytes, or a size in quotes, such as "12GiB")");
  return *bytes;
}

Pattern pattern_of(Node node) {
  try {
    if (!node.is_string()) throw InputError("this must be a regular expression in quotes");
    return Pattern(node.value_or(std::string()));
  } catch (const InputError& error) {
    refuse(node.source(), error.what());
  }
}

KernelPolicy kernel_of(Node node) {
  KernelPolicy kernel{Pattern("")};
  bool has_pattern = false;
  read_table(node, {{"pattern",
                     [&](Node value) {
                       kernel.pattern = pattern_of(value);
                       has_pattern = true;
                     }},
                    {"ignore", [&](Node value) { kernel.ignore = flag_of(value); }},
                    {"threshold", [&](Node value) { kernel.threshold = fraction_of(value); }},
                    {"min_occupancy", [&](Node value) { kernel.min_occupancy = fraction_of(value); }},
                    {"max_registers", [&](Node value) { kernel.max_registers = count_of(value); }},
                    {"max_local_bytes", [&](Node value) { kernel.max_local_bytes = count_of(value); }},
                    {"max_time", [&](Node value) { kernel.max_time_ns = time_of(value); }},
                    {"max_total_time", [&](Node value) { kernel.max_total_time_ns = time_of(value); }}});
  if (!has_pattern) refuse(node.source(), "a [[kernel]] needs a pattern");
  return kernel;
}

StepPolicy step_of(Node node) {
  StepPolicy step;
  read_table(node,
             {{"max_time", [&](Node value) { step.max_time_ns = static_cast<double>(time_of(value)); }},
              {"max_idle_share", [&](Node value) { step.max_idle_share = fraction_of(value); }},
              {"max_copies", [&](Node value) { step.max_copies = static_cast<double>(count_of(value)); }},
              {"max_waits", [&](Node value) { step.max_waits = static_cast<double>(count_of(value)); }}});
  return step;
}

}  // namespace

bool Policy::ignores(const KernelName& name) const {
  return std::ranges::any_of(
      kernels, [&](const KernelPolicy& kernel) { return kernel.ignore && kernel.pattern.matches(name); });
}

double Policy::threshold_for(const KernelName& name) const {
  double threshold = precision.threshold;
  for (const KernelPolicy& kernel : kernels) {
    if (kernel.threshold && kernel.pattern.matches(name)) threshold = *kernel.threshold;
  }
  return threshold;
}

Policy read_policy(const std::string& path) {
  Policy policy;
  const auto add_gates = [&](Node list) {
    for (Node value : list_of(list, R"(["registers"])")) {
      const std::string gate = lower_case(value.value_or(std::string()));
      if (std::ranges::count(kOptionalGates, gate) == 0)
        refuse(value.source(), "a gate is registers, shared or shape");
      policy.gates.insert(gate);
    }
  };
  const auto add_ignored = [&](Node list) {
    for (Node value : list_of(list, R"(["warm_up"])")) policy.kernels.push_back({pattern_of(value), true});
  };
  const auto add_collectives = [&](Node list) {
    for (Node value : list_of(list, R"(["halo_exchange"])")) policy.collectives.push_back(pattern_of(value));
  };
  const auto add_kernels = [&](Node list) {
    for (Node value : list_of(list, "tables that start with [[kernel]]"))
      policy.kernels.push_back(kernel_of(value));
  };
  read_table(formats::toml_file::parse(path, kMaxMib),
             {{"threshold", [&](Node value) { policy.precision.threshold = fraction_of(value); }},
              {"noise_floor", [&](Node value) { policy.precision.noise_floor = fraction_of(value); }},
              {"min_share", [&](Node value) { policy.min_share = fraction_of(value); }},
              {"max_peak_memory", [&](Node value) { policy.max_peak_bytes = size_of(value); }},
              {"max_growth", [&](Node value) { policy.max_growth_bytes = size_of(value); }},
              {"gate", add_gates},
              {"ignore", add_ignored},
              {"collectives", add_collectives},
              {"step", [&](Node value) { policy.step = step_of(value); }},
              {"kernel", add_kernels}});

  return policy;
}

}  // namespace warpwise::reporter::compare
