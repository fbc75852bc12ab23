// The hooks that only a plan or the tuner needs: modules, memory, and the calls that must wait while a trial
// runs.

#include <fstream>
#include <sstream>

#include "inject/core/guard.h"
#include "inject/interposer/handlers.h"
#include "inject/interposer/reshaper.h"
#include "inject/relaunch/tuning_driver.h"

namespace warpwise::inject::handlers {
namespace {

using Kind = MemoryMap::Kind;

template <typename Work>
CUresult then_with_modules(CUresult result, Work work) {
  Reshaper* reshaper = active_reshaper();
  if (result == CUDA_SUCCESS && reshaper != nullptr) run_guarded([&] { work(reshaper->modules); });
  return result;
}

template <typename Work>
void with_memory(Work work) {
  Reshaper* reshaper = active_reshaper();
  if (reshaper == nullptr || !reshaper->follows_memory()) return;
  if (!run_guarded([&] {
        if (reshaper->trials) reshaper->trials->note_context();
        work(reshaper->memory);
      }))
    reshaper->memory.add_hazard("warpwise lost track of the program's memory");
}

template <typename Call, typename Work>
CUresult then_with_memory(Call call, Work work) {
  const auto no_trial = hold_off_trials();
  const CUresult result = call();
  if (result == CUDA_SUCCESS) with_memory(work);
  return result;
}

// Before the call, after which another thread may be given the same address.
template <typename Call>
CUresult releasing(MemoryRange range, Call call) {
  const auto no_trial = hold_off_trials();
  with_memory([&](MemoryMap& memory) { memory.remove(range); });
  return call();
}

std::string contents_of(const char* path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(contents).str();
}

uint64_t number_of(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

Kind kind_on(CUstream stream, bool per_thread) {
  return is_capturing(explicit_stream(stream, per_thread)) ? Kind::kOfGraph : Kind::kAllocated;
}

}  // namespace

CUresult module_load(Real<CUmodule*, const void*, Word, Word, Word> next, CUmodule* module, const void* image,
                     Word third, Word fourth, Word fifth) {
  return then_with_modules(next(module, image, third, fourth, fifth),
                           [&](Modules& modules) { modules.loaded(*module, image, nullptr); });
}

CUresult module_load_file(Real<CUmodule*, const char*> next, CUmodule* module, const char* path) {
  return then_with_modules(next(module, path), [&](Modules& modules) {
    modules.loaded(*module, contents_of(path).c_str(), nullptr);
  });
}

CUresult library_load(Real<CUlibrary*, const void*, Word, Word, Word, Word, Word, Word> next,
                      CUlibrary* library, const void* image, Word a, Word b, Word c, Word d, Word e, Word f) {
  return then_with_modules(next(library, image, a, b, c, d, e, f),
                           [&](Modules& modules) { modules.loaded(*library, image, *library); });
}

CUresult library_load_file(Real<CUlibrary*, const char*, Word, Word, Word, Word, Word, Word> next,
                           CUlibrary* library, const char* path, Word a, Word b, Word c, Word d, Word e,
                           Word f) {
  return then_with_modules(next(library, path, a, b, c, d, e, f), [&](Modules& modules) {
    modules.loaded(*library, contents_of(path).c_str(), *library);
  });
}

CUresult allocate(Real<CUdeviceptr*, size_t, Word> next, CUdeviceptr* address, size_t bytes, Word flags) {
  return then_with_memory([&] { return next(address, bytes, flags); },
                          [&](MemoryMap& memory) {
                            memory.add({*address, bytes}, Kind::kAllocated);
                          });
}

CUresult allocate_pitched(Real<CUdeviceptr*, size_t*, size_t, size_t, unsigned> next, CUdeviceptr* address,
                          size_t* pitch, size_t width, size_t height, unsigned element_bytes) {
  return then_with_memory([&] { return next(address, pitch, width, height, element_bytes); },
                          [&](MemoryMap& memory) {
                            memory.add({*address, *pitch * height}, Kind::kAllocated);
                          });
}

CUresult allocate_on_stream(Real<CUdeviceptr*, size_t, CUstream> next, CUdeviceptr* address, size_t bytes,
                            CUstream stream) {
  return then_with_memory([&] { return next(address, bytes, stream); },
                          [&](MemoryMap& memory) {
                            memory.add({*address, bytes}, kind_on(stream, next.per_thread));
                          });
}

CUresult allocate_from_pool(Real<CUdeviceptr*, size_t, Word, CUstream> next, CUdeviceptr* address,
                            size_t bytes, Word pool, CUstream stream) {
  return then_with_memory([&] { return next(address, bytes, pool, stream); },
                          [&](MemoryMap& memory) {
                            memory.add({*address, bytes}, kind_on(stream, next.per_thread));
                          });
}

CUresult allocate_on_host(Real<void**, size_t, Word> next, void** address, size_t bytes, Word flags) {
  return then_with_memory([&] { return next(address, bytes, flags); },
                          [&](MemoryMap& memory) {
                            memory.add({number_of(*address), bytes}, Kind::kHost);
                          });
}

CUresult register_host(Real<void*, size_t, unsigned> next, void* address, size_t bytes, unsigned flags) {
  return then_with_memory([&] { return next(address, bytes, flags); },
                          [&](MemoryMap& memory) {
                            memory.add({number_of(address), bytes}, Kind::kHost);
                            // The GPU may know it by another address.
                            CUdeviceptr alias = 0;
                            tuning_driver().pointer_get_attribute(&alias, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                                                  number_of(address));
                            memory.add({alias, bytes}, Kind::kHost);
                          });
}

CUresult map_memory(Real<CUdeviceptr, size_t, Word, Word, Word> next, CUdeviceptr address, size_t bytes,
                    Word offset, Word handle, Word flags) {
  return then_with_memory([&] { return next(address, bytes, offset, handle, flags); },
                          [&](MemoryMap& memory) {
                            memory.add({address, bytes}, Kind::kMapped, number_of(handle));
                          });
}

CUresult get_variable(Real<CUdeviceptr*, size_t*, Word, Word> next, CUdeviceptr* address, size_t* bytes,
                      Word module, Word name) {
  size_t own_bytes = 0;
  if (address != nullptr && bytes == nullptr) bytes = &own_bytes;
  return then_with_memory([&] { return next(address, bytes, module, name); },
                          [&](MemoryMap& memory) {
                            if (address != nullptr) memory.add({*address, *bytes}, Kind::kVariable);
                          });
}

CUresult free_memory(Real<CUdeviceptr, Word> next, CUdeviceptr address, Word stream) {
  return releasing({address, 1}, [&] { return next(address, stream); });
}

CUresult unmap_memory(Real<CUdeviceptr, size_t> next, CUdeviceptr address, size_t bytes) {
  return releasing({address, bytes}, [&] { return next(address, bytes); });
}

CUresult uses_memory(Real<Word, Word, Word, Word, Word, Word, Word, Word, Word> next, Word a, Word b, Word c,
                     Word d, Word e, Word f, Word g, Word h, Word i) {
  const auto no_trial = hold_off_trials();
  return next(a, b, c, d, e, f, g, h, i);
}

CUresult shares_memory(Real<Word, Word, Word, Word, Word, Word, CUipcMemHandle> next, Word a, Word b, Word c,
                       Word d, Word e, Word f, CUipcMemHandle on_stack) {
  return then_with_memory(
      [&] { return next(a, b, c, d, e, f, on_stack); },
      [](MemoryMap& memory) {
        memory.add_hazard("the program shares GPU memory with a peer, another process or a graphics API");
      });
}

}  // namespace warpwise::inject::handlers
