#include "reporter/analysis/calls.h"

#include <ranges>

#include "reporter/analysis/analyses.h"
#include "reporter/analysis/autotuning.h"
#include "reporter/model/units.h"
#include "reporter/names/call_frames.h"
#include "reporter/names/distinct_names.h"

namespace warpwise::reporter {
namespace {

class CallTreeBuilder {
 public:
  // A path of null is unknown.
  size_t node_of(const CallPath* path, const KernelName* kernel) {
    if (path == nullptr) return child(kTop, CallFrame::unknown());
    const auto [known, added] = paths_.try_emplace({path, path->has_python ? nullptr : kernel}, kTop);
    if (!added) return known->second;
    for (CallFrame& frame : shown_frames(*path, kernel))
      known->second = child(known->second, std::move(frame));
    if (known->second == kTop) known->second = child(kTop, CallFrame::unknown());
    return known->second;
  }

  size_t child(size_t parent, CallFrame frame) {
    const auto [known, added] = nodes_[parent].children.try_emplace(std::move(frame), nodes_.size());
    if (added) nodes_.push_back({parent, &known->first});
    return known->second;
  }

  size_t node_of_idle_time(const TimeAnalysis::IdleKey& key, const Process& process) {
    const auto [path, kernel] = process.site(key.native_site != 0 ? key.native_site : key.site);
    size_t node = node_of(path, kernel);
    // A sample of native code has no callers, so it is shown under the CUDA call that came next.
    if (key.native_site != 0) {
      node = child(node, {CallFrame::kNative, "(host code before this call)"});
      for (CallFrame& frame : sampled_frames(process.site(key.site).path))
        node = child(node, std::move(frame));
    }
    // A loader or a compiler shows in the path itself.
    if (key.state != wire::HOST_GIL && key.state != wire::HOST_GC && key.state != wire::HOST_IO) return node;
    return child(node, {CallFrame::kNative, '(' + std::string(state_words(key.state)) + ')'});
  }

  void add(size_t node, const CallCost& cost) { nodes_[node].own += cost; }

  // The kernel's hottest lines take their shares of its time.
  void add_kernel(size_t node, CallCost cost, const KernelSamples* samples) {
    constexpr double kLeastShare = 0.01;
    const auto kernel_ns = static_cast<double>(cost.timed_ns.value_or(0));
    for (const HotLine& line : samples == nullptr ? std::span<const HotLine>() : samples->lines) {
      const uint64_t line_ns =
          std::min(static_cast<uint64_t>(line.share * kernel_ns), cost.timed_ns.value_or(0));
      if (line.share < kLeastShare || line_ns == 0) break;
      add(child(node, {CallFrame::kKernel, nodes_[node].frame->name, line.file, line.line}),
          {.timed_ns = line_ns});
      cost.timed_ns = cost.timed_ns.value_or(0) - line_ns;
    }
    add(node, cost);
  }

  // A path can be too long for recursion.
  std::vector<Call> calls() {
    std::vector<CallCost> totals(nodes_.size());
    std::vector<size_t> sizes(nodes_.size(), 1);
    for (size_t node = nodes_.size() - 1; node != kTop; --node) {
      totals[nodes_[node].parent] += totals[node] += nodes_[node].own;
      sizes[nodes_[node].parent] += sizes[node];
    }
    std::vector<Call> calls;
    calls.reserve(nodes_.size() - 1);
    std::vector<std::pair<size_t, std::optional<size_t>>> waiting{
        {kTop, std::nullopt}};  // with the parent's place
    while (!waiting.empty()) {
      auto [node, parent] = waiting.back();
      waiting.pop_back();
      if (node != kTop) {
        calls.push_back({*nodes_[node].frame, parent, parent ? calls[*parent].depth + 1 : 0,
                         calls.size() + sizes[node], totals[node], nodes_[node].own});
        parent = calls.size() - 1;
      }
      const size_t first = waiting.size();
      for (const auto& [frame, below] : std::views::reverse(nodes_[node].children))
        waiting.emplace_back(below, parent);
      std::ranges::stable_sort(std::span(waiting).subspan(first), {},
                               [&](const auto& entry) { return totals[entry.first].weight_ns(); });
    }
    return calls;
  }

 private:
  static constexpr size_t kTop = 0;  // above the roots

  struct Node {
    size_t parent = kTop;
    const CallFrame* frame = nullptr;
    CallCost own;
    std::map<CallFrame, size_t> children;
  };

  std::deque<Node> nodes_ = std::deque<Node>(1);
  std::map<std::pair<const CallPath*, const KernelName*>, size_t> paths_;
};

bool lacks_whole_python_paths(const Process& process) {
  return process.facts.mode() != wire::MODE_IMPORTED && !process.facts.has_whole_python_paths() &&
         std::ranges::any_of(process.sites, [](const auto& site) { return site.second.path->has_python; });
}

}  // namespace

void CallAnalysis::add(Source& source, Rows<proto::Launch> launches) {
  auto& last_used = last_used_[&source];
  last_used.resize(source.places);
  auto& subtotals = subtotals_[source.process];
  for (const proto::Launch& launch : launches) {
    const Source::Configuration& configuration = source.ids.configurations.at(launch.configuration);
    auto& [site, xla_range, subtotal] = last_used[configuration.place];
    const uint32_t range = source.has_xla_ranges && !is_autotuning(source, launch) ? launch.range : 0;
    // The kernels of a graph that was timed whole have no site, and repeat those of its last sample.
    const bool repeats = launch.is(wire::LAUNCH_IN_SAMPLED_GRAPH) && launch.thread == 0;
    const uint32_t own_site = launch.captured_site != 0 ? launch.captured_site : launch.site;
    if (subtotal == nullptr || ((site != own_site || xla_range != range) && (!repeats || own_site != 0))) {
      site = own_site;
      xla_range = range;
      subtotal = &subtotals[{site, source.ids.range(range), configuration.entry}];
    }
    subtotal->add(launch);
  }
}

void CallAnalysis::merge(CallAnalysis& file, const Moves& moves) {
  for (const auto& [process, given] : file.subtotals_) {
    auto& subtotals = subtotals_[moves.processes.at(process)];
    for (const auto& [key, subtotal] : given)
      subtotals[{key.site, key.xla_range, moves.entries.at(key.entry)}].merge(subtotal);
  }
}

void CallAnalysis::snapshot(const Analyses& all, Summary& summary) const {
  const DistinctNames names(summary);
  CallTreeBuilder tree;
  CallProfile& profile = summary.calls.emplace();
  std::unordered_map<const Entry*, std::optional<double>> sampled_launch_ns;
  std::unordered_map<const KernelName*, const KernelSamples*> samples;
  for (const Configuration& entry : summary.configurations)
    samples[entry.name.get()] = entry.usable_samples();
  bool lacks_host_side = false;
  bool has_two_frames_of_python = false;
  for (const Process* process : all.recording.ordered_processes()) {
    has_two_frames_of_python = has_two_frames_of_python || lacks_whole_python_paths(*process);
    const auto idle_by_site = all.get<TimeAnalysis>().idle_by_site(*process);
    for (const auto& [key, subtotal] : kept_for(subtotals_, *process)) {
      const auto& [site, xla_range, entry] = key;
      const bool is_sampled = subtotal.sampled_launches > 0;
      if (is_sampled && !sampled_launch_ns.contains(entry))
        sampled_launch_ns[entry] =
            merged(all.get<KernelAnalysis>().of(*entry).totals_by_run).sampled_launch_ns();
      const bool takes_first_path = site == 0 && !idle_by_site;
      lacks_host_side = lacks_host_side || takes_first_path;
      const KernelName& kernel = *entry->launch.name;
      size_t caller = tree.node_of(
          takes_first_path ? all.recording.first_path_of(entry->launch) : process->site(site).path, &kernel);
      if (xla_range != nullptr) {
        for (CallFrame& frame : xla_frames(*xla_range)) caller = tree.child(caller, std::move(frame));
      }
      tree.add_kernel(
          tree.child(caller, {CallFrame::kKernel, names[kernel]}),
          {subtotal.launches, subtotal.total_ns(is_sampled ? sampled_launch_ns[entry] : std::nullopt), 0,
           is_sampled},
          samples[&kernel]);
    }
    // Each run has a peak of its own.
    if (process->run + 1 == all.recording.runs.size()) {
      for (const MemoryHistory::Holding& live : all.get<MemoryAnalysis>().at_peaks(*process)) {
        profile.has_memory = true;
        tree.add(tree.node_of(process->site(live.site).path, nullptr), {.peak_bytes = live.bytes});
      }
    }
    if (!idle_by_site) continue;
    profile.has_idle_time = true;
    profile.host_samples += idle_by_site->host_samples;
    for (const auto& [site, idle_ns] : idle_by_site->at_calls_ns) {
      const auto [path, kernel] = process->site(site);
      tree.add(tree.node_of(path, kernel), {.idle_at_calls_ns = idle_ns});
    }
    for (const auto& [key, idle_ns] : idle_by_site->idle_ns)
      tree.add(tree.node_of_idle_time(key, *process), {.idle_ns = idle_ns});
  }
  for (const Graph& graph : summary.graphs) {
    if (!graph.times.total_ns) continue;
    tree.add(tree.child(tree.node_of(nullptr, nullptr), {CallFrame::kKernel, graph.label()}),
             {0, graph.times.total_ns, 0, true});
  }
  profile.calls = tree.calls();

  if (lacks_host_side)
    profile.caveats.emplace_back(
        "Without the host's calls, each kernel counts for the path of its first launch, and idle time has no "
        "path");
  if (std::ranges::any_of(profile.calls, [](const Call& call) { return call.own.is_sampled; }))
    profile.caveats.emplace_back("Some times are from a sample of launches (*)");
  if (std::ranges::any_of(profile.calls, [](const Call& call) { return call.frame.is_line_of_kernel(); }))
    profile.caveats.emplace_back(
        "The lines of a kernel share its time by their samples (*), which are of all its launches");
  if (profile.host_samples > 0)
    profile.caveats.push_back("Idle time in host code is shared among calls and modules by " +
                              counted(profile.host_samples, "sample") +
                              ". An operator gets the idle time before its CUDA calls");
  if (has_two_frames_of_python)
    profile.caveats.emplace_back(
        "Of Python's frames, the recording has only your innermost line and the function that it called");
}

}  // namespace warpwise::reporter
