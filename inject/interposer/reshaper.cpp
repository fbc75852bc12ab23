#include "inject/interposer/reshaper.h"

namespace warpwise::inject {

void Reshaper::forget_module(const void* handle) {
  modules.unloaded(handle);
  if (applier) applier->forget_functions();
  if (trials) trials->forget_module(handle);
}

void Reshaper::forget_contexts() {
  if (applier) applier->forget_contexts();
  if (trials) trials->forget_contexts();
}

}  // namespace warpwise::inject
