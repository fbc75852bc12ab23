#include <fmt/core.h>

#include <algorithm>

#include "reporter/model/units.h"
#include "reporter/names/call_site.h"
#include "reporter/render/text.h"

namespace warpwise::reporter {
namespace {

constexpr size_t kScreenRanks = 16;

std::string host_excess_text(const Rank& rank) {
  const Part cause = rank.slow_cause.value_or(Part::kUnknown);
  return fmt::format(
      "{} idle {}{}", duration_text(static_cast<double>(rank.slow_cause_excess_ns)), part_words(cause),
      rank.slow_site ? (cause == Part::kHostCode ? " before " : " at ") + line_text(*rank.slow_site) : "");
}

}  // namespace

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

std::string stragglers_text(const std::vector<Rank>& ranks) {
  if (std::ranges::none_of(ranks, [](const Rank& rank) { return rank.against_median.has_value(); }))
    return "Stragglers cannot be told: that takes two ranks that are timed and complete";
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

std::string rank_table(const Summary& summary, const TextOptions& options) {
  std::vector<Rank> ranks = summary.ranks.value();
  std::ranges::stable_sort(ranks, std::greater(),
                           [](const Rank& rank) { return std::pair(rank.is_straggler, rank.compute_ns); });
  const size_t shown = std::min(ranks.size(), options.top.value_or(kScreenRanks));
  Table table(
      {"Rank", "Host", ">Launches", ">Compute", ">Against median", ">Communication", ">Idle on host", ""}, 7);
  for (size_t index = 0; index < shown; ++index) {
    const Rank& rank = ranks[index];
    const auto time = [&](std::optional<uint64_t> nanoseconds, const char* otherwise) {
      return nanoseconds ? duration_text(static_cast<double>(*nanoseconds)) + (rank.is_sampled ? "*" : "")
                         : otherwise;
    };
    table.add(
        {rank.number ? std::to_string(*rank.number) : rank.label(), rank.host, count_text(rank.launches),
         time(rank.compute_ns, "-"), rank.against_median ? fmt::format("{:.2f}x", *rank.against_median) : "",
         time(rank.communication_ns, ""), rank.host_ns > 0U ? time(rank.host_ns, "") : "", rank_remark(rank)},
        rank.is_straggler ? Style::kYellow : Style::kPlain);
  }
  const Terminal& terminal = options.terminal;
  std::string text = table.text(terminal);
  const auto explain = [&](const std::string& words) { text += terminal.paragraph("", words, Style::kDim); };
  if (shown < ranks.size())
    explain(fmt::format("and {} that compute less; --top N shows them.", ranks.size() - shown));
  if (std::ranges::any_of(ranks, &Rank::is_sampled)) explain("* from a sample of launches.");
  if (std::ranges::any_of(ranks, [](const Rank& rank) { return rank.communication_ns.has_value(); }))
    explain("Communication includes waiting for the other ranks, so a straggler has least of it.");
  return text + terminal.paragraph("", stragglers_text(ranks) + ".", Style::kBold);
}

}  // namespace warpwise::reporter
