#include "inject/graphs.h"

#include "inject/driver.h"
#include "inject/launch_call.h"

namespace warpwise::inject {
namespace {

Shape node_shape(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS& parameters) {
  Shape shape = shape_of(parameters);
  CUkernelNodeAttrValue value{};
  if (driver().graph_kernel_node_get_attribute(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &value) ==
      CUDA_SUCCESS) {
    shape.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
  }
  if (driver().graph_kernel_node_get_attribute(node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value) ==
      CUDA_SUCCESS) {
    shape.cooperative = value.cooperative != 0;
  }
  return shape;
}

// An update keeps the topology, so nodes pair up in order, and later calls still name the first graph's.
template <typename Selected>
void replace_configurations(Graphs::Graph& graph, const Graphs::Graph& fresh, Selected selected) {
  auto source = fresh.kernels.begin();
  for (Graphs::Node& node : graph.kernels) {
    if (selected(node))
      node.configuration = source == fresh.kernels.end() ? nullptr : (source++)->configuration;
  }
}

}  // namespace

Configuration* Graphs::configuration_of(const CUDA_KERNEL_NODE_PARAMS& parameters, Shape shape) {
  // The first version of the structure ends before `kern` and `ctx`, and always has `func`.
  const bool by_kernel = parameters.func == nullptr;
  CUcontext context = by_kernel ? parameters.ctx : nullptr;
  if (context == nullptr) context = current_context();
  return handles_.configuration(
      context, by_kernel ? reinterpret_cast<CUfunction>(parameters.kern) : parameters.func, shape);
}

void Graphs::walk(CUgraph graph, CUgraphNode outermost, Graph& found) {
  for (CUgraphNode node : nodes_in(graph)) {
    const CUgraphNodeType type = type_of(node);
    CUgraphNode holder = outermost == nullptr ? node : outermost;

    if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
      Node& kernel = found.kernels.emplace_back(Node{node, holder});
      CUDA_KERNEL_NODE_PARAMS parameters{};
      if (driver().graph_kernel_node_get_params(node, &parameters) != CUDA_SUCCESS) continue;
      std::optional<CurrentContext> current;
      if (parameters.ctx != nullptr) current.emplace(parameters.ctx);
      kernel.configuration = configuration_of(parameters, node_shape(node, parameters));
    } else if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
      walk(child_of(node), holder, found);
    } else if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
      found.has_conditionals = true;
    }
  }
}

void Graphs::instantiated(CUgraphExec executable, CUgraph graph) {
  destroyed(executable);
  auto found = std::make_shared<Graph>();
  walk(graph, nullptr, *found);
  const std::lock_guard lock(mutex_);
  found->id = ++count_;
  graphs_[executable] = std::move(found);
}

void Graphs::updated(CUgraphExec executable, CUgraph graph) {
  Graph fresh;
  walk(graph, nullptr, fresh);
  if (const auto known = find(executable))
    replace_configurations(*known, fresh, [](const Node&) { return true; });
}

void Graphs::kernel_set(CUgraphExec executable, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS& parameters) {
  const auto known = find(executable);
  if (!known) return;
  for (Node& kernel : known->kernels) {
    if (kernel.handle == node)
      kernel.configuration = configuration_of(parameters, node_shape(node, parameters));
  }
}

void Graphs::child_set(CUgraphExec executable, CUgraphNode node, CUgraph child) {
  Graph fresh;
  walk(child, node, fresh);
  if (const auto known = find(executable)) {
    replace_configurations(*known, fresh, [&](const Node& kernel) { return kernel.outermost == node; });
  }
}

void Graphs::enabled_set(CUgraphExec executable, CUgraphNode node, bool enabled) {
  const auto known = find(executable);
  if (!known) return;
  for (Node& kernel : known->kernels) {
    if (kernel.handle == node) kernel.enabled = enabled;
  }
}

void Graphs::destroyed(CUgraphExec executable) {
  const std::lock_guard lock(mutex_);
  graphs_.erase(executable);
}

std::shared_ptr<Graphs::Graph> Graphs::find(CUgraphExec executable) {
  const std::lock_guard lock(mutex_);
  const auto known = graphs_.find(executable);
  return known == graphs_.end() ? nullptr : known->second;
}

}  // namespace warpwise::inject
