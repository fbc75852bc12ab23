#include "inject/reshape/graph_nodes.h"

#include "inject/reshape/reshaping_driver.h"

namespace warpwise::inject::reshape {

std::optional<std::vector<Edge>> plain_edges_of(CUgraph graph) {
  size_t count = 0;
  if (cuda().graph_get_edges(graph, nullptr, nullptr, &count) != CUDA_SUCCESS) return std::nullopt;
  std::vector<CUgraphNode> from(count);
  std::vector<CUgraphNode> to(count);
  if (count > 0 && cuda().graph_get_edges(graph, from.data(), to.data(), &count) != CUDA_SUCCESS)
    return std::nullopt;
  std::vector<Edge> edges;
  edges.reserve(count);
  for (size_t index = 0; index < count; ++index) edges.emplace_back(from[index], to[index]);
  return edges;
}

CUDA_KERNEL_NODE_PARAMS parameters_of(CUgraphNode node) {
  CUDA_KERNEL_NODE_PARAMS parameters{};
  check(driver().graph_kernel_node_get_params(node, &parameters));
  return parameters;
}

bool is_plain(CUgraphNode node) {
  // One that this driver or GPU does not know stays 0.
  const auto attribute = [&](CUkernelNodeAttrID id) {
    CUkernelNodeAttrValue value{};
    driver().graph_kernel_node_get_attribute(node, id, &value);
    return value;
  };
  return attribute(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative == 0 &&
         attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim.x == 0 &&
         attribute(CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE)
                 .deviceUpdatableKernelNode.deviceUpdatable == 0;
}

Launch launch_of(const CUDA_KERNEL_NODE_PARAMS& parameters) {
  CUfunction function =
      parameters.func == nullptr ? reinterpret_cast<CUfunction>(parameters.kern) : parameters.func;
  return {{function, shape_of(parameters)}, parameters.kernelParams, parameters.extra};
}

CUcontext context_of(const CUDA_KERNEL_NODE_PARAMS& parameters) {
  return parameters.ctx == nullptr ? current_context() : parameters.ctx;
}

}  // namespace warpwise::inject::reshape
