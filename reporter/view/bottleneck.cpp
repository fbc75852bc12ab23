#include "reporter/view/bottleneck.h"

#include <fmt/core.h>

#include "proto/loads.h"
#include "reporter/advice/bottleneck.h"
#include "reporter/advice/subject.h"
#include "reporter/names/stalls.h"
#include "reporter/view/report.h"

namespace warpwise::reporter {
namespace {

constexpr size_t kListedBottlenecks = 3;
constexpr double kCostlyShare = 0.1;
constexpr double kHighOccupancy = 0.75;
constexpr const char* kRemedyForBarriers = "Even out the warps' work between barriers, or use smaller blocks";
constexpr const char* kRemedyForTensorCores = "Only a lower precision or less work is faster";
constexpr const char* kRemedyForArithmetic = "Issue fewer instructions, or use a lower precision";

std::string of_peak(std::optional<double> load) { return percent_text(load.value_or(0)) + " of the peak"; }

BottleneckText unknown_text(const Configuration& configuration) {
  if (configuration.origin.communicates)
    return {"unknown", "It communicates, so its time includes waiting for its peers."};
  if (!configuration.counters)
    return {"unknown", "It has no counters: " + configuration.why_not_measured + "."};
  const Counters& counters = *configuration.counters;
  std::vector<std::string> loads;
  for (const auto& [load, unit] : {std::pair(counters.dram_throughput, "DRAM"),
                                   {counters.issue_rate, "issue"},
                                   {counters.sm_throughput, "SM"},
                                   {counters.cache_throughput, "caches"}}) {
    if (load) loads.push_back(fmt::format("{} {}", unit, percent_text(*load)));
  }
  std::string text =
      "The counters do not decide" + (loads.empty() ? "" : " (" + joined(loads, ", ") + ")") + ".";
  if (counters.lacks_sets && counters.dram_throughput)
    text +=
        " Not all were read, as when it is launched fewer than three times or the time for measuring ran out "
        "(--counter-budget gives more).";
  if (counters.lacks_sets || !counters.atomic_throughput)
    text += " For more, report on the output of ncu --set full --csv --page raw.";
  return {"unknown", text};
}

// ", starting at radar.cu:39", where a line has this stall for its largest.
std::string at_hottest(const Configuration& configuration, Stall stall) {
  const KernelSamples* samples = configuration.usable_samples();
  if (samples == nullptr) return "";
  const auto line =
      std::ranges::find(samples->lines, stall, [](const HotLine& each) { return each.main.stall; });
  if (line == samples->lines.end() || line->share < kCostlyShare) return "";
  return ", starting at " + place_text(line->main.awaited.value_or(*line));
}

std::string remedy_for_atomics(const Configuration& configuration) {
  return "Add up within a warp or a block first" + at_hottest(configuration, Stall::kMemory);
}

// Waste in shared memory is a bank conflict, and in global memory an access that is not coalesced.
std::string remedy_for_waste(const Configuration& configuration) {
  const KernelSamples* samples = configuration.usable_samples();
  const std::string coalesce = "Let neighbouring threads use neighbouring addresses";
  if (configuration.shared_bytes() == 0U) return coalesce + at_hottest(configuration, Stall::kMemory);
  if (samples == nullptr || samples->share_of(Stall::kOnChip) >= kCostlyShare)
    return coalesce + ", and pad shared arrays";
  return samples->share_of(Stall::kSharedMemory) > samples->share_of(Stall::kMemory)
             ? "Pad shared arrays against bank conflicts" + at_hottest(configuration, Stall::kSharedMemory)
             : coalesce + at_hottest(configuration, Stall::kMemory);
}

// The title, and the next step.
std::pair<const char*, std::string> sampled_verdict(const Configuration& configuration) {
  switch (configuration.bottleneck) {
    case Bottleneck::kMemory:
      return {"memory", "Move fewer bytes, coalesce accesses, or give each thread more independent loads" +
                            at_hottest(configuration, Stall::kMemory)};
    case Bottleneck::kSharedMemory:
      return {"shared memory", "Keep values in registers, and check for bank conflicts" +
                                   at_hottest(configuration, Stall::kSharedMemory)};
    case Bottleneck::kBarrier: return {"barriers", kRemedyForBarriers};
    case Bottleneck::kAtomics: return {"atomics", remedy_for_atomics(configuration)};
    case Bottleneck::kTensor: return {"tensor cores", kRemedyForTensorCores};
    case Bottleneck::kCompute: return {"arithmetic", kRemedyForArithmetic};
    default: return {"latency", "Give each SM more warps, or each thread more independent work"};
  }
}

}  // namespace

std::string bottleneck_name(Bottleneck bottleneck) {
  constexpr const char* kNames[] = {
      "",        "dram",           "compute", "tensor", "memory-access", "atomics",
      "latency", "too-few-blocks", "launch",  "memory", "shared-memory", "barrier"};
  return kNames[static_cast<size_t>(bottleneck)];
}

BottleneckText bottleneck_text(const Configuration& configuration) {
  const Counters counters = configuration.counters.value_or(Counters{});
  const auto text = [&](const char* title, const std::string& figures,
                        const std::string& next_step) -> BottleneckText {
    // What is left to the caller of a library is how it calls.
    const bool is_callers =
        configuration.origin.library.empty() || configuration.bottleneck == Bottleneck::kLaunch;
    return {title, figures + "." + (is_callers ? " " + next_step + "." : "")};
  };
  if (configuration.is_judged_by_samples) {
    const auto [title, next_step] = sampled_verdict(configuration);
    return text(title, "Its samples are " + stalls_text(*configuration.samples), next_step);
  }
  switch (configuration.bottleneck) {
    case Bottleneck::kDram:
      return text("DRAM bandwidth", "It is at " + of_peak(counters.dram_throughput),
                  "Move fewer bytes: check that accesses are coalesced, fuse kernels, or use smaller types");
    case Bottleneck::kCompute:
      if (counters.double_throughput >= proto::arithmetic_load(counters)) {
        return text("double-precision arithmetic", "It is at " + of_peak(counters.double_throughput),
                    "Use float where it is enough, also in constants and functions: 0.5f, sqrtf");
      }
      return text("arithmetic", "It is at " + of_peak(proto::arithmetic_load(counters)),
                  advice::lanes_used(configuration) < 1
                      ? "Fill its warps first, then issue fewer instructions"
                      : kRemedyForArithmetic);
    case Bottleneck::kTensor:
      return text("tensor cores", "They are at " + of_peak(counters.tensor_throughput),
                  kRemedyForTensorCores);
    case Bottleneck::kMemoryAccess:
      return text("wasteful access",
                  fmt::format("{} of its memory transactions are excess, with memory at {}",
                              percent_text(counters.wasted_accesses.value_or(0)),
                              of_peak(std::max(counters.dram_throughput, counters.cache_throughput))),
                  remedy_for_waste(configuration));
    case Bottleneck::kMemory:
      // The counters take bytes of shared memory for bytes that L2 had to bring, which hides waste there.
      if (configuration.shared_bytes() > 0U)
        return text("cache bandwidth", "A cache is at " + of_peak(counters.cache_throughput),
                    "Check that its global accesses are coalesced, or keep more values in registers" +
                        at_hottest(configuration, Stall::kMemory));
      return text("cache bandwidth",
                  "A cache is at " + of_peak(counters.cache_throughput) + ", with little waste",
                  "Keep values in registers, so that it needs fewer loads and stores" +
                      at_hottest(configuration, Stall::kMemory));
    case Bottleneck::kAtomics:
      return text("atomics", "The busiest of L2's atomic units is at " + of_peak(counters.atomic_throughput),
                  remedy_for_atomics(configuration));
    case Bottleneck::kLatency:
      if (const KernelSamples* samples = configuration.usable_samples();
          samples != nullptr && samples->main.stall == Stall::kBarrier)
        return text("latency", "No unit is busy, and its samples are " + stalls_text(*samples),
                    kRemedyForBarriers);
      return text(
          "latency",
          "The busiest unit is at only " + of_peak(std::max({counters.dram_throughput, counters.sm_throughput,
                                                             counters.cache_throughput})),
          counters.achieved_occupancy >= kHighOccupancy
              ? "Give each thread more independent work, such as several items or wider loads"
              : "Give each SM more warps, or each thread more independent loads");
    case Bottleneck::kTooFewBlocks:
      return text(
          "too few blocks",
          fmt::format("It has {} for {} SMs", counted(configuration.grid.value_or(Dim3{}).volume(), "block"),
                      configuration.gpu->sms),
          "Split the work further");
    case Bottleneck::kLaunch:
      return text(
          "launch cost",
          "It takes only " + duration_text(static_cast<double>(configuration.times.median_ns.value_or(0))),
          configuration.graph_launches > 0 ? "Give each launch more work"
                                           : "Give each launch more work, or replay them as a graph");
    default: return unknown_text(configuration);
  }
}

Section bottlenecks_section(const Summary& summary, const ViewOptions& options) {
  Section section{"bottlenecks", "What limits the costliest kernels"};
  if (options.shows_details || options.by == Grouping::kRank) return section;
  for (const Configuration& entry : summary.configurations) {
    // The table's legend has said why there are no counters.
    if (entry.is_autotuning || summary.share(entry.times.weight_ns()) < kCostlyShare ||
        (entry.bottleneck == Bottleneck::kUnknown && !entry.counters))
      continue;
    const auto [title, reason] = bottleneck_text(entry);
    section.say(fmt::format("{}: {}. {}", launch_text(entry), title, reason), Style::kPlain, "  ");
    if (section.blocks.size() == kListedBottlenecks) break;
  }
  return section;
}

}  // namespace warpwise::reporter
