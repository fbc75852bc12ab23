#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace warpwise::inject::cupti {

// The memory that CUPTI writes its records into. It asks on a launching thread, which would pay for each
// page of a fresh buffer, so returned ones are lent again.
class BufferPool {
 public:
  // Small, because one unfinished record holds its whole buffer back.
  static constexpr size_t kBufferBytes = size_t{256} << 10;

  explicit BufferPool(size_t most_bytes) : most_(most_bytes / kBufferBytes) {}

  // Null if the limit is reached.
  uint8_t* lend();
  void take_back(uint8_t* buffer);

  [[nodiscard]] size_t lent() const { return lent_; }
  [[nodiscard]] uint64_t returns() const { return returns_; }

 private:
  size_t most_;
  std::atomic<size_t> lent_{0};
  std::atomic<uint64_t> returns_{0};
  std::array<std::atomic<uint8_t*>, 64> spare_{};
};

}  // namespace warpwise::inject::cupti
