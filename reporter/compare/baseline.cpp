#include <map>

#include "ingest/kernel_name.h"
#include "reporter/compare/json_input.h"
#include "reporter/compare/side.h"

namespace warpwise::reporter::compare {
namespace {

Times times_of(const Document& entry) {
  const auto launches = number_at<uint64_t>(entry, "launches");
  if (!launches) throw InputError("a kernel has no 'launches'");
  Times times{.launches = *launches,
              .total_ns = number_at<uint64_t>(entry, "total_ns"),
              .median_ns = number_at<uint64_t>(entry, "median_ns")};
  if (times.total_ns)
    times.timing = text_at(entry, "timing") == "sampled" ? Timing::kSampled : Timing::kExact;
  return times;
}

std::optional<CallSite> site_at(const Document& entry) {
  if (!entry.contains("call_site") || entry["call_site"].is_null()) return std::nullopt;
  const Document& site = entry["call_site"];
  return CallSite{text_at(site, "function"), text_at(site, "file"), count_at(site, "line").value_or(0),
                  text_at(site, "module")};
}

uint64_t total_at(const Document& object, const char* key) {
  return number_at<uint64_t>(object, key).value_or(0);
}

// Only its lines and their shares.
std::shared_ptr<const KernelSamples> samples_of(const Document& entry) {
  if (!entry.value("source_lines", Document()).is_array()) return nullptr;
  KernelSamples samples{total_at(entry, "samples")};
  for (const Document& line : entry["source_lines"])
    samples.lines.push_back({{text_at(line, "file"), count_at(line, "line").value_or(0)},
                             number_at<double>(line, "share", 1).value_or(0)});
  return std::make_shared<KernelSamples>(std::move(samples));
}

TimeParts parts_of(const Document& entry) {
  TimeParts parts;
  parts[TimePart::kKernel] = total_at(entry, "kernel_ns");
  parts.communication = {total_at(entry, "communication_ns"), total_at(entry, "exposed_communication_ns")};
  parts[TimePart::kCopy] = total_at(entry, "copy_ns");
  for (const TimePart part : kTimeParts) {
    if (is_idle(part))
      parts[part] = total_at(entry.at("idle_by_cause"), std::string(part_name(part)).c_str());
  }
  return parts;
}

Steps steps_of(const Document& entry) {
  const Document& typical = entry.at("typical");
  return {.range = text_at(entry, "range"),
          .count = total_at(entry, "count"),
          .warm_up_ns = total_at(entry, "warm_up_ns"),
          .median_ns = total_at(entry, "median_ns"),
          .typical = {0, parts_of(typical), total_at(typical, "launches"), total_at(typical, "copies"),
                      total_at(typical, "waits")},
          .least_host_code_ns = number_at<uint64_t>(entry, "least_host_code_ns")};
}

GpuTime gpu_time_of(const Document& entry) {
  GpuTime time{.run = total_at(entry, "run"), .has_host_side = entry.value("has_host_calls", false)};
  time.knows_communication = number_at<uint64_t>(entry, "communication_ns").has_value();
  if (total_at(entry, "window_ns") > 0) time.parts = parts_of(entry);
  if (entry.value("steps", Document()).is_object()) time.steps = steps_of(entry["steps"]);
  if (!entry.value("costs", Document()).is_array()) return time;
  std::vector<LineTotal>& totals = time.totals.emplace();
  for (const Document& line : entry["costs"]) {
    // A later release may have more kinds.
    const auto* kind = std::ranges::find(LineTotal::kNames, text_at(line, "kind"));
    if (kind == LineTotal::kNames.end()) continue;
    totals.push_back({static_cast<LineTotal::Kind>(kind - LineTotal::kNames.begin()), site_at(line),
                      total_at(line, "count"), total_at(line, "bytes"), total_at(line, "copy_ns"),
                      total_at(line, "idle_ns")});
  }
  return time;
}

MemoryHolder holder_of(const Document& entry) {
  return {.site = site_at(entry),
          .module = text_at(entry, "module"),
          .operation = text_at(entry, "operator"),
          .bytes = total_at(entry, "bytes")};
}

// Only what the gate compares.
Memory memory_of(const Document& entry) {
  Memory memory{.run = total_at(entry, "run"),
                .growth_bytes_per_step = number_at<uint64_t>(entry, "growth_bytes_per_step")};
  if (const auto bytes = number_at<uint64_t>(entry, "peak_bytes")) {
    MemoryPeak& peak = memory.peak.emplace();
    peak.account.others = *bytes;
    for (const Document& holder : list_at(entry, "at_peak")) peak.live.push_back(holder_of(holder));
  }
  for (const Document& leak : list_at(entry, "leaks"))
    memory.leaks.push_back({holder_of(leak), total_at(leak, "bytes_per_step")});
  for (const Document& failure : list_at(entry, "failures")) {
    memory.failures.push_back({holder_of(failure), failure.value("fatal", false)});
    memory.failures.back().request.bytes =
        number_at<uint64_t>(failure, "requested_bytes", 0x1p63).value_or(0);
  }
  return memory;
}

class BaselineReader {
 public:
  Side read(const Document& document) {
    // A mode from a later release cannot be compared with any of these.
    const auto* mode = std::ranges::find(kModeNames, text_at(document, "mode"));
    side_.mode = mode == kModeNames.end() ? Mode::kMixed : static_cast<Mode>(mode - kModeNames.begin());
    side_.tools = text_at(document, "tool");
    side_.complete = document.at("complete").get<bool>();
    side_.has_sampled_graphs = document.value("sampled_graphs", false);
    side_.is_window = document.value("window", false);
    side_.is_partial = document.value("partial", false);
    side_.lost.of<proto::Launch>() = number_at<uint64_t>(document, "lost_launches").value_or(0);
    side_.omitted_configurations = number_at<uint64_t>(document, "omitted_kernels").value_or(0);
    side_.why_incomplete = list_at(document, "why_incomplete").get<std::vector<std::string>>();
    for (const Document& device : list_at(document, "devices")) add_device(device);
    for (const Document& run : list_at(document, "runs"))
      side_.runs.push_back({.exit_status = number_at<int>(run, "exit_status", 255)});
    if (side_.runs.empty()) side_.runs.emplace_back();
    for (const Document& entry : list_at(document, "kernels")) add_configuration(entry);
    for (const Document& entry : list_at(document, "graphs")) {
      for (Run& run : side_.runs) add_known(run.gpu_ns, share_of_run(times_of(entry)).total_ns);
    }
    for (const Document& entry : list_at(document, "time")) {
      if (side_.times.emplace_back(gpu_time_of(entry)).run >= side_.runs.size())
        throw InputError("'time' does not match 'runs'");
    }
    for (const Document& entry : list_at(document, "memory")) {
      if (side_.memory.emplace_back(memory_of(entry)).run >= side_.runs.size())
        throw InputError("'memory' does not match 'runs'");
    }
    for (const Document& entry : list_at(document, "transfers")) {
      const auto kind = std::ranges::find(kTransferNames, text_at(entry, "kind")) - kTransferNames.begin();
      side_.transfers.push_back(
          {static_cast<wire::TransferKind>(kind < std::ssize(kTransferNames) ? kind : 0),
           total_at(entry, "count"), number_at<uint64_t>(entry, "bytes"),
           number_at<uint64_t>(entry, "total_ns")});
    }
    for (const Document& entry : list_at(document, "rejected")) {
      Rejection& added = side_.rejections.emplace_back(
          Rejection{launch_of(entry), count_at(entry, "count").value_or(1), text_at(entry, "error")});
      if (const std::string reason = text_at(entry, "reason"); !reason.empty()) added.reason = reason;
    }
    return std::move(side_);
  }

 private:
  void add_device(const Document& device) {
    Gpu gpu{text_at(device, "name"), count_at(device, "sms").value_or(0)};
    gpu.capability = occupancy::parse_capability(text_at(device, "compute_capability")).value_or(0);
    side_.devices.push_back({gpu});
  }

  [[nodiscard]] Times share_of_run(Times times) const {
    if (times.total_ns) *times.total_ns /= side_.runs.size();
    return times;
  }

  LaunchRequest launch_of(const Document& entry) {
    std::string mangled = text_at(entry, "mangled_name");
    if (mangled.empty()) mangled = entry.at("name").get<std::string>();
    auto& name = names_[mangled];
    if (!name) name = ingest::name_kernel(mangled);
    return {name,
            gpu_,
            extent_at(entry, "grid"),
            extent_at(entry, "block"),
            extent_at(entry, "cluster"),
            count_at(entry, "registers"),
            count_at(entry, "static_shared_bytes"),
            count_at(entry, "dynamic_shared_bytes"),
            count_at(entry, "local_bytes")};
  }

  void add_configuration(const Document& entry) {
    ConfigurationFigures& added = side_.configurations.emplace_back(ConfigurationFigures{launch_of(entry)});
    added.theoretical_occupancy = number_at<double>(entry, "theoretical_occupancy", 1);
    added.call_site = site_at(entry);
    added.samples = samples_of(entry);
    if (!added.shared_bytes()) added.unsplit_shared_bytes = count_at(entry, "shared_bytes");
    added.order = count_at(entry, "order");
    added.times = times_of(entry);
    for (const Document& run : list_at(entry, "by_run")) added.times_by_run.push_back(times_of(run));
    if (side_.runs.size() == 1) added.times_by_run = {added.times};
    if (added.times_by_run.size() != side_.runs.size())
      throw InputError("a kernel's 'by_run' does not match 'runs'");
    for (size_t run = 0; run < side_.runs.size(); ++run) {
      side_.runs[run].launches += added.times_by_run[run].launches;
      add_known(side_.runs[run].gpu_ns, added.times_by_run[run].total_ns);
    }
  }

  Side side_;
  std::shared_ptr<const Gpu> gpu_ = std::make_shared<Gpu>();
  std::map<std::string, std::shared_ptr<const KernelName>> names_;
};

}  // namespace

Side read_baseline(std::istream& stream) {
  return with_json_errors([&] { return BaselineReader().read(parse_json(stream, false)); });
}

}  // namespace warpwise::reporter::compare
