#include "reporter/tally.h"

#include "proto/events.pb.h"

namespace warpwise::reporter {
namespace {

uint64_t time_of(uint64_t launches, double each_ns) {
  return static_cast<uint64_t>(std::min(each_ns * static_cast<double>(launches), 1e19));
}

}  // namespace

void Tally::add(uint32_t flags, uint64_t duration_ns, uint64_t weight, uint64_t call_ns) {
  const auto is = [&](wire::LaunchFlag flag) { return (flags & flag) != 0; };
  ++launches;
  if (is(wire::LAUNCH_SERIALISED)) ++serialised_launches;
  if (is(wire::LAUNCH_IN_GRAPH)) {
    ++graph_launches;
  } else {
    if (is(wire::LAUNCH_LIGHT)) ++light_launches;
    if (!is(wire::LAUNCH_SERIALISED) && call_ns > 0) {
      host_ns += call_ns;
      ++host_calls;
    }
  }
  if (is(wire::LAUNCH_UNTIMED)) return;
  ++timed_launches;
  if (is(wire::LAUNCH_LIGHT)) {
    samples.add(duration_ns, std::max<uint64_t>(weight, 1));
  } else {
    exact_ns += duration_ns;
    (is(wire::LAUNCH_SERIALISED) ? serialised : typical).add(duration_ns);
  }
}

void Tally::merge(const Tally& other) {
  launches += other.launches;
  graph_launches += other.graph_launches;
  serialised_launches += other.serialised_launches;
  timed_launches += other.timed_launches;
  light_launches += other.light_launches;
  exact_ns += other.exact_ns;
  host_ns += other.host_ns;
  host_calls += other.host_calls;
  typical.merge(other.typical);
  serialised.merge(other.serialised);
  samples.merge(other.samples);
}

std::optional<double> Tally::light_launch_ns() const {
  if (!samples.empty() && samples.mean() >= proto::kShortestSampleNs) return samples.mean();
  // CUPTI may have timed it before another tool took over.
  const Distribution& exact = typical.empty() ? serialised : typical;
  return exact.empty() ? std::nullopt : std::optional(exact.mean());
}

Times Tally::times() const {
  Times result{.launches = launches, .timed_launches = timed_launches};
  const auto each_ns = light_launch_ns();
  if (!each_ns) {
    if (!samples.empty()) {
      result.timing = Timing::kTooShort;
      result.at_most_ns = static_cast<uint64_t>(samples.mean());
    }
    return result;
  }
  result.timing = light_launches == 0 ? Timing::kExact : Timing::kSampled;
  result.total_ns = exact_ns + time_of(light_launches, *each_ns);
  result.median_ns = usual().median();
  result.min_ns = usual().min();
  result.max_ns = usual().max();
  return result;
}

const Distribution& Tally::usual() const {
  if (!typical.empty()) return typical;
  return serialised.empty() ? samples : serialised;
}

void Portion::add(uint32_t flags, uint64_t duration_ns, uint64_t weight) {
  ++launches;
  if ((flags & (wire::LAUNCH_LIGHT | wire::LAUNCH_IN_GRAPH)) == wire::LAUNCH_LIGHT) ++light_launches;
  if ((flags & wire::LAUNCH_UNTIMED) != 0) return;
  if ((flags & wire::LAUNCH_LIGHT) == 0) {
    exact_ns = exact_ns.value_or(0) + duration_ns;
    return;
  }
  const auto stands_for = static_cast<double>(std::max<uint64_t>(weight, 1));
  samples_ns += static_cast<double>(duration_ns) * stands_for;
  samples_weight += stands_for;
}

void Portion::merge(const Portion& other) {
  launches += other.launches;
  light_launches += other.light_launches;
  add_known(exact_ns, other.exact_ns);
  samples_ns += other.samples_ns;
  samples_weight += other.samples_weight;
}

std::optional<double> Portion::sample_ns() const {
  return samples_weight > 0 && samples_ns / samples_weight >= proto::kShortestSampleNs
             ? std::optional(samples_ns / samples_weight)
             : std::nullopt;
}

std::optional<uint64_t> Portion::total_ns(std::optional<double> light_launch_ns) const {
  if (!light_launch_ns || light_launches == 0) return exact_ns;
  return exact_ns.value_or(0) + time_of(light_launches, *light_launch_ns);
}

}  // namespace warpwise::reporter
