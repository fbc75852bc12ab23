#pragma once

#include <cstring>
#include <map>

#include "formats/variant.h"

// What the library tells the tuner of the program's launches. See proto/tuning.proto.
namespace warpwise {

// The bytes of each argument.
using ArgumentValues = std::vector<std::string>;

// Empty if there is no such place.
inline std::optional<uint64_t> value_at(const ArgumentValues& arguments, formats::ArgumentPlace place) {
  if (place.argument >= arguments.size() || place.offset + place.bytes > arguments[place.argument].size())
    return std::nullopt;
  uint64_t value = 0;
  std::memcpy(&value, arguments[place.argument].data() + place.offset, place.bytes);
  return value;
}

// A launch that the program is about to make.
struct OfferedLaunch {
  std::string kernel;
  std::string gpu;
  Variant original;
  uint32_t dynamic_shared_bytes = 0;
  uint64_t launches = 0;
  std::string why_not;
  ArgumentValues arguments;
  std::map<uint64_t, formats::Extent> allocations;  // for each word of those that points into one
};

struct ArgumentSample {
  std::string kernel;
  std::optional<Dim3> grid;  // empty for a kernel with too many to tell apart
  Dim3 block;
  ArgumentValues arguments;
};

}  // namespace warpwise
