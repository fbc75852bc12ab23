#pragma once

#include <istream>

#include "reporter/import/profile.h"

// One file each; docs/importing.md describes the formats. Each throws InputError where it can read nothing.
namespace warpwise::reporter::import {

Profile read_torch_profiler(std::istream& stream);
Profile read_nsight_systems(std::string_view database);
Profile read_nsight_compute(std::istream& stream);
Profile read_nvprof(std::istream& stream);

}  // namespace warpwise::reporter::import
