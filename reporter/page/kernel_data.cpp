
#include <map>

#include "reporter/advice/ranking.h"
#include "reporter/calculator/sweep.h"
#include "reporter/model/selection.h"
#include "reporter/names/call_site.h"
#include "reporter/names/distinct_names.h"
#include "reporter/page/page_data.h"
#include "reporter/view/bottleneck.h"
#include "reporter/view/hot_lines.h"

namespace warpwise::reporter {
namespace {

using calculator::Axis;

constexpr size_t kMaxAdvice = 100;
constexpr size_t kMaxAnnotatedKernels = 200;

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

// The page lays the message out in its parts.
Json with_parts(Json json, const Finding& finding) {
  json.update({{"message", nullptr},
               {"cause", finding.cause},
               {"change", finding.change},
               {"caution", json_of(finding.caution)},
               {"isAboutRun", finding.is_about_run}});
  return json;
}

Json residency_json(const Configuration& entry) {
  if (!entry.occupancy) return nullptr;
  const occupancy::Occupancy& occupancy = *entry.occupancy;
  Json allowed = Json::object();
  for (const auto resource : occupancy::kResources) {
    if (const auto blocks = occupancy.allowed_by(resource))
      allowed[occupancy::resource_name(resource)] = *blocks;
  }
  return {{"warps", occupancy.warps_per_sm()},
          {"maxWarps", occupancy.max_warps_per_sm},
          {"allowed", std::move(allowed)}};
}

Json waves_json(const Configuration& entry) {
  if (!entry.occupancy || !entry.grid || entry.grid->volume() == 0 || entry.gpu->sms == 0) return nullptr;
  const occupancy::Waves waves =
      occupancy::count_waves(*entry.occupancy, entry.gpu->sms, entry.grid->volume());
  return {{"sms", entry.gpu->sms}, {"whole", waves.whole}, {"tail", waves.tail_blocks}};
}

Json histogram_json(const Histogram& histogram) {
  if (histogram.weights.empty()) return nullptr;
  return {{"isLogarithmic", histogram.is_logarithmic},
          {"counts", list_of(histogram.weights, [](double weight) { return std::llround(weight); })}};
}

Json configuration_for_page(const Configuration& entry, Curves& curves) {
  Json json = configuration_json(entry);
  // Its kernel has the names, and the page shows none of the others.
  for (const char* member : {"name", "mangled_name", "short_name", "library", "call_site", "by_run",
                             "samples", "stalls", "source_lines"})
    json[member] = nullptr;
  for (size_t index = 0; index < entry.findings.size(); ++index)
    json["findings"][index] = with_parts(std::move(json["findings"][index]), entry.findings[index]);
  if (entry.counters || entry.bottleneck != Bottleneck::kUnknown) {
    const auto [title, reason] = bottleneck_text(entry);
    json.update({{"bottleneckTitle", title}, {"bottleneck_reason", reason}});
  }
  json.update({{"site", entry.call_site ? Json(call_site_text(*entry.call_site)) : Json()},
               {"histogram", histogram_json(entry.histogram)},
               {"residency", residency_json(entry)},
               {"waves", waves_json(entry)},
               {"curves", curves.indices(entry)}});
  return json;
}

// Of each configuration: its kernel, and its place in that.
using Places = std::vector<std::pair<size_t, size_t>>;

Json advice_json(const RankedFinding& item, const Summary& summary, const Places& places) {
  const Finding& finding = *item.finding;
  Json json = {{"line", item.site() ? Json(line_text(item.site().value_or(CallSite()))) : Json()}};
  if (item.configuration == nullptr) {
    json["finding"] = with_parts(run_finding_json(finding, summary), finding);
    return json;
  }
  const auto [kernel, configuration] = places[item.configuration - summary.configurations.data()];
  json.update({{"kernel", kernel},
               {"configuration", configuration},
               {"finding", with_parts(finding_json(finding, *item.configuration), finding)}});
  json["finding"]["max_saving_of_run"] = item.share;
  return json;
}

}  // namespace

void write_kernels(const Summary& summary, const JsonSink& write) {
  Places places(summary.configurations.size());
  size_t kernel_count = 0;
  const DistinctNames names(summary);
  Curves curves;
  write(R"("kernels":[)");
  for (const KernelGroup& group : group_by_kernel(summary, true)) {
    const auto& kernel = group.configurations;
    for (size_t place = 0; place < kernel.size(); ++place)
      places[kernel[place] - summary.configurations.data()] = {kernel_count, place};
    const KernelName& name = *kernel.front()->name;
    const Section source = kernel_count < kMaxAnnotatedKernels
                               ? annotated_source(summary, *kernel.front(), Medium::kPage)
                               : Section();
    write(kernel_count++ == 0 ? "" : ",");
    write(left_open(Json({{"short_name", names[name]},
                          {"name", name.full},
                          {"mangled_name", name.mangled},
                          {"source", source.blocks.empty() ? Json() : section_json(source)},
                          {"library", json_of(kernel.front()->origin.library)}})) +
          R"("configurations":[)");
    for (const Configuration* entry : kernel)
      write((entry == kernel.front() ? "" : ",") + page_text(configuration_for_page(*entry, curves)));
    write("]}");
  }
  const std::vector<RankedFinding> advice = rank_advice(summary, false);
  const Json rest = {
      {"adviceCount", advice.size()},
      {"advice", list_of(first_of(advice, kMaxAdvice),
                         [&](const RankedFinding& item) { return advice_json(item, summary, places); })},
      {"curves", curves.take()}};
  write("]," + page_text(rest).substr(1));
}

}  // namespace warpwise::reporter
