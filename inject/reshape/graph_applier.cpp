#include "inject/reshape/graph_applier.h"

#include "inject/own_work.h"
#include "inject/reshape/graph_nodes.h"
#include "inject/reshape/reshaping_driver.h"

namespace warpwise::inject::reshape {
namespace {

constexpr auto kCarveOut = CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT;

uint64_t& at(FateCounts& counts, Fate fate) { return counts[static_cast<size_t>(fate)]; }

void add(FateCounts& counts, const FateCounts& more) {
  for (size_t fate = 0; fate < counts.size(); ++fate) counts[fate] += more[fate];
}

void write_shape(CUgraphNode node, Dim3 grid, Dim3 block) {
  CUDA_KERNEL_NODE_PARAMS parameters = parameters_of(node);
  set_shape(parameters, grid, block);
  check(cuda().graph_kernel_node_set_params(node, &parameters));
}

}  // namespace

// New shapes in a graph, for the length of one call.
class GraphApplier::Changes {
 public:
  explicit Changes(GraphApplier& owner) : owner_(owner) {}

  Executable make(CUgraph graph) {
    const bool has_plain_edges = plain_edges_of(graph).has_value();
    Executable executable;
    for (CUgraphNode handle : nodes_in(graph)) {
      executable.places[handle] = executable.nodes.size();
      Node& node = executable.nodes.emplace_back();
      const CUgraphNodeType type = type_of(handle);
      if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
        node.is_plain = has_plain_edges && is_plain(handle);
        ++at(node.kernels, change_kernel(handle, node.is_plain));
      } else if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
        for (const Node& inner : make(child_of(handle)).nodes) add(node.kernels, inner.kernels);
      }
    }
    return executable;
  }

  // Returns whether there was anything to undo.
  bool undo() {
    for (const Former& former : formers_) {
      as_own_work([&] {
        write_shape(former.node, former.shape.grid, former.shape.block);
        if (former.carve_out)
          cuda().graph_kernel_node_set_attribute(former.node, kCarveOut, &*former.carve_out);
      });
    }
    return !std::exchange(formers_, {}).empty();
  }

 private:
  struct Former {
    CUgraphNode node;
    Shape shape;
    std::optional<CUkernelNodeAttrValue> carve_out;
  };

  Fate change_kernel(CUgraphNode node, bool is_plain) {
    const CUDA_KERNEL_NODE_PARAMS parameters = parameters_of(node);
    const Decision decision = owner_.applier_.decide(launch_of(parameters), context_of(parameters));
    if (decision.fate != Fate::kChanged) return decision.fate;
    if (!is_plain) return Fate::kNotPlain;
    if (owner_.is_held(node)) return Fate::kHeld;
    Former& former = formers_.emplace_back(Former{node, shape_of(parameters)});
    if (!as_own_work([&] { write_shape(node, decision.shape.grid, decision.shape.block); }))
      return Fate::kRefused;
    CUkernelNodeAttrValue value{};
    if (decision.shape.carve_out_percent &&
        driver().graph_kernel_node_get_attribute(node, kCarveOut, &value) == CUDA_SUCCESS) {
      former.carve_out = value;
      value.sharedMemCarveout = *decision.shape.carve_out_percent;
      cuda().graph_kernel_node_set_attribute(node, kCarveOut, &value);
    }
    return Fate::kChanged;
  }

  GraphApplier& owner_;
  std::vector<Former> formers_;
};

CUresult GraphApplier::call_reshaped(CUgraph graph, const Call& call,
                                     const std::function<void(Executable)>& on_success) {
  Changes changes(*this);
  Executable executable;
  if (!as_own_work([&] { executable = changes.make(graph); })) changes.undo();
  CUresult result = call();
  if (changes.undo() && result != CUDA_SUCCESS) {
    result = call();
    for (Node& node : executable.nodes)
      at(node.kernels, Fate::kRefused) += std::exchange(at(node.kernels, Fate::kChanged), 0);
  }
  if (result == CUDA_SUCCESS) as_own_work([&] { on_success(std::move(executable)); });
  return result;
}

CUresult GraphApplier::instantiate(const CUgraphExec* executable, CUgraph graph, const Call& call) {
  return call_reshaped(graph, call, [&](Executable made) {
    const std::lock_guard lock(mutex_);
    executables_[*executable] = std::move(made);
  });
}

// An update keeps the topology, so nodes pair up in order, and later calls still name the first graph's.
CUresult GraphApplier::update(CUgraphExec executable, CUgraph graph, const Call& call) {
  return call_reshaped(graph, call, [&](const Executable& made) {
    const std::lock_guard lock(mutex_);
    Executable& known = executables_[executable];
    known.nodes.resize(std::max(known.nodes.size(), made.nodes.size()));
    for (size_t place = 0; place < made.nodes.size(); ++place)
      known.nodes[place].kernels = made.nodes[place].kernels;
    known.total.reset();
  });
}

CUresult GraphApplier::set_child(CUgraphExec executable, CUgraphNode node, CUgraph child, const Call& call) {
  return call_reshaped(child, call, [&](const Executable& made) {
    change_node(executable, node, [&](Node& known) {
      known.kernels = {};
      for (const Node& inner : made.nodes) add(known.kernels, inner.kernels);
    });
  });
}

CUresult GraphApplier::set_kernel(CUgraphExec executable, CUgraphNode node,
                                  CUDA_KERNEL_NODE_PARAMS& parameters, const Call& call) {
  bool is_plain = false;
  change_node(executable, node, [&](const Node& known) { is_plain = known.is_plain; });
  Decision decision = applier_.decide(launch_of(parameters), context_of(parameters));
  if (decision.fate == Fate::kChanged && !is_plain) decision.fate = Fate::kNotPlain;
  if (decision.fate == Fate::kChanged) {
    const CUDA_KERNEL_NODE_PARAMS given = parameters;
    set_shape(parameters, decision.shape.grid, decision.shape.block);
    if (call() != CUDA_SUCCESS) decision.fate = Fate::kRefused;
    parameters = given;
  }
  const CUresult result = decision.fate == Fate::kChanged ? CUDA_SUCCESS : call();
  if (result == CUDA_SUCCESS)
    change_node(executable, node, [&](Node& known) { at(known.kernels = {}, decision.fate) = 1; });
  return result;
}

void GraphApplier::change_node(CUgraphExec executable, CUgraphNode node,
                               const std::function<void(Node&)>& change) {
  const std::lock_guard lock(mutex_);
  const auto known = executables_.find(executable);
  if (known == executables_.end() || !known->second.places.contains(node)) return;
  change(known->second.nodes[known->second.places[node]]);
  known->second.total.reset();
}

void GraphApplier::node_read(CUgraphNode node) {
  const std::lock_guard lock(mutex_);
  held_.insert(node);
}

bool GraphApplier::is_held(CUgraphNode node) {
  const std::lock_guard lock(mutex_);
  return held_.contains(node);
}

void GraphApplier::set_enabled(CUgraphExec executable, CUgraphNode node, bool is_enabled) {
  change_node(executable, node, [&](Node& known) { known.is_enabled = is_enabled; });
}

void GraphApplier::launched(CUgraphExec executable) {
  const std::lock_guard lock(mutex_);
  const auto known = executables_.find(executable);
  if (known == executables_.end()) return;
  std::optional<FateCounts>& total = known->second.total;
  if (!total) {
    total.emplace();
    for (const Node& node : known->second.nodes) add(*total, node.is_enabled ? node.kernels : FateCounts());
  }
  for (size_t fate = 0; fate < total->size(); ++fate) applier_.count(static_cast<Fate>(fate), (*total)[fate]);
}

void GraphApplier::destroyed(CUgraphExec executable) {
  const std::lock_guard lock(mutex_);
  executables_.erase(executable);
}

}  // namespace warpwise::inject::reshape
