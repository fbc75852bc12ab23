#pragma once

#include "inject/reshape/launch.h"
#include "inject/reshape/memory_map.h"
#include "inject/reshape/modules.h"

// What a launch can get at.
namespace warpwise::inject::reshape {

// Adds a module's global and constant variables to the map, for the current context. Returns the name of one
// that a kernel could write and the driver does not show, if there is any. Throws InputError.
std::string map_variables(const Provenance& provenance, MemoryMap& memory);

// What memory outside the territory's own an argument points to. Null if none does.
const char* find_foreign_argument(const Launch& launch, const Territory& territory);

}  // namespace warpwise::inject::reshape
