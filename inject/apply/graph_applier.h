#pragma once

#include <functional>

#include "inject/apply/applier.h"

namespace warpwise::inject {

// Applies a plan to executable graphs. The application's own graphs keep their shapes and code, so that it
// can read a node, change its grid and write it back.
class GraphApplier {
 public:
  using Call = std::function<CUresult()>;

  explicit GraphApplier(Applier& applier) : applier_(applier) {}

  // Each makes the call with the plan's variants in place and, if the driver refuses that, with the
  // originals. Each kernel is left with its outcome, and with the function and the shape that it will run
  // with.
  CUresult call_with_variants(Graph& graph, const Call& call);
  // `parameters` are those that the call passes on.
  CUresult call_with_variant(GraphKernel& kernel, CUDA_KERNEL_NODE_PARAMS& parameters, const Call& call);

  // The application now has pointers to the node's arguments, which writing a shape to it may free.
  void note_node_read(CUgraphNode node);

 private:
  Decision decide(const GraphKernel& kernel, const CUDA_KERNEL_NODE_PARAMS& parameters);
  bool was_read(CUgraphNode node);

  Applier& applier_;
  std::mutex mutex_;
  std::set<CUgraphNode> read_nodes_;
};

}  // namespace warpwise::inject
