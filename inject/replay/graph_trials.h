#pragma once

#include "inject/core/executable_graphs.h"
#include "inject/replay/trials.h"

// Trials on the kernels of graphs. For one launch the graph is cut in three: all that the kernel waits for,
// the kernel, and the rest. The parts come from a clone, so a graph that has been updated since it was
// instantiated, or that the driver will not clone, is not tried.
namespace warpwise::inject {

// For a graph that has just been instantiated. If the tuner wants any of its kernels, it sets their
// `clone_node` and returns the clone.
std::shared_ptr<CUgraph_st> clone_for_trials(Trials& trials, CUgraphExec executable, CUgraph handle,
                                             Graph& graph);

// Offers each wanted kernel to the tuner. Empty if the graph is still to be launched.
std::optional<CUresult> offer_graph(Trials& trials, const ExecutableGraph& executable, CUstream stream);

}  // namespace warpwise::inject
