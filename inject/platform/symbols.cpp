#include "inject/platform/symbols.h"

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <filesystem>
#include <initializer_list>

#include "inject/arch/x86_64.h"

namespace warpwise::inject {
namespace {

const link_map* module_at(const void* address) {
  Dl_info info;
  void* module = nullptr;
  return dladdr1(address, &info, &module, RTLD_DL_LINKMAP) == 0 ? nullptr : static_cast<link_map*>(module);
}

}  // namespace

void* symbol_in_loaded(const char* module, const char* name) {
  void* handle = dlopen(module, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return nullptr;
  void* symbol = real_dlsym()(handle, name);
  dlclose(handle);
  return symbol == nullptr || is_in_this_library(symbol) ? nullptr : symbol;
}

Dlsym real_dlsym() {
  static constinit std::atomic<Dlsym> found{nullptr};
  if (found.load(std::memory_order_relaxed) == nullptr) {
    found = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", arch::kDlsymVersion));
  }
  return found.load(std::memory_order_relaxed);
}

void* next_global_symbol(const char* name) {
  // RTLD_NEXT counts from the caller, so this must not become a jump.
  void* volatile symbol = real_dlsym()(RTLD_NEXT, name);
  return symbol;
}

void* symbol_without_hooks(const char* name, const void* caller) {
  if (void* symbol = next_global_symbol(name)) return symbol;
  const link_map* module = module_at(caller);
  return module == nullptr || *module->l_name == '\0' ? nullptr : symbol_in_loaded(module->l_name, name);
}

void* linked_symbol(const char* name, const void* caller) {
  void* symbol = symbol_without_hooks(name, caller);
  for (const char* module : {"libcuda.so.1", "libcupti.so.13", "libcupti.so.12"}) {
    if (symbol == nullptr) symbol = symbol_in_loaded(module, name);
  }
  dlerror();  // a failed try is not the application's error
  return symbol;
}

bool is_in_this_library(const void* address) {
  return module_at(address) == module_at(reinterpret_cast<const void*>(&real_dlsym));
}

bool is_in_main_program(const void* address) {
  const link_map* module = module_at(address);
  return module != nullptr && module->l_prev == nullptr;
}

std::string program_path() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

std::vector<std::string> loaded_modules() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* module, size_t /*size*/, void* all) {
        static_cast<std::vector<std::string>*>(all)->emplace_back(module->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

}  // namespace warpwise::inject
