// The CUDA runtime finds the driver through dlsym, so that is where the hooks go in. dlopen is only watched.

#include <dlfcn.h>

#include "inject/arch/x86_64.h"
#include "inject/hooks.h"
#include "inject/interposer/deep_bind.h"
#include "inject/interposer/wrapper.h"
#include "inject/session.h"

namespace warpwise::inject {
namespace {

// Looks up a hooked name. The library's own export must not make it seem that CUDA is there when it is not.
void* dlsym_with_hooks(void* handle, const char* name) {
  const bool by_scope = handle == RTLD_DEFAULT || handle == RTLD_NEXT;
  void* symbol = real_dlsym()(by_scope ? RTLD_DEFAULT : handle, name);
  if (symbol != nullptr && (handle == RTLD_NEXT || is_in_this_library(symbol))) {
    symbol = symbol_without_hooks(name, by_scope ? __builtin_return_address(0) : nullptr);
    if (symbol == nullptr) return next_global_symbol(name);  // which leaves the message for dlerror
  }
  if (symbol == nullptr) return nullptr;
  symbol = hook_for(name, symbol, is_per_thread(name));
  dlerror();
  return symbol;
}

}  // namespace

extern "C" [[gnu::used]] Dlsym warpwise_choose_dlsym(void* handle, const char* name, const void* caller) {
  // No function of the C library is called for other names: a sanitizer may still be looking those up.
  if (name != nullptr && name[0] == 'P' && std::string_view(name).starts_with("PyInit_"))
    before_python_extension();
  // A library that asks for the next definition is an interposer itself, and must get exactly that.
  const bool hooks = is_hooked(name) && (handle != RTLD_NEXT || is_in_main_program(caller));
  return hooks ? &dlsym_with_hooks : real_dlsym();
}

extern "C" [[gnu::used]] void* warpwise_choose_dlopen(const char* name, int flags) {
  static constinit std::atomic<void*> real{nullptr};
  if (real.load(std::memory_order_relaxed) == nullptr) real = next_global_symbol("dlopen");
  if (name != nullptr && (flags & RTLD_DEEPBIND) != 0) remember_deep_bound_module(name);
  return real.load(std::memory_order_relaxed);
}

}  // namespace warpwise::inject

// RTLD_NEXT, RTLD_DEFAULT and dlopen's search path depend on the return address, so the chosen function is
// jumped to and not called. No compiler promises that of a `return`.
WARPWISE_EXPORT_CHOSEN_JUMP("dlsym", "warpwise_choose_dlsym")
WARPWISE_EXPORT_CHOSEN_JUMP("dlopen", "warpwise_choose_dlopen")
