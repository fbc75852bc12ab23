#include "reporter/account/host_samples.h"

#include <algorithm>
#include <cmath>

#include "reporter/model/end_of.h"

namespace warpwise::reporter::account {
namespace {

constexpr size_t kMaxRememberedRows = size_t{1} << 16;
// A thread counts as being sampled for this long after its last sample.
constexpr uint64_t kLongestSamplePauseNs = 200'000'000;
constexpr uint64_t kFewestSamplesOfInterval = 5;

uint64_t last_instant_ns(const proto::HostSample& row) { return row.start_ns + row.duration_ns; }

// A row's samples are taken to be evenly spread.
uint64_t samples_before(const proto::HostSample& row, uint64_t time_ns) {
  if (time_ns <= row.start_ns || row.count == 0) return 0;
  if (time_ns > last_instant_ns(row)) return row.count;
  const double part = static_cast<double>(time_ns - row.start_ns) / static_cast<double>(row.duration_ns);
  return static_cast<uint64_t>(std::ceil(part * (row.count - 1)));
}

void find_majority(const std::map<std::pair<wire::HostState, uint32_t>, uint64_t>& counts,
                   SampleLog::Found& found) {
  std::array<uint64_t, wire::HostState_ARRAYSIZE> by_state{};
  uint64_t all = 0;
  for (const auto& [key, count] : counts) {
    by_state[key.first] += count;
    all += count;
  }
  uint64_t most = 0;
  for (const auto& [key, count] : counts) {
    if (all < kFewestSamplesOfInterval || 2 * by_state[key.first] <= all || count <= most) continue;
    most = count;
    std::tie(found.state, found.site) = key;
  }
}

}  // namespace

SampledHostCode& SampledHostCode::operator+=(const SampledHostCode& other) {
  covered_ns += other.covered_ns;
  torn_samples += other.torn_samples;
  for (const auto& [key, weight] : other.weights) weights[key] += weight;
  return *this;
}

void SampleLog::add(const proto::HostSample& row) {
  const auto [known, added] = threads_.try_emplace(row.thread);
  Thread& thread = known->second;
  if (added) thread.from_ns = row.start_ns;
  // The search needs rows that do not overlap, and only a clock that was set back breaks that.
  if (!thread.rows.empty() && row.start_ns < last_instant_ns(thread.rows.back())) return;
  if (!added && row.start_ns > thread.to_ns) thread.breaks.emplace_back(thread.to_ns, row.start_ns);
  thread.rows.push_back(row);
  thread.to_ns = end_of(last_instant_ns(row), kLongestSamplePauseNs);
  if (thread.rows.size() <= kMaxRememberedRows) return;
  thread.rows.pop_front();
  thread.from_ns = thread.rows.front().start_ns;
  if (!thread.breaks.empty() && thread.breaks.front().second <= thread.from_ns) thread.breaks.pop_front();
}

void SampleLog::forget_before(uint64_t time_ns) {
  std::erase_if(threads_, [&](const auto& thread) { return thread.second.to_ns < time_ns; });
  for (auto& [id, thread] : threads_) {
    while (!thread.rows.empty() && last_instant_ns(thread.rows.front()) < time_ns) thread.rows.pop_front();
    while (!thread.breaks.empty() && thread.breaks.front().second < time_ns) thread.breaks.pop_front();
  }
}

uint32_t SampleLog::first_thread() const {
  const auto first = std::ranges::min_element(
      threads_, {}, [](const auto& thread) { return std::pair(thread.second.from_ns, thread.first); });
  return first == threads_.end() ? 0 : first->first;
}

SampleLog::Found SampleLog::add_between(uint32_t thread, uint64_t from_ns, uint64_t to_ns,
                                        SampledHostCode::Waiting waiting, SampledHostCode& totals) const {
  const auto known = threads_.empty() ? threads_.end() : threads_.find(thread);
  if (known == threads_.end()) return {};
  const auto& [rows, sampled_from_ns, sampled_to_ns, breaks] = known->second;
  Found found{std::clamp(sampled_to_ns, from_ns, to_ns) - std::clamp(sampled_from_ns, from_ns, to_ns)};
  for (auto pause = std::ranges::upper_bound(breaks, from_ns, {}, &std::pair<uint64_t, uint64_t>::second);
       pause != breaks.end() && pause->first < to_ns; ++pause)
    found.covered_ns -= std::min(pause->second, to_ns) - std::max(pause->first, from_ns);
  totals.covered_ns += found.covered_ns;
  std::map<std::pair<wire::HostState, uint32_t>, uint64_t> counts;
  for (auto row = std::ranges::lower_bound(rows, from_ns, {}, last_instant_ns);
       row != rows.end() && row->start_ns < to_ns; ++row) {
    const uint64_t count = samples_before(*row, to_ns) - samples_before(*row, from_ns);
    if (row->state == wire::HOST_TORN) {
      totals.torn_samples += count;
    } else if (count > 0) {
      totals.weights[{row->state, row->site, row->gil_holder, waiting}] +=
          {count, static_cast<double>(count) * std::max(row->period_us, 1U)};
      counts[{row->state, row->site}] += count;
    }
  }
  find_majority(counts, found);
  return found;
}

}  // namespace warpwise::reporter::account
