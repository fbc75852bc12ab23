#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "reporter/model/units.h"
#include "reporter/names/call_site.h"
#include "reporter/render/text.h"

namespace warpwise::reporter {
namespace {

// Causes of idle time below this share of the whole share one row.
constexpr double kMinorShare = 0.01;

std::string time_text(uint64_t nanoseconds) { return duration_text(static_cast<double>(nanoseconds)); }

std::string where_text(const GpuTime& time, Part part) {
  const auto [line, line_ns] = time.line_with_most(part, &LineCost::all);
  const uint64_t part_ns = time.parts.value_or(Parts{})[part];
  if (line == nullptr || !line->site || line_ns < part_ns / 4) return "";
  const double share = std::min(static_cast<double>(line_ns) / static_cast<double>(part_ns), 1.0);
  return fmt::format("{} {} {}", share > 0.995 ? "all" : percent_text(share),
                     part == Part::kHostCode ? "before" : "at", line_text(*line->site));
}

std::string step_parts_text(const Parts& parts) {
  std::vector<std::string> texts{"kernels " + time_text(parts[Part::kKernel])};
  if (parts[Part::kCopy] > 0) texts.push_back("copies " + time_text(parts[Part::kCopy]));
  if (const uint64_t idle_ns = parts.idle_ns() - parts[Part::kProfiler]; idle_ns > 0)
    texts.push_back("idle " + time_text(idle_ns));
  return joined(texts, ", ");
}

std::string slow_step_text(const SlowStep& step, const Step& typical) {
  std::string text =
      fmt::format("step {} took {}, with {} more {}", count_text(step.number), time_text(step.parts.own_ns()),
                  time_text(step.excess_ns), is_idle(step.excess) ? "of idle time " : "in ");
  text += part_words(step.excess);
  if (step.site) text += (step.excess == Part::kHostCode ? " before " : " at ") + line_text(*step.site);
  if (step.launches != typical.launches) text += ", and " + counted(step.launches, "launch", "launches");
  if (step.copies != typical.copies) text += ", and " + counted(step.copies, "copy", "copies");
  return text;
}

}  // namespace

std::string_view part_words(Part part) {
  constexpr ByPart<std::string_view> kWords{{"kernels", "copies", "with work queued", "in launch calls",
                                             "in copy calls", "in allocating and freeing", "in loading code",
                                             "at the end of waits", "in host code", "held by warpwise",
                                             "of unknown cause"}};
  return kWords[part];
}

std::vector<TimeRow> time_rows(const GpuTime& time) {
  const Parts parts = time.parts.value_or(Parts{});
  const GpuTime::Margin startup = time.startup.value_or(GpuTime::Margin{});
  const GpuTime::Margin after = time.after.value_or(GpuTime::Margin{});
  const auto whole_ns = static_cast<double>(startup.total_ns + parts.total_ns() + after.total_ns);
  std::vector<TimeRow> rows;
  const auto add = [&](std::string label, uint64_t time_ns, std::string remark = "") {
    if (time_ns > 0)
      rows.push_back({std::move(label), time_ns, static_cast<double>(time_ns) / whole_ns, std::move(remark)});
  };
  add("Start-up", startup.total_ns - startup.profiler_ns, "until the first GPU work");
  add("Kernels", parts[Part::kKernel], where_text(time, Part::kKernel));
  add("Copies", parts[Part::kCopy], where_text(time, Part::kCopy));
  std::vector<Part> causes;
  std::ranges::copy_if(kParts, std::back_inserter(causes), [&](Part part) {
    return is_idle(part) && part != Part::kProfiler && parts[part] > 0;
  });
  std::ranges::stable_sort(causes, std::greater(), [&](Part part) { return parts[part]; });
  uint64_t minor_ns = 0;
  for (const Part cause : causes) {
    const bool is_minor =
        static_cast<double>(parts[cause]) < kMinorShare * static_cast<double>(parts.own_ns());
    if (is_minor && (minor_ns > 0 || cause != causes.back())) {
      minor_ns += parts[cause];
    } else {
      add(fmt::format("Idle {}", part_words(cause)), parts[cause],
          cause == Part::kUnknown && !time.has_host_side
              ? "not recorded; it may include the profiler's own time"
              : where_text(time, cause));
    }
  }
  add("Idle otherwise", minor_ns);
  const uint64_t held_ns = startup.profiler_ns + parts[Part::kProfiler] + after.profiler_ns;
  add("Held by warpwise", held_ns, "not the program's own time");
  add("After the last GPU work", after.total_ns - after.profiler_ns);
  return rows;
}

std::string time_heading(const Summary& summary, const GpuTime& time) {
  std::vector<std::string> which;
  const auto others = [&](auto differs) {
    return std::ranges::any_of(summary.times,
                               [&](const GpuTime& other) { return other.run == time.run && differs(other); });
  };
  if (summary.runs.size() > 1) which.push_back(fmt::format("run {}", time.run + 1));
  if (others([&](const GpuTime& other) { return other.process != time.process; }))
    which.push_back(time.rank ? fmt::format("rank {}", *time.rank) : fmt::format("process {}", time.pid));
  if (others([&](const GpuTime& other) {
        return other.process == time.process && other.ordinal != time.ordinal;
      }))
    which.push_back(fmt::format("GPU {}", time.ordinal));
  return which.empty() ? "Where the time went" : "Where the time went in " + joined(which, ", ");
}

std::vector<std::string> step_texts(const Steps& steps) {
  const Step& typical = steps.typical;
  std::string first = count_text(steps.count);
  first += steps.range.empty() ? ", by the repeating launches"
                               : fmt::format(R"(, by the range "{}")", fitted(steps.range, 60));
  if (steps.warm_up > 0)
    first += fmt::format("; {} of warm-up took {}", count_text(steps.warm_up), time_text(steps.warm_up_ns));
  first += fmt::format(". A typical one takes {}, with {}{}: {}", time_text(typical.parts.own_ns()),
                       counted(typical.launches, "launch", "launches"),
                       typical.copies == 0 ? "" : " and " + counted(typical.copies, "copy", "copies"),
                       step_parts_text(typical.parts));
  std::vector<std::string> texts{first};
  for (const SlowStep& step : steps.slowest) texts.push_back(slow_step_text(step, typical));
  return texts;
}

std::string time_table(const Summary& summary, const TextOptions& options) {
  const GpuTime* time = summary.main_time();
  if (time == nullptr) return "";
  const Terminal& terminal = options.terminal;
  Table table({time_heading(summary, *time), ">Time", ">Share", ""}, 3);
  for (const TimeRow& row : time_rows(*time))
    table.add({row.label, time_text(row.time_ns), percent_text(row.share), row.remark});
  std::string text = '\n' + table.text(terminal);
  if (!time->steps) return text;
  const std::vector<std::string> steps = step_texts(*time->steps);
  text += terminal.paragraph("Steps: ", steps.front() + ".");
  const size_t shown = std::min(steps.size() - 1, options.top ? steps.size() : 1);
  for (const std::string& slow : std::span(steps).subspan(1, shown))
    text += terminal.paragraph("Slowest: ", slow + ".");
  return text;
}

}  // namespace warpwise::reporter
