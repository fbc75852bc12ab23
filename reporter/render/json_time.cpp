#include "reporter/render/json_time.h"

namespace warpwise::reporter {
namespace {

Json parts_json(const std::optional<TimeParts>& known, const GpuTime& time) {
  const TimeParts parts = known.value_or(TimeParts{});
  Json causes = Json::object();
  for (const TimePart part : kTimeParts) {
    if (is_idle(part) && parts[part] > 0) causes[std::string(part_name(part))] = parts[part];
  }
  const auto if_known = [&](uint64_t time_ns) { return time.knows_communication ? Json(time_ns) : Json(); };
  Json json = {{"kernel_ns", parts[TimePart::kKernel]},
               {"communication_ns", if_known(parts.communication.all_ns)},
               {"exposed_communication_ns", if_known(parts.communication.exposed_ns)},
               {"copy_ns", parts[TimePart::kCopy]},
               {"idle_ns", parts.idle_ns()},
               {"idle_by_cause", causes}};
  if (!known) std::fill(json.begin(), json.end(), nullptr);
  return json;
}

Json step_json(const Step& step, const GpuTime& time) {
  Json json = {{"step", step.number},
               {"duration_ns", step.parts.total_ns()},
               {"launches", step.launches},
               {"copies", step.copies},
               {"waits", time.has_host_side ? Json(step.waits) : Json()}};
  json.update(parts_json(step.parts, time));
  return json;
}

Json slow_step_json(const SlowStep& step, const GpuTime& time) {
  Json json = step_json(step, time);
  json.update(
      {{"excess_in", is_idle(step.excess) ? "idle" : part_name(step.excess)},
       {"excess_cause", is_idle(step.excess) ? Json(part_name(step.excess)) : Json()},
       {"excess_ns", step.excess_ns},
       {"call_site", site_json(step.site)},
       {"autotunes", step.autotunes},
       {"host_state", step.host_state == wire::HOST_UNKNOWN ? Json() : Json(state_name(step.host_state))},
       {"host_site", site_json(step.host_site)}});
  return json;
}

Json steps_json(const GpuTime& time) {
  const std::optional<Steps>& steps = time.steps;
  if (!steps) return nullptr;
  return {
      {"count", steps->count},
      {"warm_up", steps->warm_up},
      {"median_ns", steps->median_ns},
      {"source", steps->range.empty() ? "pattern" : "nvtx"},
      {"range", json_of(steps->range)},
      {"warm_up_ns", steps->warm_up_ns},
      {"autotuning", steps->autotuning},
      {"autotuning_ns", steps->autotuning_ns},
      {"least_host_code_ns", time.has_host_side ? json_of(steps->least_host_code_ns) : Json()},
      {"typical", step_json(steps->typical, time)},
      {"slowest", list_of(steps->slowest, [&](const SlowStep& step) { return slow_step_json(step, time); })}};
}

Json line_total_json(const LineTotal& line) {
  return {{"kind", LineTotal::kNames[line.kind]},
          {"call_site", site_json(line.site)},
          {"count", line.count},
          {"bytes", line.bytes},
          {"copy_ns", line.copy_ns},
          {"idle_ns", line.idle_ns}};
}

Json phase_json(const Phase& phase) {
  return {{"name", json_of(phase.name)}, {"file", json_of(phase.file)},  {"steps", phase.is_steps},
          {"runs", phase.runs},          {"window_ns", phase.window_ns}, {"gpu_ns", phase.gpu_ns},
          {"launches", phase.launches}};
}

// `time` names the time that is shared out, and `samples` begins the other names.
Json host_json(const std::optional<HostProfile>& host, const std::string& time, const std::string& samples) {
  Json by_state;
  Json hotspots;
  for (const auto& [activity, time_ns] : host.value_or(HostProfile{}).activities) {
    by_state[std::string(state_name(activity.state))] = time_ns;
    if (!activity.hotspot) continue;
    hotspots[std::string(state_name(activity.state))] = {{"samples", activity.samples},
                                                         {"share", activity.hotspot->share},
                                                         {"place", site_json(activity.hotspot->place)},
                                                         {"under", site_json(activity.hotspot->users)}};
  }
  return {{time + "_by_state", by_state},
          {samples + "_hotspots", hotspots},
          {samples + "_samples", host ? Json(host->samples) : Json()},
          {"torn_" + samples + "_samples", host ? Json(host->torn_samples) : Json()}};
}

Json gpu_time_json(const GpuTime& time) {
  Json json = {{"run", time.run},
               {"pid", time.pid > 0 ? Json(time.pid) : Json()},
               {"rank", json_of(time.rank)},
               {"device", json_of(time.device)},
               {"ordinal", time.ordinal},
               {"window_ns", time.parts ? Json(time.parts->total_ns()) : Json()}};
  json.update(parts_json(time.parts, time));
  for (const auto& [name, margin] :
       {std::pair<std::string, const std::optional<GpuTime::Margin>&>("startup", time.startup),
        {"after", time.after}}) {
    json[name + "_ns"] = margin && margin->is_recorded ? Json(margin->total_ns) : Json();
    json[name + "_profiler_ns"] = margin && time.has_host_side ? Json(margin->profiler_ns) : Json();
  }
  json.update(host_json(time.host, "host_code", "host"));
  json.update(host_json(time.startup_host, "startup", "startup"));
  json["phases"] = list_of(time.phases, phase_json);
  json["steps"] = steps_json(time);
  json["has_host_calls"] = time.has_host_side;
  json["costs"] = time.totals ? list_of(*time.totals, line_total_json) : Json();
  return json;
}

}  // namespace

Json line_json(const Line& line) {
  Json json = site_json(line.site.value_or(CallSite{}));
  const auto copies = [&](uint64_t Cost::*figure) {
    return line.copies ? Json((*line.copies).*figure) : Json();
  };
  json.update({{"launches", line.launches},
               {"gpu_ns", json_of(line.gpu_ns)},
               {"copies", copies(&Cost::count)},
               {"copy_bytes", copies(&Cost::bytes)},
               {"copy_ns", copies(&Cost::gpu_ns)},
               {"idle_ns", json_of(line.idle_ns)},
               {"idle_after_ns", json_of(line.idle_after_ns)}});
  return json;
}

Json site_json(const std::optional<CallSite>& site) {
  if (!site) return nullptr;
  return {{"function", json_of(site->function)},
          {"file", json_of(site->file)},
          {"line", site->line > 0 ? Json(site->line) : Json()},
          {"module", json_of(site->module)},
          {"called", json_of(site->called)}};
}

void add_time_json(Json& report, const Summary& summary) {
  const GpuTime* main = summary.main_time();
  report["time"] = list_of(summary.times, gpu_time_json);
  report["steps"] = main == nullptr ? Json() : steps_json(*main);
}

}  // namespace warpwise::reporter
