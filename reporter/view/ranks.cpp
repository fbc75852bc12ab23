#include "reporter/view/ranks.h"

#include <fmt/core.h>

#include "reporter/names/call_site.h"
#include "reporter/view/report.h"
#include "reporter/view/time.h"

namespace warpwise::reporter {
namespace {

constexpr size_t kScreenRanks = 16;

std::string host_excess_text(const Rank& rank) {
  const TimePart cause = rank.slow_cause.value_or(TimePart::kUnknown);
  return fmt::format(
      "{} idle {}{}", duration_text(static_cast<double>(rank.slow_cause_excess_ns)), part_words(cause),
      rank.slow_site ? (cause == TimePart::kHostCode ? " before " : " at ") + line_text(*rank.slow_site)
                     : "");
}

std::string rank_remark(const Rank& rank) {
  std::vector<std::string> parts;
  if (rank.is_straggler) parts.emplace_back("straggler");
  if (rank.slow_kernel) {
    parts.push_back(fmt::format("+{} in {}", duration_text(static_cast<double>(rank.slow_kernel_excess_ns)),
                                rank.slow_kernel->brief));
  }
  if (rank.slow_cause) parts.push_back("+" + host_excess_text(rank));
  if (!rank.complete) parts.emplace_back("incomplete");
  if (rank.lost_launches > 0) parts.push_back(count_text(rank.lost_launches) + " lost");
  return joined(parts, ", ");
}

}  // namespace

std::string stragglers_text(const std::vector<Rank>& ranks) {
  if (std::ranges::none_of(ranks, [](const Rank& rank) { return rank.against_median.has_value(); }))
    return "Finding a straggler needs at least two ranks with complete, timed recordings";
  const Rank& slowest = *std::ranges::max_element(ranks, {}, [](const Rank& rank) {
    return std::pair(rank.is_straggler,
                     rank.compute_ns.value_or(0) + (rank.slow_cause ? rank.host_ns.value_or(0) : 0));
  });
  const size_t count = std::ranges::count_if(ranks, &Rank::is_straggler);
  if (count == 0) return "No straggler: no rank computes over 10% longer than the median rank";
  if (slowest.slow_cause_excess_ns > slowest.slow_kernel_excess_ns) {
    return fmt::format("{}: {} is slow on the host, with {} beyond the median", counted(count, "straggler"),
                       slowest.label(), host_excess_text(slowest));
  }
  return fmt::format("{}: {} computes {:.2f} times as long as the median", counted(count, "straggler"),
                     slowest.label(), slowest.against_median.value_or(1));
}

Section ranks_section(const Summary& summary, const ViewOptions& options) {
  const bool is_on_page = options.medium == Medium::kPage && summary.ranks && summary.ranks->size() > 1;
  if (!is_on_page && (options.by != Grouping::kRank || summary.configurations.empty())) return {};
  std::vector<Rank> ranks = summary.ranks.value();
  std::ranges::stable_sort(ranks, std::greater(),
                           [](const Rank& rank) { return std::pair(rank.is_straggler, rank.compute_ns); });
  const size_t shown = is_on_page ? ranks.size() : options.shown(ranks.size(), kScreenRanks);
  Table table{{{"Rank"},
               {"Host", Table::kWide},
               {"Launches", Table::kWider},
               {"Compute", Table::kAny, "kernels"},
               {"Against median"},
               {"Communication", Table::kWide, "copies"},
               {"Idle on host", Table::kWider},
               {"", Table::kWide}},
              7};
  for (const Rank& rank : std::span(ranks).first(shown)) {
    table.rows.push_back(
        {{{rank.number ? std::to_string(*rank.number) : rank.label()},
          {rank.host},
          Cell::count(rank.launches),
          Cell::duration(rank.compute_ns, rank.is_sampled),
          Cell::figure(rank.against_median ? fmt::format("{:.2f}x", *rank.against_median) : "",
                       rank.against_median),
          Cell::duration(rank.communication_ns, rank.is_sampled, ""),
          Cell::duration(rank.host_ns > 0U ? rank.host_ns : std::nullopt, rank.is_sampled, ""),
          Cell::name(rank_remark(rank))},
         rank.is_straggler ? Style::kYellow : Style::kPlain});
  }
  Section section{"ranks", "Ranks", {std::move(table)}};
  if (shown < ranks.size())
    section.say(options.and_more(fmt::format("{} that compute less", ranks.size() - shown)), Style::kDim);
  if (std::ranges::any_of(ranks, &Rank::is_sampled)) section.say("* from a sample of launches.", Style::kDim);
  if (std::ranges::any_of(ranks, [](const Rank& rank) { return rank.communication_ns.has_value(); }))
    section.say("Communication includes waiting for the other ranks, so a straggler has least of it.",
                Style::kDim);
  section.say(stragglers_text(ranks) + ".", Style::kBold);
  return section;
}

}  // namespace warpwise::reporter
