#pragma once

#include <cuda.h>

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

namespace warpwise::inject::reshape {

struct Span {
  uint64_t address = 0;
  uint64_t bytes = 0;

  [[nodiscard]] uint64_t end() const { return address + bytes; }
};

// All memory that a kernel could address, in order of address.
struct Territory {
  struct Foreign : Span {
    const char* what;
  };
  std::vector<Span> own;         // to be saved
  std::vector<Foreign> foreign;  // cannot be, or something else may write it
  uint64_t managed_bytes = 0;    // of `own`, which may have to move to the GPU

  // A pointer just past the end of its own memory counts as inside.
  [[nodiscard]] bool owns(uint64_t address) const;
  // Null if the address is in no foreign memory.
  [[nodiscard]] const char* foreign_at(uint64_t address) const;
};

// The memory that the application has got from the driver, which has no call to list it.
class MemoryMap {
 public:
  enum class Kind : uint8_t { kAllocated, kVariable, kMapped, kHost, kOfGraph };

  void add(Span span, Kind kind);
  // Whatever starts in the span, but for a graph's memory, which its next launch brings back.
  void remove(Span span);
  // Their module or context is going.
  void forget_variables();
  // From now on something unseen may read or write the process's memory.
  void add_hazard(const char* what);

  // Null if there is none.
  const char* hazard();
  // For the current context.
  Territory territory();

 private:
  struct Region {
    uint64_t bytes;
    Kind kind;
    CUcontext context;
    uint64_t buffer_id;  // 0 if the driver has none
  };

  std::mutex mutex_;
  std::map<uint64_t, Region> regions_;
  const char* hazard_ = nullptr;
};

// Whether the driver knows this address.
bool is_cuda_address(uint64_t address);

}  // namespace warpwise::inject::reshape
