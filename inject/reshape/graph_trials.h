#pragma once

#include "inject/reshape/reshaping_driver.h"
#include "inject/reshape/trials.h"

namespace warpwise::inject::reshape {

// Trials on the kernels of graphs. For one launch the graph is cut in three: all that the kernel waits for,
// the kernel, and the rest. That takes a copy of the graph, so one that has been updated since it was
// instantiated, or that the driver will not copy, is left whole.
class GraphTrials {
 public:
  explicit GraphTrials(Trials& trials) : trials_(trials) {}

  void instantiated(CUgraphExec executable, CUgraph graph);
  void forget(CUgraphExec executable);
  // Empty if the graph is still to be launched.
  std::optional<CUresult> offer(CUgraphExec executable, CUstream stream);

 private:
  struct Copy {
    Owned<CUgraph> graph{cuda().graph_destroy};
    std::vector<CUgraphNode> wanted;
  };

  Trials& trials_;
  std::mutex mutex_;
  std::map<CUgraphExec, std::shared_ptr<Copy>> copies_;
};

}  // namespace warpwise::inject::reshape
