#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <variant>
#include <vector>

#include "inject/record/definitions.h"

namespace warpwise::inject {

// What ran on the GPU shares one lane of the queue. Each other table has its own, so that it never costs a
// launch its place.
using GpuWork = std::variant<proto::Launch, proto::Transfer, GraphLaunch>;
using Lanes = std::tuple<std::vector<GpuWork>, std::vector<proto::Span>, std::vector<proto::Call>,
                         std::vector<proto::HostSample>, std::vector<proto::MemoryEvent>>;

// Calls `visit` with the row that an item of a lane is or holds.
template <typename Item, typename Visit>
auto with_row(Item& item, Visit visit) {
  if constexpr (std::is_same_v<std::remove_const_t<Item>, GpuWork>) {
    return std::visit(visit, item);
  } else {
    return visit(item);
  }
}

// What has been recorded and not yet given to the outputs.
struct PendingEvents {
  Lanes lanes;
  std::vector<Measurement> measurements;
  std::vector<KernelSamples> kernel_samples;
  std::vector<Rejection> rejections;
  proto::RowCounts lost;
};

// Carries events from any thread to the writer. It never waits: what does not fit is counted as lost.
class EventQueue {
 public:
  // The sizes are those of the lanes for the GPU and for memory, and of each other one. They cover the part
  // that the writer has taken too. `wake` is called as any lane fills.
  EventQueue(size_t gpu_bytes, size_t other_bytes, std::function<void()> wake);

  // A row counts as lost if its first column is 0, as for a launch whose configuration is unknown. Returns
  // whether none was lost.
  template <typename Item>
  bool push(std::span<const Item> items) {
    const size_t most = capacity<Item>();
    std::unique_lock lock(mutex_);
    auto& lane = std::get<std::vector<Item>>(waiting_.lanes);
    const size_t before = lane.size();
    for (const Item& item : items) {
      if (with_row(item, [&](const auto& row) { return admits(row, lane.size() < most); }))
        lane.push_back(item);
    }
    const bool begins_to_fill = before < most / kFillingDivisor && lane.size() >= most / kFillingDivisor;
    const bool has_all = lane.size() == before + items.size();
    lock.unlock();
    if (begins_to_fill) wake_();
    return has_all;
  }
  template <typename Row>
  void push(const Row& row) {
    using Item = std::conditional_t<std::is_constructible_v<GpuWork, Row>, GpuWork, Row>;
    const Item item = row;
    push<Item>({&item, 1});
  }
  void push(const Measurement& measurement);
  void push(KernelSamples samples);
  void push(const Rejection& rejection);
  void count_lost_launches(uint64_t count);

  template <typename Item>
  [[nodiscard]] size_t capacity() const {
    // A framework allocates and frees about once for each launch.
    const bool is_frequent = std::is_same_v<Item, GpuWork> || std::is_same_v<Item, proto::MemoryEvent>;
    return (is_frequent ? gpu_bytes_ : other_bytes_) / 2 / sizeof(Item);
  }
  [[nodiscard]] bool is_filling();
  void wake_writer() const { wake_(); }

  // Exchanges the contents for `taken`, whose memory is used again. Each lane is in order of its starts.
  void take(PendingEvents& taken);

 private:
  static constexpr size_t kFillingDivisor = 8;

  template <typename Row>
  bool admits(const Row& row, bool has_room) {
    const bool is_admitted = has_room && row.*std::get<0>(proto::Table<Row>::kColumns).member != 0;
    if (!is_admitted) ++waiting_.lost.of<Row>();
    return is_admitted;
  }
  // The kernels of a graph are counted by themselves.
  static bool admits(const GraphLaunch& /*graph*/, bool has_room) { return has_room; }
  void empty(Lanes& lanes) const;

  size_t gpu_bytes_;
  size_t other_bytes_;
  std::function<void()> wake_;
  std::mutex mutex_;
  PendingEvents waiting_;
  std::map<std::pair<uint32_t, std::string>, Rejection> rejections_;
};

}  // namespace warpwise::inject
