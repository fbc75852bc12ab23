// The fake driver's stream captures and graphs.

#include "tests/fake_cuda/fake.h"

struct CUgraphExec_st {
  struct Node {
    CUgraphNode handle;
    CUgraphNode_st copy;
    bool enabled = true;
  };
  std::vector<Node> nodes;
  unsigned long long flags = 0;

  Node& find(CUgraphNode handle) { return *std::ranges::find(nodes, handle, &Node::handle); }
};

extern "C" {

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
  return fake::traced(CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2, __func__, nullptr, [&](uint32_t) {
    stream->capture = new CUgraph_st;
    fake::count_captures(1);
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return fake::traced(CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture, __func__, nullptr, [&](uint32_t) {
    *graph = stream->capture;
    stream->capture = nullptr;
    fake::count_captures(-1);
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  if (fake::fails(__func__)) return CUDA_ERROR_UNKNOWN;
  if (nodes != nullptr) std::ranges::copy(graph->nodes, nodes);
  *count = graph->nodes.size();
  return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  *type = node->type;
  return fake::fails(__func__) ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* parameters) {
  *parameters = node->parameters;
  return fake::fails(__func__) ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  const cuGraphInstantiateWithFlags_params given{executable, graph, flags};
  return fake::traced(CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags, __func__, &given, [&](uint32_t) {
    *executable = new CUgraphExec_st{.flags = flags};
    for (CUgraphNode node : graph->nodes) (*executable)->nodes.push_back({node, *node});
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphExecGetFlags(CUgraphExec executable, cuuint64_t* flags) {
  *flags = executable->flags;
  return fake::outcome(__func__);
}

CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo* /*outcome*/) {
  for (size_t index = 0; index < graph->nodes.size(); ++index)
    executable->nodes.at(index).copy = *graph->nodes[index];
  return CUDA_SUCCESS;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* parameters) {
  executable->find(node).copy.parameters = *parameters;
  return CUDA_SUCCESS;
}

CUresult cuGraphNodeSetEnabled(CUgraphExec executable, CUgraphNode node, unsigned enabled) {
  executable->find(node).enabled = enabled != 0;
  return CUDA_SUCCESS;
}

// A graph's kernels get no callbacks, and share the correlation id of its launch.
CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  const cuGraphLaunch_params given{executable, stream};
  return fake::traced(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, __func__, &given, [&](uint32_t correlation) {
    for (const auto& node : executable->nodes) {
      if (node.enabled && node.copy.type == CU_GRAPH_NODE_TYPE_KERNEL)
        fake::run_kernel(node.copy.parameters, stream, correlation, 2);
    }
    return CUDA_SUCCESS;
  });
}
}
