#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

namespace warpwise::inject::cupti {

// The memory that CUPTI writes its records into. It asks on a launching thread, which would pay for each
// page of a fresh buffer, so returned ones are lent again.
class BufferPool {
 public:
  // One unfinished record holds its whole buffer back, but changing buffers costs a launching thread tens of
  // microseconds. So they are large only while records come fast.
  static constexpr size_t kSmallBytes = size_t{256} << 10;
  static constexpr size_t kLargeBytes = size_t{2} << 20;

  explicit BufferPool(size_t most_bytes) : most_bytes_(most_bytes) {}
  ~BufferPool();
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;

  // Empty if the limit is reached.
  std::span<uint8_t> lend();
  void take_back(std::span<uint8_t> buffer, size_t used_bytes, uint64_t time_ns);

  [[nodiscard]] size_t lent_bytes() const { return lent_bytes_; }
  [[nodiscard]] uint64_t returns() const { return returns_; }

 private:
  using Spares = std::span<std::atomic<uint8_t*>>;
  Spares spares_of(size_t bytes) { return bytes == kLargeBytes ? Spares(large_) : Spares(small_); }

  size_t most_bytes_;
  std::atomic<size_t> lent_bytes_{0};
  std::atomic<uint64_t> returns_{0};
  std::atomic<uint64_t> returned_ns_{0};
  std::atomic<bool> is_busy_{false};
  std::array<std::atomic<uint8_t*>, 32> small_{};
  std::array<std::atomic<uint8_t*>, 4> large_{};
};

}  // namespace warpwise::inject::cupti
