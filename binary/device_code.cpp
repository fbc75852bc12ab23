#include "binary/device_code.h"

#include <algorithm>

#include "binary/archive.h"
#include "binary/elf_file.h"
#include "text/input_error.h"

namespace warpwise::binary {

bool is_compiled(std::string_view bytes) { return is_elf(bytes) || is_fatbin(bytes) || is_archive(bytes); }

DeviceCode device_code_in(std::string_view file) {
  if (is_fatbin(file)) return {.linked = fatbins_in(file)};
  DeviceCode code;
  for (const std::string_view member : is_archive(file) ? members_of(file) : std::vector{file}) {
    if (!is_elf(member)) continue;
    for (const Section& section : sections_of(member)) {
      if (section.name == "__nv_relfatbin")
        std::ranges::move(fatbins_in(section.contents), std::back_inserter(code.relocatable));
      if (section.name == ".nv_fatbin")
        std::ranges::move(fatbins_in(section.contents), std::back_inserter(code.linked));
      // As cuFFT has them, and programs that embed the output of bin2c.
      if (section.name.find("data") != std::string_view::npos)
        std::ranges::move(fatbins_among(section.contents), std::back_inserter(code.linked));
    }
  }
  if (code.relocatable.empty() && code.linked.empty())
    throw InputError(
        "it holds no CUDA kernels and no PTX. If they are in a shared library that it loads, name that");
  return code;
}

}  // namespace warpwise::binary
