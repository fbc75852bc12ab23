#include "inject/apply/graph_applier.h"

#include "inject/core/guard.h"
#include "inject/relaunch/tuning_driver.h"

namespace warpwise::inject {
namespace {

// What a kernel node had before a variant was written to it.
struct SavedNode {
  GraphKernel* kernel;
  Shape shape;
  std::optional<CUlaunchAttribute> attribute;
};

void write_shape(CUgraphNode node, Dim3 grid, Dim3 block) {
  CUDA_KERNEL_NODE_PARAMS parameters = parameters_of(node);
  set_shape(parameters, grid, block);
  check(tuning_driver().graph_kernel_node_set_params(node, &parameters));
}

void write_variant(const Variant& variant, SavedNode& saved) {
  CUgraphNode node = saved.kernel->node;
  write_shape(node, variant.grid, variant.block);
  const auto attribute = attribute_for(variant);
  if (!attribute) return;
  CUlaunchAttribute former{attribute->id};
  if (driver().graph_kernel_node_get_attribute(node, former.id, &former.value) != CUDA_SUCCESS) return;
  saved.attribute = former;
  tuning_driver().graph_kernel_node_set_attribute(node, attribute->id, &attribute->value);
}

void restore_node(const SavedNode& saved) {
  write_shape(saved.kernel->node, saved.shape.grid, saved.shape.block);
  if (saved.attribute)
    tuning_driver().graph_kernel_node_set_attribute(saved.kernel->node, saved.attribute->id,
                                                    &saved.attribute->value);
}

void take_shape(GraphKernel& kernel, const Variant& variant) {
  kernel.call.shape.grid = variant.grid;
  kernel.call.shape.block = variant.block;
}

}  // namespace

Decision GraphApplier::decide(const GraphKernel& kernel) {
  if (kernel.call.function == nullptr) return {PlanOutcome::kOtherCode};
  const Decision decision = applier_.decide({kernel.call}, kernel.context);
  return decision.outcome == PlanOutcome::kChanged && !kernel.is_plain ? Decision{PlanOutcome::kNotPlain}
                                                                       : decision;
}

CUresult GraphApplier::call_with_variants(Graph& graph, const Call& call) {
  std::vector<SavedNode> changed;
  for (GraphKernel& kernel : graph.kernels) {
    const Decision decision = decide(kernel);
    kernel.outcome = decision.outcome;
    if (decision.outcome != PlanOutcome::kChanged) continue;
    if (was_read(kernel.node)) {
      kernel.outcome = PlanOutcome::kNodeWasRead;
    } else if (run_guarded([&] {
                 write_variant(decision.variant, changed.emplace_back(SavedNode{&kernel, kernel.call.shape}));
               })) {
      take_shape(kernel, decision.variant);
    } else {
      kernel.outcome = PlanOutcome::kRefused;
    }
  }
  const CUresult result = call();
  for (const SavedNode& saved : changed) run_guarded([&] { restore_node(saved); });
  if (result == CUDA_SUCCESS || changed.empty()) return result;
  for (const SavedNode& saved : changed) {
    saved.kernel->call.shape = saved.shape;
    saved.kernel->outcome = PlanOutcome::kRefused;
  }
  return call();
}

CUresult GraphApplier::call_with_variant(GraphKernel& kernel, CUDA_KERNEL_NODE_PARAMS& parameters,
                                         const Call& call) {
  const Decision decision = decide(kernel);
  kernel.outcome = decision.outcome;
  if (decision.outcome != PlanOutcome::kChanged) return call();
  const CUDA_KERNEL_NODE_PARAMS given = parameters;
  set_shape(parameters, decision.variant.grid, decision.variant.block);
  const CUresult result = call();
  parameters = given;
  if (result == CUDA_SUCCESS) {
    take_shape(kernel, decision.variant);
    return result;
  }
  kernel.outcome = PlanOutcome::kRefused;
  return call();
}

void GraphApplier::note_node_read(CUgraphNode node) {
  const std::lock_guard lock(mutex_);
  read_nodes_.insert(node);
}

bool GraphApplier::was_read(CUgraphNode node) {
  const std::lock_guard lock(mutex_);
  return read_nodes_.contains(node);
}

}  // namespace warpwise::inject
