#include "tuner/proof/algebra.h"

#include <algorithm>

namespace warpwise::tuner {
namespace {

constexpr Atom kPassingBit = 0x80000000;

bool is_of_grid(Atom atom) { return atom >= index_id(Index::kBlock, 0); }

// Whether it is a product of indexes in which no axis of the block or of the grid comes twice. Such a product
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

bool is_one_index(const Polynomial& polynomial) {
  if (polynomial.terms().size() != 1) return false;
  const auto& [monomial, coefficient] = *polynomial.terms().begin();
  return coefficient == 1 && monomial.size() == 1 && monomial[0] < kIndexCount;
}

}  // namespace

Algebra::Algebra(AxisPair pair)
    : place_(index_id(Index::kThread, pair.block)),
      block_size_(index_id(Index::kBlockSize, pair.block)),
      block_(index_id(Index::kBlock, pair.grid)),
      grid_size_(index_id(Index::kGridSize, pair.grid)) {}

Polynomial Algebra::index(uint32_t id) const {
  return id == place_ ? Polynomial::of(id) - Polynomial::of(block_) * Polynomial::of(block_size_)
                      : Polynomial::of(id);
}

bool Algebra::is_invariant(const Monomial& monomial) const {
  return monomial.find(block_) == Monomial::npos &&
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

bool Algebra::is_steady(const Polynomial& polynomial) {
  return std::ranges::all_of(polynomial.terms(), [](const auto& term) {
    return term.first.empty() || term.first.back() < kPassingBit;
  });
}

Polynomial Algebra::new_atom(bool is_steady) {
  return Polynomial::of(atoms_++ | (is_steady ? 0 : kPassingBit));
}

Polynomial Algebra::passing() { return new_atom(false); }

Polynomial Algebra::steady(const std::string& name) {
  const auto [place, is_new] = named_.try_emplace(name);
  if (is_new) place->second = new_atom(true);
  return place->second;
}

std::optional<Polynomial> Algebra::extended(const Polynomial& polynomial, int bits, bool is_signed) {
  Polynomial low = polynomial.wrapped(bits);
  const uint64_t all_ones = UINT64_MAX >> (64 - bits);
  if (low.is_constant()) return is_signed ? low : Polynomial::constant(low.constant_term() & all_ones);
  // The hardware keeps each index below 2^31.
  const bool is_bare = bits >= 32 && is_one_index(low) && low != Polynomial::of(place_);
  if (bits == 64 || is_bare || (bits > 11 && low == index(place_))) return low;
  if (is_invariant(low)) {
    const auto [place, is_new] = extensions_.try_emplace({low, bits, is_signed});
    if (is_new) place->second = new_atom(is_steady(low));
    return place->second;
  }
  const Polynomial start = Polynomial::of(block_) * Polynomial::of(block_size_);
  const Polynomial of_indexes = low.substituted(place_, start + Polynomial::of(place_)).wrapped(bits);
  if (!keep_within(of_indexes, is_signed ? all_ones >> 1 : all_ones, is_signed)) return std::nullopt;
  return of_indexes.substituted(place_, index(place_));
}

bool Algebra::keep_within(const Polynomial& of_indexes, uint64_t most, bool may_be_negative) {
  // The value is at most fixed + per_block * blocks + per_thread * threads.
  __extension__ using Wide = unsigned __int128;
  Wide fixed = 0;
  Wide per_block = 0;
  Wide per_thread = 0;
  for (const auto& [monomial, coefficient] : of_indexes.terms()) {
    const bool is_negative = static_cast<int64_t>(coefficient) < 0;
    if (!counts_threads(monomial) || (is_negative && !may_be_negative)) return false;
    const Wide size = is_negative ? -coefficient : coefficient;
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
