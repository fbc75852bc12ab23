#include "inject/record/event_queue.h"

#include <utility>

namespace warpwise::inject {
namespace {

// One stream's rows come in order already. Those that start together keep theirs.
template <typename Item>
void sort_by_start(std::vector<Item>& lane) {
  const auto start_ns = [](const Item& item) {
    return with_row(item, [](const auto& row) { return row.start_ns; });
  };
  if (!std::ranges::is_sorted(lane, {}, start_ns)) std::ranges::stable_sort(lane, {}, start_ns);
}

}  // namespace

EventQueue::EventQueue(size_t gpu_bytes, size_t other_bytes, std::function<void()> wake)
    : gpu_bytes_(gpu_bytes), other_bytes_(other_bytes), wake_(std::move(wake)) {
  empty(waiting_.lanes);
}

void EventQueue::empty(Lanes& lanes) const {
  std::apply([&]<typename... Item>(
                 std::vector<Item>&... lane) { ((lane.clear(), lane.reserve(capacity<Item>())), ...); },
             lanes);
}

void EventQueue::push(const Measurement& measurement) {
  const std::lock_guard lock(mutex_);
  waiting_.measurements.push_back(measurement);
}

void EventQueue::push(KernelSamples samples) {
  const std::lock_guard lock(mutex_);
  waiting_.kernel_samples.push_back(std::move(samples));
}

void EventQueue::push(const Rejection& rejection) {
  const std::lock_guard lock(mutex_);
  const auto [entry, added] = rejections_.try_emplace({rejection.configuration, rejection.error}, rejection);
  if (!added) entry->second.count += rejection.count;
}

void EventQueue::count_lost_launches(uint64_t count) {
  const std::lock_guard lock(mutex_);
  waiting_.lost.of<proto::Launch>() += count;
}

bool EventQueue::is_filling() {
  const std::lock_guard lock(mutex_);
  return std::apply(
      [&]<typename... Item>(const std::vector<Item>&... lane) {
        return ((lane.size() >= capacity<Item>() / kFillingDivisor) || ...);
      },
      waiting_.lanes);
}

void EventQueue::take(PendingEvents& taken) {
  PendingEvents fresh{std::move(taken.lanes)};
  empty(fresh.lanes);
  std::unique_lock lock(mutex_);
  taken = std::exchange(waiting_, std::move(fresh));
  for (auto& entry : rejections_) taken.rejections.push_back(std::move(entry.second));
  rejections_.clear();
  lock.unlock();
  std::apply([](auto&... lane) { (sort_by_start(lane), ...); }, taken.lanes);
}

}  // namespace warpwise::inject
