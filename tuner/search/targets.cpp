#include "tuner/search/targets.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "occupancy/reshape.h"

namespace warpwise::tuner {
namespace {

// With less, a launch would have to become twice as fast to save enough.
constexpr double kLeastShare = 2 * kLeastSavedShare;
// A grid with this much of the time gets a search of its own, which is free of the others' divisors.
constexpr double kOwnSearchShare = 0.05;
// Beyond so many, a kernel's smaller targets go into its family.
constexpr size_t kMaxTargetsOfKernel = 4;

using Members = std::vector<const Observed*>;  // costliest first

uint64_t total_ns_of(const Members& members) {
  uint64_t total_ns = 0;
  for (const Observed* member : members) total_ns += member->total_ns;
  return total_ns;
}

uint64_t mean_ns_of(const Observed* member) {
  return member->total_ns / std::max<uint64_t>(member->launches, 1);
}

// Launches that take at least `least_tried_ns` may be tried.
Target target_of(const Members& members, uint64_t least_tried_ns = 0) {
  Target target{
      .costliest = *members.front(), .common_grid = members.front()->grid, .total_ns = total_ns_of(members)};
  std::map<std::pair<Dim3, Dim3>, bool> is_tried;
  for (const Observed* member : members) {
    for (const auto axis : occupancy::kAxes)
      target.common_grid.*axis = std::gcd(target.common_grid.*axis, member->grid.*axis);
    is_tried[{member->grid, member->block}] |= mean_ns_of(member) >= least_tried_ns;
    if (mean_ns_of(member) >= least_tried_ns) target.launches += member->launches;
  }
  for (const auto& [shape, tried] : is_tried) target.shapes.push_back({shape.first, shape.second, tried});
  return target;
}

// It is tried on the longest launches, which have half of its time.
Target family_of(Members members) {
  std::ranges::stable_sort(members, std::greater(), &Observed::total_ns);
  Members longest = members;
  std::ranges::stable_sort(longest, std::greater(), mean_ns_of);
  auto last = longest.begin();
  for (uint64_t sum_ns = (*last)->total_ns, all_ns = total_ns_of(members); 2 * sum_ns < all_ns;)
    sum_ns += (*++last)->total_ns;
  Target family = target_of(members, mean_ns_of(*last));
  for (const Observed* member : members)
    family.any_block_up_to = std::max(family.any_block_up_to, static_cast<uint32_t>(member->block.volume()));
  return family;
}

void add_targets_of_kernel(std::vector<Target>& targets, const Members& members, uint64_t gpu_ns) {
  const auto share = [&](uint64_t part_ns) {
    return static_cast<double>(part_ns) / static_cast<double>(gpu_ns);
  };
  std::vector<Members> groups;
  for (const Observed* member : members) {
    const auto home = std::ranges::find_if(groups, [&](const Members& group) {
      const Observed& first = *group.front();
      return first.block == member->block &&
             (first.grid == member->grid ||
              (share(first.total_ns) < kOwnSearchShare && occupancy::are_near(first.grid, member->grid)));
    });
    (home == groups.end() ? groups.emplace_back() : *home).push_back(member);
  }
  const size_t costly = std::ranges::count_if(
      groups, [&](const Members& group) { return share(total_ns_of(group)) >= kLeastShare; });
  Members rest;
  for (const Members& group : groups) {
    if (share(total_ns_of(group)) >= (costly > kMaxTargetsOfKernel ? kOwnSearchShare : kLeastShare)) {
      targets.push_back(target_of(group));
    } else {
      rest.insert(rest.end(), group.begin(), group.end());
    }
  }
  if (share(total_ns_of(rest)) >= kLeastShare)
    targets.push_back(rest.size() == 1 ? target_of(rest) : family_of(rest));
}

}  // namespace

const Target::Shape* Target::find(const std::string& kernel, const std::string& gpu, Dim3 grid,
                                  Dim3 block) const {
  if (kernel != costliest.kernel || gpu != costliest.gpu) return nullptr;
  const auto key = [](const Shape& shape) { return std::pair(shape.grid, shape.block); };
  const auto found = std::ranges::lower_bound(shapes, std::pair(grid, block), {}, key);
  return found != shapes.end() && key(*found) == std::pair(grid, block) ? &*found : nullptr;
}

std::vector<Target> choose_targets(const Profile& profile) {
  std::map<std::pair<std::string, std::string>, Members> kernels;
  for (const Observed& member : profile.configurations)
    kernels[{member.kernel, member.gpu}].push_back(&member);
  std::vector<Target> targets;
  for (auto& [kernel, members] : kernels) {
    std::ranges::stable_sort(members, std::greater(), &Observed::total_ns);
    add_targets_of_kernel(targets, members, profile.gpu_ns);
  }
  std::ranges::stable_sort(targets, std::greater(), &Target::total_ns);
  for (Target& target : targets) {
    const Observed& first = target.costliest;
    std::ranges::copy_if(
        profile.surveyed, std::back_inserter(target.surveyed), [&](const SurveyedLaunch& seen) {
          if (seen.grid) return target.find(seen.kernel, first.gpu, *seen.grid, seen.block) != nullptr;
          return seen.kernel == first.kernel && (seen.block == first.block || target.is_family());
        });
  }
  return targets;
}

}  // namespace warpwise::tuner
