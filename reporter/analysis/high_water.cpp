#include "reporter/analysis/high_water.h"

#include <cmath>

#include "reporter/model/distribution.h"

namespace warpwise::reporter {

void HighWater::allocate(uint64_t time_ns, uint64_t bytes) {
  if (++count_ <= base_) return;
  if (count_ - base_ > levels_.size()) levels_.push_back({time_ns, bytes});
  levels_[count_ - base_ - 1].left_ns = UINT64_MAX;
}

void HighWater::free(uint64_t time_ns) {
  if (count_ > base_) levels_[count_ - base_ - 1].left_ns = time_ns;
  if (count_ == base_) left_base_ns_ = time_ns;
  if (count_ > 0) --count_;
}

uint64_t HighWater::count_at(uint64_t time_ns) const {
  if (count_ < base_ && left_base_ns_ < time_ns) return count_;
  return base_ + static_cast<uint64_t>(std::ranges::count_if(
                     levels_, [&](const Level& level) { return level.left_ns >= time_ns; }));
}

uint64_t HighWater::append_levels(uint64_t count, uint64_t most, std::vector<Level>& levels) const {
  const uint64_t highest = base_ + levels_.size();
  for (uint64_t below = std::max(count, base_); below < std::min(most, highest); ++below)
    levels.push_back(levels_[below - base_]);
  return std::max(count, highest);
}

std::optional<Growth> growth_of(std::span<const HighWater::Level> levels, const SteadySteps& steps) {
  Growth growth;
  uint64_t steady_count = 0;
  double steady_bytes = 0;
  std::vector<uint64_t> rises_ns;  // about one for each step that has any
  for (const HighWater::Level& level : levels) {
    if (level.reached_ns < steps.from_ns) continue;
    ++growth.count;
    growth.bytes += level.bytes;
    if (level.reached_ns >= steps.to_ns) continue;
    ++steady_count;
    steady_bytes += static_cast<double>(level.bytes);
    if (rises_ns.empty() || level.reached_ns > rises_ns.back() + steps.median_ns / 2)
      rises_ns.push_back(level.reached_ns);
  }
  if (rises_ns.size() < SteadySteps::kFewest - 1) return std::nullopt;
  std::vector<uint64_t> pauses_ns;
  for (size_t index = 1; index < rises_ns.size(); ++index)
    pauses_ns.push_back(rises_ns[index] - rises_ns[index - 1]);
  // One late rise, as for a longer batch, is no sign that it goes on.
  constexpr uint64_t kPauses = 4;
  constexpr uint64_t kLastShareDivisor = 20;
  const uint64_t rise_ns = rises_ns[rises_ns.size() - 2];
  const uint64_t since_ns = steps.to_ns - rise_ns;
  // Time alone would mislead where one of the last steps is slow, as when it saves a checkpoint.
  const bool is_in_last_steps = steps.late_ns != 0 && rise_ns >= steps.late_ns;
  if (!is_in_last_steps && since_ns / kPauses > median_of(pauses_ns, Middle::kUpper) &&
      since_ns > (steps.to_ns - steps.from_ns) / kLastShareDivisor)
    return std::nullopt;
  // A step begins with its first launch, so the allocations of one step more or less may be among these.
  const auto count = static_cast<double>(steady_count);
  const auto step_count = static_cast<double>(steps.count);
  const double whole = std::round(count / step_count);
  const double per_step = std::abs(count - whole * step_count) <= 2 * whole ? whole : count / step_count;
  growth.bytes_per_step = static_cast<uint64_t>(std::min(std::round(per_step * steady_bytes / count), 1e18));
  return growth;
}

}  // namespace warpwise::reporter
