#pragma once

#include <functional>

#include "inject/reshape/gate.h"
#include "inject/reshape/launch.h"
#include "inject/reshape/memory_map.h"
#include "inject/reshape/modules.h"
#include "proto/tuning_channel.h"

namespace warpwise::inject::reshape {

class Replay;

// The library's side of `tune`: offers launches to the tuner, and carries out its orders.
class Trials {
 public:
  // Starts the work that comes before a launch. It is told how long the tuner will wait for the GPU.
  using Prepare = std::function<void(uint64_t patience_ns)>;

  // Greets the tuner. Throws if there is none.
  Trials(std::string socket_path, bool has_other_ranks, Modules& modules);
  [[nodiscard]] bool is_wanted() const { return !wanted_.empty(); }

  // Notes that the current context may have work of its own.
  void meet_context();
  // Notes a kernel that may run in the current context. Returns whether the tuner wants its launches.
  bool meet(CUfunction function);
  // For a launch in the current context. Returns whether the launch has been made.
  bool offer(const Launch& launch, const Prepare& prepare = nullptr);
  void forget_module(const void* handle);
  void forget_contexts();

  Gate gate;
  MemoryMap memory;

 private:
  using Answer = proto::tuning::Answer;
  using Key = std::pair<CUcontext, CUfunction>;
  struct Turn {
    uint64_t launches = 0;
    uint64_t passes = 0;
  };
  struct Kernel {
    std::string name;
    Provenance provenance;
    std::map<Shape, Turn> turns;
  };

  std::optional<proto::tuning::Offer> offer_if_due(const Launch& launch);
  uint64_t obey(proto::tuning::Channel& tuner, const Launch& launch, Replay& replay, const Prepare& prepare);
  Answer begin(const Launch& launch, Replay& replay, uint64_t patience_ns, const Prepare& prepare);
  Provenance provenance_of(const Launch& launch);
  std::string map_all_variables(const Launch& launch);
  bool becomes_idle(uint64_t patience_ns);

  std::string socket_path_;
  std::set<std::string> wanted_;
  Modules& modules_;
  std::mutex talking_;
  std::mutex mutex_;
  std::map<Key, Kernel> kernels_;
  std::set<CUcontext> contexts_;
};

}  // namespace warpwise::inject::reshape
