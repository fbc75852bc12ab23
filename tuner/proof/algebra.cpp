#include "tuner/proof/algebra.h"

#include <algorithm>

namespace warpwise::tuner {
namespace {

constexpr Atom kTemporaryBit = 0x80000000;

bool is_of_grid(Atom atom) { return atom >= index_id(Index::kBlock, 0); }

// Whether it is a product of indices in which no axis of the block or of the grid comes twice. Such a product
// is at most the number of threads in the launch.
bool counts_threads(const Monomial& monomial) {
  std::bitset<6> axes;
  for (const Atom atom : monomial) {
    const size_t axis = atom % 3 + (is_of_grid(atom) ? 3 : 0);
    if (atom >= kIndexCount || axes.test(axis)) return false;
    axes.set(axis);
  }
  return true;
}

bool is_of_block_alone(const Polynomial& polynomial) {
  return std::ranges::none_of(polynomial.terms(),
                              [](const auto& term) { return std::ranges::any_of(term.first, is_of_grid); });
}

bool is_one_index(const Polynomial& polynomial) {
  if (polynomial.terms().size() != 1) return false;
  const auto& [monomial, coefficient] = *polynomial.terms().begin();
  return coefficient == 1 && monomial.size() == 1 && monomial[0] < kIndexCount;
}

}  // namespace

Algebra::Algebra(AxisPair pair)
    : global_index_(index_id(Index::kThread, pair.block)),
      block_size_(index_id(Index::kBlockSize, pair.block)),
      block_(index_id(Index::kBlock, pair.grid)),
      grid_size_(index_id(Index::kGridSize, pair.grid)) {
  changing_.set(global_index_).set(block_);
  Polynomial stride = Polynomial::of(block_size_);
  for (size_t axis = 1; axis < pair.linear_axes; ++axis) {
    changing_.set(index_id(Index::kThread, axis));
    offset_ = offset_ + Polynomial::of(index_id(Index::kThread, axis)) * stride;
    stride = stride * Polynomial::of(index_id(Index::kBlockSize, axis));
  }
  offset_ = offset_ + Polynomial::of(block_) * stride;
}

Polynomial Algebra::index(uint32_t id) const {
  return id == global_index_ ? Polynomial::of(id) - offset_ : Polynomial::of(id);
}

bool Algebra::is_invariant(const Monomial& monomial) const {
  const auto changes = [&](Atom atom) {
    return atom < kIndexCount && atom != global_index_ && changing_.test(atom);
  };
  return std::ranges::none_of(monomial, changes) &&
         std::ranges::count(monomial, block_size_) == std::ranges::count(monomial, grid_size_);
}

bool Algebra::is_invariant(const Polynomial& polynomial) const {
  return std::ranges::all_of(polynomial.terms(), [&](const auto& term) { return is_invariant(term.first); });
}

Polynomial Algebra::shape_part(const Polynomial& polynomial) const {
  Polynomial part;
  for (const auto& [monomial, coefficient] : polynomial.terms()) {
    if (!is_invariant(monomial)) part.add_term(monomial, coefficient);
  }
  return part;
}

bool Algebra::is_constant_in_call(const Polynomial& polynomial) {
  return std::ranges::all_of(polynomial.terms(), [](const auto& term) {
    return term.first.empty() || term.first.back() < kTemporaryBit;
  });
}

Polynomial Algebra::new_atom(bool is_constant) {
  return Polynomial::of(atoms_++ | (is_constant ? 0 : kTemporaryBit));
}

Polynomial Algebra::temporary_atom() { return new_atom(false); }

Polynomial Algebra::constant_atom(const std::string& name) {
  const auto [entry, is_new] = named_.try_emplace(name);
  if (is_new) entry->second = new_atom(true);
  return entry->second;
}

Polynomial Algebra::in_hardware_indices(const Polynomial& polynomial) const {
  return polynomial.substituted(global_index_, offset_ + Polynomial::of(global_index_));
}

std::optional<Polynomial> Algebra::extended(const Polynomial& polynomial, int bits, bool is_signed) {
  Polynomial low = polynomial.wrapped(bits);
  const uint64_t all_ones = UINT64_MAX >> (64 - bits);
  if (low.is_constant()) return is_signed ? low : Polynomial::constant(low.constant_term() & all_ones);
  // The hardware keeps each index below 2^31.
  const bool is_bare = bits >= 32 && is_one_index(low) && low != Polynomial::of(global_index_);
  if (bits == 64 || is_bare || (bits > 11 && low == index(global_index_))) return low;
  const Polynomial of_indices = in_hardware_indices(low).wrapped(bits);
  // A value that is the same in every shape may overflow, so it must not limit the launch.
  const bool may_limit = !is_invariant(low) || is_of_block_alone(of_indices);
  if (may_limit && keep_within(of_indices, is_signed ? all_ones >> 1 : all_ones, is_signed))
    return of_indices.substituted(global_index_, index(global_index_));
  if (!is_invariant(low)) return std::nullopt;
  const auto [entry, is_new] = extensions_.try_emplace({low, bits, is_signed});
  if (is_new) entry->second = new_atom(is_constant_in_call(low));
  return entry->second;
}

bool Algebra::keep_within(const Polynomial& of_indices, uint64_t most, bool may_be_negative) {
  // The value is at most fixed + per_block * blocks + per_thread * threads.
  __extension__ using Wide = unsigned __int128;
  Wide fixed = 0;
  Wide per_block = 0;
  Wide per_thread = 0;
  for (const auto& [monomial, coefficient] : of_indices.terms()) {
    const bool is_negative = static_cast<int64_t>(coefficient) < 0;
    if (!counts_threads(monomial) || (is_negative && !may_be_negative)) return false;
    const Wide size = is_negative ? uint64_t{0} - coefficient : coefficient;
    if (std::ranges::none_of(monomial, is_of_grid)) {
      // Each axis may be as long as a block while the axes change one at a time.
      fixed += size << (10 * monomial.size());
    } else {
      (std::ranges::all_of(monomial, is_of_grid) ? per_block : per_thread) += size;
    }
  }
  if (fixed + per_block + per_thread > most) return false;
  if (per_block + per_thread == 0) return true;
  uint64_t& limit = per_thread == 0 ? limits_.max_blocks : limits_.max_threads;
  limit = std::min(limit, static_cast<uint64_t>((most - fixed) / (per_block + per_thread)));
  return true;
}

}  // namespace warpwise::tuner
