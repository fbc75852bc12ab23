#include "inject/samples/sampling_turns.h"

#include "proto/loads.h"

namespace warpwise::inject {
namespace {

// A loop is taken to go on for as long as it has run, and this much gives 2,000 samples on a large GPU.
constexpr uint64_t kSteadyNs = 500 * kMicrosecond;
constexpr uint32_t kMostConfigurations = 32;
// Ending a turn costs as much as minutes of sampling, so a short program has only one.
constexpr uint64_t kShortestTurnNs = 2 * kSecond;
constexpr uint64_t kLongestTurnNs = 10 * kSecond;
// Each of these doubles with every use, up to 32 times as long.
constexpr uint64_t kDelayNs = 50 * kMillisecond;
constexpr uint64_t kPauseNs = 20 * kSecond;
constexpr uint64_t kHurriedPauseNs = 2 * kSecond;
constexpr uint32_t kMostDoublings = 5;

}  // namespace

bool SamplingTurns::begins_at(CounterHistory& history, uint32_t kernel, uint32_t configurations) {
  // Kernels are numbered as they appear, and a new one is no sign of a loop.
  const bool is_new_kernel = kernel > newest_kernel_ && history.launches <= 1;
  if (kernel > newest_kernel_) newest_kernel_ = kernel;
  // A launch is steady if the counters have taken none since the last one like it. Where every launch has a
  // new grid none is alike, and their times come too late.
  const uint32_t ranges = ranges_;
  const bool is_steady =
      history.ranges_seen.exchange(ranges) == ranges || (history.is_unmeasured() && history.gpu_ns == 0);
  // Its third launch tells whether it needs a second set of counters.
  if (is_new_kernel || !is_steady || (history.is_unread && history.launches <= 3 && !history.is_long))
    return false;
  uint64_t duration_ns = std::max(history.measured_ns.load(), history.is_long ? kLongLaunchNs : 0);
  if (duration_ns == 0) duration_ns = history.gpu_ns / std::max<uint64_t>(history.launches, 1);
  if (duration_ns == 0) duration_ns = proto::kLaunchBoundNs;
  // The more configurations a program has, the likelier it is that more are to come.
  return duration_ns >= proto::kLaunchBoundNs &&
         (steady_ns_ += duration_ns) >= kSteadyNs * std::min(configurations, kMostConfigurations);
}

void SamplingTurns::counted(CounterHistory& history) {
  history.ranges_seen = ++ranges_;
  steady_ns_ = 0;
}

void SamplingTurns::postpone(uint64_t now_ns) {
  next_ns_ = earliest_ns_ = now_ns + (kDelayNs << std::min(delays_++, kMostDoublings));
}

void SamplingTurns::began(uint64_t now_ns) {
  next_ns_ = kNever;
  began_ns_ = now_ns;
  delays_ = 0;
}

bool SamplingTurns::is_over(uint64_t now_ns, bool may_end_early) const {
  return age_ns(now_ns) >= (may_end_early ? kShortestTurnNs : kLongestTurnNs);
}

void SamplingTurns::ended(uint64_t now_ns, bool has_enough) {
  const uint32_t turn = turns_++;
  const uint32_t doublings = std::min(turn, kMostDoublings);
  // The first turn may have ended at once, for the counters of kernels that were still to come.
  earliest_ns_ = turn == 0 ? now_ns : now_ns + (kHurriedPauseNs << doublings);
  next_ns_ = has_enough ? now_ns + (kPauseNs << doublings) : earliest_ns_.load();
  steady_ns_ = 0;
}

void SamplingTurns::move_next_to(uint64_t at_ns) {
  uint64_t next_ns = next_ns_;
  if (next_ns != kNever) next_ns_.compare_exchange_strong(next_ns, at_ns);
}

// 16 gives 4 million samples in a second of an H100's time.
uint32_t SamplingTurns::period(uint64_t gpu_ns_so_far) const {
  return std::min((gpu_ns_so_far < 10 * kSecond ? 16U : 18U) + 2 * overflows_, 24U);
}

}  // namespace warpwise::inject
