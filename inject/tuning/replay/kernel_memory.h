#pragma once

#include "inject/tuning/relaunch/arguments.h"
#include "inject/tuning/relaunch/launch.h"
#include "inject/tuning/relaunch/modules.h"
#include "inject/tuning/replay/reachable_memory.h"
#include "inject/tuning/replay/tuner_connection.h"

// Which memory a launch can reach.
namespace warpwise::inject {

// Adds a module's global and constant variables to the map, for the current context. Returns the name of one
// that a kernel could write and the driver does not show, if there is any. Throws InputError.
std::string map_variables(const KernelModule& loaded, MemoryMap& memory);

// Adds the host's own memory if the GPU can address that, as it can with HMM or ATS.
void add_pageable_memory(ReachableMemory& reachable);

// Follows pointers from a launch's arguments, or from the GPU's memory. Pinned memory that one leads to is
// made savable or watched in `reachable`, and the pointers in it are followed too.
class PointerFollower {
 public:
  PointerFollower(ReachableMemory& reachable, const Order& order) : reachable_(reachable), order_(order) {}

  // Both return what kind of memory stands in the way of a replay, or null.
  const char* follow_arguments(const Launch& launch);
  const char* follow(std::vector<uint64_t> words);

 private:
  ReachableMemory& reachable_;
  const Order& order_;
  uint64_t pinned_bytes_ = 0;
};

// A copy of what is in some of the host's memory.
std::string bytes_in(const std::vector<MemoryRange>& ranges);

}  // namespace warpwise::inject
