#include "tuner/recompile/assumptions.h"

#include "tuner/recompile/ranges.h"

namespace warpwise::tuner::recompile {
namespace {

using formats::Extent;
using formats::PointerArgument;
using formats::Specialisation;

// A double with such bits would be below 1e-300.
bool may_be_address(uint64_t value) { return !formats::is_small(value) && value < uint64_t{1} << 57; }

// The pointers of one launch, and what each can reach.
class Reaches {
 public:
  Reaches(Specialisation& made_for, const Accesses& accesses, const OfferedLaunch& launch)
      : made_for_(made_for), launch_(launch) {
    made_for.pointers.clear();
    made_for.offsets.clear();
    for (const auto& [place, use] : accesses.addresses) {
      const uint64_t value = value_at(launch.arguments, place).value_or(UINT64_MAX / 2);
      if (formats::is_small(value) && (value != 0 || !use.is_surely_pointer)) {
        made_for.offsets.push_back(place);
      } else {
        made_for.pointers.push_back({place, use.is_written});
        are_known_ = are_known_ && (value == 0 || launch.allocations.contains(value));
      }
    }
    // An address of offsets alone has its base in what looks like an index, such as a compressed pointer.
    const auto is_offset = [&](ArgumentPlace place) {
      return std::ranges::count(made_for.offsets, place) > 0;
    };
    for (const std::vector<ArgumentPlace>& sum : accesses.sums)
      are_known_ = are_known_ && !std::ranges::all_of(sum, is_offset);
  }

  [[nodiscard]] bool are_known() const {
    return are_known_ && made_for_.pointers.size() <= Specialisation::kMaxPointers;
  }

  // Only if they are known.
  [[nodiscard]] Extent of(const PointerArgument& pointer) const {
    const uint64_t address = value_at(launch_.arguments, pointer.place).value_or(0);
    return address == 0 ? Extent() : reach_of(pointer, address, launch_.allocations.at(address));
  }

  template <typename MustBeApart>
  [[nodiscard]] std::set<ArgumentPlace> overlapping(MustBeApart must_be_apart) const {
    std::set<ArgumentPlace> places;
    for (const PointerArgument& one : made_for_.pointers) {
      for (const PointerArgument& other : made_for_.pointers) {
        if (&one != &other && must_be_apart(one, other) && of(one).overlaps(of(other)))
          places.insert(one.place);
      }
    }
    return places;
  }

  void add_ranges(const KernelCode& code) {
    const Ranges ranges = find_ranges(code, launch_.original.block, made_for_);
    for (PointerArgument& pointer : made_for_.pointers) {
      if (ranges.contains(pointer.place)) pointer.range = ranges.at(pointer.place);
    }
  }

 private:
  Specialisation& made_for_;
  const OfferedLaunch& launch_;
  bool are_known_ = true;
};

}  // namespace

std::vector<formats::ConstantArgument> constant_arguments(const Accesses& accesses,
                                                          const OfferedLaunch& launch,
                                                          std::span<const ArgumentSample> samples) {
  std::vector<formats::ConstantArgument> constants;
  for (const ArgumentPlace& place : accesses.values) {
    const auto value = value_at(launch.arguments, place);
    const auto use = accesses.addresses.find(place);
    if (!value || may_be_address(*value) ||
        (use != accesses.addresses.end() && use->second.is_surely_pointer))
      continue;
    if (std::ranges::all_of(samples, [&](const ArgumentSample& sample) {
          return value_at(sample.arguments, place) == value;
        }))
      constants.push_back({place, *value});
  }
  return constants;
}

void restrict_pointers(Specialisation& made_for, const std::set<ArgumentPlace>& wanted,
                       const KernelCode& code, const Accesses& accesses, const OfferedLaunch& launch) {
  Reaches reaches(made_for, accesses, launch);
  std::vector<PointerArgument>& pointers = made_for.pointers;
  if (reaches.are_known()) {
    for (PointerArgument& pointer : pointers)
      pointer.is_restrict =
          wanted.contains(pointer.place) && accesses.may_restrict(accesses.addresses.at(pointer.place));
    if (!reaches.overlapping(formats::must_be_apart).empty()) reaches.add_ranges(code);
    const std::set<ArgumentPlace> overlapping = reaches.overlapping(formats::must_be_apart);
    for (PointerArgument& pointer : pointers)
      pointer.is_restrict = pointer.is_restrict && !overlapping.contains(pointer.place);
  }
  if (std::ranges::any_of(pointers, &PointerArgument::is_restrict)) return;
  pointers.clear();
  made_for.offsets.clear();
}

std::vector<Extent> pure_outputs(const KernelCode& code, const Accesses& accesses,
                                 const OfferedLaunch& launch) {
  Specialisation exact{constant_arguments(accesses, launch, {}), launch.original.grid};
  Reaches reaches(exact, accesses, launch);
  if (accesses.reads_unknown || !reaches.are_known()) return {};
  const auto is_output = [&](const PointerArgument& pointer) {
    return !accesses.addresses.at(pointer.place).is_read;
  };
  const auto has_output = [&](const PointerArgument& one, const PointerArgument& /*other*/) {
    return is_output(one);
  };
  if (!reaches.overlapping(has_output).empty()) reaches.add_ranges(code);
  const std::set<ArgumentPlace> overlapping = reaches.overlapping(has_output);
  std::vector<Extent> outputs;
  for (const PointerArgument& pointer : exact.pointers) {
    const Extent reach = reaches.of(pointer);
    if (is_output(pointer) && !overlapping.contains(pointer.place) && reach.first != 0 &&
        reach.first < reach.end)
      outputs.push_back(reach);
  }
  return outputs;
}

}  // namespace warpwise::tuner::recompile
