#pragma once

#include <optional>
#include <tuple>

#include "occupancy/reshape.h"
#include "tuner/proof/indices.h"
#include "tuner/proof/polynomial.h"

namespace warpwise::tuner {

// An axis of the block and the axis of the grid that makes up for a change in it.
struct AxisPair {
  uint8_t block = 0;
  uint8_t grid = 0;
  // With 2 or 3, `block` is x and the kernel numbers a block's threads over that many axes, as
  // threadIdx.y * blockDim.x + threadIdx.x does.
  uint8_t linear_axes = 1;

  auto operator<=>(const AxisPair&) const = default;
};

// A register's lowest `bits` bits.
struct Value {
  Polynomial polynomial;
  int bits = 64;
};

// Empty if its shape part is not known.
using MaybeValue = std::optional<Value>;

// Polynomials for a thread's values while one pair of axes changes.
//
// G = blockIdx * blockDim + threadIdx names the same thread in every shape, so threadIdx is written as
// G - blockIdx * blockDim. A term is then the same in every shape if it has no blockIdx, and has blockDim as
// often as gridDim. The other terms are the value's *shape part*. For example, the value
// 4 * (blockIdx * blockDim + threadIdx) is 4 * G and has none, while 256 * blockIdx + threadIdx has the shape
// part 256 * blockIdx - blockIdx * blockDim.
//
// Any other atom stands for a number that is the same in every shape. A *constant* one keeps its value for
// the whole call of the function, and a *temporary* one only until the next label.
class Algebra {
 public:
  explicit Algebra(AxisPair pair);

  [[nodiscard]] Polynomial index(uint32_t id) const;
  [[nodiscard]] Polynomial shape_part(const Polynomial& polynomial) const;
  [[nodiscard]] bool is_invariant(const Polynomial& polynomial) const;
  // Whether it has no temporary atom.
  [[nodiscard]] static bool is_constant_in_call(const Polynomial& polynomial);
  // The thread and block indices that are all 0 exactly in the thread whose G is 0.
  [[nodiscard]] IndexSet changing_indices() const { return changing_; }

  Polynomial temporary_atom();
  // The same atom for the same name.
  Polynomial constant_atom(const std::string& name);

  // The whole number that the lowest `bits` bits stand for. For a value with a shape part that needs it not
  // to have overflowed, which tightens `limits`; it is empty if no limit on the launch can ensure that.
  std::optional<Polynomial> extended(const Polynomial& polynomial, int bits, bool is_signed);
  [[nodiscard]] const occupancy::FreeAxes& limits() const { return limits_; }

 private:
  [[nodiscard]] bool is_invariant(const Monomial& monomial) const;
  [[nodiscard]] Polynomial in_hardware_indices(const Polynomial& polynomial) const;
  bool keep_within(const Polynomial& of_indices, uint64_t most, bool may_be_negative);
  Polynomial new_atom(bool is_constant);

  Atom global_index_;  // G, which takes the id of threadIdx
  Atom block_size_;
  Atom block_;
  Atom grid_size_;
  Polynomial offset_;  // G - threadIdx
  IndexSet changing_;
  Atom atoms_ = kIndexCount;
  std::map<std::string, Polynomial> named_;
  std::map<std::tuple<Polynomial, int, bool>, Polynomial> extensions_;
  occupancy::FreeAxes limits_;
};

}  // namespace warpwise::tuner
