#include "inject/graphs/graph_records.h"

#include <algorithm>

#include "inject/platform/clock.h"

namespace warpwise::inject {
namespace {

// Another thread's buffer of records can come this much later.
constexpr uint64_t kLatestRecordNs = 2 * kSecond;

static_assert(+wire::LAUNCH_UNTIMED == +wire::TRANSFER_UNTIMED &&
              +wire::LAUNCH_IN_SAMPLED_GRAPH == +wire::TRANSFER_IN_SAMPLED_GRAPH);

bool is_kernel(const GpuWork& node) { return std::holds_alternative<proto::Launch>(node); }

// `node` as a part of `graph`, with no time of its own.
GpuWork untimed_in(const GraphLaunch& graph, GpuWork node) {
  with_row(node, [&](auto& row) {
    row.flags |= wire::LAUNCH_UNTIMED;
    row.range = graph.range;
    row.start_ns = graph.start_ns;
    row.duration_ns = row.host_ns = 0;
    row.thread = row.site = 0;
  });
  if (is_kernel(node)) std::get<proto::Launch>(node).weight = 0;
  return node;
}

// From the start of its first node to the end of its last.
proto::Launch launch_around(const std::vector<GpuWork>& nodes) {
  proto::Launch graph = with_row(nodes.front(), [](const auto& row) {
    return proto::Launch{0, row.start_ns, 0,        row.stream, wire::LAUNCH_UNTIMED, row.range, row.host_ns,
                         0, row.thread,   row.site, row.call_ns};
  });
  uint64_t start_ns = UINT64_MAX;
  uint64_t end_ns = 0;
  for (const GpuWork& node : nodes) {
    with_row(node, [&](const auto& row) {
      if ((row.flags & wire::LAUNCH_UNTIMED) != 0) return;
      start_ns = std::min(start_ns, row.start_ns);
      end_ns = std::max(end_ns, row.start_ns + row.duration_ns);
    });
  }
  if (end_ns == 0) return graph;
  graph.flags = 0;
  graph.start_ns = start_ns;
  graph.duration_ns = end_ns - start_ns;
  return graph;
}

}  // namespace

void GraphRecords::expect(uint32_t correlation, const Launch& launch) {
  const std::lock_guard lock(mutex_);
  Graph& graph = graphs_[launch.graph];
  by_correlation_[correlation] = {&graph, &graph.launches.emplace_back(Pending{launch, correlation})};
  ++held_;
}

void GraphRecords::cancel(uint32_t correlation) {
  const std::lock_guard lock(mutex_);
  const auto cancelled = by_correlation_.extract(correlation);
  if (!cancelled) return;
  held_ -= 1 + cancelled.mapped().second->records.size();
  cancelled.mapped().first->launches.pop_back();
}

bool GraphRecords::add(uint32_t correlation, const GpuWork& record, uint32_t device) {
  if (held_ == 0) return false;
  const std::lock_guard lock(mutex_);
  const auto found = by_correlation_.find(correlation);
  if (found == by_correlation_.end()) return false;
  auto [graph, pending] = found->second;
  if (std::holds_alternative<GraphLaunch>(record) != (pending->launch.weight == 0)) return false;
  pending->records.push_back(record);
  if (pending->device == 0) pending->device = device;
  pending->overtaken_ns = 0;
  graph->last_correlation = std::max(graph->last_correlation, correlation);
  ++held_;
  return true;
}

void GraphRecords::retire(uint32_t graph) {
  const std::lock_guard lock(mutex_);
  if (const auto found = graphs_.find(graph); found != graphs_.end()) found->second.is_retired = true;
}

// A record can be dropped, and a copy node that is disabled or empty has none. So a launch with too few is
// finished a while after a later one.
bool GraphRecords::is_finished(Graph& graph, uint64_t time_ns) {
  const Pending& first = graph.launches.front();
  const Launch& launch = first.launch;
  if (first.records.size() >= (launch.weight == 0 ? 1 : launch.kernels + launch.copies)) return true;
  if (first.overtaken_ns != 0) return time_ns >= first.overtaken_ns + kLatestRecordNs;
  for (Pending& pending : graph.launches) {
    if (pending.correlation < graph.last_correlation && pending.overtaken_ns == 0)
      pending.overtaken_ns = time_ns;
  }
  return false;
}

void GraphRecords::add_sample(Graph& graph, Pending& sample, std::vector<GpuWork>& events) {
  graph.rows = std::move(sample.records);
  graph.kernels = static_cast<uint32_t>(std::ranges::count_if(graph.rows, is_kernel));
  graph.missing_kernels = sample.launch.kernels - std::min(sample.launch.kernels, graph.kernels);
  if (graph.rows.empty()) return;
  graph.device = sample.device;
  const GraphLaunch whole{launch_around(graph.rows), sample.launch.graph, graph.kernels, graph.device};
  if (whole.device != 0) events.emplace_back(whole);
  for (GpuWork& node : graph.rows) {
    with_row(node, [](auto& row) { row.flags |= wire::LAUNCH_IN_SAMPLED_GRAPH; });
    if (is_kernel(node)) std::get<proto::Launch>(node).weight = sample.launch.weight;
    // A total of the few copies in samples would pass for that of all.
    events.push_back(is_kernel(node) ? node : untimed_in(whole, node));
  }
}

void GraphRecords::add_whole(const Graph& graph, const Pending& whole, std::vector<GpuWork>& events) {
  const uint32_t lost = graph.missing_kernels + (whole.records.empty() ? graph.kernels : 0);
  if (lost > 0) queue_.count_lost_launches(lost);
  if (whole.records.empty()) return;
  const GraphLaunch launch{std::get<GraphLaunch>(whole.records.front()), whole.launch.graph, graph.kernels,
                           whole.device != 0 ? whole.device : graph.device};
  if (launch.device != 0) events.emplace_back(launch);
  for (const GpuWork& node : graph.rows) events.push_back(untimed_in(launch, node));
}

void GraphRecords::note_idle(uint64_t time_ns) {
  const std::lock_guard lock(mutex_);
  for (auto& [key, graph] : graphs_) {
    for (Pending& pending : graph.launches) pending.overtaken_ns = time_ns;
  }
}

bool GraphRecords::has_queued_all() {
  const std::lock_guard lock(mutex_);
  return by_correlation_.empty();
}

bool GraphRecords::queue_finished(uint64_t time_ns, bool is_last) {
  const size_t enough = queue_.capacity<GpuWork>() / 4;
  std::vector<GpuWork> events;
  std::unique_lock lock(mutex_);
  for (auto entry = graphs_.begin(); entry != graphs_.end();) {
    Graph& graph = entry->second;
    while (events.size() < enough && !graph.launches.empty() && (is_last || is_finished(graph, time_ns))) {
      Pending& first = graph.launches.front();
      held_ -= 1 + first.records.size();
      first.launch.weight == 0 ? add_whole(graph, first, events) : add_sample(graph, first, events);
      by_correlation_.erase(first.correlation);
      graph.launches.pop_front();
    }
    entry = graph.is_retired && graph.launches.empty() ? graphs_.erase(entry) : std::next(entry);
  }
  lock.unlock();
  queue_.push<GpuWork>(events);
  return events.size() >= enough;
}

}  // namespace warpwise::inject
