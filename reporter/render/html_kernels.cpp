#include <fmt/core.h>

#include <map>

#include "reporter/calculator/sweep.h"
#include "reporter/names/call_site.h"
#include "reporter/names/distinct_names.h"
#include "reporter/render/html_json.h"
#include "reporter/render/json.h"
#include "reporter/render/limiters.h"
#include "reporter/render/text.h"

namespace warpwise::reporter {
namespace {

using calculator::Axis;

constexpr size_t kMaxAdvice = 100;

Json extent_text(const std::optional<Dim3>& extent) { return extent ? Json(to_string(*extent)) : Json(); }

// Occupancy against each of a launch's demands. Many configurations have the same curves.
class Curves {
 public:
  Json indices(const Configuration& entry) {
    if (!entry.occupancy) return nullptr;
    return {index(entry, Axis::kBlock), index(entry, Axis::kRegisters), index(entry, Axis::kShared)};
  }
  Json take() { return std::move(curves_); }

 private:
  size_t index(const Configuration& entry, Axis axis) {
    const occupancy::Limits& limits = entry.gpu->limits.value();
    occupancy::Demand demand = entry.demand();
    if (axis == Axis::kBlock) demand.threads = occupancy::kWarpThreads;
    if (axis == Axis::kRegisters) demand.registers = 1;
    if (axis == Axis::kShared) demand.shared_bytes = 0;
    const auto [known, added] =
        by_demand_.try_emplace({&limits, axis, demand.threads, demand.registers, demand.shared_bytes});
    if (!added) return known->second;

    const calculator::Answer launch{
        .question = {.limits = limits, .kernel = {demand.registers, demand.shared_bytes}}, .demand = demand};
    // The last value of each step, and its warps.
    std::vector<std::array<uint64_t, 2>> steps;
    for (const auto& [value, occupancy] : calculator::sweep(launch, axis).points) {
      if (steps.empty() || steps.back()[1] != occupancy.warps_per_sm()) steps.emplace_back();
      steps.back() = {value, occupancy.warps_per_sm()};
    }
    const auto [same, is_new] = by_steps_.try_emplace(steps, curves_.size());
    if (is_new) curves_.push_back(steps);
    return known->second = same->second;
  }

  std::map<std::tuple<const occupancy::Limits*, Axis, uint32_t, uint32_t, uint64_t>, size_t> by_demand_;
  std::map<std::vector<std::array<uint64_t, 2>>, size_t> by_steps_;
  Json curves_ = Json::array();
};

Json finding_json(const Finding& finding) {
  return known({{"code", finding.code},
                {"cause", finding.cause},
                {"change", finding.change},
                {"caution", json_of(finding.caution)},
                {"snippet", json_of(finding.snippet)},
                {"isAboutRun", finding.is_about_run},
                {"share", finding.most_saved_of_run},
                {"hostNs", json_of(finding.most_saved_host_ns)}});
}

Json residency_json(const Configuration& entry) {
  if (!entry.occupancy) return nullptr;
  const occupancy::Occupancy& occupancy = *entry.occupancy;
  Json allowed = Json::object();
  for (const auto resource : occupancy::kResources) {
    if (const auto blocks = occupancy.allowed_by(resource))
      allowed[occupancy::resource_name(resource)] = *blocks;
  }
  return {{"blocks", occupancy.blocks_per_sm},
          {"warps", occupancy.warps_per_sm()},
          {"maxWarps", occupancy.max_warps_per_sm},
          {"allowed", std::move(allowed)},
          {"limiters", limiter_names(occupancy)}};
}

Json waves_json(const Configuration& entry) {
  if (!entry.occupancy || !entry.grid || entry.grid->volume() == 0 || entry.gpu->sms == 0) return nullptr;
  const occupancy::Waves waves =
      occupancy::count_waves(*entry.occupancy, entry.gpu->sms, entry.grid->volume());
  return {{"sms", entry.gpu->sms}, {"whole", waves.whole}, {"tail", waves.tail_blocks}};
}

Json counters_json(const std::optional<Counters>& counters) {
  if (!counters) return nullptr;
  return known({{"dram", rounded(counters->dram_throughput)},
                {"issue", rounded(counters->issue_rate)},
                {"tensor", rounded(counters->tensor_throughput)}});
}

Json histogram_json(const Histogram& histogram) {
  if (histogram.weights.empty()) return nullptr;
  return {{"isLogarithmic", histogram.is_logarithmic},
          {"counts", list_of(histogram.weights, [](double weight) { return std::llround(weight); })}};
}

Json bottleneck_json(const Configuration& entry) {
  const auto [title, reason] = bottleneck_text(entry);
  return {{"title", title}, {"reason", reason}};
}

Json configuration_for_page(const Configuration& entry, Curves& curves) {
  const auto& range = entry.grid_range;
  return known(
      {{"grid", extent_text(entry.grid)},
       {"gridRange", range ? Json(fmt::format("{}..{}", range->min_blocks, range->max_blocks)) : Json()},
       {"block", extent_text(entry.block)},
       {"cluster", extent_text(entry.cluster)},
       {"threads", entry.block ? Json(entry.block->volume()) : Json()},
       {"registers", json_of(entry.registers)},
       {"sharedBytes", (entry.static_shared_bytes || entry.unsplit_shared_bytes) && entry.block
                           ? Json(entry.demand().shared_bytes)
                           : Json()},
       {"localBytes", json_of(entry.local_bytes)},
       {"device", json_of(entry.gpu->name)},
       {"site", entry.call_site ? Json(call_site_text(*entry.call_site)) : Json()},
       {"times", times_for_page(entry.times)},
       {"histogram", histogram_json(entry.histogram)},
       {"theoretical", rounded(entry.theoretical_occupancy)},
       {"achieved", rounded(entry.achieved_occupancy())},
       {"isMeasured", entry.measured_occupancy() ? Json(true) : Json()},
       {"bottleneck",
        entry.counters || entry.bottleneck != Bottleneck::kUnknown ? bottleneck_json(entry) : Json()},
       {"whyNotMeasured", json_of(entry.why_not_measured)},
       {"counters", counters_json(entry.counters)},
       {"residency", residency_json(entry)},
       {"waves", waves_json(entry)},
       {"curves", curves.indices(entry)},
       {"findings", list_of(entry.findings, finding_json)}});
}

// Of each configuration: its kernel, and its place in that.
using Places = std::vector<std::pair<size_t, size_t>>;

Json advice_json(const RankedFinding& item, const Summary& summary, const Places& places) {
  if (const RunFinding* about_run = item.about_run) {
    return {{"finding", known({{"code", about_run->code},
                               {"cause", about_run->cause},
                               {"change", about_run->change},
                               {"caution", json_of(about_run->caution)},
                               {"isAboutRun", true},
                               {"share", 0},
                               {"line", about_run->site ? Json(line_text(*about_run->site)) : Json()},
                               {"wallNs", about_run->max_saving_ns}})}};
  }
  const auto [kernel, configuration] = places[item.configuration - summary.configurations.data()];
  Json finding = finding_json(*item.finding);
  finding["share"] = item.share;
  if (item.configuration->call_site && !item.finding->is_about_run)
    finding["line"] = line_text(*item.configuration->call_site);
  return {{"kernel", kernel}, {"configuration", configuration}, {"finding", std::move(finding)}};
}

}  // namespace

Json times_for_page(const Times& times) {
  return known({{"launches", times.launches},
                {"timed", times.timed_launches},
                {"timing", json_of(timing_name(times.timing))},
                {"weightNs", std::llround(times.weight_ns())},
                {"totalNs", json_of(times.total_ns)},
                {"medianNs", json_of(times.median_ns)},
                {"minNs", json_of(times.min_ns)},
                {"maxNs", json_of(times.max_ns)},
                {"atMostNs", json_of(times.at_most_ns)}});
}

void write_kernels(const Summary& summary, const JsonSink& write) {
  std::vector<std::vector<const Configuration*>> kernels;
  std::unordered_map<const KernelName*, size_t> kernel_at;
  Places places;
  for (const Configuration& entry : summary.configurations) {
    const auto [at, added] = kernel_at.try_emplace(entry.name.get(), kernels.size());
    std::vector<const Configuration*>& kernel = added ? kernels.emplace_back() : kernels[at->second];
    places.emplace_back(at->second, kernel.size());
    kernel.push_back(&entry);
  }
  const DistinctNames names(summary);
  Curves curves;
  write(R"("kernels":[)");
  for (const auto& kernel : kernels) {
    const KernelName& name = *kernel.front()->name;
    write(&kernel == kernels.data() ? "" : ",");
    write(left_open(known({{"name", names[name]},
                           {"fullName", name.full},
                           {"mangledName", name.mangled},
                           {"library", json_of(kernel.front()->origin.library)}})) +
          R"("configurations":[)");
    for (const Configuration* entry : kernel)
      write((entry == kernel.front() ? "" : ",") + compact(configuration_for_page(*entry, curves)));
    write("]}");
  }
  const std::vector<RankedFinding> advice = rank_advice(summary, false);
  const Json rest = {
      {"adviceCount", advice.size()},
      {"advice", list_of(first_of(advice, kMaxAdvice),
                         [&](const RankedFinding& item) { return advice_json(item, summary, places); })},
      {"curves", curves.take()}};
  write("]," + compact(rest).substr(1));
}

}  // namespace warpwise::reporter
