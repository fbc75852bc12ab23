// The hooks that only a plan or the tuner needs: modules, memory, and the calls that must wait while a trial
// runs.

#include <fstream>
#include <sstream>

#include "inject/interposer/handlers.h"
#include "inject/interposer/reshaper.h"
#include "inject/platform/guard.h"
#include "inject/tuning/relaunch/tuning_driver.h"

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
  const auto in_gate = pass_memory_gate();
  const CUresult result = call();
  if (result == CUDA_SUCCESS) with_memory(work);
  return result;
}

// Before the call, after which another thread may be given the same address.
template <typename Call>
CUresult releasing(MemoryRange range, Call call) {
  const auto in_gate = pass_memory_gate();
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

constexpr const char* kSharesMemory =
    "the program shares GPU memory with a peer, another process or a graphics API";

// `owner` is the GPU that has the memory, if that is known.
void note_access(MemoryMap& memory, std::span<const CUmemAccessDesc> grants, std::optional<int> owner) {
  const auto lets_another_in = [&](const CUmemAccessDesc& grant) {
    return grant.flags != CU_MEM_ACCESS_FLAGS_PROT_NONE &&
           (grant.location.type != CU_MEM_LOCATION_TYPE_DEVICE || grant.location.id != owner);
  };
  if (std::ranges::any_of(grants, lets_another_in)) memory.add_hazard(kSharesMemory);
}

// Where there is only one GPU, all memory is its own.
std::optional<int> only_gpu() {
  int count = 0;
  return driver().device_get_count(&count) == CUDA_SUCCESS && count == 1 ? std::optional(0) : std::nullopt;
}

}  // namespace

CUresult module_load(Real<CUmodule*, const void*> next, CUmodule* module, const void* image) {
  return then_with_modules(next(module, image),
                           [&](Modules& modules) { modules.loaded(*module, image, nullptr); });
}

CUresult module_load_with_options(Real<CUmodule*, const void*, unsigned, CUjit_option*, Word> next,
                                  CUmodule* module, const void* image, unsigned count, CUjit_option* options,
                                  Word values) {
  return then_with_modules(next(module, image, count, options, values), [&](Modules& modules) {
    modules.loaded(*module, image, nullptr, {options, count});
  });
}

CUresult module_load_file(Real<CUmodule*, const char*> next, CUmodule* module, const char* path) {
  return then_with_modules(next(module, path), [&](Modules& modules) {
    modules.loaded(*module, contents_of(path).c_str(), nullptr);
  });
}

CUresult library_load(Real<CUlibrary*, const void*, CUjit_option*, Word, unsigned, Word, Word, Word> next,
                      CUlibrary* library, const void* image, CUjit_option* options, Word values,
                      unsigned count, Word d, Word e, Word f) {
  return then_with_modules(next(library, image, options, values, count, d, e, f), [&](Modules& modules) {
    modules.loaded(*library, image, *library, {options, count});
  });
}

CUresult library_load_file(
    Real<CUlibrary*, const char*, CUjit_option*, Word, unsigned, Word, Word, Word> next, CUlibrary* library,
    const char* path, CUjit_option* options, Word values, unsigned count, Word d, Word e, Word f) {
  return then_with_modules(next(library, path, options, values, count, d, e, f), [&](Modules& modules) {
    modules.loaded(*library, contents_of(path).c_str(), *library, {options, count});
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
                            memory.add({number_of(address), bytes}, Kind::kRegistered);
                            // The GPU may know it by another address.
                            CUdeviceptr alias = 0;
                            driver().pointer_get_attribute(&alias, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                                           number_of(address));
                            memory.add({alias, bytes}, Kind::kRegistered);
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

CUresult set_access(Real<CUdeviceptr, size_t, const CUmemAccessDesc*, size_t> next, CUdeviceptr address,
                    size_t bytes, const CUmemAccessDesc* grants, size_t count) {
  return then_with_memory([&] { return next(address, bytes, grants, count); },
                          [&](MemoryMap& memory) {
                            int owner = 0;
                            const bool is_known =
                                driver().pointer_get_attribute(&owner, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                                               address) == CUDA_SUCCESS;
                            note_access(memory, {grants, count}, is_known ? owner : only_gpu());
                          });
}

// The driver does not say whose a pool is.
CUresult set_pool_access(Real<Word, const CUmemAccessDesc*, size_t> next, Word pool,
                         const CUmemAccessDesc* grants, size_t count) {
  return then_with_memory([&] { return next(pool, grants, count); },
                          [&](MemoryMap& memory) {
                            note_access(memory, {grants, count}, only_gpu());
                          });
}

CUresult uses_memory(Real<Word, Word, Word, Word, Word, Word, Word, Word, Word> next, Word a, Word b, Word c,
                     Word d, Word e, Word f, Word g, Word h, Word i) {
  const auto in_gate = pass_memory_gate();
  return next(a, b, c, d, e, f, g, h, i);
}

CUresult shares_memory(Real<Word, Word, Word, Word, Word, Word, StackArguments> next, Word a, Word b, Word c,
                       Word d, Word e, Word f, StackArguments on_stack) {
  return then_with_memory([&] { return next(a, b, c, d, e, f, on_stack); },
                          [](MemoryMap& memory) { memory.add_hazard(kSharesMemory); });
}

}  // namespace warpwise::inject::handlers
