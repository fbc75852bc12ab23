#pragma once

#include <optional>

#include "inject/platform/id_cache.h"
#include "inject/stacks/call_stack.h"

namespace warpwise::inject {

// Recognises a native stack that its thread has had before, without unwinding it.
//
// A return address fixes the size of its function's frame, and so the place of the next return address. A
// stack is therefore known if the places of an earlier one hold the same addresses again. Only the places and
// a hash of the addresses are kept, which a framework's stack of 80 frames fits into six cache lines.
class KnownStacks {
 public:
  // `anchor` is an address in the same frame at every call, with `stack_bytes` of stack above it. A `hint`
  // that goes with the stack, such as its kernel, shortens the search.
  [[nodiscard]] std::optional<uint32_t> find(uintptr_t anchor, size_t stack_bytes, uint64_t hint) const;
  // For the present stack, or its inner part.
  void add(uintptr_t anchor, size_t stack_bytes, uint64_t hint, std::span<const ReturnAddress> addresses,
           uint32_t value);

 private:
  static constexpr size_t kMaxWords = size_t{1} << 20;
  static constexpr size_t kMaxStacks = size_t{1} << 14;

  // A layout is the places of one stack's return addresses, as bytes from the anchor.
  [[nodiscard]] std::span<const uint32_t> layout_at(uint32_t start) const {
    return std::span(layouts_).subspan(start + 2, layouts_[start + 1]);
  }

  // For each layout: the start of the next with the same hint and depth or 0, its length, and its places.
  std::vector<uint32_t> layouts_{0};
  IdCache first_layouts_;  // by hint and depth
  IdCache values_;         // by layout and addresses
  size_t stacks_ = 0;
};

}  // namespace warpwise::inject
