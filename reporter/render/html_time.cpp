#include <map>

#include "reporter/names/call_site.h"
#include "reporter/render/html_json.h"
#include "reporter/render/text.h"

namespace warpwise::reporter {
namespace {

constexpr size_t kMaxPageLines = 1000;

std::string slice_text(const StepTimeline::Slice& slice) {
  const bool is_idle_row = slice.row == StepTimeline::Row::kIdle;
  std::string text = is_idle_row ? "idle " + std::string(part_words(slice.part)) : fitted(slice.name, 100);
  if (slice.site)
    text += (slice.part == Part::kHostCode ? " before "
             : is_idle_row                 ? " at "
                                           : " from ") +
            line_text(*slice.site);
  return text;
}

// A slice is its start, its duration, its text and its colour. Times count from the step's first GPU work.
Json timeline_json(const StepTimeline& timeline) {
  using Row = StepTimeline::Row;
  const auto first = std::ranges::find(timeline.slices, Row::kGpu, &StepTimeline::Slice::row);
  if (first == timeline.slices.end()) return nullptr;
  std::map<std::string, size_t> places;
  std::vector<std::string> texts;
  std::map<std::pair<Row, uint32_t>, Json> rows;
  for (const StepTimeline::Slice& slice : timeline.slices) {
    const auto [place, added] = places.try_emplace(slice_text(slice), texts.size());
    if (added) texts.push_back(place->first);
    rows[{slice.row, slice.thread}].push_back({static_cast<int64_t>(slice.start_ns - first->start_ns),
                                               slice.end_ns - slice.start_ns, place->second,
                                               static_cast<int>(slice.part)});
  }
  Json parts = Json::array();
  for (const Part part : kParts) parts.push_back({{"name", part_name(part)}, {"words", part_words(part)}});
  return {{"number", timeline.number},
          {"durationNs", timeline.duration_ns},
          {"isCut", timeline.is_cut},
          {"texts", texts},
          {"parts", parts},
          {"rows", list_of(rows, [](const auto& row) {
             const auto [kind, thread] = row.first;
             return Json{{"title", kind == Row::kGpu    ? "GPU"
                                   : kind == Row::kIdle ? "Idle"
                                                        : "Thread " + std::to_string(thread)},
                         {"slices", row.second}};
           })}};
}

Json line_for_page(const Line& line) {
  return known({{"text", line_cells(line).front()},
                {"called", line.site ? json_of(line.site->called) : Json()},
                {"site", line.site ? Json(call_site_text(*line.site)) : Json()},
                {"launches", line.launches},
                {"kernelNs", json_of(line.gpu_ns)},
                {"copyNs", line.copies ? Json(line.copies->gpu_ns) : Json()},
                {"idleNs", json_of(line.idle_ns)},
                {"idleAfterNs", json_of(line.idle_after_ns)}});
}

}  // namespace

void add_time(Json& page, const Summary& summary) {
  if (summary.lines &&
      std::ranges::any_of(*summary.lines, [](const Line& line) { return line.site.has_value(); })) {
    page["lines"] = {{"rows", list_of(first_of(*summary.lines, kMaxPageLines), line_for_page)},
                     {"count", summary.lines->size()},
                     {"remarks", line_remarks(summary)}};
  }
  const GpuTime* time = summary.main_time();
  if (time == nullptr) return;
  page["time"] = {
      {"heading", time_heading(summary, *time)},
      {"rows", list_of(time_rows(*time), [](const TimeRow& row) {
         return Json{
             {"label", row.label}, {"timeNs", row.time_ns}, {"share", row.share}, {"remark", row.remark}};
       })}};
  if (time->steps)
    page["steps"] =
        known({{"texts", step_texts(*time->steps)},
               {"timeline", time->steps->timeline ? timeline_json(*time->steps->timeline) : Json()}});
}

}  // namespace warpwise::reporter
