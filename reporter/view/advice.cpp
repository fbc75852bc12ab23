#include "reporter/view/advice.h"

#include <fmt/core.h>

#include "reporter/advice/bottleneck.h"
#include "reporter/names/hotspot.h"
#include "reporter/view/report.h"
#include "reporter/view/time.h"
#include "text/plain_text.h"

namespace warpwise::reporter {
namespace {

constexpr const char* kNoAdvice = "No advice: no change of launch looks worth trying.";
constexpr size_t kFew = 3;
constexpr size_t kAdviceInMarkdown = 5;

// What an item is about, and what it saves.
std::string advice_title(const Summary& summary, const RankedFinding& item) {
  const Finding& finding = *item.finding;
  if (item.configuration == nullptr) {
    const GpuTime& time = summary.times[finding.time];
    const auto window_ns = static_cast<double>(time.parts.value_or(TimeParts{}).own_ns());
    const bool is_of_other = time.process != summary.main_time()->process;
    return fmt::format("{}{}: saves at most {}, {} of the time from first to last GPU work [{}]",
                       finding.site ? line_text(*finding.site) : "The whole run",
                       is_of_other ? " in " + time.process : "", duration_text(item.saving_ns),
                       percent_text(item.saving_ns / std::max(window_ns, 1.0)), finding.code);
  }
  const std::string gain =
      finding.most_saved_host_ns
          ? duration_text(static_cast<double>(*finding.most_saved_host_ns)) + " of host time"
          : percent_text(item.share) + " of GPU time";
  return fmt::format("{}: may save {} [{}]",
                     finding.is_about_run ? "The whole run" : launch_text(*item.configuration), gain,
                     finding.code);
}

}  // namespace

std::string finding_message(const Finding& finding) {
  return fmt::format("{}. {}.{}", finding.cause, finding.change,
                     finding.caution.empty() ? "" : " " + finding.caution + ".");
}

std::vector<std::string> why_little_advice(const Summary& summary) {
  double library_ns = 0;
  double saturated_ns = 0;
  for (const Configuration& entry : summary.configurations) {
    if (!entry.origin.library.empty()) {
      library_ns += entry.times.weight_ns();
    } else if (!shape_may_help(entry)) {
      saturated_ns += entry.times.weight_ns();
    }
  }
  double graphs_ns = 0;
  for (const Graph& graph : summary.graphs) graphs_ns += graph.times.weight_ns();
  std::vector<std::string> texts;
  for (const auto& [part_ns, kind] :
       {std::pair(library_ns, "libraries' kernels, whose shapes are not yours to change"),
        {saturated_ns, "kernels whose bottleneck no shape removes"},
        {graphs_ns, "graphs, whose kernels the light mode cannot time or judge"}}) {
    if (summary.share(part_ns) >= 0.25)
      texts.push_back(fmt::format("{} of GPU time is in {}", percent_text(summary.share(part_ns)), kind));
  }
  return texts;
}

std::string tune_line(const Summary& summary) {
  std::string words;
  for (const std::string& word : summary.runs.front().command) words += ' ' + shell_word(word);
  return words.empty() || summary.mode == Mode::kImported ? "" : "warpwise tune --" + words;
}

std::string advice_lead(const Summary& summary, std::span<const RankedFinding> advice) {
  if (summary.ran_out_of_memory()) return "The run ran out of memory, so there is no advice on its speed.";
  const GpuTime* time = summary.main_time();
  if (time == nullptr) {
    if (!advice.empty()) return "";
    return "No change of launch looks worth trying. Whether copies or an idle GPU take the time is unknown" +
           std::string(summary.is_sampled()          ? ": record without --light to see."
                       : summary.mode == Mode::kFull ? ", as no work was timed."
                                                     : ": record with `warpwise run` to see.");
  }
  TimeParts parts = time->parts.value_or(TimeParts{});
  const auto own_ns = static_cast<double>(parts.own_ns());
  if (2 * parts[TimePart::kKernel] >= parts.own_ns()) return advice.empty() ? kNoAdvice : "";
  const double kernel_share = static_cast<double>(std::exchange(parts[TimePart::kKernel], 0)) / own_ns;
  parts[TimePart::kProfiler] = 0;
  const TimePart most = *std::ranges::max_element(kTimeParts, {}, [&](TimePart part) { return parts[part]; });
  double saving_ns = 0;
  for (const RankedFinding& item : advice) saving_ns += item.saving_ns;
  // Time of unknown cause may be the profiler's own.
  if (2 * saving_ns > static_cast<double>(parts[most]) || (most == TimePart::kUnknown && !advice.empty()))
    return "";
  std::string text =
      fmt::format("Kernels{} run for {} of the time from first to last GPU work, and {} is {}{}",
                  parts.communication.all_ns > 0 ? ", collectives among them," : "",
                  percent_text(kernel_share), percent_text(static_cast<double>(parts[most]) / own_ns),
                  is_idle(most) ? "idle time " : "", part_words(most));
  if (const LineCost* line = time->line_with_most(most, &LineCost::all).first; line != nullptr && line->site)
    text += fmt::format(", most of all {} {}{}", line_words(*line, most), line_text(*line->site),
                        most == TimePart::kHostCode ? stall_text(*line) : "");
  const HostActivity* activity = most == TimePart::kHostCode && time->host ? time->host->majority() : nullptr;
  if (activity != nullptr) text += ". " + activity_text(*activity);
  if (time->steps && 2 * time->steps->warm_up_ns > parts.own_ns()) {
    text += time->steps->warm_up_autotunes
                ? ". Most of it is in the loop's warm-up, where kernels were compiled and autotuned"
                : ". Most of it is in the loop's warm-up, where frameworks compile their kernels";
  } else if (time->steps && 4 * time->steps->steady[most] < parts[most] &&
             2 * time->steps->steady[TimePart::kKernel] > time->steps->steady.own_ns()) {
    const TimeParts& steady = time->steps->steady;
    text += fmt::format(
        ". Most of it is outside the steps, in which kernels run for {} of the time",
        percent_text(static_cast<double>(steady[TimePart::kKernel]) / static_cast<double>(steady.own_ns())));
  }
  if (!time->has_host_side)
    return text + ". Record it with `warpwise run` to see the causes and their lines.";
  return text + (advice.empty() ? ". No rule fits that" : ". No rule fits most of that") +
         "; --by line shows more.";
}

Section advice_section(const Summary& summary, const ViewOptions& options) {
  const bool is_about_nothing =
      summary.configurations.empty() && (summary.findings.empty() || options.shows_details);
  if (is_about_nothing || (options.by == Grouping::kRank && !summary.configurations.empty())) return {};
  std::vector<RankedFinding> items = rank_advice(summary, options.shows_details);
  if (options.shows_details)
    std::erase_if(items, [](const RankedFinding& item) { return item.configuration == nullptr; });
  Section section{"advice", items.empty() ? "" : "Advice, estimated from a model"};
  if (items.empty() && options.shows_details) section.say(kNoAdvice, Style::kBold);
  if (const std::string lead = advice_lead(summary, items); !lead.empty() && !options.shows_details)
    section.say(lead, Style::kBold);
  size_t shown = options.shown(items.size(), options.shows_details ? 3 * kFew : kFew);
  if (options.medium == Medium::kMarkdown) shown = std::min(shown, kAdviceInMarkdown);
  bool is_tunable = false;
  size_t number = 0;
  for (const RankedFinding& item : std::span(items).first(shown)) {
    const Finding& finding = *item.finding;
    const std::optional<CallSite>& site = item.site();
    section.blocks.emplace_back(
        Item{++number, advice_title(summary, item),
             finding_message(finding) + (site ? " From " + call_site_text(*site) + "." : "")});
    if (item.configuration != nullptr && item.configuration->origin.library.empty())
      is_tunable = is_tunable || finding.shape || !finding.snippet.empty();
  }
  if (shown < items.size())
    section.say(options.and_more(fmt::format("{} more", items.size() - shown)), Style::kDim);
  if (const std::string command = tune_line(summary); is_tunable && !command.empty())
    section.say("To measure what such a change gains: " + command);
  for (const std::string& reason : why_little_advice(summary)) section.say(reason + ".");
  return section;
}

}  // namespace warpwise::reporter
