#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace warpwise::inject::cupti {

// A count that many threads change and one seldom reads. Threads that launch at once would otherwise pass one
// cache line back and forth.
class ShardedCount {
 public:
  // Any number that stays the same for the calling thread will do.
  void add(uint32_t thread, int64_t change) { shards_[thread % shards_.size()].count += change; }

  [[nodiscard]] int64_t sum() const {
    int64_t total = 0;
    for (const Shard& shard : shards_) total += shard.count;
    return total;
  }

 private:
  struct alignas(64) Shard {
    std::atomic<int64_t> count{0};
  };

  std::array<Shard, 32> shards_{};
};

}  // namespace warpwise::inject::cupti
