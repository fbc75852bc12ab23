#include <algorithm>
#include <map>

#include "reporter/names/call_site.h"
#include "reporter/page/page_data.h"
#include "reporter/view/time.h"
#include "text/plain_text.h"

namespace warpwise::reporter {
namespace {

std::string slice_text(const StepTimeline::Slice& slice) {
  const bool is_idle_row = slice.row == StepTimeline::Row::kIdle;
  std::string text = is_idle_row ? "idle " + std::string(part_words(slice.part)) : fitted(slice.name, 400);
  if (slice.site)
    text += (slice.part == TimePart::kHostCode ? " before "
             : is_idle_row                     ? " at "
                                               : " from ") +
            line_text(*slice.site);
  return text;
}

// What the thread was in during such idle time. Null if that was no call.
const char* call_behind(TimePart part) {
  switch (part) {
    case TimePart::kLaunchCall: return "launch";
    case TimePart::kCopyCall: return "copy";
    case TimePart::kAllocation: return "allocation or free";
    case TimePart::kModuleLoad: return "load of code";
    case TimePart::kWait: return "wait";
    default: return nullptr;
  }
}

// A step has the calls that began in it, and those that submitted its work. A gap can also be due to a call
// that began earlier, or that submits the next step's work. The gap itself shows when the thread was in that
// call.
std::vector<StepTimeline::Slice> calls_of_other_steps(const StepTimeline& timeline, uint64_t start_ns) {
  using Row = StepTimeline::Row;
  using Slice = StepTimeline::Slice;
  std::vector<Slice> calls;
  if (timeline.is_cut) return calls;
  const std::vector<Slice>& slices = timeline.slices;
  const auto submits = [](const Slice& work, const Slice& call) {
    return work.row == Row::kGpu && call.row == Row::kHost;
  };
  for (auto gap = slices.begin(); gap != slices.end(); ++gap) {
    const char* name = gap->row == Row::kIdle ? call_behind(gap->part) : nullptr;
    const auto is_cause = [&](const Slice& call) {
      return call.row == Row::kHost && call.part == gap->part && call.start_ns < gap->end_ns &&
             gap->start_ns < call.end_ns;
    };
    if (name == nullptr || std::ranges::any_of(slices, is_cause)) continue;
    // A gap is explained by the thread whose work ends it. The last one ends as the loop starts over.
    auto work = std::adjacent_find(gap, slices.end(), submits);
    if (work == slices.end()) work = std::ranges::adjacent_find(slices, submits);
    if (work == slices.end()) continue;
    const bool began_earlier = gap->part != TimePart::kLaunchCall && gap->part != TimePart::kCopyCall;
    // One call can be behind several gaps.
    if (began_earlier)
      std::erase_if(calls, [&](const Slice& call) {
        return call.part == gap->part && call.thread == std::next(work)->thread;
      });
    calls.push_back(
        {Row::kHost, gap->part, std::next(work)->thread, began_earlier ? start_ns : gap->start_ns,
         gap->end_ns,
         std::string(began_earlier ? "end of an earlier step's " : "part of another step's ") + name,
         gap->site});
  }
  return calls;
}

}  // namespace

// A slice is its start, its duration, its text and its colour. Times count from the step's first GPU work.
Json timeline_json(const StepTimeline& timeline) {
  using Row = StepTimeline::Row;
  const auto first = std::ranges::find(timeline.slices, Row::kGpu, &StepTimeline::Slice::row);
  if (first == timeline.slices.end()) return nullptr;
  std::map<std::string, size_t> places;
  std::vector<std::string> texts;
  std::map<std::pair<Row, uint32_t>, Json> rows;
  std::vector<StepTimeline::Slice> slices = calls_of_other_steps(timeline, first->start_ns);
  slices.insert(slices.end(), timeline.slices.begin(), timeline.slices.end());
  std::ranges::stable_sort(slices, {}, &StepTimeline::Slice::start_ns);
  for (const StepTimeline::Slice& slice : slices) {
    const auto [place, added] = places.try_emplace(slice_text(slice), texts.size());
    if (added) texts.push_back(place->first);
    rows[{slice.row, slice.thread}].push_back({static_cast<int64_t>(slice.start_ns - first->start_ns),
                                               slice.end_ns - slice.start_ns, place->second,
                                               static_cast<int>(slice.part)});
  }
  Json parts = Json::array();
  for (const TimePart part : kTimeParts)
    parts.push_back({{"name", part_name(part)}, {"words", part_words(part)}});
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

}  // namespace warpwise::reporter
