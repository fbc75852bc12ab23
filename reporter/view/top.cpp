#include "reporter/view/top.h"

#include <fmt/core.h>

#include "reporter/names/call_site.h"
#include "reporter/names/distinct_names.h"
#include "reporter/view/ranks.h"
#include "reporter/view/recording.h"
#include "reporter/view/report.h"
#include "reporter/view/time.h"

namespace warpwise::reporter {
namespace {

constexpr size_t kTopRows = 5;
constexpr double kLeastIdleShare = 0.02;
// Records take about a second to arrive.
constexpr uint64_t kQuietAfterNs = 2'000'000'000;

std::string idle_causes_text(const GpuTime& time, const TimeParts& parts) {
  std::vector<TimePart> causes;
  std::ranges::copy_if(kTimeParts, std::back_inserter(causes), [&](TimePart part) {
    return is_idle(part) &&
           static_cast<double>(parts[part]) >= kLeastIdleShare * static_cast<double>(parts.total_ns());
  });
  std::ranges::stable_sort(causes, std::greater(), [&](TimePart part) { return parts[part]; });
  std::vector<std::string> texts;
  for (const TimePart cause : std::span(causes).first(std::min<size_t>(causes.size(), 2))) {
    texts.push_back(fmt::format(
        "{} {}", percent_text(static_cast<double>(parts[cause]) / static_cast<double>(parts.total_ns())),
        part_words(cause)));
    const auto [line, line_ns] = time.line_with_most(cause, &LineCost::all);
    if (texts.size() == 1 && line != nullptr && line->site && 2 * line_ns >= parts[cause])
      texts.back() += fmt::format(" {} {}", line_words(*line, cause), line_text(*line->site));
  }
  return joined(texts, ", ");
}

std::string state_text(const Latest::Process& process, std::optional<uint64_t> now_ns) {
  if (process.has_ended) return "ended";
  if (process.last_work_ns == 0) return "no GPU work";
  if (!now_ns || *now_ns < process.last_work_ns + kQuietAfterNs) return "";
  return "no GPU work for " + duration_text(static_cast<double>(*now_ns - process.last_work_ns));
}

// `time` is null for a process that has done no work.
Table::Row process_row(const Latest::Process& process, const GpuTime* time, const std::string& state) {
  const TimeParts parts = time == nullptr ? TimeParts() : time->parts.value_or(TimeParts());
  const auto share = [&](uint64_t part_ns, bool is_known = true) {
    const auto all_ns = static_cast<double>(parts.total_ns());
    return Cell::share(all_ns > 0 && is_known ? std::optional(static_cast<double>(part_ns) / all_ns)
                                              : std::nullopt);
  };
  std::optional<uint64_t> bytes;
  for (const auto& [ordinal, live] : process.live_bytes) {
    if (time == nullptr || time->ordinal == ordinal) add_known(bytes, live);
  }
  const bool communicates = parts.communication.all_ns > 0 && time->knows_communication;
  const uint64_t exposed_ns = communicates ? parts.communication.exposed_ns : 0;
  const std::string causes = parts.total_ns() == 0 ? "" : idle_causes_text(*time, parts);
  return {
      {Cell::name(process.label),
       Cell::figure(time == nullptr ? "" : std::to_string(time->ordinal)),
       Cell::duration(parts.total_ns() > 0 ? std::optional(parts.total_ns()) : std::nullopt, false, ""),
       Cell::duration(time != nullptr && time->steps ? std::optional(time->steps->median_ns) : std::nullopt,
                      false, ""),
       share(parts[TimePart::kKernel] - exposed_ns),
       share(exposed_ns, communicates),
       share(parts[TimePart::kCopy]),
       share(parts.idle_ns()),
       Cell::figure(bytes ? bytes_text(*bytes) : ""),
       {state + (state.empty() || causes.empty() ? "" : "; ") + causes}},
      state.empty() ? Style::kPlain : Style::kDim};
}

Section processes_section(const Latest& latest, std::optional<uint64_t> now_ns) {
  Table table{{{"Process"},
               {"GPU"},
               {"Over"},
               {"Step"},
               {"Kernels"},
               {"Exposed comm."},
               {"Copies"},
               {"Idle"},
               {"Memory"},
               {""}}};
  // A process's rank and id are in the middle of its name, which is where a cell is cut.
  table.elastic = table.columns.size() - 1;
  for (const Latest::Process& process : latest.processes) {
    const size_t before = table.rows.size();
    const std::string state = state_text(process, now_ns);
    for (const GpuTime& time : latest.summary.times) {
      if (time.process == process.label) table.rows.push_back(process_row(process, &time, state));
    }
    if (table.rows.size() == before) table.rows.push_back(process_row(process, nullptr, state));
  }
  Section section{"processes", "", {std::move(table)}};
  const Summary& summary = latest.summary;
  if (latest.is_one_job && summary.ranks) {
    const bool has_straggler = std::ranges::any_of(*summary.ranks, &Rank::is_straggler);
    section.say(stragglers_text(*summary.ranks) + ".", has_straggler ? Style::kYellow : Style::kDim);
  }
  if (summary.is_sampled()) {
    section.say("The light mode cannot tell steps or idle time.", Style::kDim);
  } else if (summary.launches > 0 && std::ranges::none_of(summary.times, [](const GpuTime& time) {
               return time.steps.has_value();
             })) {
    section.say("No loop repeats in this time; --last 30s looks further back.", Style::kDim);
  }
  for (const std::string& loss : loss_texts(summary)) section.say(loss + ".", Style::kYellow, "lost: ");
  return section;
}

Section top_kernels_section(const Summary& summary) {
  struct Total {
    const KernelName* name = nullptr;
    double weight_ns = 0;
    uint64_t launches = 0;
    bool is_exact = true;
  };
  std::vector<Total> totals;
  std::map<const KernelName*, size_t> places;
  for (const Configuration& entry : summary.configurations) {
    const auto [place, is_new] = places.try_emplace(entry.name.get(), totals.size());
    Total& total = is_new ? totals.emplace_back(Total{entry.name.get()}) : totals[place->second];
    total.weight_ns += entry.times.weight_ns();
    total.launches += entry.times.launches;
    total.is_exact = total.is_exact && entry.times.timing == Timing::kExact;
  }
  std::ranges::stable_sort(totals, std::greater(), &Total::weight_ns);
  totals.resize(std::min(totals.size(), kTopRows));
  const DistinctNames names(summary);
  Table table{{{"Kernel"}, {"Time"}, {"Share"}, {"Launches"}}};
  for (const Total& total : totals)
    table.rows.push_back({{Cell::name(names[*total.name]), Cell::duration(total.weight_ns, !total.is_exact),
                           Cell::share(summary.share(total.weight_ns)), Cell::count(total.launches)}});
  Section section{"kernels", "", {std::move(table)}};
  if (!std::ranges::all_of(totals, &Total::is_exact))
    section.say("* from a sample of launches.", Style::kDim);
  return section;
}

}  // namespace

View top_view(const Latest& latest, const std::string& source, std::optional<uint64_t> now_ns) {
  const std::string title =
      fmt::format("The last {} of GPU work in {}{}", duration_text(static_cast<double>(latest.span_ns)),
                  source, now_ns ? "" : ", whose recording has ended");
  View view{{"heading", "", {Sentence{title, Style::kBold}}}};
  if (latest.processes.empty()) {
    view.front().say("No process has used a GPU in that time.");
    return view;
  }
  view.push_back(processes_section(latest, now_ns));
  if (latest.summary.configurations.empty()) return view;
  view.push_back(top_kernels_section(latest.summary));
  Section lines = lines_section(latest.summary, {.by = Grouping::kLine, .top = kTopRows});
  if (lines.blocks.empty()) return view;
  lines.blocks.resize(1);
  view.push_back(std::move(lines));
  return view;
}

}  // namespace warpwise::reporter
