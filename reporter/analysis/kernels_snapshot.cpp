#include "occupancy/estimate.h"
#include "occupancy/obstacle.h"
#include "reporter/analysis/analyses.h"
#include "reporter/model/units.h"

namespace warpwise::reporter {
namespace {

using TotalsByRun = KernelAnalysis::TotalsByRun;
// The entries that are shown as one configuration: several only where grids are folded.
using Group = std::vector<const Entry*>;

constexpr size_t kHistogramBins = 24;

std::vector<Group> fold_grids(const KernelAnalysis& kernels, const std::deque<Entry>& entries,
                              size_t max_grids) {
  std::map<std::tuple<Recording::PathKey, const Gpu*, std::optional<Dim3>, std::optional<uint32_t>>, size_t>
      family_at;
  std::vector<Group> families;
  for (const Entry& entry : entries) {
    if (kernels.of(entry).totals_by_run.empty()) continue;
    const LaunchRequest& launch = entry.launch;
    const auto [at, added] = family_at.try_emplace(
        {Recording::path_key(launch), launch.gpu.get(), launch.cluster,
         launch.dynamic_shared_bytes ? launch.dynamic_shared_bytes : launch.unsplit_shared_bytes},
        families.size());
    (added ? families.emplace_back() : families[at->second]).push_back(&entry);
  }
  std::vector<Group> groups;
  for (const Group& family : families) {
    std::map<size_t, Group> parts;  // by octave
    for (const Entry* entry : family) {
      if (family.size() > max_grids) {
        parts[std::bit_width(entry->launch.grid ? entry->launch.grid->volume() : 0)].push_back(entry);
      } else {
        groups.push_back({entry});
      }
    }
    for (auto& [key, part] : parts) groups.push_back(std::move(part));
  }
  return groups;
}

std::optional<double> estimate_of(const Configuration& configuration) {
  if (!configuration.occupancy || !configuration.grid || configuration.grid->volume() == 0 ||
      configuration.gpu->sms == 0) {
    return std::nullopt;
  }
  const auto& median_ns = configuration.times.median_ns;
  return occupancy::estimate_achieved(
      *configuration.occupancy, configuration.gpu->sms, configuration.grid->volume(),
      median_ns ? std::optional(static_cast<double>(*median_ns)) : std::nullopt);
}

// Each figure is the mean of its measurements, but that of a busiest unit is the largest of each set's mean.
std::optional<Counters> counters_of(const KernelAnalysis& kernels, const Group& group) {
  std::vector<const proto::Measurement*> measurements;
  for (const Entry* entry : group) {
    for (const proto::Measurement& measurement : kernels.of(*entry).measurements)
      measurements.push_back(&measurement);
  }
  Counters counters{{}, std::ranges::all_of(measurements, &proto::Measurement::has_later_sets)};
  for (const proto::Counter& counter : proto::kCounters) {
    std::map<uint32_t, std::pair<double, double>> sums;
    for (const proto::Measurement* measurement : measurements) {
      const double fraction = (measurement->*counter.value).value_or(-1);
      if (!(fraction >= 0 && fraction <= 1)) continue;
      auto& [sum, count] = sums[counter.is_of_busiest_unit ? measurement->counter_set : 0];
      sum += fraction;
      ++count;
    }
    for (const auto& [set, sum] : sums)
      counters.*counter.value = std::max(counters.*counter.value, {sum.first / sum.second});
  }
  return counters.achieved_occupancy || counters.dram_throughput ? std::optional(counters) : std::nullopt;
}

// Needs the configuration's times and counters.
void add_occupancy(Configuration& configuration, const Entry& shown) {
  const ingest::Residency residency =
      with_measurement(shown.residency, shown.launch, configuration.measured_occupancy().value_or(0));
  configuration.occupancy = residency.occupancy;
  configuration.theoretical_occupancy = residency.fraction;
  configuration.estimated_occupancy = estimate_of(configuration);
}

// A configuration is large, so each is moved once and only their costs are sorted.
void sort_by_cost(std::vector<Configuration>& configurations) {
  struct CostAndIndex {
    std::tuple<bool, double, uint64_t> cost;
    size_t source = 0;
  };
  std::vector<CostAndIndex> places;
  places.reserve(configurations.size());
  for (const Configuration& entry : configurations)
    places.push_back({{!entry.is_autotuning, entry.times.weight_ns(), entry.times.launches}, places.size()});
  std::ranges::stable_sort(places, std::greater(), &CostAndIndex::cost);
  for (size_t first = 0; first < places.size(); ++first) {
    if (places[first].source == first) continue;
    Configuration displaced = std::move(configurations[first]);
    size_t at = first;
    for (size_t source = 0; (source = std::exchange(places[at].source, at)) != first; at = source)
      configurations[at] = std::move(configurations[source]);
    configurations[at] = std::move(displaced);
  }
}

Times count_in(Summary& summary, const TotalsByRun& totals_by_run, std::vector<Times>* by_run) {
  Times last;
  for (const auto& [run, totals] : totals_by_run) {
    last = totals.times();
    add_known(summary.runs[run].gpu_ns, last.total_ns);
    if (by_run == nullptr) continue;
    summary.runs[run].launches += last.launches;
    by_run->resize(summary.runs.size());
    (*by_run)[run] = last;
  }
  const Times times = totals_by_run.size() == 1 ? last : merged(totals_by_run).times();
  add_known(summary.gpu_ns, times.total_ns);
  summary.weight_ns += times.weight_ns();
  return times;
}

// Returns the entry whose launch it shows.
const Entry& add_configuration(Summary& summary, const KernelAnalysis& kernels, const Group& group,
                               bool with_histogram) {
  TotalsByRun folded;
  GridRange range{group.size(), UINT64_MAX, 0};
  const Entry* costliest = group.front();
  double most_ns = 0;
  for (const Entry* entry : group) {
    if (group.size() == 1) break;
    for (const auto& [run, totals] : kernels.of(*entry).totals_by_run) folded[run].merge(totals);
    const uint64_t blocks = entry->launch.grid ? entry->launch.grid->volume() : 0;
    range = {range.grids, std::min(range.min_blocks, blocks), std::max(range.max_blocks, blocks)};
    const double weight_ns = merged(kernels.of(*entry).totals_by_run).times().weight_ns();
    if (weight_ns > most_ns) std::tie(costliest, most_ns) = std::pair(entry, weight_ns);
  }

  Configuration& added = summary.configurations.emplace_back(Configuration{{costliest->launch}});
  added.has_own_stream =
      std::ranges::any_of(group, [&](const Entry* entry) { return kernels.of(*entry).has_own_stream; });
  added.order = static_cast<uint32_t>(summary.configurations.size() - 1);
  if (group.size() > 1) added.grid_range = range;

  const TotalsByRun& totals_by_run = group.size() == 1 ? kernels.of(*costliest).totals_by_run : folded;
  const LaunchTotals of_runs = totals_by_run.size() == 1 ? LaunchTotals{} : merged(totals_by_run);
  const LaunchTotals& all = totals_by_run.size() == 1 ? totals_by_run.begin()->second : of_runs;
  added.times = count_in(summary, totals_by_run, &added.times_by_run);
  added.graph_launches = all.graph_launches;
  uint64_t autotuning_launches = 0;
  for (const Entry* entry : group) autotuning_launches += kernels.of(*entry).autotuning_launches;
  added.is_autotuning = autotuning_launches > 0 && autotuning_launches == all.launches;
  added.serialised_launches = all.serialised_launches;
  if (all.host_calls > 0) added.call_ns = all.host_ns / all.host_calls;
  summary.launches += all.launches;

  if (with_histogram && added.times.median_ns) added.histogram = all.usual().histogram(kHistogramBins);

  added.counters = counters_of(kernels, group);
  add_occupancy(added, *costliest);
  return *costliest;
}

// For each entry, the reason of the first process that has launched it and has one.
std::unordered_map<const Entry*, std::string_view> reasons_for_no_counters(const KernelAnalysis& kernels,
                                                                           const Recording& recording) {
  std::unordered_map<const Entry*, std::string_view> reasons;
  for (const auto& [key, process] : recording.processes) {
    std::string_view why = process.why_no_counters;
    if (why.empty() && process.facts.mode() == wire::MODE_LIGHT) why = "the light mode reads no counters";
    if (why.empty() && process.facts.mode() == wire::MODE_LOG) why = "the log has no measurement";
    if (why.empty()) continue;
    for (const auto& [entry, subtotal] : kernels.of(process).subtotals) reasons.try_emplace(entry, why);
  }
  return reasons;
}

void add_autotuning_note(Summary& summary) {
  double autotuning_ns = 0;
  for (const Configuration& entry : summary.configurations)
    autotuning_ns += entry.is_autotuning ? entry.times.weight_ns() : 0;
  if (autotuning_ns > 0)
    summary.notes.push_back(percent_text(summary.share(autotuning_ns)) +
                            " of GPU time is in kernels that only an autotuner launched. They are listed "
                            "last, and get no advice");
}

// The limit that a refused launch breaks, if it breaks any.
std::optional<std::string> obstacle_of(const Entry& entry, const wire::Rejection& rejection) {
  const LaunchRequest& launch = entry.launch;
  if (!launch.gpu->limits || !launch.block) return std::nullopt;
  occupancy::Request request{launch.grid.value_or(Dim3{}),
                             *launch.block,
                             launch.cluster.value_or(Dim3{}),
                             launch.registers.value_or(0),
                             launch.static_shared_bytes.value_or(0),
                             launch.dynamic_shared_bytes.value_or(0),
                             launch.max_threads_per_block};
  if (rejection.has_max_dynamic_shared_bytes())
    request.kernel_max_dynamic_shared_bytes = rejection.max_dynamic_shared_bytes();
  // The driver admits a cooperative launch by its own count, whatever the GPU could hold.
  uint32_t blocks_per_sm = entry.residency.driver_blocks_per_sm;
  if (blocks_per_sm == 0 && entry.residency.occupancy)
    blocks_per_sm = entry.residency.occupancy->blocks_per_sm;
  if (launch.cooperative && blocks_per_sm > 0)
    request.max_cooperative_blocks = uint64_t{blocks_per_sm} * launch.gpu->sms;
  return occupancy::find_obstacle(*launch.gpu->limits, request);
}

void add_early_start_note(const Recording& recording, Summary& summary) {
  constexpr double kNotableShare = 0.05;
  double early_ns = 0;
  for (const auto& [key, process] : recording.processes) early_ns += static_cast<double>(process.early_ns);
  if (summary.share(early_ns) < kNotableShare) return;
  summary.notes.push_back(
      "some kernels start while the one before them in their stream still runs, as with programmatic "
      "dependent launch. Their times count from its end, which leaves out " +
      duration_text(early_ns));
}

}  // namespace

void KernelAnalysis::snapshot(const Analyses& all, Summary& summary) const {
  const Recording& recording = all.recording;
  const auto reasons = reasons_for_no_counters(*this, recording);
  std::map<Recording::PathKey, std::pair<std::optional<CallSite>, Origin>> first_launches;
  bool has_unknown_carve_out = false;
  const std::vector<Group> groups = fold_grids(*this, recording.entries, all.options.max_grids);
  summary.configurations.reserve(groups.size());
  for (const Group& group : groups) {
    const Entry& entry = add_configuration(summary, *this, group, all.options.with_charts);
    Configuration& added = summary.configurations.back();
    const auto [first, is_new] = first_launches.try_emplace(Recording::path_key(added));
    if (is_new) first->second = {recording.call_site_of(added), recording.origin_of(added)};
    std::tie(added.call_site, added.origin) = first->second;
    if (entry.residency.driver_blocks_per_sm > 0 && !added.theoretical_occupancy)
      has_unknown_carve_out = true;
    if (added.measured_occupancy()) continue;
    const auto why = reasons.find(&entry);
    added.why_not_measured = why == reasons.end() ? "no launch could be measured alone" : why->second;
    if (added.graph_launches == added.times.launches && summary.mode == Mode::kFull)
      added.why_not_measured = "the kernel ran only inside graphs";
  }
  sort_by_cost(summary.configurations);
  add_autotuning_note(summary);
  if (all.options.window.is_whole()) add_early_start_note(recording, summary);
  if (has_unknown_carve_out) {
    summary.notes.emplace_back(
        "the theoretical occupancy is unknown where a preference for L1 or for a small carve-out may limit "
        "it, since the driver need not follow that preference");
  }

  for (const Entry& entry : recording.entries) {
    for (const auto& [error, rejection] : of(entry).rejections)
      summary.rejections.push_back({entry.launch, rejection.count(), error, obstacle_of(entry, rejection),
                                    recording.call_site_of(entry.launch)});
  }
  for (const auto& [key, totals_by_run] : graphs_)
    summary.graphs.push_back({key.first, key.second, count_in(summary, totals_by_run, nullptr)});
  std::ranges::stable_sort(summary.graphs, std::greater(),
                           [](const Graph& graph) { return graph.times.weight_ns(); });
  summary.has_sampled_graphs = has_sampled_graphs_;
}

Configuration KernelAnalysis::figures_of(const Entry& entry) const {
  Configuration configuration{{entry.launch}};
  configuration.times = merged(of(entry).totals_by_run).times();
  configuration.counters = counters_of(*this, {&entry});
  add_occupancy(configuration, entry);
  return configuration;
}

}  // namespace warpwise::reporter
