#pragma once

#include "inject/reshape/graph_applier.h"
#include "inject/reshape/graph_trials.h"
#include "inject/thread_state.h"

namespace warpwise::inject::reshape {

// All that changes launches in one process: a plan, or the tuner's trials. It is never destroyed.
struct Reshaper {
  Modules modules;
  std::optional<Applier> applier;
  std::optional<GraphApplier> graph_applier;
  std::optional<Trials> trials;
  std::optional<GraphTrials> graph_trials;

  // The driver may then give the handles of their kernels to others.
  void forget_module(const void* handle);
  void forget_contexts();
};

// These read only the environment, because the runtime looks up its functions before it starts CUDA.
bool is_asked_to_tune();
bool is_asked_to_reshape();

// At cuInit. Only the first call counts.
void start() noexcept;

// Null unless a plan or trials are in force, and for the library's own calls.
inline Reshaper* active() {
  Reshaper* reshaper = process_state.reshaper.load(std::memory_order_acquire);
  return reshaper == nullptr || thread_state.in_library ? nullptr : reshaper;
}

inline Trials* active_trials() {
  Reshaper* reshaper = active();
  return reshaper == nullptr || !reshaper->trials ? nullptr : &*reshaper->trials;
}

// Waits for any trial to end, and holds the next off for its scope.
inline Gate::Passage pass_gate() {
  Trials* trials = active_trials();
  return Gate::Passage(trials == nullptr ? nullptr : &trials->gate);
}

}  // namespace warpwise::inject::reshape
