// The fake driver's stream captures and graphs.

#include <deque>

#include "tests/fake_cuda/fake.h"

struct CUgraphExec_st {
  struct Node {
    CUgraphNode handle;
    CUgraphNode_st copy;
    bool enabled = true;
  };
  std::vector<Node> nodes;
  unsigned long long flags = 0;
  std::vector<CUgraphNode> sinks;
  std::shared_ptr<fake::LaunchOrder> order;
  bool is_traced_whole = false;

  Node& find(CUgraphNode handle) { return *std::ranges::find(nodes, handle, &Node::handle); }
};

namespace {

std::vector<CUgraphNode> sinks_of(const CUgraph_st& graph) {
  std::vector<CUgraphNode> sinks = graph.nodes;
  for (CUgraphNode node : graph.nodes) {
    for (CUgraphNode earlier : node->dependencies) std::erase(sinks, earlier);
  }
  return sinks;
}

bool traces_whole_graphs() { return fake::tool().traces_whole_graphs && fake::tool().traces_whole_graphs(); }

void check_order(CUgraphExec executable, CUstream stream) {
  const bool has_waited = fake::stream_of(stream).has_waited.exchange(false);
  fake::LaunchOrder& order = *executable->order;
  if (order.last_executable != nullptr && order.last_executable != executable &&
      order.last_stream != stream && !has_waited)
    fake::crash("two launches of a graph ran at once");
  order.last_executable = executable;
  order.last_stream = stream;
}

void run_nodes(CUgraphExec executable, CUstream stream, uint32_t correlation, bool is_whole) {
  constexpr uint32_t kGraphId = 2;
  const uint64_t start_ns = fake::take_turn(fake::stream_of(stream), 0);
  const auto device = static_cast<uint32_t>(fake::current_context()->device);
  const uint32_t context = fake::current_context()->uid;
  const uint32_t stream_id = fake::stream_of(stream).id;
  uint64_t end_ns = start_ns;
  for (const auto& node : executable->nodes) {
    if (node.enabled && node.copy.type == CU_GRAPH_NODE_TYPE_KERNEL)
      end_ns += fake::run_kernel(node.copy.parameters, stream, correlation,
                                 is_whole ? fake::kWholeGraph : kGraphId, node.copy.id);
    if (node.enabled && node.copy.type == CU_GRAPH_NODE_TYPE_MEMCPY && !is_whole && fake::tool().copy) {
      fake::tool().copy({{.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                          .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOD,
                          .bytes = 4096,
                          .start = end_ns,
                          .end = end_ns + 1000,
                          .deviceId = device,
                          .contextId = context,
                          .streamId = stream_id,
                          .correlationId = correlation,
                          .graphId = kGraphId}});
    }
  }
  if (!is_whole) return;
  fake::stream_of(stream).busy_until_ns = end_ns;
  fake::tool().graph(
      {CUPTI_ACTIVITY_KIND_GRAPH_TRACE, correlation, start_ns, end_ns, device, kGraphId, context, stream_id});
}

}  // namespace

void fake::announce(CUgraphNode node, CUgraphNode original) {
  static std::atomic<uint64_t> ids{0};
  node->id = ++ids;
  CUpti_GraphData graph{.node = node};
  const CUpti_ResourceData data{.resourceDescriptor = &graph};
  if (!tool().callback) return;
  // A copy is first created like any node.
  tool().callback(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, &data);
  graph.originalNode = original;
  if (original != nullptr)
    tool().callback(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, &data);
}

std::vector<size_t>& fake::parameter_sizes() {
  static std::vector<size_t> sizes{sizeof(CUdeviceptr)};
  return sizes;
}

namespace {

// The caller's may be gone by the time of the launch.
CUDA_KERNEL_NODE_PARAMS with_own_arguments(CUDA_KERNEL_NODE_PARAMS parameters) {
  if (parameters.kernelParams == nullptr) return parameters;
  static auto* const copies = new std::deque<std::pair<std::deque<std::string>, std::vector<void*>>>;
  auto& [values, pointers] = copies->emplace_back();
  for (const size_t bytes : fake::parameter_sizes())
    pointers.push_back(
        values.emplace_back(static_cast<const char*>(parameters.kernelParams[pointers.size()]), bytes)
            .data());
  parameters.kernelParams = pointers.data();
  return parameters;
}

}  // namespace

extern "C" {

// The toolkits differ in which version the plain name means.
CUresult get_dependencies(CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* edges,
                          size_t* count) asm("cuGraphNodeGetDependencies_v2");
CUresult get_dependencies(CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* /*edges*/, size_t* count) {
  if (nodes != nullptr) std::ranges::copy(node->dependencies, nodes);
  *count = node->dependencies.size();
  return fake::outcome("cuGraphNodeGetDependencies");
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
  return fake::traced(CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2, __func__, nullptr, [&](uint32_t) {
    stream->capture = new CUgraph_st;
    fake::count_captures(1);
    return CUDA_SUCCESS;
  });
}

// Of CUDA 13.3, and two that stand for later ones. This CUPTI has no callback for them.
CUresult cuStreamBeginRecaptureToGraph(CUstream stream) {
  stream->capture = new CUgraph_st;
  fake::count_captures(1);
  return CUDA_SUCCESS;
}
CUresult cuStreamBeginLaterCapture(CUstream stream) { return cuStreamBeginRecaptureToGraph(stream); }
CUresult cuCaptureUnderAnotherName(CUstream stream) { return cuStreamBeginRecaptureToGraph(stream); }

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
    const bool is_whole = traces_whole_graphs();
    if (is_whole &&
        (fake::fails("cuGraphInstantiateWithFlags") ||
         std::ranges::count(graph->nodes, CU_GRAPH_NODE_TYPE_CONDITIONAL, &CUgraphNode_st::type) > 0))
      return CUDA_ERROR_NOT_SUPPORTED;
    if (!is_whole) graph->order = std::make_shared<fake::LaunchOrder>();
    *executable = new CUgraphExec_st{
        .flags = flags, .sinks = sinks_of(*graph), .order = graph->order, .is_traced_whole = is_whole};
    for (CUgraphNode node : graph->nodes)
      fake::announce(&(*executable)->nodes.emplace_back(CUgraphExec_st::Node{node, *node}).copy, node);
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  delete executable;
  return fake::outcome(__func__);
}

CUresult cuGraphExecGetFlags(CUgraphExec executable, cuuint64_t* flags) {
  *flags = executable->flags;
  return fake::outcome(__func__);
}

CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo* /*outcome*/) {
  const std::function<void(CUgraphNode, CUgraphNode)> pair_up = [&](CUgraphNode old, CUgraphNode fresh) {
    CUgraphNode_st& copy = executable->find(old).copy;
    const uint64_t id = copy.id;
    (copy = *fresh).id = id;
    for (size_t index = 0; index < old->dependencies.size(); ++index)
      pair_up(old->dependencies[index], fresh->dependencies.at(index));
  };
  const std::vector<CUgraphNode> sinks = sinks_of(*graph);
  for (size_t index = 0; index < sinks.size(); ++index) pair_up(executable->sinks.at(index), sinks[index]);
  return CUDA_SUCCESS;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* parameters) {
  if (node->is_destroyed) fake::crash("a node was named after it had been destroyed");
  return fake::traced(CUPTI_DRIVER_TRACE_CBID_cuGraphExecKernelNodeSetParams_v2, __func__, nullptr,
                      [&](uint32_t) {
                        if (executable->is_traced_whole && fake::fails("cuGraphExecKernelNodeSetParams"))
                          return CUDA_ERROR_UNKNOWN;
                        executable->find(node).copy.parameters = with_own_arguments(*parameters);
                        return CUDA_SUCCESS;
                      });
}

CUresult cuGraphNodeSetEnabled(CUgraphExec executable, CUgraphNode node, unsigned enabled) {
  executable->find(node).enabled = enabled != 0;
  return CUDA_SUCCESS;
}

// A graph's kernels get no callbacks, and share the correlation id of its launch.
CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  const cuGraphLaunch_params given{executable, stream};
  return fake::traced(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, __func__, &given, [&](uint32_t correlation) {
    const bool is_whole = traces_whole_graphs();
    if (is_whole && !executable->is_traced_whole)
      fake::crash("a graph that was made for tracing nodes was traced whole");
    check_order(executable, stream);
    run_nodes(executable, stream, correlation, is_whole);
    return CUDA_SUCCESS;
  });
}
}
