#pragma once

#include <functional>

#include "inject/reshape/applier.h"

namespace warpwise::inject::reshape {

// Applies a plan to executable graphs. The application's own graphs keep their shapes, so that it can read a
// node, change its grid and write it back.
class GraphApplier {
 public:
  using Call = std::function<CUresult()>;

  explicit GraphApplier(Applier& applier) : applier_(applier) {}

  // Each makes the call with the new shapes in place and, if the driver refuses that, with the old.
  CUresult instantiate(const CUgraphExec* executable, CUgraph graph, const Call& call);
  CUresult update(CUgraphExec executable, CUgraph graph, const Call& call);
  CUresult set_child(CUgraphExec executable, CUgraphNode node, CUgraph child, const Call& call);
  CUresult set_kernel(CUgraphExec executable, CUgraphNode node, CUDA_KERNEL_NODE_PARAMS& parameters,
                      const Call& call);

  // The application now has pointers to the node's arguments, which writing a shape to it may free.
  void node_read(CUgraphNode node);
  void set_enabled(CUgraphExec executable, CUgraphNode node, bool is_enabled);
  void launched(CUgraphExec executable);
  void destroyed(CUgraphExec executable);

 private:
  // A node at the top of a graph.
  struct Node {
    FateCounts kernels{};
    bool is_plain = false;
    bool is_enabled = true;
  };
  struct Executable {
    std::vector<Node> nodes;
    std::map<CUgraphNode, size_t> places;
    std::optional<FateCounts> total;
  };
  class Changes;

  CUresult call_reshaped(CUgraph graph, const Call& call, const std::function<void(Executable)>& on_success);
  bool is_held(CUgraphNode node);
  void change_node(CUgraphExec executable, CUgraphNode node, const std::function<void(Node&)>& change);

  Applier& applier_;
  std::mutex mutex_;
  std::map<CUgraphExec, Executable> executables_;
  std::set<CUgraphNode> held_;
};

}  // namespace warpwise::inject::reshape
