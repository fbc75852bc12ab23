#pragma once

#include <span>
#include <vector>

#include "inject/reshape/reshaping_driver.h"

namespace warpwise::inject::reshape {

inline constexpr uint64_t kPieceAlignment = 16;

// What one block of a sweep works on. It is slow unless all three are multiples of kPieceAlignment.
struct Piece {
  uint64_t live = 0;
  uint64_t kept = 0;
  uint64_t bytes = 0;
};

// A list of pieces on the GPU.
struct PieceTable {
  uint64_t address = 0;
  size_t count = 0;
};

// The library's own stream and kernels in the current context. Failures throw DriverError.
class Workbench {
 public:
  Workbench();

  [[nodiscard]] CUstream stream() const { return stream_.get(); }
  void wait() const { check(cuda().stream_synchronize(stream())); }

  // These only start the work.
  void keep(PieceTable table) const;
  void put_back(PieceTable table) const;
  // Holds the stream, so that what follows is all queued when it starts.
  void pause(uint64_t nanoseconds) const;

  // These wait, and return the pieces' places in the table. `flags` has room for a byte a piece.
  [[nodiscard]] std::vector<size_t> find_different(PieceTable table, uint64_t flags) const;
  // Those whose live memory may hold an address from `low` up to `high`.
  [[nodiscard]] std::vector<size_t> find_addresses(PieceTable table, uint64_t flags, uint64_t low,
                                                   uint64_t high) const;

  PieceTable upload(uint64_t address, const std::vector<Piece>& pieces) const;
  // The last word is filled up with zeros.
  [[nodiscard]] std::vector<uint64_t> download(uint64_t address, uint64_t bytes) const;

 private:
  enum class Sweep : uint8_t { kKeep, kPutBack, kCompare, kScan };
  void sweep(Sweep kind, PieceTable table, uint64_t flags = 0, uint64_t low = 0, uint64_t span = 0) const;
  [[nodiscard]] std::vector<size_t> raised(uint64_t flags, size_t count) const;

  Owned<CUmodule> module_{cuda().module_unload};
  Owned<CUstream> stream_{cuda().stream_destroy};
  CUfunction sweep_ = nullptr;
  CUfunction pause_ = nullptr;
};

}  // namespace warpwise::inject::reshape
