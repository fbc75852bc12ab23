#pragma once

#include "cli/environment.h"

namespace warpwise::cli {

// LD_PRELOAD has no way to quote a space or a colon, so a library on such a path gets a link in `scratch`.
inline void preload_library(Environment& environment, const std::filesystem::path& scratch) {
  std::filesystem::path library = find_library();
  if (library.string().find_first_of(" :") != std::string::npos) {
    std::filesystem::create_symlink(library, scratch / library.filename());
    library = scratch / library.filename();
  }
  environment.preload(library);
}

}  // namespace warpwise::cli
