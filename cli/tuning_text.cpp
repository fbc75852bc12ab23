#include "cli/tuning_text.h"

#include <fmt/core.h>

#include <algorithm>

#include "binary/fatbin.h"
#include "ingest/kernel_name.h"
#include "reporter/model/units.h"
#include "reporter/view/source_change.h"

namespace warpwise::cli {
namespace {

using formats::Rule;
using reporter::Style;
using reporter::Terminal;

constexpr size_t kMaxLeftAlone = 12;

std::string launch_text(const std::string& mangled_name, Dim3 grid, Dim3 block) {
  return fmt::format("{}<<<{}, {}>>>", ingest::name_kernel(mangled_name)->brief, to_string(grid),
                     to_string(block));
}

std::string gain_text(formats::Gain gain, bool is_noise = false) {
  return fmt::format("{} to {} ({})", reporter::duration_text(static_cast<double>(gain.before_ns)),
                     reporter::duration_text(static_cast<double>(gain.after_ns)),
                     is_noise ? "mostly noise" : fmt::format("{:.2f}x", gain.speedup()));
}

double share_of(uint64_t part_ns, uint64_t whole_ns) {
  return static_cast<double>(part_ns) / static_cast<double>(std::max<uint64_t>(whole_ns, 1));
}

std::string evidence_text(const Rule& rule, bool is_second) {
  if (rule.evidence == formats::Evidence::kUnchecked) return "in trials, unchecked";
  if (!is_second) return std::string(formats::name_of(rule.evidence));
  return rule.variant.code ? "recompiled with no constants, for other input"
                           : "proved, for launches that the last rule leaves";
}

const char* why_not_enabled(const Rule& rule) {
  if (rule.evidence == formats::Evidence::kUnchecked)
    return " The order of its atomics changes its result from run to run, so the result was not checked, and "
           "its rule is not enabled.";
  if (rule.is_exact()) return "";
  if (!rule.variant.code)
    return " It gave the same bytes here, but may not on other data, so its rule is not enabled.";
  return " It gave the same bytes here, but which multiplies and adds the original fuses could not be found, "
         "so on other data floats may differ. Its rule is not enabled.";
}

std::string rule_text(const Rule& rule, const tuner::Target& target, bool is_second,
                      const Terminal& terminal) {
  std::string change = reporter::source_change(rule) + ".";
  if (!rule.variant.code) change = "In " + (rule.source.empty() ? "the source" : rule.source) + ", " + change;
  if (rule.variant.code && !rule.source.empty()) change += " It is launched in " + rule.source + ".";
  const std::string launch =
      target.is_family() ? target_text(target) : launch_text(rule.kernel, rule.grids.front(), rule.block);
  return terminal.paragraph("",
                            fmt::format("{}: {}, {}", launch, gain_text(rule.gain.value_or(formats::Gain())),
                                        evidence_text(rule, is_second)),
                            rule.enabled ? Style::kGreen : Style::kYellow) +
         terminal.paragraph("  ", change + why_not_enabled(rule));
}

reporter::Table gains_table(const tuner::Confirmation::Gains& gains) {
  using reporter::Cell;
  reporter::Table table{{{"Kernel"}, {"Share of GPU time"}, {"Before"}, {"After"}, {"Gain"}}};
  for (const auto& [kernel, gain] : gains.of_kernels) {
    table.rows.push_back(
        {{Cell::name(ingest::name_kernel(kernel)->brief),
          Cell::share(share_of(gain.before_ns, gains.gpu.before_ns)), Cell::duration(gain.before_ns),
          Cell::duration(gain.after_ns), Cell::figure(fmt::format("{:.2f}x", gain.speedup()))}});
  }
  std::ranges::sort(table.rows, std::greater(),
                    [](const reporter::Table::Row& row) { return row.cells[1].value; });
  return table;
}

std::string verdict_text(const TuningResult& result) {
  const formats::Plan& plan = result.plan;
  if (const auto& gains = result.gains) {
    const bool is_noise = !plan.explains_wall_gain();
    const auto saved_ns = static_cast<double>(gains->wall.before_ns - gains->wall.after_ns);
    return fmt::format("GPU time {}; wall time {}{}", gain_text(gains->gpu), gain_text(gains->wall, is_noise),
                       is_noise ? "" : ", which saves " + reporter::duration_text(saved_ns) + " a run");
  }
  if (std::ranges::any_of(plan.rules, &Rule::enabled))
    return "Each rule has gained in whole runs, but the plan as a whole was not measured.";
  if (result.survey.configurations.empty())
    return "Nothing worth changing: the program launched no kernel that could be timed.";
  if (std::ranges::none_of(result.targets, &tuner::TargetSearch::was_tried)) return "Nothing could be tried.";
  return plan.rules.empty() ? "Nothing worth changing." : "Nothing worth changing that is proved.";
}

std::string method_text(const TuningResult& result) {
  uint64_t own_ns = 0;
  uint64_t tried_ns = 0;
  for (const tuner::Observed& launch : result.survey.configurations)
    own_ns += launch.library.empty() ? launch.total_ns : 0;
  for (const tuner::TargetSearch& search : result.targets)
    tried_ns +=
        search.was_tried() && search.target().costliest.library.empty() ? search.target().total_ns : 0;
  std::vector<std::string> sentences;
  if (tried_ns > 0)
    sentences.push_back("Tried " + reporter::percent_text(share_of(tried_ns, own_ns)) +
                        " of the GPU time that is not a library's.");
  if (result.gains)
    sentences.push_back(fmt::format("Medians of {} each way, all recorded. {}",
                                    reporter::counted(result.gains->runs, "run"), tuner::kRaceAssumption));
  return reporter::joined(sentences, " ");
}

std::string remarks_text(const TuningResult& result, const Terminal& terminal) {
  std::string findings;
  std::string left_alone;
  size_t count = 0;
  for (const tuner::TargetSearch& search : result.targets) {
    const tuner::Target& target = search.target();
    std::string remark = search.remark();
    if (remark.empty())
      remark = "its code is not replaced, because of the finding about another of its launches";
    for (const auto& [rule, why] : result.dropped)
      remark = is_of(rule, target) && !search.has_finding() ? why : remark;
    const std::string& limit = target.costliest.bottleneck;
    const std::string line = terminal.paragraph(
        "  ", fmt::format("{} ({}{}): {}.", target_text(target),
                          reporter::percent_text(share_of(target.total_ns, result.survey.gpu_ns)),
                          limit.empty() ? "" : "; bottleneck: " + limit, remark));
    if (search.has_finding()) {
      findings += line;
    } else if (std::ranges::none_of(result.plan.rules,
                                    [&](const Rule& rule) { return is_of(rule, target); }) &&
               ++count <= kMaxLeftAlone) {
      left_alone += line;
    }
  }
  if (count > kMaxLeftAlone)
    left_alone += fmt::format("  and {} more, each with less of the time.\n", count - kMaxLeftAlone);
  if (std::ranges::any_of(result.targets, &tuner::TargetSearch::wants_ptx))
    left_alone += terminal.paragraph("", binary::kHowToEmbedPtx);
  const auto section = [&](const char* title, const std::string& lines) {
    return lines.empty() ? "" : "\n" + terminal.paragraph("", title, Style::kBold) + lines;
  };
  return section("Findings", findings) + section("Left alone, with their shares of GPU time", left_alone);
}

}  // namespace

std::string target_text(const tuner::Target& target) {
  const tuner::Observed& launch = target.costliest;
  if (!target.is_family()) return launch_text(launch.kernel, launch.grid, launch.block);
  return fmt::format("{}, in {} shapes", ingest::name_kernel(launch.kernel)->brief, target.shapes.size());
}

bool is_of(const Rule& rule, const tuner::Target& target) {
  return target.find(rule.kernel, rule.gpu, rule.grids.front(), rule.block) != nullptr;
}

std::string tuning_text(const TuningResult& result, const Terminal& terminal) {
  std::string text = result.gains ? terminal.table(gains_table(*result.gains)) + "\n" : "";
  text += terminal.paragraph("", verdict_text(result), Style::kBold);
  if (const std::string method = method_text(result); !method.empty())
    text += terminal.paragraph("", method, Style::kDim);
  if (!result.plan.rules.empty()) text += "\n";
  for (const tuner::TargetSearch& search : result.targets) {
    for (bool has_enabled = false; const Rule& rule : result.plan.rules) {
      if (!is_of(rule, search.target())) continue;
      text += rule_text(rule, search.target(), has_enabled && rule.enabled, terminal);
      has_enabled = has_enabled || rule.enabled;
    }
  }
  return text + remarks_text(result, terminal);
}

}  // namespace warpwise::cli
