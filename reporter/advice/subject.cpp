#include "reporter/advice/subject.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <tuple>

#include "reporter/model/units.h"

namespace warpwise::reporter::advice {
namespace {

using occupancy::kWarpThreads;

constexpr uint32_t kUsualThreads = 256;

// Stands in for an unknown GPU when a shape is laid out: what is legal on the oldest is legal on all.
const occupancy::Limits& limits_or_oldest(const Configuration& configuration) {
  return configuration.gpu->limits ? *configuration.gpu->limits : occupancy::all_limits().front();
}

// What must come before a launch in this shape. Empty if its threads are proved to do the same work.
std::string caution_for(const Configuration& configuration, const occupancy::Shape& shape) {
  const ShapeProof* proof = configuration.proof.get();
  const Dim3 grid = configuration.grid.value_or(Dim3{});
  const Dim3 block = configuration.block.value_or(Dim3{});
  if (proof != nullptr && !proof->free_axes.any())
    return "Change the code for that block first, since a new launch alone may change the result: " +
           proof->reason;
  const bool adds_threads = configuration.grid && occupancy::extent_of(shape.grid, shape.block) !=
                                                      occupancy::extent_of(grid, block);
  if (proof != nullptr && configuration.grid &&
      occupancy::regrid(proof->free_axes, grid, block, shape.block) == shape.grid)
    return "";
  const bool only_x_changes = shape.block.y == block.y && shape.block.z == block.z;
  if (adds_threads && only_x_changes && proof != nullptr && proof->free_axes.grid_axis[0])
    return "The grid then rounds up to more threads than now, so the kernel needs a bounds check";
  return std::string(
             "First check that the code does not assume its block, as it does if each block takes one item") +
         (adds_threads ? ", and that it has a bounds check" : "");
}

// A finding's change and its snippet.
Finding change_to(const Configuration& configuration, const occupancy::Shape& shape, bool is_proved) {
  const Origin& origin = configuration.origin;
  const uint64_t threads = shape.block.volume();
  if (!origin.framework.empty())
    return {.change = fmt::format(
                "Ask {} for {} threads a block through {}", origin.framework, threads,
                fmt::format(fmt::runtime(origin.setting), threads, divide_up(threads, kWarpThreads)))};
  if (!is_proved) return {.change = fmt::format("Use blocks of {} threads", to_string(shape.block))};
  // Shared memory may follow the block's size or not, and the larger of the two is safe.
  const uint64_t dynamic_bytes = configuration.dynamic_shared_bytes.value_or(0);
  const uint64_t old_threads = configuration.demand().threads;
  const uint64_t shared_bytes =
      std::max(dynamic_bytes, dynamic_bytes % old_threads == 0 ? dynamic_bytes / old_threads * threads : 0);
  std::string launch = "<<<" + to_source(shape.grid) + ", " + to_source(shape.block);
  if (configuration.unsplit_shared_bytes > 0U) {
    launch += ", shared_bytes";
  } else if (shared_bytes > 0 || configuration.has_own_stream) {
    launch += fmt::format(", {}", shared_bytes);
  }
  launch += configuration.has_own_stream ? ", stream>>>" : ">>>";
  return {.change = "Launch it as " + launch, .snippet = launch};
}

}  // namespace

bool converts_layout(const Configuration& configuration) {
  return configuration.name->brief.starts_with("nchwToNhwc") ||
         configuration.name->brief.starts_with("nhwcToNchw");
}

RunFacts gather_run_facts(const Summary& summary) {
  RunFacts facts;
  uint64_t most = 0;
  for (const Configuration& configuration : summary.configurations) {
    const Times& times = configuration.times;
    if (converts_layout(configuration)) facts.conversion_share += summary.share(times.weight_ns());
    if (configuration.origin.communicates ||
        times.median_ns.value_or(times.at_most_ns.value_or(kTinyKernelNs)) >= kTinyKernelNs)
      continue;
    const uint64_t direct = times.launches - configuration.graph_launches;
    facts.tiny_launches += direct;
    // A call that blocks on a full queue waits for the GPU, which no graph would save.
    facts.tiny_host_ns += direct * std::min(configuration.call_ns.value_or(0), kTinyKernelNs);
    if (direct > most) std::tie(facts.busiest_tiny, most) = std::pair(&configuration, direct);
  }
  return facts;
}

Subject::Subject(const Configuration& shown, const Summary& whole, const RunFacts& facts)
    : configuration(shown), summary(whole), run(facts), sms(shown.gpu->sms) {
  if (shown.block) threads = shown.demand().threads;
  if (shown.grid && shown.grid->volume() > 0) blocks = shown.grid->volume();
  if (blocks && sms > 0 && shown.occupancy) waves = occupancy::count_waves(*shown.occupancy, sms, *blocks);
}

occupancy::KernelResources Subject::open_kernel() const {
  // Dynamic shared memory that divides among the threads most likely grows with them.
  const uint32_t dynamic_bytes = configuration.dynamic_shared_bytes.value_or(0);
  const bool grows = dynamic_bytes % threads == 0;
  return {.registers = configuration.registers.value_or(0),
          .shared_bytes = configuration.demand().shared_bytes - (grows ? dynamic_bytes : 0),
          .shared_bytes_per_thread = grows ? dynamic_bytes / threads : 0,
          .max_threads = configuration.max_threads_per_block.value_or(UINT32_MAX)};
}

occupancy::Occupancy Subject::occupancy_with(uint32_t other_threads) const {
  return occupancy::calculate(limits(), open_kernel().demand(other_threads));
}

bool Subject::is_held_by_occupancy() const {
  return configuration.occupancy && !configuration.cooperative && !configuration.cluster &&
         (!waves || waves->count > 1) && occupancy_with(threads).blocks_per_sm == occupancy().blocks_per_sm;
}

double lanes_used(const Configuration& configuration) {
  const uint32_t threads = configuration.block ? configuration.demand().threads : 0;
  return threads == 0 ? 1 : threads / static_cast<double>(round_up(threads, kWarpThreads));
}

bool Subject::leaves_remainder() const {
  using occupancy::Resource;
  return !occupancy().limited_by(Resource::kBlocks) && !occupancy().limited_by(Resource::kShared);
}

bool Subject::lasts_at_least(uint64_t duration_ns) const {
  return configuration.times.median_ns >= duration_ns;
}

uint32_t Subject::better_threads() const {
  occupancy::KernelResources kernel = open_kernel();
  if (blocks && sms > 0) {
    const double spread = static_cast<double>(*blocks) * threads / sms;
    kernel.max_threads =
        std::min(kernel.max_threads, static_cast<uint32_t>(std::clamp<double>(spread, kWarpThreads, 1024)));
  }
  if (!configuration.occupancy) return std::bit_floor(std::min(kUsualThreads, kernel.max_threads));
  return occupancy::suggest_threads(limits(), kernel, kUsualThreads).value_or(threads);
}

std::optional<Finding> Subject::reshape(uint32_t new_threads, std::string cause, double most_saved) const {
  const bool is_fixed = configuration.cooperative || configuration.cluster;
  if (new_threads == threads || new_threads == 0 || is_fixed) return std::nullopt;
  const Dim3 block = configuration.block.value();
  const occupancy::Limits& legal = limits_or_oldest(configuration);
  const occupancy::Extent problem =
      occupancy::extent_of(configuration.grid.value_or(Dim3{64, 64, block.z > 1 ? 64U : 1U}), block);
  // A dimension in which the block is 1 wide may be a batch, which the kernel reads from blockIdx alone.
  auto shape = occupancy::shape_for(
      legal, {problem[0], block.y > 1 ? problem[1] : 1, block.z > 1 ? problem[2] : 1}, new_threads);
  const auto grid = shape ? occupancy::covering_grid(legal, problem, shape->block) : std::nullopt;
  if (!grid) return std::nullopt;
  shape->grid = *grid;

  const std::string caution = caution_for(configuration, *shape);
  Finding finding = change_to(configuration, *shape, caution.empty());
  finding.cause = std::move(cause);
  finding.shape = shape;
  finding.most_saved = most_saved;
  if (configuration.occupancy && occupancy_with(new_threads).fraction() > occupancy().fraction()) {
    finding.change += fmt::format(", for {} occupancy", percent_text(occupancy_with(new_threads).fraction()));
  }
  finding.caution = caution;
  return finding;
}

std::optional<Finding> Subject::reshape_for_occupancy(std::string cause) const {
  const uint32_t better = better_threads();
  const double gained = 1 - occupancy().fraction() / occupancy_with(better).fraction();
  return gained > 0.16 ? reshape(better, std::move(cause), gained) : std::nullopt;
}

}  // namespace warpwise::reporter::advice
