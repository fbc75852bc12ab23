#include "reporter/render/json.h"

#include "reporter/render/calls.h"
#include "reporter/render/json_memory.h"
#include "reporter/render/json_time.h"
#include "reporter/view/advice.h"
#include "reporter/view/bottleneck.h"
#include "reporter/view/limiters.h"

namespace warpwise::reporter {
namespace {

Json capability_json(const Gpu& gpu) {
  return gpu.capability != 0 ? Json(occupancy::capability_name(gpu.capability)) : Json();
}

Json device_json(const Device& device) {
  return {{"name", json_of(device.gpu.name)},
          {"uuid", json_of(device.uuid)},
          {"compute_capability", capability_json(device.gpu)},
          {"sms", device.gpu.sms > 0 ? Json(device.gpu.sms) : Json()}};
}

Json run_json(const Run& run) {
  return {{"command", run.command},          {"exit_status", json_of(run.exit_status)},
          {"wall_ns", json_of(run.wall_ns)}, {"processes", run.processes},
          {"launches", run.launches},        {"gpu_ns", json_of(run.gpu_ns)}};
}

Json launch_json(const LaunchRequest& launch, const std::optional<CallSite>& site) {
  return {{"name", launch.name->full},
          {"mangled_name", launch.name->mangled},
          {"short_name", launch.name->brief},
          {"device", json_of(launch.gpu->name)},
          {"grid", json_of(launch.grid)},
          {"block", json_of(launch.block)},
          {"cluster", json_of(launch.cluster)},
          {"registers", json_of(launch.registers)},
          {"static_shared_bytes", json_of(launch.static_shared_bytes)},
          {"dynamic_shared_bytes", json_of(launch.dynamic_shared_bytes)},
          {"shared_bytes", json_of(launch.shared_bytes())},
          {"local_bytes", json_of(launch.local_bytes)},
          {"plan_rule", json_of(launch.plan_rule)},
          {"call_site", site_json(site)}};
}

Json totals_json(const Times& times) {
  return {{"launches", times.launches},
          {"total_ns", json_of(times.total_ns)},
          {"median_ns", json_of(times.median_ns)}};
}

Json times_json(const Times& times) {
  Json json = totals_json(times);
  json.update({{"min_ns", json_of(times.min_ns)},
               {"max_ns", json_of(times.max_ns)},
               {"at_most_ns", json_of(times.at_most_ns)},
               {"timing", json_of(timing_name(times.timing))},
               {"timed_launches", times.timed_launches}});
  return json;
}

Json rejection_json(const Rejection& rejection) {
  Json json = launch_json(rejection, rejection.call_site);
  json.update(
      {{"count", rejection.count}, {"error", rejection.error}, {"reason", json_of(rejection.reason)}});
  return json;
}

Json transfers_json(const Transfers& total) {
  return {{"kind", kTransferNames[total.kind]},
          {"count", total.count},
          {"bytes", json_of(total.bytes)},
          {"total_ns", json_of(total.total_ns)}};
}

Json range_json(const Range& range) {
  return {{"name", json_of(range.path)},
          {"launches", range.launches},
          {"total_ns", json_of(range.total_ns)},
          {"sampled", range.is_sampled},
          {"kernels", list_of(range.kernels, [](const Range::KernelTotals& kernel) {
             return Json{
                 {"name", kernel.name->full},
                 {"launches", kernel.launches},
                 {"total_ns", kernel.weight_ns > 0 ? Json(static_cast<uint64_t>(kernel.weight_ns)) : Json()}};
           })}};
}

Json hot_line_json(const HotLine& line) {
  const std::optional<SourcePlace>& awaited = line.main.awaited;
  return {{"file", line.file},
          {"line", line.line},
          {"share", line.share},
          {"stall", name_of(line.main.stall)},
          {"waits_for", awaited ? Json{{"file", awaited->file}, {"line", awaited->line}} : Json()}};
}

Json samples_json(const Configuration& entry) {
  constexpr size_t kListedLines = 20;
  Json json = {{"samples", entry.samples ? Json(entry.samples->count) : Json()},
               {"stalls", nullptr},
               {"source_lines", nullptr}};
  const KernelSamples* samples = entry.usable_samples();
  if (samples == nullptr) return json;
  for (size_t stall = 0; stall < kStallNames.size(); ++stall)
    json["stalls"][std::string(kStallNames[stall])] = samples->stalls[stall];
  if (!samples->lines.empty())
    json["source_lines"] = list_of(
        std::span(samples->lines).first(std::min(samples->lines.size(), kListedLines)), hot_line_json);
  return json;
}

}  // namespace

Json finding_json(const Finding& finding, const Configuration& configuration) {
  const bool on_gpu = !finding.most_saved_host_ns;
  return {{"code", finding.code},
          {"evidence", "estimated"},
          {"message", finding_message(finding)},
          {"snippet", json_of(finding.snippet)},
          {"block", finding.shape ? json_of(finding.shape->block) : Json()},
          {"grid", finding.shape && configuration.grid ? json_of(finding.shape->grid) : Json()},
          {"max_saving", on_gpu ? Json(finding.most_saved) : Json()},
          {"max_saving_of_run", on_gpu ? Json(finding.most_saved_of_run) : Json()},
          {"max_host_saving_ns", json_of(finding.most_saved_host_ns)}};
}

Json configuration_json(const Configuration& entry) {
  const Counters counters = entry.counters.value_or(Counters{});
  Json json = launch_json(entry, entry.call_site);
  json.update(times_json(entry.times));
  json.update({{"order", json_of(entry.order)},
               {"graph_launches", entry.graph_launches},
               {"serialised_launches", entry.serialised_launches},
               {"autotuning", entry.is_autotuning},
               {"theoretical_occupancy", json_of(entry.theoretical_occupancy)},
               {"blocks_per_sm", entry.occupancy ? Json(entry.occupancy->blocks_per_sm) : Json()},
               {"limiters", entry.occupancy ? Json(limiter_names(*entry.occupancy)) : Json()},
               {"achieved_occupancy", json_of(entry.achieved_occupancy())},
               {"achieved_source", json_of(achieved_source(entry))},
               {"why_not_measured", json_of(entry.why_not_measured)}});
  // The first is the achieved occupancy, for which there may be an estimate.
  for (const proto::Counter& counter : std::span(proto::kCounters).subspan(1))
    json[counter.name] = json_of(counters.*counter.value);
  json.update(samples_json(entry));
  json.update({{"bottleneck", json_of(bottleneck_name(entry.bottleneck))},
               {"bottleneck_is_sampled",
                entry.bottleneck == Bottleneck::kUnknown ? Json() : Json(entry.is_judged_by_samples)},
               {"bottleneck_reason",
                entry.bottleneck == Bottleneck::kUnknown ? Json() : Json(bottleneck_text(entry).reason)},
               {"library", json_of(entry.origin.library)},
               {"findings", list_of(entry.findings,
                                    [&](const Finding& finding) { return finding_json(finding, entry); })}});
  if (const auto& range = entry.grid_range) {
    json["grid_range"] = {
        {"grids", range->grids}, {"min_blocks", range->min_blocks}, {"max_blocks", range->max_blocks}};
  }
  if (entry.times_by_run.size() > 1) json["by_run"] = list_of(entry.times_by_run, totals_json);
  return json;
}

Json rank_json(const Rank& rank) {
  return {{"rank", json_of(rank.number)},
          {"host", json_of(rank.host)},
          {"pid", rank.pid > 0 ? Json(rank.pid) : Json()},
          {"file", rank.file},
          {"processes", rank.processes},
          {"complete", rank.complete},
          {"lost_launches", rank.lost_launches},
          {"launches", rank.launches},
          {"sampled", rank.is_sampled},
          {"compute_ns", json_of(rank.compute_ns)},
          {"communication_ns", json_of(rank.communication_ns)},
          {"against_median", json_of(rank.against_median)},
          {"straggler", rank.against_median ? Json(rank.is_straggler) : Json()},
          {"slow_kernel", rank.slow_kernel ? Json(rank.slow_kernel->full) : Json()},
          {"slow_kernel_excess_ns", rank.slow_kernel ? Json(rank.slow_kernel_excess_ns) : Json()},
          {"host_ns", json_of(rank.host_ns)},
          {"slow_cause", rank.slow_cause ? Json(part_name(*rank.slow_cause)) : Json()},
          {"slow_cause_excess_ns", rank.slow_cause ? Json(rank.slow_cause_excess_ns) : Json()},
          {"slow_call_site", site_json(rank.slow_site)}};
}

Json graph_json(const Graph& graph) {
  Json json = {{"graph", graph.number}, {"kernels", graph.kernels}};
  json.update(times_json(graph.times));
  return json;
}

std::string timing_name(Timing timing) {
  constexpr const char* kNames[] = {"", "exact", "sampled", "too-short"};
  return kNames[static_cast<size_t>(timing)];
}

std::string achieved_source(const Configuration& configuration) {
  if (configuration.measured_occupancy()) return "measured";
  return configuration.estimated_occupancy ? "estimated" : "";
}

Json run_finding_json(const Finding& finding, const Summary& summary) {
  return {{"code", finding.code},
          {"evidence", "estimated"},
          {"message", finding_message(finding)},
          {"call_site", site_json(finding.site)},
          {"max_saving_ns", finding.max_saving_ns},
          {"pid", summary.times[finding.time].pid}};
}

Json report_head(const Summary& summary) {
  Json json = document("report", {{"complete", summary.complete},
                                  {"running", summary.is_running},
                                  {"partial", summary.is_partial},
                                  {"window", summary.is_window},
                                  {"selection", json_of(summary.selection)},
                                  {"lost_launches", summary.lost_launches()},
                                  {"lost_transfers", summary.lost_transfers()},
                                  {"lost_spans", summary.lost.of<proto::Span>()},
                                  {"lost_calls", summary.lost.of<proto::Call>()},
                                  {"lost_host_samples", summary.lost.of<proto::HostSample>()},
                                  {"lost_memory_events", summary.lost.of<proto::MemoryEvent>()},
                                  {"mode", name_of(summary.mode)},
                                  {"sampled_graphs", summary.has_sampled_graphs},
                                  {"tool", json_of(summary.tools)},
                                  {"launches", summary.launches},
                                  {"gpu_ns", json_of(summary.gpu_ns)},
                                  {"omitted_kernels", summary.omitted_configurations},
                                  {"why_incomplete", summary.why_incomplete},
                                  {"why_no_samples", json_of(summary.why_no_samples)},
                                  {"notes", summary.notes}});
  json["devices"] = list_of(summary.devices, device_json);
  json["runs"] = list_of(summary.runs, run_json);
  return json;
}

void write_json_report(const Summary& summary, std::ostream& out, Grouping by) {
  Json json = report_head(summary);
  add_time_json(json, summary);
  json["memory"] = list_of(
      summary.memory, [&](const Memory& memory) { return memory_json(memory, by == Grouping::kMemory); });
  json["findings"] =
      list_of(summary.findings, [&](const Finding& finding) { return run_finding_json(finding, summary); });
  if (summary.lines) json["lines"] = list_of(*summary.lines, line_json);
  json["rejected"] = list_of(summary.rejections, rejection_json);
  json["kernels"] = nullptr;
  json["graphs"] = list_of(summary.graphs, graph_json);
  json["transfers"] = list_of(summary.transfers, transfers_json);
  if (summary.ranges) json["ranges"] = list_of(*summary.ranges, range_json);
  if (summary.ranks) json["ranks"] = list_of(*summary.ranks, rank_json);
  if (summary.calls && is_of_calls(by)) {
    json[by == Grouping::kCall     ? "calls"
         : by == Grouping::kModule ? "modules"
                                   : "operators"] = groups_json(*summary.calls, by);
    json["call_caveats"] = summary.calls->caveats;
  }
  write_json(out, json, {"kernels", summary.configurations.size(), [&](size_t index) {
                           return configuration_json(summary.configurations[index]);
                         }});
}

}  // namespace warpwise::reporter
