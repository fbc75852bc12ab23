#include "inject/reshape/reshaper.h"

#include <pthread.h>

#include "inject/output/warn.h"
#include "inject/own_work.h"
#include "inject/settings.h"
#include "proto/plain_text.h"
#include "proto/variables.h"

namespace warpwise::inject::reshape {
namespace {

namespace variables = proto::variables;

// It brought cuCtxRecordEvent and cuKernelGetLibrary.
constexpr int kOldestDriver = 12050;

const char* setting(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr || *value == '\0' ? nullptr : value;
}

void start_plan(Reshaper& reshaper) {
  try {
    reshaper.graph_applier.emplace(
        reshaper.applier.emplace(proto::read_plan(setting(variables::kPlan)), reshaper.modules));
  } catch (const std::exception& error) {
    warn("the plan is not applied, and the program runs untouched: ", proto::printable(error.what()));
    return;
  }
  std::atexit([] {
    Reshaper* last = process_state.reshaper;
    if (last != nullptr && last->applier) as_own_work([&] { warn(last->applier->last_line()); });
  });
}

void start_trials(Reshaper& reshaper) {
  try {
    reshaper.trials.emplace(setting(variables::kTuner), read_settings(std::getenv, 0).has_other_ranks,
                            reshaper.modules);
    reshaper.graph_trials.emplace(*reshaper.trials);
  } catch (const std::exception& error) {
    warn("cannot reach the tuner, so this process is not tuned: ", error.what());
  }
}

}  // namespace

void Reshaper::forget_module(const void* handle) {
  modules.unloaded(handle);
  if (applier) applier->forget_functions();
  if (trials) trials->forget_module(handle);
}

void Reshaper::forget_contexts() {
  if (applier) applier->forget_functions();
  if (trials) trials->forget_contexts();
}

bool is_asked_to_tune() { return setting(variables::kTuner) != nullptr; }
bool is_asked_to_reshape() { return is_asked_to_tune() || setting(variables::kPlan) != nullptr; }

void start() noexcept {
  if (thread_state.in_library || !is_asked_to_reshape()) return;
  as_own_work([] {
    // Another thread's cuInit must not return, and go on to allocate, before this is done.
    [[maybe_unused]] static Reshaper* const only = [] {
      auto* reshaper = std::make_unique<Reshaper>().release();
      if (driver_version() < kOldestDriver) {
        warn("tune and apply need a driver for CUDA 12.5 or later, so the program runs untouched");
      } else {
        is_asked_to_tune() ? start_trials(*reshaper) : start_plan(*reshaper);
      }
      if (reshaper->applier || (reshaper->trials && reshaper->trials->is_wanted()))
        process_state.reshaper = reshaper;
      pthread_atfork(nullptr, nullptr, [] { process_state.reshaper = nullptr; });
      return reshaper;
    }();
  });
}

}  // namespace warpwise::inject::reshape
