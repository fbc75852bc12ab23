#include "inject/stacks/known_stacks.h"

#include <algorithm>

namespace warpwise::inject {
namespace {

// The word may be anywhere in a live frame, also between the variables that a sanitizer knows of.
[[gnu::no_sanitize("address", "thread")]] uintptr_t word_at(uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives places as numbers
  return *reinterpret_cast<const uintptr_t*>(address);
}

// Two hashes, since each step of one must wait for the last.
uint64_t hash_of_words(uintptr_t anchor, std::span<const uint32_t> places, uint64_t seed) {
  uint64_t hash = mixed(0, seed);
  uint64_t other = 0;
  for (const uint32_t place : places) hash = std::exchange(other, mixed(hash, word_at(anchor + place)));
  return mixed(mixed(0, hash), other);
}

uint64_t key_of_depth(size_t stack_bytes, uint64_t hint) { return mixed(mixed(0, hint), stack_bytes); }

}  // namespace

std::optional<uint32_t> KnownStacks::find(uintptr_t anchor, size_t stack_bytes, uint64_t hint) const {
  for (uint32_t start = first_layouts_.find(key_of_depth(stack_bytes, hint)).value_or(0); start != 0;
       start = layouts_[start]) {
    const std::span<const uint32_t> places = layout_at(start);
    if (places.back() >= stack_bytes) continue;
    if (const auto value = values_.find(hash_of_words(anchor, places, start))) return value;
  }
  return std::nullopt;
}

void KnownStacks::add(uintptr_t anchor, size_t stack_bytes, uint64_t hint,
                      std::span<const ReturnAddress> addresses, uint32_t value) {
  std::vector<uint32_t> places;
  for (const auto& [address, slot] : addresses) {
    // The frames below the anchor are the library's own.
    if (slot - anchor < std::min<size_t>(stack_bytes, UINT32_MAX) && word_at(slot) == address)
      places.push_back(static_cast<uint32_t>(slot - anchor));
  }
  if (places.empty()) return;
  std::ranges::sort(places);
  if (++stacks_ > kMaxStacks || layouts_.size() > kMaxWords) *this = {};

  const auto append = [&] {
    const auto start = static_cast<uint32_t>(layouts_.size());
    layouts_.resize(start + 2 + places.size());
    layouts_[start + 1] = static_cast<uint32_t>(places.size());
    std::ranges::copy(places, layouts_.begin() + start + 2);
    return start;
  };
  uint32_t start = first_layouts_.get(key_of_depth(stack_bytes, hint), append);
  for (; !std::ranges::equal(layout_at(start), places); start = layouts_[start]) {
    if (layouts_[start] != 0) continue;
    const uint32_t added = append();
    layouts_[start] = added;
  }
  values_.get(hash_of_words(anchor, places, start), [&] { return value; });
}

}  // namespace warpwise::inject
