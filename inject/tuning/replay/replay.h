#pragma once

#include <deque>

#include "inject/tuning/relaunch/arguments.h"
#include "inject/tuning/relaunch/launch.h"
#include "inject/tuning/relaunch/new_code.h"
#include "inject/tuning/replay/snapshot.h"
#include "inject/tuning/replay/tuner_connection.h"

namespace warpwise::inject {

// Runs one launch again and again from the same state, on an idle GPU. Between its calls the memory always
// holds the launch's normal result.
class Replay {
 public:
  Replay(const Launch& launch, MemoryMap& memory) : launch_(launch), memory_(memory) {}

  // Saves the memory and runs the original.
  Answer begin(const Order& order);
  // Only after `begin` has answered DONE.
  Answer run(const Variant& variant, size_t repeats, const KernelModule& loaded);
  // Whether the launch has been made, so that the application must not make it.
  [[nodiscard]] bool has_launched() const { return has_launched_; }

 private:
  // Returns what kind of memory stands in the way, or null.
  const char* save(ReachableMemory& reachable, const Order& order);
  [[nodiscard]] bool has_watched_memory_changed() const;
  [[nodiscard]] bool has_reached_printf(const NewCode& code) const;
  // Empty if the driver refuses the launch. With no variant it times nothing, which is the events' own cost.
  std::vector<uint64_t> time(const Variant* variant, size_t repeats, CUfunction function = nullptr);

  const Launch& launch_;
  MemoryMap& memory_;
  std::optional<SnapshotKernels> kernels_;
  std::optional<Snapshot> snapshot_;
  std::vector<MemoryRange> watched_;
  std::string watched_contents_;
  std::deque<Owned<CUevent>> events_;
  uint64_t events_cost_ns_ = 0;
  bool has_launched_ = false;
};

}  // namespace warpwise::inject
