#include "tuner/proof/polynomial.h"

#include <algorithm>
#include <bit>

namespace warpwise::tuner {

Polynomial Polynomial::constant(uint64_t value) {
  Polynomial polynomial;
  polynomial.add_term({}, value);
  return polynomial;
}

Polynomial Polynomial::of(Atom atom) {
  Polynomial polynomial;
  polynomial.add_term({atom}, 1);
  return polynomial;
}

void Polynomial::add_term(const Monomial& monomial, uint64_t coefficient) {
  if ((terms_[monomial] += coefficient) == 0) terms_.erase(monomial);
}

uint64_t Polynomial::constant_term() const {
  return !terms_.empty() && terms_.begin()->first.empty() ? terms_.begin()->second : 0;
}

size_t Polynomial::degree() const {
  size_t most = 0;
  for (const auto& term : terms_) most = std::max(most, term.first.size());
  return most;
}

int Polynomial::trailing_zeros() const {
  uint64_t bits = 0;
  for (const auto& term : terms_) bits |= term.second;
  return std::countr_zero(bits);
}

Polynomial Polynomial::wrapped(int bits) const {
  Polynomial result;
  for (const auto& [monomial, coefficient] : terms_)
    result.add_term(monomial, static_cast<int64_t>(coefficient << (64 - bits)) >> (64 - bits));
  return result;
}

Polynomial Polynomial::shifted_right(int bits) const {
  Polynomial result;
  for (const auto& [monomial, coefficient] : terms_)
    result.add_term(monomial, static_cast<int64_t>(coefficient) >> bits);
  return result;
}

Polynomial Polynomial::substituted(Atom atom, const Polynomial& value) const {
  Polynomial result;
  for (const auto& [monomial, coefficient] : terms_) {
    Polynomial term = constant(coefficient);
    for (const Atom factor : monomial) term = term * (factor == atom ? value : of(factor));
    result = std::move(result) + term;
  }
  return result;
}

Polynomial operator+(Polynomial left, const Polynomial& right) {
  for (const auto& [monomial, coefficient] : right.terms_) left.add_term(monomial, coefficient);
  return left;
}

Polynomial operator-(Polynomial left, const Polynomial& right) {
  for (const auto& [monomial, coefficient] : right.terms_) left.add_term(monomial, -coefficient);
  return left;
}

Polynomial operator*(const Polynomial& left, const Polynomial& right) {
  Polynomial product;
  for (const auto& [one, one_coefficient] : left.terms_) {
    for (const auto& [other, other_coefficient] : right.terms_) {
      Monomial monomial;
      std::ranges::merge(one, other, std::back_inserter(monomial));
      product.add_term(monomial, one_coefficient * other_coefficient);
    }
  }
  return product;
}

}  // namespace warpwise::tuner
