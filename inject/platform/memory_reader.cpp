#include "inject/platform/memory_reader.h"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>

namespace warpwise::inject {

bool CheckedMemory::read(uintptr_t address, void* target, size_t bytes) {
  const iovec to{target, bytes};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel checks the address
  const iovec from{reinterpret_cast<void*>(address), bytes};
  const bool is_whole = process_vm_readv(getpid(), &to, 1, &from, 1, 0) == static_cast<ssize_t>(bytes);
  has_failed = has_failed || !is_whole;
  return is_whole;
}

bool BufferedMemory::read(uintptr_t address, void* target, size_t bytes) {
  const auto fetch = [&](uintptr_t from, void* to, size_t count) {
    const bool is_whole = CheckedMemory().read(from, to, count);
    has_failed = has_failed || !is_whole;
    return is_whole;
  };
  const uintptr_t start = address / kPageBytes * kPageBytes;
  if (start == 0 || address - start + bytes > kPageBytes) return fetch(address, target, bytes);
  size_t place = std::ranges::find(starts_, start) - starts_.begin();
  if (place == kPages) {
    place = next_++ % kPages;
    starts_[place] = 0;
    if (!fetch(start, pages_[place].data(), kPageBytes)) return false;
    starts_[place] = start;
  }
  std::memcpy(target, pages_[place].data() + (address - start), bytes);
  return true;
}

void BufferedMemory::refresh() {
  starts_ = {};
  has_failed = false;
}

}  // namespace warpwise::inject
