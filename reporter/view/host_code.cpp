#include <fmt/core.h>

#include <cctype>

#include "reporter/names/hotspot.h"
#include "reporter/view/report.h"

namespace warpwise::reporter {
namespace {

// Below this share, of the window or of the sampled time, a section or a row is left to JSON.
constexpr double kLeastHostShare = 0.05;

const GpuTime* time_with_samples(const Summary& summary, const ViewOptions& options) {
  return options.by == Grouping::kRank || options.shows_details ? nullptr : summary.main_time();
}

Section samples_section(const char* id, const char* title, const char* what, const HostProfile& host) {
  Table table{{{fmt::format("{}, by {}", what, counted(host.samples, "sample"))}, {"Time"}, {"Share"}, {""}},
              3};
  for (const auto& [activity, time_ns] : host.activities) {
    if (activity.share < kLeastHostShare) continue;
    std::string label(activity.samples == 0 ? "not sampled" : state_words(activity.state));
    label.front() = static_cast<char>(std::toupper(label.front()));
    const bool needs_signals = activity.state == wire::HOST_RUNNING && !activity.has_places;
    table.rows.push_back({{{std::move(label)},
                           Cell::duration(time_ns),
                           Cell::share(activity.share),
                           {needs_signals ? "run --host-signals names the function" : place_text(activity)}},
                          Style::kPlain,
                          "idle-host_code"});
  }
  Section section{id, title, {std::move(table)}};
  if (host.torn_samples > host.samples / 20)
    section.say(
        counted(host.torn_samples, "more sample") + " changed while being read, and count for nothing.",
        Style::kDim);
  return section;
}

}  // namespace

Section host_code_section(const Summary& summary, const ViewOptions& options) {
  const GpuTime* time = time_with_samples(summary, options);
  if (time == nullptr || !time->host || !time->parts || time->host->activities.empty() ||
      static_cast<double>((*time->parts)[TimePart::kHostCode]) <
          kLeastHostShare * static_cast<double>(time->parts->own_ns()))
    return {};
  return samples_section("host-code", "What the host did while the GPU idled", "Host code", *time->host);
}

Section startup_section(const Summary& summary, const ViewOptions& options) {
  constexpr uint64_t kShortestStartupNs = 1'000'000'000;
  const GpuTime* time = time_with_samples(summary, options);
  if (time == nullptr || !time->startup_host || !time->startup || !time->parts) return {};
  uint64_t known_ns = 0;
  for (const auto& [activity, time_ns] : time->startup_host->activities)
    known_ns += activity.state == wire::HOST_UNKNOWN ? 0 : time_ns;
  if (known_ns < std::max(kShortestStartupNs, time->parts->own_ns() / 4)) return {};
  return samples_section("startup", "What the host did before the first GPU work", "Start-up",
                         *time->startup_host);
}

}  // namespace warpwise::reporter
