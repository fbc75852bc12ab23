#include "reporter/render/csv.h"

#include <fmt/core.h>

#include "reporter/model/units.h"
#include "reporter/render/json.h"
#include "reporter/render/json_time.h"
#include "reporter/view/limiters.h"
#include "text/plain_text.h"

namespace warpwise::reporter {
namespace {

template <typename Number>
std::string cell(const std::optional<Number>& number) {
  return number ? fmt::format("{}", *number) : "";
}

std::string cell(const std::optional<Dim3>& extent) {
  return extent ? fmt::format("{},{},{}", extent->x, extent->y, extent->z) : ",,";
}

std::string row_of(const Configuration& entry) {
  const Counters counters = entry.counters.value_or(Counters{});
  const std::string limiters = entry.occupancy ? joined(limiter_names(*entry.occupancy), " ") : "";
  std::vector<std::string> codes;
  codes.reserve(entry.findings.size());
  for (const Finding& finding : entry.findings) codes.push_back(finding.code);
  const Times& times = entry.times;
  return joined({csv_field(entry.name->full),
                 csv_field(entry.name->mangled),
                 csv_field(entry.gpu->name),
                 cell(entry.grid),
                 cell(entry.block),
                 cell(entry.cluster),
                 cell(entry.registers),
                 cell(entry.static_shared_bytes),
                 cell(entry.dynamic_shared_bytes),
                 cell(entry.local_bytes),
                 std::to_string(times.launches),
                 cell(times.total_ns),
                 cell(times.median_ns),
                 cell(times.min_ns),
                 cell(times.max_ns),
                 timing_name(times.timing),
                 cell(entry.theoretical_occupancy),
                 limiters,
                 cell(entry.achieved_occupancy()),
                 achieved_source(entry),
                 cell(counters.dram_throughput),
                 cell(counters.issue_rate),
                 csv_field(entry.origin.library),
                 joined(codes, " "),
                 std::to_string(entry.grid_range ? entry.grid_range->grids : 1)},
                ",") +
         '\n';
}

std::string range_rows(const std::vector<Range>& ranges) {
  std::string text = "range,name,launches,total_ns,timing\n";
  for (const Range& range : ranges) {
    for (const Range::KernelTotals& kernel : range.kernels) {
      const std::string time = fmt::format("{:.0f},{}", kernel.weight_ns,
                                           timing_name(range.is_sampled ? Timing::kSampled : Timing::kExact));
      text += fmt::format("{},{},{},{}\n", csv_field(range.path), csv_field(kernel.name->full),
                          kernel.launches, kernel.weight_ns > 0 ? time : ",");
    }
  }
  return text;
}

// The columns are members of the items' JSON.
template <typename Item>
std::string member_rows(const std::vector<Item>& items, Json (*json_of_item)(const Item&),
                        const std::vector<std::string>& columns) {
  std::string text = joined(columns, ",") + '\n';
  for (const Item& item : items) {
    const Json json = json_of_item(item);
    std::vector<std::string> cells;
    cells.reserve(columns.size());
    for (const std::string& column : columns) cells.push_back(csv_cell(json.at(column)));
    text += joined(cells, ",") + '\n';
  }
  return text;
}

}  // namespace

std::string csv_cell(const Json& value) {
  return value.is_string() ? csv_field(value.get<std::string>()) : value.is_null() ? "" : value.dump();
}

std::string render_csv(const Summary& summary) {
  if (summary.lines)
    return member_rows(*summary.lines, line_json,
                       {"file", "line", "function", "module", "called", "launches", "gpu_ns", "copies",
                        "copy_bytes", "copy_ns", "idle_ns", "idle_after_ns"});
  if (summary.ranks)
    return member_rows(
        *summary.ranks, rank_json,
        {"rank", "host", "pid", "complete", "launches", "sampled", "compute_ns", "communication_ns",
         "host_ns", "against_median", "straggler", "slow_kernel", "slow_cause"});
  if (summary.ranges) return range_rows(*summary.ranges);
  std::string text =
      "name,mangled_name,device,grid_x,grid_y,grid_z,block_x,block_y,block_z,cluster_x,cluster_y,cluster_z,"
      "registers,"
      "static_shared_bytes,dynamic_shared_bytes,local_bytes,launches,total_ns,median_ns,min_ns,max_ns,timing,"
      "theoretical_occupancy,limiters,achieved_occupancy,achieved_source,dram_throughput,issue_rate,library,"
      "findings,grids\n";
  for (const Configuration& entry : summary.configurations) text += row_of(entry);
  return text;
}

}  // namespace warpwise::reporter
