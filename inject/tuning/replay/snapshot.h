#pragma once

#include <functional>
#include "inject/tuning/replay/reachable_memory.h"
#include "inject/tuning/replay/snapshot_kernels.h"

namespace warpwise::inject {

class OutOfGpuMemory : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The savable memory as it was before a launch, and the chunks that the launch changed as they were after it.
// All of it stays on the GPU. Failures throw DriverError or OutOfGpuMemory.
class Snapshot {
 public:
  Snapshot(const SnapshotKernels& kernels, const ReachableMemory& reachable);

  // For each piece of unsavable memory that the saved memory points to, one such pointer.
  [[nodiscard]] std::vector<uint64_t> find_unsavable_addresses(const ReachableMemory& reachable) const;

  // Saves the memory as it is now, as the launch's right result.
  void save_result();
  [[nodiscard]] bool has_changes() const { return changed_.count > 0; }
  [[nodiscard]] bool has_only_nans() const;
  // For a launch that has changed nothing, as it wrote the values that were there. Makes the state before it
  // one in which each byte that it writes in `outputs` is inverted. Returns whether it gives its result from
  // there too.
  bool start_from_other_outputs(const std::vector<MemoryRange>& outputs, const std::function<void()>& launch);

  // Starts to restore the state before the launch, from the right result.
  void rewind() const { kernels_.restore(changed_); }
  // Compares all of the memory, and restores what differs from the right result. Returns whether nothing did.
  [[nodiscard]] bool compare_and_restore() const;

 private:
  // Copies the chunks that have changed to new memory, makes `state` point there, and returns them.
  std::vector<Chunk> save_changed(std::vector<Chunk>& state, Owned<CUdeviceptr>& memory);

  const SnapshotKernels& kernels_;
  Owned<CUdeviceptr> before_memory_{tuning_driver().mem_free};
  Owned<CUdeviceptr> after_memory_{tuning_driver().mem_free};
  Owned<CUdeviceptr> other_start_memory_{tuning_driver().mem_free};
  std::vector<Chunk> before_;
  std::vector<Chunk> after_;  // where a chunk did not change, as in `before_`
  std::vector<size_t> changed_indices_;
  uint64_t flags_ = 0;
  uint64_t spare_table_ = 0;
  ChunkTable all_;  // `before_`, and then `after_`
  ChunkTable changed_;
};

// Whether each half of a word that has changed is now a NaN as a GPU or a C library makes them.
bool became_nan(uint64_t before, uint64_t after);

}  // namespace warpwise::inject
