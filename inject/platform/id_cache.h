#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace warpwise::inject {

constexpr uint64_t mixed(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32;
}

// One thread's table from 64-bit hashes to ids. A look-up reads one cache line. When full, it starts again.
class IdCache {
 public:
  [[nodiscard]] std::optional<uint32_t> find(uint64_t key) const {
    const Slot& slot = slots_[place_of(key | 1)];
    return slot.key == 0 ? std::nullopt : std::optional(slot.id);
  }

  // Calls `make` for an unknown key.
  template <typename Make>
  uint32_t get(uint64_t key, Make make) {
    if (const std::optional<uint32_t> known = find(key)) [[likely]]
      return *known;
    const uint32_t id = make();
    if (2 * ++count_ > slots_.size()) grow();
    slots_[place_of(key | 1)] = {key | 1, id};
    return id;
  }

 private:
  static constexpr size_t kMaxSlots = size_t{1} << 16;

  struct Slot {
    uint64_t key = 0;  // 0 in a free slot
    uint32_t id = 0;
  };

  [[nodiscard]] size_t place_of(uint64_t key) const {
    for (size_t at = key >> 8;; ++at) {
      const size_t place = at & (slots_.size() - 1);
      if (slots_[place].key == key || slots_[place].key == 0) return place;
    }
  }

  void grow() {
    if (slots_.size() == kMaxSlots) {
      slots_.assign(kMaxSlots, {});
      count_ = 1;
      return;
    }
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.key != 0) slots_[place_of(slot.key)] = slot;
    }
  }

  std::vector<Slot> slots_{16};
  size_t count_ = 0;
};

}  // namespace warpwise::inject
