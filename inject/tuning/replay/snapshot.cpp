#include "inject/tuning/replay/snapshot.h"

#include <algorithm>

#include "occupancy/dim3.h"

namespace warpwise::inject {
namespace {

constexpr uint64_t kChunkBytes = uint64_t{64} << 10;
// For the kernel's local memory and the driver's own needs.
constexpr uint64_t kSpareBytes = uint64_t{64} << 20;

// `saved` is an offset, until the memory for it is there. Returns how much that needs.
uint64_t lay_out(Chunk& chunk, uint64_t offset) {
  chunk.saved = offset;
  return offset + round_up(chunk.bytes, kChunkAlignment);
}

// Only a range's last few bytes make a chunk that is not aligned, unless its start is not.
std::vector<Chunk> chunks_of(const std::vector<MemoryRange>& ranges) {
  std::vector<Chunk> chunks;
  for (const MemoryRange& range : ranges) {
    for (uint64_t at = range.address; at < range.end(); at += chunks.back().bytes) {
      const uint64_t bytes = std::min(range.end() - at, kChunkBytes);
      chunks.push_back({at, 0, bytes < kChunkAlignment ? bytes : bytes - bytes % kChunkAlignment});
    }
  }
  return chunks;
}

void allocate(Owned<CUdeviceptr>& memory, uint64_t bytes, uint64_t also_needed) {
  size_t free_bytes = 0;
  size_t all_bytes = 0;
  check(driver().mem_get_info(&free_bytes, &all_bytes));
  const uint64_t needed = bytes + also_needed + kSpareBytes;
  if (needed <= free_bytes &&
      tuning_driver().mem_alloc(memory.out(), std::max<uint64_t>(bytes, 1)) == CUDA_SUCCESS)
    return;
  throw OutOfGpuMemory("saving the program's memory needs " + std::to_string(needed >> 20) +
                       " MiB more on the GPU, and " + std::to_string(free_bytes >> 20) + " are free");
}

bool is_nan(uint32_t half) {
  return half == 0x7fffffff || half == 0x7fc00000 || half == 0xffc00000 || half == 0x7fff7fff;
}

}  // namespace

bool became_nan(uint64_t before, uint64_t after) {
  const uint64_t magnitude = after & INT64_MAX;
  if (magnitude == 0x7ff8000000000000 || after == INT64_MAX) return true;
  return std::ranges::all_of(std::array{0, 32}, [&](int shift) {
    const auto half = static_cast<uint32_t>(after >> shift);
    return half == static_cast<uint32_t>(before >> shift) || is_nan(half);
  });
}

Snapshot::Snapshot(const SnapshotKernels& kernels, const ReachableMemory& reachable)
    : kernels_(kernels), before_(chunks_of(reachable.savable)) {
  uint64_t bytes = 0;
  for (Chunk& chunk : before_) bytes = lay_out(chunk, bytes);
  const uint64_t table_bytes = before_.size() * sizeof(Chunk);
  allocate(before_memory_, bytes + 3 * table_bytes + before_.size(), reachable.managed_bytes);
  for (Chunk& chunk : before_) chunk.saved += before_memory_.get();

  all_ = kernels_.upload(before_memory_.get() + bytes, before_);
  changed_.address = all_.address + table_bytes;
  spare_table_ = changed_.address + table_bytes;
  flags_ = spare_table_ + table_bytes;
  kernels_.save(all_);
  kernels_.wait();
}

std::vector<uint64_t> Snapshot::find_unsavable_addresses(const ReachableMemory& reachable) const {
  const MemoryRange span = reachable.unsavable_span();
  if (span.bytes == 0) return {};
  std::vector<uint64_t> pointers;
  std::set<std::pair<uint64_t, bool>> pieces;  // A pointer to the start of one may be the end of another.
  for (const size_t index : kernels_.find_addresses(all_, flags_, span.address, span.end() + 1)) {
    const Chunk& chunk = before_[index];
    const uint64_t lead = std::min(round_up(chunk.live, sizeof(uint64_t)) - chunk.live, chunk.bytes);
    for (const uint64_t word : kernels_.download(chunk.saved + lead, chunk.bytes - lead)) {
      const auto found = reachable.unsavable_at(word);
      if (found && found->pinned == ReachableMemory::Pinned::kNo) return {word};
      if (found && pieces.emplace(found->address, word == found->address).second) pointers.push_back(word);
    }
  }
  return pointers;
}

std::vector<Chunk> Snapshot::save_changed(std::vector<Chunk>& state, Owned<CUdeviceptr>& memory) {
  std::vector<Chunk> chunks;
  uint64_t bytes = 0;
  for (const size_t index : changed_indices_) bytes = lay_out(chunks.emplace_back(state[index]), bytes);
  allocate(memory, bytes, 0);
  for (size_t place = 0; place < chunks.size(); ++place) {
    chunks[place].saved += memory.get();
    state[changed_indices_[place]] = chunks[place];
  }
  kernels_.save(kernels_.upload(spare_table_, chunks));
  return chunks;
}

void Snapshot::save_result() {
  changed_indices_ = kernels_.find_different(all_, flags_);
  after_ = before_;
  save_changed(after_, after_memory_);
  std::vector<Chunk> old_chunks;
  old_chunks.reserve(changed_indices_.size());
  for (const size_t index : changed_indices_) old_chunks.push_back(before_[index]);
  changed_ = kernels_.upload(changed_.address, old_chunks);
  all_ = kernels_.upload(all_.address, after_);
}

bool Snapshot::start_from_other_outputs(const std::vector<MemoryRange>& outputs,
                                        const std::function<void()>& launch) {
  const std::vector<Chunk> inverted = chunks_of(outputs);
  if (inverted.empty()) return false;
  Owned<CUdeviceptr> table_memory(tuning_driver().mem_free);
  allocate(table_memory, inverted.size() * sizeof(Chunk), 0);
  const ChunkTable table = kernels_.upload(table_memory.get(), inverted);
  try {
    // What the launch does not write is inverted twice.
    kernels_.invert(table);
    launch();
    kernels_.invert(table);
    changed_indices_ = kernels_.find_different(all_, flags_);
    changed_ = kernels_.upload(changed_.address, save_changed(before_, other_start_memory_));
    launch();
  } catch (const std::exception&) {
    static_cast<void>(compare_and_restore());
    throw;
  }
  return compare_and_restore() && has_changes();
}

bool Snapshot::has_only_nans() const {
  return std::ranges::all_of(changed_indices_, [&](size_t index) {
    return std::ranges::equal(kernels_.download(before_[index].saved, before_[index].bytes),
                              kernels_.download(after_[index].saved, after_[index].bytes), became_nan);
  });
}

bool Snapshot::compare_and_restore() const {
  std::vector<Chunk> wrong;
  for (const size_t index : kernels_.find_different(all_, flags_)) wrong.push_back(after_[index]);
  if (wrong.empty()) return true;
  kernels_.restore(kernels_.upload(spare_table_, wrong));
  kernels_.wait();
  return false;
}

}  // namespace warpwise::inject
