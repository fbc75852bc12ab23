// Uses no CUDA, and prints what a preloaded library could change for such a program.

#include <dlfcn.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>

int main() {
  for (const char* folder : {"/proc/self/task", "/proc/self/fd", "."}) {
    std::cout << folder << ' ' << std::distance(std::filesystem::directory_iterator(folder), {}) << '\n';
  }
  for (void* handle : std::initializer_list<void*>{RTLD_DEFAULT, RTLD_NEXT, dlopen(nullptr, RTLD_NOW),
                                                   dlopen("libm.so.6", RTLD_NOW)}) {
    for (const char* name :
         {"cuInit", "cuLaunchKernel", "cuptiSubscribe", "cuserid", "puts", "no_such_symbol"}) {
      const bool found = dlsym(handle, name) != nullptr;
      std::cout << name << ' ' << found << ' ' << (dlerror() != nullptr) << '\n';
    }
  }
  std::cout << "uid " << getuid() << '\n';
}
