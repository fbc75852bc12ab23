#include "reporter/view/time.h"

#include <fmt/core.h>

#include "reporter/names/call_site.h"
#include "reporter/view/report.h"
#include "text/plain_text.h"

namespace warpwise::reporter {
namespace {

// Causes of idle time below this share of the whole share one row.
constexpr double kMinorShare = 0.01;

std::string time_text(uint64_t nanoseconds) { return duration_text(static_cast<double>(nanoseconds)); }

std::string where_text(const GpuTime& time, TimePart part) {
  const auto [line, line_ns] = time.line_with_most(part, &LineCost::all);
  uint64_t part_ns = time.parts.value_or(TimeParts{})[part];
  // A line's kernels count in full, also where they overlap others.
  if (part == TimePart::kKernel) {
    part_ns = 0;
    for (const LineCost& each : time.costs) part_ns += each.operation.is_kernel() ? each.all.gpu_ns : 0;
  }
  if (line == nullptr || !line->site || line_ns < part_ns / 4) return "";
  const double share = std::min(static_cast<double>(line_ns) / static_cast<double>(part_ns), 1.0);
  return fmt::format("{} {} {}", part_text(share), line_words(*line, part), line_text(*line->site));
}

std::string step_parts_text(const TimeParts& parts) {
  std::vector<std::string> texts{"kernels " + time_text(parts[TimePart::kKernel])};
  if (parts.communication.exposed_ns > 0)
    texts.back() +=
        fmt::format(" (with {} of exposed communication)", time_text(parts.communication.exposed_ns));
  if (parts[TimePart::kCopy] > 0) texts.push_back("copies " + time_text(parts[TimePart::kCopy]));
  if (const uint64_t idle_ns = parts.idle_ns() - parts[TimePart::kProfiler]; idle_ns > 0)
    texts.push_back("idle " + time_text(idle_ns));
  return joined(texts, ", ");
}

std::string slow_step_text(const SlowStep& step, const Step& typical) {
  std::string text =
      fmt::format("step {} took {}, with {} more {}", count_text(step.number), time_text(step.parts.own_ns()),
                  time_text(step.excess_ns), is_idle(step.excess) ? "of idle time " : "in ");
  text += part_words(step.excess);
  if (step.autotunes) return text + ", as it compiled and autotuned";
  if (step.site) text += (step.excess == TimePart::kHostCode ? " before " : " at ") + line_text(*step.site);
  if (step.host_state != wire::HOST_UNKNOWN) {
    text += fmt::format(", mostly {}{}", state_words(step.host_state),
                        step.host_site ? " at " + line_text(*step.host_site) : "");
  }
  if (step.launches != typical.launches) text += ", and " + counted(step.launches, "launch", "launches");
  if (step.copies != typical.copies) text += ", and " + counted(step.copies, "copy", "copies");
  return text;
}

std::string overlap_text(const Communication& communication) {
  const auto [all_ns, exposed_ns] = communication;
  return fmt::format("other kernels overlap {} of the {} of communication",
                     percent_text(static_cast<double>(all_ns - exposed_ns) / static_cast<double>(all_ns)),
                     time_text(all_ns));
}

// They add up to the run, or to the window where the run's start and end are unknown.
std::vector<Table::Row> time_rows(const GpuTime& time) {
  const TimeParts parts = time.parts.value_or(TimeParts{});
  const GpuTime::Margin startup = time.startup.value_or(GpuTime::Margin{});
  const GpuTime::Margin after = time.after.value_or(GpuTime::Margin{});
  const auto whole_ns = static_cast<double>(startup.total_ns + parts.total_ns() + after.total_ns);
  std::vector<Table::Row> rows;
  const auto add = [&](const char* colour, std::string label, uint64_t time_ns, std::string remark = "",
                       bool shows_zero = false) {
    if (time_ns > 0 || shows_zero)
      rows.push_back({{{std::move(label)},
                       Cell::duration(time_ns),
                       Cell::share(static_cast<double>(time_ns) / whole_ns),
                       {std::move(remark)}},
                      Style::kPlain,
                      colour});
  };
  constexpr const char* kUnrecorded = "the GPU may have worked";
  add("rest", startup.is_recorded ? "Start-up" : "Before the recorded work",
      startup.total_ns - startup.profiler_ns, startup.is_recorded ? "until the first GPU work" : kUnrecorded);
  const Communication communication = time.knows_communication ? parts.communication : Communication{};
  // The lines' shares would count the communication too.
  add("kernels", "Kernels", parts[TimePart::kKernel] - communication.exposed_ns,
      !time.knows_communication  ? "with the communication in graphs that were timed whole"
      : communication.all_ns > 0 ? ""
                                 : where_text(time, TimePart::kKernel));
  if (communication.all_ns > 0)
    add("communication", "Exposed communication", communication.exposed_ns, overlap_text(communication),
        true);
  add("copies", "Copies", parts[TimePart::kCopy], where_text(time, TimePart::kCopy));
  std::vector<TimePart> causes;
  std::ranges::copy_if(kTimeParts, std::back_inserter(causes), [&](TimePart part) {
    return is_idle(part) && part != TimePart::kProfiler && parts[part] > 0;
  });
  std::ranges::stable_sort(causes, std::greater(), [&](TimePart part) { return parts[part]; });
  uint64_t minor_ns = 0;
  for (const TimePart cause : causes) {
    const bool is_minor =
        static_cast<double>(parts[cause]) < kMinorShare * static_cast<double>(parts.own_ns());
    if (is_minor && (minor_ns > 0 || cause != causes.back())) {
      minor_ns += parts[cause];
    } else {
      add("idle-host_code", fmt::format("Idle {}", part_words(cause)), parts[cause],
          cause == TimePart::kUnknown && !time.has_host_side
              ? "not recorded; it may include the profiler's own time"
              : where_text(time, cause));
    }
  }
  add("idle-host_code", "Idle otherwise", minor_ns);
  const uint64_t held_ns = startup.profiler_ns + parts[TimePart::kProfiler] + after.profiler_ns;
  add("rest", "Held by warpwise", held_ns, "not the program's own time");
  add("rest", after.is_recorded ? "After the last GPU work" : "After the recorded work",
      after.total_ns - after.profiler_ns, after.is_recorded ? "" : kUnrecorded);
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

std::string loop_text(const Steps& steps) {
  const Step& typical = steps.typical;
  std::string text = count_text(steps.count);
  text += steps.range.empty() ? ", by the repeating launches"
                              : fmt::format(R"(, by the range "{}")", fitted(steps.range, 60));
  if (steps.warm_up > 0)
    text += fmt::format("; {} of warm-up took {}{}", count_text(steps.warm_up), time_text(steps.warm_up_ns),
                        steps.warm_up_autotunes ? ", with autotuning" : "");
  text += fmt::format(". A typical one takes {}, with {}{}: {}", time_text(typical.parts.own_ns()),
                      counted(typical.launches, "launch", "launches"),
                      typical.copies == 0 ? "" : " and " + counted(typical.copies, "copy", "copies"),
                      step_parts_text(typical.parts));
  return text;
}

}  // namespace

std::string_view part_words(TimePart part) {
  constexpr ByTimePart<std::string_view> kWords{{"kernels", "copies", "with work queued", "in launch calls",
                                                 "in copy calls", "in allocating and freeing",
                                                 "in loading code", "at the end of waits", "in host code",
                                                 "held by warpwise", "of unknown cause"}};
  return kWords[part];
}

std::string_view line_words(const LineCost& line, TimePart part) {
  if (line.operation.kind == Operation::kHostFunction) return "in the host function of";
  return part == TimePart::kHostCode ? "before" : "at";
}

Section time_section(const Summary& summary, const ViewOptions& options) {
  const GpuTime* time = summary.main_time();
  if (time == nullptr || options.by == Grouping::kRank || options.shows_details) return {};
  const std::string title = time_heading(summary, *time);
  Section section{"time", title, {Table{{{title}, {"Time"}, {"Share"}, {""}}, 3, time_rows(*time)}}};
  if (!time->steps) return section;
  const Steps& steps = *time->steps;
  section.say(loop_text(steps) + ".", Style::kPlain, "Steps: ");
  for (const SlowStep& step :
       std::span(steps.slowest)
           .first(options.top ? steps.slowest.size() : options.shown(steps.slowest.size(), 1)))
    section.say(slow_step_text(step, steps.typical) + ".", Style::kPlain, "Slowest: ");
  return section;
}

}  // namespace warpwise::reporter
