#include "reporter/advice/advise.h"

#include <algorithm>
#include <map>

#include "proto/loads.h"
#include "reporter/advice/bottleneck.h"
#include "reporter/advice/rules.h"
#include "reporter/advice/run/run_rules.h"

namespace warpwise::reporter {
namespace {

using advice::Rule;

constexpr double kNegligibleShare = 0.01;
constexpr double kLeastGain = 0.05;

// The share of its peak at which the busiest unit does useful work.
double busiest_load(const Configuration& configuration) {
  const Counters counters = configuration.counters.value_or(Counters{});
  // Samples come only from the SMs that have work.
  const KernelSamples* samples = configuration.usable_samples();
  const double blocks = configuration.grid ? static_cast<double>(configuration.grid->volume()) : 0;
  const double issue_rate =
      samples == nullptr || configuration.counters
          ? 0
          : samples->issue_rate * std::min(blocks / std::max(configuration.gpu->sms, 1U), 1.0);
  return std::max({issue_rate * advice::lanes_used(configuration), counters.dram_throughput.value_or(0),
                   counters.tensor_throughput.value_or(0), counters.cache_throughput.value_or(0),
                   proto::arithmetic_load(counters) * advice::lanes_used(configuration)});
}

// What else could be said of a generated kernel cannot be followed in its framework, or gained nothing there.
bool suits_framework(const Rule& rule, const std::string& framework) {
  if (framework.empty()) return true;
  return framework == "Triton" ? rule.code == "small-grid"
                               : rule.code == "partial-warp" || rule.code == "small-block";
}

bool applies(const Rule& rule, const Configuration& configuration, double kernel_share) {
  const Origin& origin = configuration.origin;
  if (origin.communicates || configuration.is_autotuning) return false;
  if (rule.aim == Rule::Goal::kWholeRun) return true;
  return kernel_share >= kNegligibleShare && origin.library.empty() &&
         suits_framework(rule, origin.framework) &&
         (rule.aim == Rule::Goal::kLine ||
          (rule.aim == Rule::Goal::kLessTraffic ? less_traffic_may_help(configuration)
                                                : shape_may_help(configuration)));
}

}  // namespace

void advise(Summary& summary) {
  // Graphs, larger batches, second buffers and data that stays on the GPU all take more of its memory.
  const bool advises_on_run = !summary.ran_out_of_memory();
  summary.findings = advises_on_run ? advice::advise_on_run(summary) : std::vector<Finding>();
  // A kernel's grids count together, since dynamic shapes would make each of them negligible.
  std::map<std::pair<const KernelName*, std::optional<Dim3>>, double> kernel_ns;
  std::vector<const double*> totals_ns;  // by configuration
  totals_ns.reserve(summary.configurations.size());
  for (const Configuration& entry : summary.configurations)
    totals_ns.push_back(&(kernel_ns[{entry.name.get(), entry.block}] += entry.times.weight_ns()));
  const advice::RunFacts facts = advice::gather_run_facts(summary);

  for (Configuration& configuration : summary.configurations) {
    configuration.findings.clear();
    set_bottleneck(configuration);
    const advice::Subject subject(configuration, summary, facts);
    const double kernel_share = summary.share(*totals_ns[&configuration - summary.configurations.data()]);
    for (const Rule& rule : advice::kRules) {
      if (!advises_on_run && rule.aim == Rule::Goal::kWholeRun) continue;
      auto finding = applies(rule, configuration, kernel_share) ? rule.check(subject) : std::nullopt;
      if (!finding) continue;
      finding->code = rule.code;
      finding->is_about_run = rule.aim == Rule::Goal::kWholeRun;
      if (rule.aim == Rule::Goal::kUtilisation) {
        finding->most_saved = std::min(finding->most_saved, 1 - busiest_load(configuration));
      }
      finding->most_saved_of_run = finding->most_saved * summary.share(configuration.times.weight_ns());
      if (finding->most_saved >= kLeastGain || finding->most_saved_host_ns)
        configuration.findings.push_back(std::move(*finding));
    }
    std::ranges::stable_sort(configuration.findings, std::greater(), &Finding::most_saved);
  }
}

}  // namespace warpwise::reporter
