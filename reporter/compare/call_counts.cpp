#include "reporter/compare/call_counts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "reporter/model/units.h"

namespace warpwise::reporter::compare {
namespace {

struct Growth {
  double added = 0;
  double share = 0;  // of the new side's
  bool is_sure = false;
};

std::optional<Growth> growth_of(const std::vector<double>& base, const std::vector<double>& changed,
                                double tolerance) {
  const auto [fewest_before, most_before] = std::ranges::minmax(base);
  const auto [fewest, most] = std::ranges::minmax(changed);
  const double added = mean_of(changed) - mean_of(base);
  // A figure that varies in the baseline is the program's nature, up to well beyond that spread.
  const double limit = most_before * (1 + tolerance) + 3 * (most_before - fewest_before);
  if (most <= limit || added <= 0) return std::nullopt;
  return Growth{added, added / mean_of(changed), fewest > limit};
}

}  // namespace

CallCounts::CallCounts(const std::vector<RunFigures>& runs, LineTotal::Kind kind, bool with_idle_time) {
  for (const RunFigures& run : runs) {
    for (auto* column : {&counts, &bytes, &times_ns}) column->push_back(0);
    for (const LineTotal* line : run.lines) {
      if (line->kind != kind) continue;
      counts.back() += static_cast<double>(line->count);
      bytes.back() += static_cast<double>(line->bytes);
      times_ns.back() += static_cast<double>(line->copy_ns + (with_idle_time ? line->idle_ns : 0));
    }
  }
}

CallCounts::CallCounts(const Side& side, LineTotal::Kind kind)
    : counts{0}, bytes{0}, times_ns{0}, are_means(side.runs.size() > 1) {
  const auto runs = static_cast<double>(side.runs.size());
  for (const Transfers& total : side.transfers) {
    if (kind != (total.kind == wire::TRANSFER_HOST_TO_DEVICE   ? LineTotal::kToDevice
                 : total.kind == wire::TRANSFER_DEVICE_TO_HOST ? LineTotal::kToHost
                                                               : LineTotal::kOtherCopy))
      continue;
    counts[0] += static_cast<double>(total.count) / runs;
    bytes[0] += static_cast<double>(total.bytes.value_or(0)) / runs;
    times_ns[0] += static_cast<double>(total.total_ns.value_or(0)) / runs;
  }
}

void CallCounts::scale_by(const RunTimes& scales) {
  for (auto* column : {&counts, &bytes, &times_ns}) scale(*column, scales);
}

std::string_view calls_name(LineTotal::Kind kind, bool is_one) {
  constexpr std::string_view kNames[][2] = {{"copies to the GPU", "copy to the GPU"},
                                            {"copies to the host", "copy to the host"},
                                            {"memsets and other copies", "memset or other copy"},
                                            {"waits", "wait"},
                                            {"allocations and frees", "allocation or free"},
                                            {"loads of code", "load of code"},
                                            {"host code", "host code"}};
  return kNames[kind][is_one ? 1 : 0];
}

std::optional<Change> call_growth(const CallCounts& base, const CallCounts& changed, LineTotal::Kind kind,
                                  double material_ns, double noise_floor, double edge_share) {
  const double tolerance = edge_share + (base.are_means || changed.are_means ? 3 * noise_floor : 0);
  const auto calls = growth_of(base.counts, changed.counts, tolerance);
  // A log may have no sizes.
  const bool has_sizes = mean_of(base.bytes) > 0 || mean_of(base.counts) == 0;
  const auto bytes = has_sizes ? growth_of(base.bytes, changed.bytes, tolerance) : std::nullopt;
  if (!calls && !bytes) return std::nullopt;
  // The noise in what the old ones cost must not be charged to a few new ones.
  const double share = std::max(calls.value_or(Growth{}).share, bytes.value_or(Growth{}).share);
  const double added_ns =
      std::clamp(mean_of(changed.times_ns) - mean_of(base.times_ns), 0.0, share * mean_of(changed.times_ns));
  const auto count = static_cast<uint64_t>(std::ceil(calls.value_or(Growth{}).added));
  const std::string what =
      calls ? fmt::format("{} new {}", count_text(count), calls_name(kind, count == 1))
            : fmt::format("{} more in {}", bytes_text(static_cast<uint64_t>(bytes.value_or(Growth{}).added)),
                          calls_name(kind));
  Change change{std::string(LineTotal::kNames[kind]), what + ", " + duration_text(added_ns)};
  if (added_ns >= material_ns && added_ns > 0)
    change.level = (calls && calls->is_sure) || (bytes && bytes->is_sure) ? Change::Level::kFailure
                                                                          : Change::Level::kUnsure;
  return change;
}

}  // namespace warpwise::reporter::compare
