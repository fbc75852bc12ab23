#include <re2/re2.h>

#include <utility>

#include "occupancy/limits.h"
#include "reporter/import/ncu_metrics.h"
#include "reporter/import/readers.h"
#include "text/parse.h"

namespace warpwise::reporter::import {
namespace {

// A device's may be its name.
uint32_t id_in(std::string_view text) {
  const double id = parse_number<double>(text).value_or(0);
  return id >= 0 && id <= UINT32_MAX ? static_cast<uint32_t>(id) : 0;
}

// With --print-metric-name label-name, a metric reads "duration (gpu__time_duration.sum)".
std::vector<std::string> metric_names(const std::string& text) {
  const size_t open = text.rfind(" (");
  if (open == std::string::npos || !text.ends_with(')') || text.find('_', open) == std::string::npos)
    return {text};
  return {text.substr(0, open), text.substr(open + 2, text.size() - open - 3)};
}

class NcuReader {
 public:
  Profile read(std::istream& stream) {
    const auto start_table = [&] {
      end_launch();
      units_.clear();
    };
    const auto read_remark = [&](std::string_view text) {
      if (text.starts_with("==ERROR==") && error_.empty()) error_ = fitted(text, 200);
    };
    table_.read(stream, {{"id", "kernel name"}, start_table, [&] { read_row(); }, read_remark}, profile_);
    end_launch();
    const bool is_empty = profile_.processes.empty() && !profile_.why_cut && profile_.damaged_count == 0;
    if (is_empty && !error_.empty())
      throw InputError("it has no launches, and Nsight Compute says " + error_);
    if (is_empty)
      throw InputError(
          "it is from Nsight Compute, but has no table of launches. Record with: ncu --set full --csv --page "
          "raw --log-file app.csv ./app");
    if (!error_.empty()) profile_.leave_out("where Nsight Compute says " + error_);
    if (has_rounded_sizes_)
      profile_.notes.emplace_back(
          "its sizes of shared memory are rounded to 10 bytes; ncu --print-units base keeps them exact");
    return std::move(profile_);
  }

 private:
  void read_row() {
    const bool is_raw = !table_.column("metric name");
    if (is_raw && table_["id"].empty() && units_.empty()) return void(units_ = table_.cells());
    // The program's own output may stand among the rows.
    const bool has_id = parse_number<double>(table_["id"]).has_value();
    if ((!has_id && table_["kernel name"].empty()) || (!is_raw && is_of_other_table())) return;
    if (!has_id || table_["kernel name"].empty()) throw InputError("it has no ID or no kernel");
    if (is_raw || !launch_ || launch_->text({"id"}) != table_["id"]) begin_launch(is_raw);
    if (is_raw) return;
    if (table_["metric name"].empty() && table_["rule name"].empty()) throw InputError("it has no metric");
    table_.note_mark(table_["metric value"]);
    for (std::string& name : metric_names(lower_case(table_["metric name"])))
      launch_.value().add(std::move(name), table_["metric unit"], table_["metric value"]);
    launch_.value().add_rule(table_["rule name"], table_["rule description"]);
  }

  // With --print-details all, small tables such as that of NUMA nodes stand among the rows.
  [[nodiscard]] bool is_of_other_table() const {
    return table_.cells().size() <= table_.column("metric name") &&
           table_["process id"].find_first_not_of("0123456789.,") != std::string_view::npos;
  }

  void begin_launch(bool is_raw) {
    end_launch();
    NcuMetrics& launch = launch_.emplace(table_);
    const size_t count = std::min(table_.headings().size(), table_.cells().size());
    for (size_t index = 0; index < count; ++index) {
      const std::string& heading = table_.headings()[index];
      if (is_raw && heading.find("__") != std::string::npos) table_.note_mark(table_.cells()[index]);
      // The details page has metrics of these names too.
      launch.add(heading.ends_with(" size") ? heading + " in 3d" : heading,
                 index < units_.size() ? units_[index] : "", table_.cells()[index]);
    }
  }

  // Older versions give only the number of blocks or threads, which is the shape's own only if it has one
  // axis.
  static std::optional<Dim3> extent_of(const NcuMetrics& launch, const std::string& what) {
    static const RE2 triple(R"(\(\s*(\d+),\s*(\d+),\s*(\d+)\s*\))");
    Dim3 extent;
    if (RE2::FullMatch(std::string(launch.text({what + " size in 3d"})), triple, &extent.x, &extent.y,
                       &extent.z))
      return extent;
    const auto axis = [&](const char* name) {
      return size_of(launch.number({"launch__" + what + "_dim_" + name})).value_or(0);
    };
    extent = {axis("x"), axis("y"), axis("z")};
    if (extent.x == 0)
      extent = {size_of(launch.number({"launch__" + what + "_size", what + " size"})).value_or(0)};
    return std::min({extent.x, extent.y, extent.z}) > 0 ? std::optional(extent) : std::nullopt;
  }

  uint32_t device_of(const NcuMetrics& launch) {
    const uint32_t ordinal = std::min(id_in(launch.text({"device"})), kMaxDevice);
    const auto part = [&](const char* name) {
      return size_of(launch.number({std::string("device__attribute_compute_capability_") + name}))
          .value_or(0);
    };
    Profile::Device& device = profile_.devices[ordinal];
    device.name = launch.text({"device__attribute_display_name"});
    device.sms =
        size_of(launch.number({"launch__sm_count", "# sms", "device__attribute_multiprocessor_count"}))
            .value_or(device.sms);
    std::string capability(launch.text({"cc"}));
    std::ranges::replace(capability, ',', '.');
    device.limits.capability =
        occupancy::parse_capability(capability).value_or(10 * part("major") + part("minor"));
    return ordinal;
  }

  void add_launch(const NcuMetrics& launch) {
    const auto cluster = extent_of(launch, "cluster");
    const auto duration_ns = launch.time_ns({"gpu__time_duration.sum", "duration"});
    proto::Measurement measurement = launch.measurement();
    const Profile::Work work{
        .duration_ns = static_cast<uint64_t>(time_of(duration_ns.value_or(0))),
        .configuration = profile_.id_of(
            {profile_.names.id_of(launch.text({"kernel name"})), device_of(launch), extent_of(launch, "grid"),
             extent_of(launch, "block"), cluster,
             size_of(launch.number({"launch__registers_per_thread", "registers per thread"})),
             size_of(launch.bytes({"launch__shared_mem_per_block_static", "static shared memory per block"})),
             size_of(
                 launch.bytes({"launch__shared_mem_per_block_dynamic", "dynamic shared memory per block"})),
             std::nullopt,
             launch.fraction({"sm__maximum_warps_per_active_cycle_pct", "theoretical occupancy"})}),
        .stream = id_in(launch.text({"stream"})),
        .flags = static_cast<uint8_t>(duration_ns ? wire::LAUNCH_PLAIN : wire::LAUNCH_UNTIMED)};
    const uint32_t pid = id_in(launch.text({"process id"}));
    Profile::Process& process = profile_.processes[pid];
    process.facts.set_pid(pid);
    process.facts.set_program(std::string(launch.text({"process name"})));
    process.work.push_back(work);
    measurement.configuration = work.configuration;
    process.measurements.push_back(measurement);
    has_rounded_sizes_ = has_rounded_sizes_ || launch.has_rounded_sizes();
  }

  void end_launch() {
    if (!launch_) return;
    try {
      add_launch(*launch_);
    } catch (const InputError& error) {
      profile_.leave_out("launch " + fitted(launch_->text({"id"}), 20) + ": " + error.what());
    }
    launch_.reset();
  }

  Profile profile_{"Nsight Compute",
                   "It runs each kernel alone, by default at a fixed clock and with empty caches, and has no "
                   "start times. `warpwise run` would add real durations, copies, idle time and your lines",
                   false};
  CsvTable table_;
  std::vector<std::string> units_;
  std::optional<NcuMetrics> launch_;
  std::string error_;
  bool has_rounded_sizes_ = false;
};

}  // namespace

Profile read_nsight_compute(std::istream& stream) { return NcuReader().read(stream); }

}  // namespace warpwise::reporter::import
