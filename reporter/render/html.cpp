// The data of the report's page. All wording and arithmetic that the text report has too is done here, so
// that the script only lays it out.

#include "reporter/render/html.h"

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <span>

#include "reporter/advice/ranking.h"
#include "reporter/calculator/sweep.h"
#include "reporter/model/units.h"
#include "reporter/names/call_site.h"
#include "reporter/render/html_json.h"
#include "reporter/render/json.h"
#include "reporter/render/limiters.h"
#include "reporter/render/text.h"

namespace warpwise::reporter {
namespace {

using calculator::Axis;

constexpr size_t kMaxAdvice = 100;
constexpr size_t kMaxTracks = 64;
constexpr size_t kMaxRanges = 1000;
constexpr size_t kMaxRangeKernels = 3;

template <typename Items>
auto first_of(const Items& items, size_t count) {
  return std::span(items).first(std::min(items.size(), count));
}

Json rounded(std::optional<double> fraction) {
  return fraction ? Json(std::round(*fraction * 1e4) / 1e4) : Json();
}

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
       {"whyNotMeasured", json_of(entry.why_not_measured)},
       {"counters", counters_json(entry.counters)},
       {"residency", residency_json(entry)},
       {"waves", waves_json(entry)},
       {"curves", curves.indices(entry)},
       {"findings", list_of(entry.findings, finding_json)}});
}

// Adds the kernels, their curves, and the advice that points at them.
void add_kernels(Json& page, const Summary& summary) {
  Curves curves;
  Json kernels = Json::array();
  std::map<const KernelName*, size_t> kernel_at;
  std::vector<std::pair<size_t, size_t>> places;  // of each configuration: its kernel, and its place in that
  for (const Configuration& entry : summary.configurations) {
    const auto [at, added] = kernel_at.try_emplace(entry.name.get(), kernels.size());
    if (added) {
      kernels.push_back(known({{"name", entry.name->brief},
                               {"fullName", entry.name->full},
                               {"mangledName", entry.name->mangled},
                               {"library", json_of(entry.origin.library)},
                               {"configurations", Json::array()}}));
    }
    Json& configurations = kernels[at->second]["configurations"];
    places.emplace_back(at->second, configurations.size());
    configurations.push_back(configuration_for_page(entry, curves));
  }
  const std::vector<RankedFinding> advice = rank_advice(summary, false);
  page["adviceCount"] = advice.size();
  page["advice"] = list_of(first_of(advice, kMaxAdvice), [&](const RankedFinding& item) {
    if (const RunFinding* about_run = item.about_run) {
      return Json{{"finding", known({{"code", about_run->code},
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
    return Json{{"kernel", kernel}, {"configuration", configuration}, {"finding", std::move(finding)}};
  });
  page["curves"] = curves.take();
  page["kernels"] = std::move(kernels);
}

void add_activity(Json& page, const Summary& summary) {
  size_t tracks = 0;
  Json runs = Json::array();
  for (const Activity& activity : summary.activity) {
    const auto shown = first_of(activity.tracks, kMaxTracks - std::min(tracks, kMaxTracks));
    tracks += activity.tracks.size();
    if (shown.empty()) continue;
    const auto track_json = [&](const Activity::Track& track) {
      const auto shares = [&](uint64_t Timeline::Bin::*sum) {
        return list_of(track.bins, [&](const Timeline::Bin& bin) {
          const double share = static_cast<double>(bin.*sum) / static_cast<double>(activity.bin_ns);
          return share > 0 ? rounded(std::max(share, 1e-4)) : Json(0);
        });
      };
      return known(
          {{"process", track.process},
           {"device", track.device},
           {"kernels", track.is_timed ? shares(&Timeline::Bin::kernel_ns) : Json()},
           {"copies", shares(&Timeline::Bin::copy_ns)},
           {"launches", list_of(track.bins, [](const Timeline::Bin& bin) { return bin.launches; })}});
    };
    runs.push_back({{"run", activity.run + 1},
                    {"startNs", activity.start_ns},
                    {"binNs", activity.bin_ns},
                    {"tracks", list_of(shown, track_json)}});
  }
  page["activity"] = std::move(runs);
  page["omittedTracks"] = tracks - std::min(tracks, kMaxTracks);
}

Json range_for_page(const Range& range) {
  return known({{"path", json_of(range.path)},
                {"launches", range.launches},
                {"totalNs", json_of(range.total_ns)},
                {"isSampled", range.is_sampled},
                {"kernels", list_of(first_of(range.kernels, kMaxRangeKernels),
                                    [](const Range::Kernel& kernel) { return kernel.name->brief; })}});
}

Json rank_for_page(const Rank& rank) {
  return known({{"label", rank.label()},
                {"host", rank.host},
                {"launches", rank.launches},
                {"isSampled", rank.is_sampled},
                {"computeNs", json_of(rank.compute_ns)},
                {"communicationNs", json_of(rank.communication_ns)},
                {"againstMedian", rounded(rank.against_median)},
                {"remark", rank_remark(rank)}});
}

void add_lists(Json& page, const Summary& summary) {
  const std::vector<Range> none;
  const std::vector<Range>& ranges = summary.ranges ? *summary.ranges : none;
  page["ranges"] = list_of(first_of(ranges, kMaxRanges), range_for_page);
  page["omittedRanges"] = ranges.size() - std::min(ranges.size(), kMaxRanges);
  if (summary.ranks && summary.ranks->size() > 1)
    page["job"] = {{"verdict", stragglers_text(*summary.ranks)},
                   {"ranks", list_of(*summary.ranks, rank_for_page)}};
  page["rejections"] = list_of(summary.rejections, [](const Rejection& rejection) {
    return Json{{"launch", launch_text(rejection)},
                {"count", rejection.count},
                {"reason", rejection_text(rejection)}};
  });
  page["graphs"] = list_of(summary.graphs, [](const Graph& graph) {
    return Json{{"name", fmt::format("graph {} ({})", graph.number, counted(graph.kernels, "kernel"))},
                {"times", times_for_page(graph.times)}};
  });
  page["transfers"] = list_of(summary.transfers, [](const Transfers& total) {
    return known({{"kind", total.kind},
                  {"count", total.count},
                  {"bytes", json_of(total.bytes)},
                  {"totalNs", json_of(total.total_ns)}});
  });
}

}  // namespace

std::string render_html(const Summary& summary, const HtmlOptions& options) {
  const Run& first = summary.runs.front();
  const std::string command = joined(first.command, " ");
  Json page = known({{"kind", "report"},
                     {"version", WARPWISE_VERSION},
                     {"command", command},
                     {"devices", devices_text(summary)},
                     {"mode", summary.mode},
                     {"runs", summary.runs.size()},
                     {"processes", first.processes},
                     {"wallNs", summary.runs.size() == 1 ? json_of(first.wall_ns) : Json()},
                     {"exitStatus", json_of(summary.runs.back().exit_status)},
                     {"launches", summary.launches},
                     {"gpuNs", json_of(summary.gpu_ns)},
                     {"weightNs", summary.weight_ns},
                     {"omittedConfigurations", summary.omitted_configurations},
                     {"keepsOrder", options.keeps_order},
                     {"isPartial", summary.is_partial},
                     {"gaps", summary.gaps},
                     {"losses", loss_texts(summary)},
                     {"notes", note_texts(summary)},
                     {"likelyCauses", likely_causes(summary)},
                     {"noAdvice", no_advice_text(summary)},
                     {"whyLittleAdvice", why_little_advice(summary)}});
  if (options.plan) page["plan"] = plan_json(*options.plan, options.plan_path, first.command);
  add_activity(page, summary);
  add_lists(page, summary);
  add_kernels(page, summary);
  return html_page(command.empty() ? "warpwise report" : "warpwise: " + fitted(command, 60), compact(page),
                   render_text(summary, {}));
}

}  // namespace warpwise::reporter
