#include "tuner/recompile/assumptions.h"

#include "tuner/recompile/reach.h"

namespace warpwise::tuner::recompile {
namespace {

using formats::Extent;
using formats::PointerArgument;
using formats::Specialisation;

// A double with such bits would be below 1e-300.
bool may_be_address(uint64_t value) { return !formats::is_small(value) && value < uint64_t{1} << 57; }

// Sorts the arguments from which addresses are made into pointers and offsets. Both are empty if that fails.
Specialisation pointers_in(const Accesses& accesses, const OfferedLaunch& launch) {
  Specialisation found;
  for (const auto& [place, use] : accesses.addresses) {
    const std::optional<uint64_t> value = value_at(launch.arguments, place);
    if (!value) return {};
    if (formats::is_small(*value) && (*value != 0 || !use.is_surely_pointer)) {
      found.offsets.push_back(place);
    } else {
      found.pointers.push_back({place, use.is_written});
    }
  }
  // An address of offsets alone has its base in what looks like an index, such as a compressed pointer.
  const auto has_no_pointer = [&](const std::vector<ArgumentPlace>& sum) {
    return std::ranges::all_of(
        sum, [&](ArgumentPlace place) { return std::ranges::count(found.offsets, place) > 0; });
  };
  const bool is_known = found.pointers.size() <= Specialisation::kMaxPointers &&
                        std::ranges::none_of(accesses.sums, has_no_pointer);
  return is_known ? found : Specialisation();
}

Extent reach_in(const OfferedLaunch& launch, const PointerArgument& pointer) {
  return reach_of(pointer, value_at(launch.arguments, pointer.place).value_or(0),
                  [&](uint64_t address) { return launch.allocation_at(address); });
}

template <typename MustBeApart>
std::set<ArgumentPlace> overlapping(const std::vector<PointerArgument>& pointers, const OfferedLaunch& launch,
                                    MustBeApart must_be_apart) {
  std::set<ArgumentPlace> places;
  for (const PointerArgument& one : pointers) {
    for (const PointerArgument& other : pointers) {
      if (&one != &other && must_be_apart(one, other) &&
          reach_in(launch, one).overlaps(reach_in(launch, other)))
        places.insert(one.place);
    }
  }
  return places;
}

// Empty where the values seen give no bounds that would help.
std::optional<formats::BoundedArgument> bounds_of(ArgumentPlace place, const OfferedLaunch& launch,
                                                  std::span<const SurveyedLaunch> surveyed,
                                                  bool is_for_these_sizes) {
  // A size of at least this gives a block's first threads work, and one of at most that leaves room for a
  // sum.
  constexpr int64_t kLeastSize = 16;
  constexpr int64_t kLargestSize = INT32_MAX / 2;
  const auto signed_in = [&](const ArgumentValues& arguments) {
    return formats::as_signed(value_at(arguments, place).value_or(UINT64_MAX), place.bytes);
  };
  formats::BoundedArgument seen{place, signed_in(launch.arguments), signed_in(launch.arguments)};
  for (const SurveyedLaunch& seen_launch : surveyed) {
    seen.least = std::min(seen.least, signed_in(seen_launch.arguments));
    seen.most = std::max(seen.most, signed_in(seen_launch.arguments));
  }
  if (!value_at(launch.arguments, place)) return std::nullopt;
  if (is_for_these_sizes && seen.least == seen.most) return seen;
  if (seen.least < 0 || seen.most > kLargestSize) return std::nullopt;
  return formats::BoundedArgument{place, std::min(seen.least, kLeastSize), kLargestSize};
}

Specialisation with_reaches(const KernelCode& code, const Accesses& accesses, const OfferedLaunch& launch,
                            std::span<const SurveyedLaunch> surveyed, bool is_for_these_sizes,
                            bool has_one_grid, uint32_t any_block_up_to = 0) {
  Specialisation known = pointers_in(accesses, launch);
  known.any_block_up_to = any_block_up_to;
  if (known.pointers.empty()) return known;
  for (const ArgumentPlace& place : steering_arguments(code)) {
    if (std::ranges::count(known.pointers, place, &PointerArgument::place) > 0) continue;
    if (const auto bounds = bounds_of(place, launch, surveyed, is_for_these_sizes))
      known.bounds.push_back(*bounds);
  }
  if (is_for_these_sizes && has_one_grid) known.bounded_grid = launch.original.grid;
  const Ranges sure_accesses = find_sure_accesses(code, accesses, launch.original.block, known);
  const Ranges ranges = find_ranges(code, launch.original.block, known);
  for (PointerArgument& pointer : known.pointers) {
    if (sure_accesses.contains(pointer.place)) pointer.sure_access = sure_accesses.at(pointer.place);
    if (ranges.contains(pointer.place)) pointer.range = ranges.at(pointer.place);
  }
  return known;
}

}  // namespace

std::vector<formats::ConstantArgument> constant_arguments(const Accesses& accesses,
                                                          const OfferedLaunch& launch,
                                                          std::span<const SurveyedLaunch> surveyed) {
  std::vector<formats::ConstantArgument> constants;
  for (const ArgumentPlace& place : accesses.values) {
    const auto value = value_at(launch.arguments, place);
    const auto use = accesses.addresses.find(place);
    if (!value || may_be_address(*value) ||
        (use != accesses.addresses.end() && use->second.is_surely_pointer))
      continue;
    if (std::ranges::all_of(surveyed, [&](const SurveyedLaunch& seen_launch) {
          return value_at(seen_launch.arguments, place) == value;
        }))
      constants.push_back({place, *value});
  }
  return constants;
}

PointerFacts::PointerFacts(const KernelCode& code, const Accesses& accesses, const OfferedLaunch& launch,
                           std::span<const SurveyedLaunch> surveyed, bool has_one_grid,
                           uint32_t any_block_up_to)
    : code_(code),
      accesses_(accesses),
      launch_(launch),
      surveyed_(surveyed),
      has_one_grid_(has_one_grid),
      any_block_up_to_(any_block_up_to) {}

const Specialisation& PointerFacts::reaches(bool is_for_these_sizes) {
  const auto [entry, is_new] = reaches_.try_emplace(is_for_these_sizes);
  if (is_new)
    entry->second = with_reaches(code_, accesses_, launch_, surveyed_, is_for_these_sizes, has_one_grid_,
                                 any_block_up_to_);
  return entry->second;
}

void PointerFacts::restrict_pointers(Specialisation& made_for, const std::set<ArgumentPlace>& wanted) {
  const auto is_wanted = [&](ArgumentPlace place) {
    const auto use = accesses_.addresses.find(place);
    return wanted.contains(place) && use != accesses_.addresses.end() && accesses_.may_restrict(use->second);
  };
  const bool needs_constants = made_for.needs_constants();
  made_for.forget_pointers();
  if (std::ranges::none_of(wanted, is_wanted)) return;
  ptrdiff_t most = 0;
  for (const bool is_for_these_sizes : {false, true}) {
    const Specialisation& known = reaches(is_for_these_sizes);
    std::vector<PointerArgument> pointers = known.pointers;
    for (PointerArgument& pointer : pointers) pointer.is_restrict = is_wanted(pointer.place);
    const std::set<ArgumentPlace> not_apart = overlapping(pointers, launch_, formats::must_be_apart);
    for (PointerArgument& pointer : pointers)
      pointer.is_restrict = pointer.is_restrict && !not_apart.contains(pointer.place);
    if (const auto count = std::ranges::count(pointers, true, &PointerArgument::is_restrict); count > most) {
      most = count;
      made_for.pointers = pointers;
      made_for.offsets = known.offsets;
      made_for.bounds = known.bounds;
      made_for.bounded_grid = known.bounded_grid;
    }
    if (not_apart.empty() || !needs_constants) return;
  }
}

std::vector<Extent> pure_outputs(const KernelCode& code, const Accesses& accesses,
                                 const OfferedLaunch& launch) {
  const auto is_output = [&](const PointerArgument& pointer) {
    return !accesses.addresses.at(pointer.place).is_read;
  };
  if (accesses.reads_unknown || std::ranges::none_of(pointers_in(accesses, launch).pointers, is_output))
    return {};
  std::vector<PointerArgument> pointers = with_reaches(code, accesses, launch, {}, true, true).pointers;
  // A guess will do here, since the trial checks that the launch ends in its own result.
  for (PointerArgument& pointer : pointers) {
    if (reach_in(launch, pointer) == formats::kAllAddresses) pointer.sure_access = {0, 1};
  }
  const std::set<ArgumentPlace> not_apart = overlapping(
      pointers, launch,
      [&](const PointerArgument& one, const PointerArgument& /*other*/) { return is_output(one); });
  std::vector<Extent> outputs;
  for (const PointerArgument& pointer : pointers) {
    const Extent reach = reach_in(launch, pointer);
    if (is_output(pointer) && !not_apart.contains(pointer.place) && reach.first != 0 &&
        reach.first < reach.end)
      outputs.push_back(reach);
  }
  return outputs;
}

}  // namespace warpwise::tuner::recompile
