#include "tuner/proof/registers.h"

namespace warpwise::tuner {

MaybeValue Registers::read(uint32_t number) {
  const auto [entry, is_new] = current_.try_emplace(number);
  if (!is_new) return entry->second;
  std::optional<Summary>& summary = summaries_[number];
  // One that is written only further down is assumed to have no shape part, and the next pass checks that.
  if (!summary) summary = Summary{Polynomial()};
  if (summary->shape_part)
    entry->second = {*summary->shape_part + (summary->rest ? *summary->rest : algebra_.temporary_atom()),
                     summary->bits};
  return entry->second;
}

void Registers::write(uint32_t number, const MaybeValue& value) {
  current_[number] = value;
  written_.insert(number);
}

MaybeValue Registers::either(const MaybeValue& one, const MaybeValue& other) {
  if (!one || !other) return std::nullopt;
  const Polynomial part = algebra_.shape_part(one->polynomial);
  if (part != algebra_.shape_part(other->polynomial) || (!part.is_zero() && one->bits != other->bits))
    return std::nullopt;
  return Value{part + algebra_.temporary_atom(), part.is_zero() ? 64 : one->bits};
}

void Registers::begin_pass() {
  has_changed_ = false;
  current_.clear();
  written_.clear();
}

void Registers::at_jump() {
  for (const uint32_t number : written_) add_to_summary(number, summary_of(current_[number]));
  written_.clear();
}

void Registers::at_label() {
  at_jump();
  current_.clear();
}

void Registers::forget_after_label(uint32_t number) { add_to_summary(number, {}); }

Registers::Summary Registers::summary_of(const MaybeValue& value) const {
  if (!value) return {};
  const Polynomial part = algebra_.shape_part(value->polynomial);
  const Polynomial rest = value->polynomial - part;
  if (!Algebra::is_constant_in_call(part)) return {};
  return {part, Algebra::is_constant_in_call(rest) ? std::optional(rest) : std::nullopt, value->bits};
}

Registers::Summary Registers::joined(const Summary& one, const Summary& other) {
  if (!one.shape_part || one.shape_part != other.shape_part) return {};
  if (one.bits == other.bits)
    return {one.shape_part, one.rest == other.rest ? one.rest : std::nullopt, one.bits};
  return one.shape_part->is_zero() ? Summary{one.shape_part} : Summary{};
}

void Registers::add_to_summary(uint32_t number, const Summary& added) {
  std::optional<Summary>& summary = summaries_[number];
  const Summary next = summary ? joined(*summary, added) : added;
  has_changed_ = has_changed_ || (summary && next != *summary);
  summary = next;
}

}  // namespace warpwise::tuner
