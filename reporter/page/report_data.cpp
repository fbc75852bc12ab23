#include <fmt/core.h>

#include "reporter/model/units.h"
#include "reporter/page/page_data.h"
#include "reporter/render/calls.h"
#include "reporter/render/terminal.h"
#include "reporter/view/advice.h"
#include "reporter/view/recording.h"
#include "reporter/view/report.h"

namespace warpwise::reporter {
namespace {

constexpr size_t kMaxTracks = 64;
constexpr size_t kMaxCalls = 4000;

// Null where no path is known.
Json flame_json(const CallProfile& profile) {
  if (std::ranges::none_of(
          profile.calls, [](const Call& call) { return !call.parent && call.frame != CallFrame::unknown(); }))
    return {};
  CallCost total;
  for (const Call& call : profile.calls) total += call.own;
  std::vector<size_t> shown;
  std::ranges::set_union(costliest_calls(profile, kMaxCalls), largest_calls(profile, kMaxCalls / 2),
                         std::back_inserter(shown));
  return {{"calls", list_of(shown, [&](size_t place) { return call_json(profile, place); })},
          {"totals",
           {{"gpu_ns", json_of(total.gpu_ns())},
            {"idle_ns", json_of(profile.idle_ns(total))},
            {"peak_bytes", json_of(profile.peak_bytes(total))}}},
          {"omitted", profile.calls.size() - shown.size()},
          {"caveats", profile.caveats}};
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
          return share > 0 ? Json(std::max(share, 1e-4)) : Json(0);
        });
      };
      return Json({{"process", track.process},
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

Json memory_chart_json(const Memory& memory) {
  const auto series = [&](auto part) {
    return list_of(memory.points, [&](const MemoryPoint& point) { return part(point.parts); });
  };
  return {{"title", fmt::format("{}, GPU {}", memory.process, memory.ordinal)},
          {"timesNs", list_of(memory.points, [](const MemoryPoint& point) { return point.time_ns; })},
          {"tensors", series([](const MemoryParts& parts) { return parts.tensors; })},
          {"pools", series([](const MemoryParts& parts) { return parts.pools; })},
          {"others", series([](const MemoryParts& parts) { return parts.others + parts.managed; })},
          {"cached", series([](const MemoryParts& parts) { return parts.cached; })}};
}

// Of the last run.
Json memory_charts_json(const Summary& summary) {
  constexpr size_t kMaxCharts = 8;
  Json charts = Json::array();
  for (const Memory& memory : summary.memory) {
    if (memory.run + 1 == summary.runs.size() && memory.points.size() > 1 && charts.size() < kMaxCharts)
      charts.push_back(memory_chart_json(memory));
  }
  return charts;
}

Json table_json(const Table& table) {
  constexpr const char* kTypes[] = {"text", "name", "figure", "duration", "share"};
  constexpr const char* kRooms[] = {"", "wide", "wider"};
  const auto cell_json = [&](const Cell& cell) {
    return Json{{"text", cell.text},
                {"type", kTypes[cell.type]},
                {"value", json_of(cell.value)},
                {"isSampled", cell.is_sampled ? Json(true) : Json()},
                {"detail", json_of(cell.detail)}};
  };
  return {{"columns", list_of(table.columns,
                              [&](const Table::Column& column) {
                                return Json{{"title", column.title},
                                            {"room", kRooms[column.room]},
                                            {"colour", json_of(column.colour)}};
                              })},
          {"rows", list_of(table.rows, [&](const Table::Row& row) {
             return Json{{"cells", list_of(row.cells, cell_json)}, {"colour", json_of(row.colour)}};
           })}};
}

}  // namespace

Json section_json(const Section& section) {
  return {{"id", section.id},
          {"title", section.title},
          {"blocks", list_of(section.blocks, [](const auto& block) -> Json {
             if (const auto* table = std::get_if<Table>(&block)) return {{"table", table_json(*table)}};
             if (const auto* item = std::get_if<Item>(&block))
               return {{"lead", item->title + ". "}, {"text", item->text}};
             const auto& sentence = std::get<Sentence>(block);
             return {{"lead", sentence.lead},
                     {"text", sentence.text},
                     {"isAside", sentence.style == Style::kDim}};
           })}};
}

void write_html(const Summary& summary, const HtmlOptions& options, std::ostream& out) {
  const GpuTime* time = summary.main_time();
  Json page = report_head(summary);
  page.update({{"version", WARPWISE_VERSION},
               {"sections", list_of(report_view(summary, {Medium::kPage}), section_json)},
               {"graphs", list_of(summary.graphs, graph_json)},
               {"devicesText", devices_text(summary)},
               {"tuneCommand", json_of(tune_line(summary))},
               {"weightNs", summary.weight_ns},
               {"keepsOrder", options.keeps_order},
               {"losses", loss_texts(summary)},
               {"adviceLead", json_of(advice_lead(summary, rank_advice(summary, false)))},
               {"whyLittleAdvice", why_little_advice(summary)},
               {"isWholeRun", time != nullptr && time->startup}});
  if (time != nullptr && time->steps && time->steps->timeline)
    page["timeline"] = timeline_json(*time->steps->timeline);
  if (summary.calls) page["flame"] = flame_json(*summary.calls);
  if (options.plan) page["plan"] = plan_json(options, summary);
  add_activity(page, summary);
  page["memoryCharts"] = memory_charts_json(summary);
  const std::string command = joined(summary.runs.front().command, " ");
  write_page(out, command.empty() ? "warpwise report" : "warpwise: " + fitted(command, 60),
             Terminal().draw(report_view(summary, {})), [&](const JsonSink& write) {
               write(left_open(std::move(page)));
               write_kernels(summary, write);
             });
}

}  // namespace warpwise::reporter
