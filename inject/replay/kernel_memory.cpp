#include "inject/replay/kernel_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include "inject/core/guard.h"
#include "inject/relaunch/arguments.h"

namespace warpwise::inject {
namespace {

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
    const auto variable = loaded.variable(name);
    if (variable) memory.add(*variable, MemoryMap::Kind::kVariable);
    if (!variable && !ptx::is_literal(name)) hidden = name;
  }
  return hidden;
}

const char* find_unsavable_argument(const Launch& launch, const ReachableMemory& reachable) {
  bool reaches_pageable = true;
  run_guarded([&] { reaches_pageable = device_attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0; });
  for (const uint64_t word : words_of(Arguments(launch, parameters_of(launch.call.function)).copy())) {
    if (const char* what = reachable.unsavable_at(word)) return what;
    // Smaller words are sizes and counts, though a program that is not position-independent lies there too.
    if (reachable.can_save(word) || word <= UINT32_MAX) continue;
    if (is_cuda_address(word)) return "memory that warpwise did not see allocated";
    if (reaches_pageable && is_mapped_on_host(word)) return "host memory, which this GPU can write directly";
  }
  return nullptr;
}

}  // namespace warpwise::inject
