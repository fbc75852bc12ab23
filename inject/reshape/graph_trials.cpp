#include "inject/reshape/graph_trials.h"

#include "inject/own_work.h"
#include "inject/reshape/graph_nodes.h"

namespace warpwise::inject::reshape {
namespace {

std::set<CUgraphNode> ancestors_of(CUgraphNode node, CUgraph graph) {
  std::multimap<CUgraphNode, CUgraphNode> parents;
  for (const auto& [from, to] : plain_edges_of(graph).value_or(std::vector<Edge>()))
    parents.emplace(to, from);
  std::set<CUgraphNode> ancestors;
  for (std::vector<CUgraphNode> pending = {node}; !pending.empty();) {
    const auto [first, last] = parents.equal_range(pending.back());
    pending.pop_back();
    for (auto edge = first; edge != last; ++edge) {
      if (ancestors.insert(edge->second).second) pending.push_back(edge->second);
    }
  }
  return ancestors;
}

template <typename Keeps>
void instantiate_part(Owned<CUgraphExec>& executable, CUgraph graph, Keeps keeps) {
  Owned<CUgraph> part(cuda().graph_destroy);
  check(cuda().graph_clone(part.place(), graph));
  for (CUgraphNode node : nodes_in(graph)) {
    if (keeps(node)) continue;
    CUgraphNode twin = nullptr;
    check(cuda().graph_node_find_in_clone(&twin, node, part.get()));
    check(cuda().graph_destroy_node(twin));
  }
  check(cuda().graph_instantiate(executable.place(), part.get(), 0));
}

// A graph's own allocations outlive its launches, and reach other kernels as pointers.
void map_allocations(CUgraph graph, MemoryMap& memory) {
  for (CUgraphNode node : nodes_in(graph)) {
    const CUgraphNodeType type = type_of(node);
    if (type == CU_GRAPH_NODE_TYPE_GRAPH) map_allocations(child_of(node), memory);
    if (type != CU_GRAPH_NODE_TYPE_MEM_ALLOC) continue;
    CUDA_MEM_ALLOC_NODE_PARAMS parameters{};
    check(cuda().graph_mem_alloc_node_get_params(node, &parameters));
    memory.add({parameters.dptr, parameters.bytesize}, MemoryMap::Kind::kOfGraph);
  }
}

// Its kernels can launch it again, which they could not do from a part.
bool is_launched_from_device(CUgraphExec executable) {
  cuuint64_t flags = 0;
  check(cuda().graph_exec_get_flags(executable, &flags));
  return (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0;
}

}  // namespace

void GraphTrials::instantiated(CUgraphExec executable, CUgraph graph) {
  forget(executable);
  if (!as_own_work([&] { map_allocations(graph, trials_.memory); }))
    trials_.memory.add_hazard("warpwise could not read what memory a graph allocates");
  auto copy = std::make_shared<Copy>();
  const bool can_cut = !is_launched_from_device(executable) && plain_edges_of(graph) &&
                       cuda().graph_clone(copy->graph.place(), graph) == CUDA_SUCCESS;
  for (CUgraphNode node : nodes_in(can_cut ? copy->graph.get() : graph)) {
    if (type_of(node) != CU_GRAPH_NODE_TYPE_KERNEL) continue;
    const CUDA_KERNEL_NODE_PARAMS parameters = parameters_of(node);
    if (context_of(parameters) != current_context()) return;
    if (trials_.meet(launch_of(parameters).call.function) && can_cut && is_plain(node))
      copy->wanted.push_back(node);
  }
  const std::lock_guard lock(mutex_);
  if (!copy->wanted.empty()) copies_[executable] = std::move(copy);
}

void GraphTrials::forget(CUgraphExec executable) {
  const std::lock_guard lock(mutex_);
  copies_.erase(executable);
}

std::optional<CUresult> GraphTrials::offer(CUgraphExec executable, CUstream stream) {
  std::unique_lock lock(mutex_);
  const auto found = copies_.find(executable);
  if (found == copies_.end()) return std::nullopt;
  const std::shared_ptr<Copy> copy = found->second;
  lock.unlock();

  for (CUgraphNode node : copy->wanted) {
    const Launch launch = launch_of(parameters_of(node));
    Owned<CUgraphExec> before(cuda().graph_exec_destroy);
    Owned<CUgraphExec> after(cuda().graph_exec_destroy);
    bool is_cut = false;
    uint64_t patience_ns = 0;
    const bool has_launched = trials_.offer(launch, [&](uint64_t given_ns) {
      patience_ns = given_ns;
      const std::set<CUgraphNode> ancestors = ancestors_of(node, copy->graph.get());
      instantiate_part(before, copy->graph.get(),
                       [&](CUgraphNode other) { return ancestors.contains(other); });
      instantiate_part(after, copy->graph.get(),
                       [&](CUgraphNode other) { return other != node && !ancestors.contains(other); });
      check(cuda().graph_launch(before.get(), stream));
      is_cut = true;
    });
    if (!is_cut) continue;
    const Gate::Passage passage(&trials_.gate);
    CUresult result = has_launched
                          ? CUDA_SUCCESS
                          : launch_as(launch, {launch.call.shape.grid, launch.call.shape.block}, stream);
    if (result == CUDA_SUCCESS) result = cuda().graph_launch(after.get(), stream);
    // The graph's next launch may be on another stream, and must follow this one.
    wait_until_idle(current_context(), patience_ns);
    return result;
  }
  return std::nullopt;
}

}  // namespace warpwise::inject::reshape
