#include "reporter/advice/advise.h"

#include <algorithm>
#include <map>

#include "reporter/advice/rules.h"
#include "reporter/advice/run/run_rules.h"

namespace warpwise::reporter {
namespace {

using advice::Rule;

constexpr double kNearPeak = 0.8;
constexpr double kNegligibleShare = 0.01;
constexpr double kLeastGain = 0.05;

struct BusiestUnit {
  double load = 0;
  const char* unit = "";
};

BusiestUnit busiest_unit(const Configuration& configuration) {
  if (!configuration.counters) return {};
  const Counters& counters = *configuration.counters;
  // An instruction that a half-empty warp issues does half the work.
  const double lanes = advice::lanes_used(configuration);
  return std::max({BusiestUnit{counters.dram_throughput.value_or(0), "DRAM"},
                   BusiestUnit{counters.issue_rate.value_or(0) * lanes, "issue"},
                   BusiestUnit{counters.tensor_throughput.value_or(0), "tensor"}},
                  [](BusiestUnit one, BusiestUnit other) { return one.load < other.load; });
}

bool applies(const Rule& rule, const Configuration& configuration, double kernel_share) {
  const Origin& origin = configuration.origin;
  if (origin.communicates) return false;
  if (rule.aim == Rule::Goal::kWholeRun) return true;
  return kernel_share >= kNegligibleShare && origin.library.empty() && !saturated_unit(configuration);
}

}  // namespace

std::optional<std::string> saturated_unit(const Configuration& configuration) {
  const BusiestUnit busiest = busiest_unit(configuration);
  return busiest.load >= kNearPeak ? std::optional(busiest.unit) : std::nullopt;
}

void advise(Summary& summary) {
  summary.findings = advice::advise_on_run(summary);
  // A kernel's grids count together, since dynamic shapes would make each of them negligible.
  std::map<std::pair<const KernelName*, std::optional<Dim3>>, double> kernel_ns;
  std::vector<const double*> totals_ns;  // by configuration
  totals_ns.reserve(summary.configurations.size());
  for (const Configuration& entry : summary.configurations)
    totals_ns.push_back(&(kernel_ns[{entry.name.get(), entry.block}] += entry.times.weight_ns()));
  const advice::RunFacts facts = advice::gather_run_facts(summary);

  for (Configuration& configuration : summary.configurations) {
    const advice::Subject subject(configuration, summary, facts);
    const double kernel_share = summary.share(*totals_ns[&configuration - summary.configurations.data()]);
    for (const Rule& rule : advice::kRules) {
      auto finding = applies(rule, configuration, kernel_share) ? rule.check(subject) : std::nullopt;
      if (!finding) continue;
      finding->code = rule.code;
      finding->is_about_run = rule.aim == Rule::Goal::kWholeRun;
      if (rule.aim == Rule::Goal::kUtilisation) {
        finding->most_saved = std::min(finding->most_saved, 1 - busiest_unit(configuration).load);
      }
      finding->most_saved_of_run = finding->most_saved * summary.share(configuration.times.weight_ns());
      if (finding->most_saved >= kLeastGain || finding->most_saved_host_ns)
        configuration.findings.push_back(std::move(*finding));
    }
    std::ranges::stable_sort(configuration.findings, std::greater(), &Finding::most_saved);
  }
}

}  // namespace warpwise::reporter
