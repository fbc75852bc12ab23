#pragma once

#include <vector>

#include "inject/reshape/launch.h"

// Reading a graph. Failures throw DriverError.
namespace warpwise::inject::reshape {

using Edge = std::pair<CUgraphNode, CUgraphNode>;

// Empty if any edge lets a kernel start before the one that it follows has ended.
std::optional<std::vector<Edge>> plain_edges_of(CUgraph graph);

CUDA_KERNEL_NODE_PARAMS parameters_of(CUgraphNode node);
// Whether the node has no cluster or cooperation, and cannot be changed from the device.
bool is_plain(CUgraphNode node);
// It has no stream.
Launch launch_of(const CUDA_KERNEL_NODE_PARAMS& parameters);
CUcontext context_of(const CUDA_KERNEL_NODE_PARAMS& parameters);

}  // namespace warpwise::inject::reshape
