#pragma once

#include <optional>
#include <tuple>

#include "occupancy/reshape.h"
#include "tuner/proof/body.h"
#include "tuner/proof/polynomial.h"

namespace warpwise::tuner {

// An axis of the block and the axis of the grid that makes up for a change in it.
struct AxisPair {
  uint8_t block = 0;
  uint8_t grid = 0;
};

// A register's lowest `bits` bits.
struct Value {
  Polynomial polynomial;
  int bits = 64;
};

// Values while one pair of axes changes and the threads stay the same.
//
// The thread's number is written as G - ctaid*ntid, where G is its place in the whole grid. A term is then
// the same in every shape if it has no ctaid, and has ntid as often as nctaid. The other terms are the
// value's *shape part*. Every atom but those three stands for a number that is the same in every shape: a
// *steady* one keeps its value for the whole call of the function, and a *passing* one only until the next
// label.
class Algebra {
 public:
  explicit Algebra(AxisPair pair);

  [[nodiscard]] Polynomial index(uint32_t id) const;
  [[nodiscard]] Polynomial shape_part(const Polynomial& polynomial) const;
  [[nodiscard]] bool is_invariant(const Polynomial& polynomial) const;
  [[nodiscard]] static bool is_steady(const Polynomial& polynomial);

  Polynomial passing();
  // The same atom for the same name.
  Polynomial steady(const std::string& name);

  // The whole number that the lowest `bits` bits stand for. For a value with a shape part that needs it not
  // to have overflowed, which tightens `limits`; it is empty if no limit on the launch can ensure that.
  std::optional<Polynomial> extended(const Polynomial& polynomial, int bits, bool is_signed);
  [[nodiscard]] const occupancy::Freedom& limits() const { return limits_; }

 private:
  [[nodiscard]] bool is_invariant(const Monomial& monomial) const;
  bool keep_within(const Polynomial& of_indexes, uint64_t most, bool may_be_negative);
  Polynomial new_atom(bool is_steady);

  Atom place_;  // G, under the id of the thread's number
  Atom block_size_;
  Atom block_;
  Atom grid_size_;
  Atom atoms_ = kIndexCount;
  std::map<std::string, Polynomial> named_;
  std::map<std::tuple<Polynomial, int, bool>, Polynomial> extensions_;
  occupancy::Freedom limits_;
};

}  // namespace warpwise::tuner
