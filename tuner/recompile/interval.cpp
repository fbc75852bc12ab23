#include "tuner/recompile/interval.h"

#include <algorithm>
#include <array>

namespace warpwise::tuner::recompile {
namespace {

std::optional<Interval> product_of(Interval a, Interval b) {
  const auto is_huge = [](Interval one) { return one.low < INT64_MIN / 2 || one.high > INT64_MAX / 2; };
  if (is_huge(a) || is_huge(b)) return std::nullopt;
  const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return Interval{low, high};
}

std::optional<Interval> of_bits(std::string_view opcode, Interval a, Interval b, Type type) {
  a = a.in(type.as_unsigned());
  b = b.in(type.as_unsigned());
  if (a.is_exact() && b.is_exact()) return Interval::exactly(opcode == "and" ? a.low & b.low : a.low | b.low);
  if (opcode == "and") return Interval{0, std::min(a.high, b.high)};
  return Interval{std::max(a.low, b.low),
                  std::min(a.high + b.high, Interval::all_of(type.as_unsigned()).high)};
}

std::optional<Interval> of_two(const ptx::Instruction& instruction, Interval a, Interval b, Type type) {
  const std::string_view opcode = instruction.opcode;
  if (opcode == "add") return Interval{a.low + b.low, a.high + b.high};
  if (opcode == "sub") return Interval{a.low - b.high, a.high - b.low};
  if (opcode == "and" || opcode == "or") return of_bits(opcode, a, b, type);
  if (opcode == "shl" || opcode == "shr") {
    if (!b.is_exact() || b.low < 0 || b.low >= type.bits) return std::nullopt;
    if (opcode == "shl") return product_of(a, Interval::exactly(Wide{1} << b.low));
    return Interval{a.in(type).low >> b.low, a.in(type).high >> b.low};
  }
  if (opcode == "mul" && instruction.has(".lo")) return product_of(a, b);
  a = a.in(type);
  b = b.in(type);
  if (opcode == "mul") return product_of(a, b);
  if (opcode == "min") return Interval{std::min(a.low, b.low), std::min(a.high, b.high)};
  if (opcode == "max") return Interval{std::max(a.low, b.low), std::max(a.high, b.high)};
  if (a.low < 0 || b.low <= 0) return std::nullopt;
  if (opcode == "div") return Interval{a.low / b.high, a.high / b.low};
  if (opcode != "rem") return std::nullopt;
  return a.is_exact() && b.is_exact() ? Interval::exactly(a.low % b.low)
                                      : Interval{0, std::min(a.high, b.high - 1)};
}

}  // namespace

Interval Interval::all_of(Type type) {
  const Wide low = type.kind == Type::kSigned ? -(Wide{1} << (type.bits - 1)) : 0;
  return {low, low + (Wide{1} << type.bits) - 1};
}

Interval Interval::in(Type type) const {
  const Interval all = all_of(type);
  const Wide shift = (low - all.low) >> type.bits << type.bits;
  return high - shift <= all.high ? Interval{low - shift, high - shift} : all;
}

std::optional<Interval> result_of(const ptx::Instruction& instruction, std::span<const Interval> sources) {
  const std::string_view opcode = instruction.opcode;
  const std::vector<Type> types = types_among(instruction.modifiers);
  if (types.empty() || !std::ranges::all_of(types, &Type::is_integer) ||
      !has_only(instruction, " .lo .wide "))
    return std::nullopt;
  const Type type = types.back();
  std::optional<Interval> result;
  if (sources.size() == 1) {
    if (opcode == "cvt") return sources[0].in(type).in(types[0]);
    if (opcode == "neg") result = Interval{-sources[0].high, -sources[0].low};
    if (opcode == "not") result = Interval{~sources[0].high, ~sources[0].low};
  } else if (sources.size() == 2) {
    result = of_two(instruction, sources[0], sources[1], type);
  } else if (sources.size() == 3 && opcode == "mad") {
    result = instruction.has(".lo") ? product_of(sources[0], sources[1])
                                    : product_of(sources[0].in(type), sources[1].in(type));
    if (result) result = Interval{result->low + sources[2].low, result->high + sources[2].high};
  }
  if (!result) return result;
  // Whichever way keeps it in one piece, and so also keeps the numbers from growing.
  const uint32_t bits = std::min(instruction.has(".wide") ? 2 * type.bits : type.bits, 64U);
  const Interval as_signed = result->in({Type::kSigned, bits});
  return as_signed.high - as_signed.low == result->high - result->low ? as_signed
                                                                      : result->in({Type::kUnsigned, bits});
}

std::optional<Interval> where(std::string_view comparison, Interval left, Interval right) {
  if (ptx::is_listed(" .lt .le .eq ", comparison))
    left.high = std::min(left.high, right.high - (comparison == ".lt" ? 1 : 0));
  if (ptx::is_listed(" .gt .ge .eq ", comparison))
    left.low = std::max(left.low, right.low + (comparison == ".gt" ? 1 : 0));
  if (comparison == ".ne" && right.is_exact()) {
    if (left.low == right.low) ++left.low;
    if (left.high == right.low) --left.high;
  }
  return left.low <= left.high ? std::optional(left) : std::nullopt;
}

std::string_view negated(std::string_view comparison) {
  constexpr std::array<std::string_view, 6> kPairs = {".lt", ".ge", ".gt", ".le", ".eq", ".ne"};
  return kPairs.at((std::ranges::find(kPairs, comparison) - kPairs.begin()) ^ 1);
}

std::string_view mirrored(std::string_view comparison) {
  constexpr std::array<std::string_view, 4> kPairs = {".lt", ".gt", ".le", ".ge"};
  const auto* found = std::ranges::find(kPairs, comparison);
  return found == kPairs.end() ? comparison : kPairs.at((found - kPairs.begin()) ^ 1);
}

}  // namespace warpwise::tuner::recompile
