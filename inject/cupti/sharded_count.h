#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace warpwise::inject::cupti {

// A count that many threads change and one seldom reads. Threads that launch at once would otherwise pass one
// cache line back and forth.
class ShardedCount {
 public:
  void add(int64_t change) { shards_[own_shard()].count += change; }

  [[nodiscard]] int64_t sum() const {
    int64_t total = 0;
    for (const Shard& shard : shards_) total += shard.count;
    return total;
  }

 private:
  static constexpr uint32_t kShards = 32;

  struct alignas(64) Shard {
    std::atomic<int64_t> count{0};
  };

  static uint32_t own_shard() {
    static constinit std::atomic<uint32_t> threads{0};
    static constinit thread_local uint32_t number = 0;
    if (number == 0) [[unlikely]]
      number = ++threads;
    return number % kShards;
  }

  std::array<Shard, kShards> shards_{};
};

}  // namespace warpwise::inject::cupti
