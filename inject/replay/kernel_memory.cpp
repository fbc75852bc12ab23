#include "inject/replay/kernel_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "inject/core/guard.h"
#include "inject/core/handles.h"
#include "inject/relaunch/tuning_driver.h"

namespace warpwise::inject {
namespace {

// The compiler's strings and tables, which nothing writes.
bool is_literal(std::string_view name) {
  return name.starts_with('$') || name.starts_with("__unnamed_") || name.starts_with("__cudart_") ||
         name.starts_with("_ZTV");
}

// Any aligned word may be a pointer, as a structure can hold them anywhere.
std::vector<uint64_t> argument_words(const Launch& launch) {
  std::vector<uint64_t> words;
  const auto add = [&](const void* bytes, size_t size) {
    for (size_t offset = 0; offset + sizeof(uint64_t) <= size; offset += sizeof(uint64_t))
      std::memcpy(&words.emplace_back(), static_cast<const char*>(bytes) + offset, sizeof(uint64_t));
  };
  const char* packed = nullptr;
  for (void** option = launch.extra; option != nullptr && *option != nullptr; option += 2) {
    if (reinterpret_cast<uintptr_t>(*option) == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT)
      packed = static_cast<const char*>(option[1]);
  }
  if (launch.parameters == nullptr && packed == nullptr) return words;

  CUfunction function = function_of(launch.call.function);
  for (size_t index = 0;; ++index) {
    size_t offset = 0;
    size_t size = 0;
    const CUresult result = tuning_driver().func_get_param_info(function, index, &offset, &size);
    if (result == CUDA_ERROR_INVALID_VALUE) return words;
    check(result);
    add(launch.parameters == nullptr ? packed + offset : launch.parameters[index], size);
  }
}

bool is_mapped_on_host(uint64_t address) {
  unsigned char is_resident = 0;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return mincore(reinterpret_cast<void*>(address - address % getpagesize()), 1, &is_resident) == 0;
}

}  // namespace

std::string map_variables(const KernelModule& loaded, MemoryMap& memory) {
  const LoadedCode& code = loaded.code();
  if (code.uses_heap())
    memory.add_hazard("a kernel of the program allocates memory on the device's heap, which cannot be saved");
  std::string hidden;
  for (const std::string& name : code.variables()) {
    CUdeviceptr address = 0;
    size_t bytes = 0;
    CUlibrary library = loaded.module->library();
    const bool is_found =
        driver().module_get_global(&address, &bytes, loaded.handle, name.c_str()) == CUDA_SUCCESS ||
        (library != nullptr &&
         tuning_driver().library_get_managed(&address, &bytes, library, name.c_str()) == CUDA_SUCCESS);
    if (is_found) memory.add({address, bytes}, MemoryMap::Kind::kVariable);
    if (!is_found && !is_literal(name)) hidden = name;
  }
  return hidden;
}

const char* find_unsavable_argument(const Launch& launch, const ReachableMemory& reachable) {
  bool reaches_pageable = true;
  run_guarded([&] { reaches_pageable = device_attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0; });
  for (const uint64_t word : argument_words(launch)) {
    if (const char* what = reachable.unsavable_at(word)) return what;
    // Smaller words are sizes and counts, though a program that is not position-independent lies there too.
    if (reachable.can_save(word) || word <= UINT32_MAX) continue;
    if (is_cuda_address(word)) return "memory that warpwise did not see allocated";
    if (reaches_pageable && is_mapped_on_host(word)) return "host memory, which this GPU can write directly";
  }
  return nullptr;
}

}  // namespace warpwise::inject
