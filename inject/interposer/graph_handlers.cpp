#include <bit>
#include <cstring>

#include "inject/interposer/handlers.h"
#include "inject/interposer/passage.h"
#include "inject/own_work.h"

namespace warpwise::inject::handlers {
namespace {

// A change to an executable graph, which the tuner's copy does not get.
class Update : public Reshaping {
 public:
  explicit Update(CUgraphExec executable) {
    if (graph_trials() != nullptr) as_own_work([&] { graph_trials()->forget(executable); });
  }
};

// `call` passes on the parameters, which are a copy that a plan may change.
template <typename Call>
CUresult set_kernel(CUgraphExec executable, CUgraphNode node, CUDA_KERNEL_NODE_PARAMS& parameters,
                    Call call) {
  const Update update(executable);
  const auto recorded = [&] {
    return on_success(call,
                      [&](Session& session) { session.graphs.kernel_set(executable, node, parameters); });
  };
  reshape::GraphApplier* applier = update.graph_applier();
  return applier == nullptr ? recorded()
                            : applier->set_kernel(executable, node, parameters, std::ref(recorded));
}

template <typename Call>
CUresult set_child(CUgraphExec executable, CUgraphNode node, CUgraph child, Call call) {
  const Update update(executable);
  const auto recorded = [&] {
    return on_success(call, [&](Session& session) { session.graphs.child_set(executable, node, child); });
  };
  reshape::GraphApplier* applier = update.graph_applier();
  return applier == nullptr ? recorded() : applier->set_child(executable, node, child, std::ref(recorded));
}

}  // namespace

CUresult graph_launch(Real<CUgraphExec, CUstream> next, CUgraphExec executable, CUstream stream) {
  const Reshaping reshaping;
  CUstream named = explicit_stream(stream, next.per_thread);
  std::optional<CUresult> in_parts;
  if (reshape::GraphTrials* trials = reshaping.graph_trials())
    as_own_work([&] { in_parts = runs_here(named) ? trials->offer(executable, named) : std::nullopt; });
  if (in_parts) return *in_parts;

  const auto passage = reshape::pass_gate();
  const CUresult result = submit([&] { return next(executable, stream); }, executable, named);
  if (result == CUDA_SUCCESS && reshaping.graph_applier() != nullptr)
    reshaping.graph_applier()->launched(executable);
  return result;
}

CUresult graph_instantiate(Real<CUgraphExec*, CUgraph, Word, Word, Word> next, CUgraphExec* executable,
                           CUgraph graph, Word third, Word fourth, Word fifth) {
  const Reshaping reshaping;
  const auto recorded = [&] {
    return on_success([&] { return next(executable, graph, third, fourth, fifth); },
                      [&](Session& session) { session.graphs.instantiated(*executable, graph); });
  };
  if (reshape::GraphApplier* applier = reshaping.graph_applier())
    return applier->instantiate(executable, graph, std::ref(recorded));
  const CUresult result = recorded();
  if (result == CUDA_SUCCESS && reshaping.graph_trials() != nullptr)
    as_own_work([&] { reshaping.graph_trials()->instantiated(*executable, graph); });
  return result;
}

CUresult graph_update(Real<CUgraphExec, CUgraph, Word, Word> next, CUgraphExec executable, CUgraph graph,
                      Word third, Word fourth) {
  const Update update(executable);
  const auto recorded = [&] {
    return on_success([&] { return next(executable, graph, third, fourth); },
                      [&](Session& session) { session.graphs.updated(executable, graph); });
  };
  reshape::GraphApplier* applier = update.graph_applier();
  return applier == nullptr ? recorded() : applier->update(executable, graph, std::ref(recorded));
}

CUresult graph_set_kernel(Real<CUgraphExec, CUgraphNode, const CUDA_KERNEL_NODE_PARAMS*> next,
                          CUgraphExec executable, CUgraphNode node,
                          const CUDA_KERNEL_NODE_PARAMS* parameters) {
  if (parameters == nullptr) return next(executable, node, parameters);
  // The first version of the structure ends before `kern`, and always has `func`.
  CUDA_KERNEL_NODE_PARAMS copy{};
  std::memcpy(&copy, parameters,
              parameters->func == nullptr ? sizeof copy : offsetof(CUDA_KERNEL_NODE_PARAMS, kern));
  const bool is_reshaping = reshape::active() != nullptr;
  return set_kernel(executable, node, copy,
                    [&] { return next(executable, node, is_reshaping ? &copy : parameters); });
}

CUresult graph_set_node(Real<CUgraphExec, CUgraphNode, CUgraphNodeParams*> next, CUgraphExec executable,
                        CUgraphNode node, CUgraphNodeParams* parameters) {
  const auto call = [&] { return next(executable, node, parameters); };
  if (parameters == nullptr) return call();
  if (parameters->type == CU_GRAPH_NODE_TYPE_GRAPH)
    return set_child(executable, node, parameters->graph.graph, call);
  if (parameters->type != CU_GRAPH_NODE_TYPE_KERNEL) {
    const Update update(executable);
    return call();
  }
  auto kernel = std::bit_cast<CUDA_KERNEL_NODE_PARAMS>(parameters->kernel);
  return set_kernel(executable, node, kernel, [&] {
    CUgraphNodeParams copy = *parameters;
    copy.kernel = std::bit_cast<decltype(copy.kernel)>(kernel);
    return next(executable, node, &copy);
  });
}

CUresult graph_set_child(Real<CUgraphExec, CUgraphNode, CUgraph> next, CUgraphExec executable,
                         CUgraphNode node, CUgraph child) {
  return set_child(executable, node, child, [&] { return next(executable, node, child); });
}

CUresult graph_set_other(Real<CUgraphExec, Word, Word, Word> next, CUgraphExec executable, Word node,
                         Word third, Word fourth) {
  const Update update(executable);
  return next(executable, node, third, fourth);
}

CUresult graph_set_enabled(Real<CUgraphExec, CUgraphNode, unsigned> next, CUgraphExec executable,
                           CUgraphNode node, unsigned enabled) {
  const Update update(executable);
  const CUresult result =
      on_success([&] { return next(executable, node, enabled); },
                 [&](Session& session) { session.graphs.enabled_set(executable, node, enabled != 0); });
  if (result == CUDA_SUCCESS && update.graph_applier() != nullptr)
    update.graph_applier()->set_enabled(executable, node, enabled != 0);
  return result;
}

CUresult graph_read_node(Real<CUgraphNode, Word> next, CUgraphNode node, Word parameters) {
  const Reshaping reshaping;
  if (reshaping.graph_applier() != nullptr) as_own_work([&] { reshaping.graph_applier()->node_read(node); });
  return next(node, parameters);
}

CUresult graph_destroy(Real<CUgraphExec> next, CUgraphExec executable) {
  const Update update(executable);
  if (update.graph_applier() != nullptr) update.graph_applier()->destroyed(executable);
  return before([&](Session& session) { session.graphs.destroyed(executable); },
                [&] { return next(executable); });
}

}  // namespace warpwise::inject::handlers
