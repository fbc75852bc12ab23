#include "inject/tuning/replay/kernel_memory.h"

#include <fstream>
#include <sstream>

#include "inject/platform/guard.h"

namespace warpwise::inject {
namespace {

template <typename Value>
const Value* host_pointer(uint64_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver gives addresses as numbers
  return reinterpret_cast<const Value*>(address);
}

}  // namespace

std::string map_variables(const KernelModule& loaded, MemoryMap& memory) {
  const LoadedCode& code = loaded.code();
  if (code.uses_heap())
    memory.add_hazard("a kernel of the program allocates memory on the device's heap, which cannot be saved");
  std::string hidden;
  for (const std::string& name : code.variables()) {
    const auto variable = loaded.variable(name);
    if (variable) memory.add(*variable, MemoryMap::Kind::kVariable);
    if (!variable && !ptx::is_literal(name)) hidden = name;
  }
  return hidden;
}

void add_pageable_memory(ReachableMemory& reachable) {
  bool reaches_pageable = true;
  run_guarded([&] { reaches_pageable = device_attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0; });
  if (!reaches_pageable) return;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    uint64_t first = 0;
    uint64_t end = 0;
    char dash = 0;
    std::string permissions;
    std::istringstream(line) >> std::hex >> first >> dash >> end >> permissions;
    if (permissions.starts_with("rw")) reachable.pageable.push_back({first, end - first});
  }
}

const char* PointerFollower::follow_arguments(const Launch& launch) {
  const std::vector<uint64_t> words = words_of(Arguments(launch, parameters_of(launch.call.function)).copy());
  for (const uint64_t word : words) {
    // Smaller words are sizes and counts.
    if (word > UINT32_MAX && !reachable_.can_save(word) && !reachable_.unsavable_at(word) &&
        is_cuda_address(word))
      return "memory that warpwise did not see allocated";
  }
  return follow(words);
}

const char* PointerFollower::follow(std::vector<uint64_t> words) {
  // Each trial compares all of it across the bus.
  constexpr uint64_t kMaxPinnedBytes = uint64_t{256} << 20;
  constexpr uint64_t kMaxBiasBytes = 256;
  using Pinned = ReachableMemory::Pinned;
  while (!words.empty()) {
    // It stays until it leads nowhere, as it may be both the end of one piece and the start of the next.
    const uint64_t pointer = words.back();
    const auto found = reachable_.unsavable_at(pointer);
    if (!found) {
      words.pop_back();
      continue;
    }
    if (found->pinned == Pinned::kNo) return found->what;
    const auto is_inside = [&](uint64_t address) { return address - found->address <= found->bytes; };
    if (order_.may_poll_anywhere || std::ranges::any_of(order_.polled_pointers, is_inside))
      return "mapped host memory, where it may wait for the host";
    if ((pinned_bytes_ += found->bytes) > kMaxPinnedBytes) return "more than 256 MiB of mapped host memory";

    std::erase_if(reachable_.unsavable,
                  [&](const MemoryRange& one) { return one.address == found->address; });
    auto& home = found->pinned == Pinned::kPrivate ? reachable_.savable : reachable_.watched;
    home.insert(std::ranges::upper_bound(home, found->address, {}, &MemoryRange::address), *found);
    // That of an array counted from 1 lies a little before its own piece.
    const auto next = std::ranges::upper_bound(reachable_.unsavable, pointer, {}, &MemoryRange::address);
    if (next != reachable_.unsavable.end() && next->pinned != Pinned::kNo &&
        next->address - pointer <= kMaxBiasBytes)
      words.push_back(next->address);
    const uint64_t first = round_up(found->address, sizeof(uint64_t));
    for (uint64_t at = first; at + sizeof(uint64_t) <= found->end(); at += sizeof(uint64_t)) {
      if (const uint64_t word = *host_pointer<uint64_t>(at);
          word > UINT32_MAX && reachable_.unsavable_at(word))
        words.push_back(word);
    }
  }
  return nullptr;
}

std::string bytes_in(const std::vector<MemoryRange>& ranges) {
  std::string bytes;
  for (const MemoryRange& range : ranges) bytes.append(host_pointer<char>(range.address), range.bytes);
  return bytes;
}

}  // namespace warpwise::inject
