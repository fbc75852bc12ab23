#pragma once

#include "inject/reshape/memory_map.h"
#include "inject/reshape/workbench.h"

namespace warpwise::inject::reshape {

class NoRoom : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A territory's memory before a launch, and the pieces of it that the launch changed, after it. All of it
// stays on the GPU. Failures throw DriverError or NoRoom.
class Snapshot {
 public:
  Snapshot(const Workbench& bench, const Territory& territory);

  // What foreign memory the saved memory holds an address of. Null if none.
  [[nodiscard]] const char* find_foreign_address(const Territory& territory) const;

  // Takes the memory as it is now for the launch's right result.
  void learn_result();
  [[nodiscard]] bool has_changes() const { return changed_.count > 0; }
  [[nodiscard]] bool has_only_nans() const;

  // From the right result to the state before it. It only starts the work.
  void rewind() const { bench_.put_back(changed_); }
  // Compares all of the memory, and puts back what is not the right result. Returns whether it all was.
  [[nodiscard]] bool settle() const;

 private:
  const Workbench& bench_;
  Owned<CUdeviceptr> before_memory_{cuda().mem_free};
  Owned<CUdeviceptr> after_memory_{cuda().mem_free};
  std::vector<Piece> before_;
  std::vector<Piece> after_;  // where a piece did not change, as in `before_`
  std::vector<size_t> changed_places_;
  uint64_t flags_ = 0;
  uint64_t spare_table_ = 0;
  PieceTable all_;  // `before_`, and then `after_`
  PieceTable changed_;
};

// Whether each half of a word that has changed is now a NaN as a GPU or a C library makes them.
bool became_nan(uint64_t before, uint64_t after);

}  // namespace warpwise::inject::reshape
