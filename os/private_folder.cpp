#include "os/private_folder.h"

#include <cstdlib>

namespace warpwise::os {

PrivateFolder::PrivateFolder() {
  // A socket's path has about a hundred bytes, and batch systems set long values of TMPDIR.
  const char* preferred = std::getenv("TMPDIR");
  for (const std::string base : {preferred == nullptr ? "" : preferred, "/tmp"}) {
    std::string pattern = base + "/warpwise-XXXXXX";
    if (!base.starts_with('/') || pattern.size() > 90 || mkdtemp(pattern.data()) == nullptr) continue;
    path_ = pattern;
    return;
  }
  throw std::system_error(errno, std::generic_category(), "cannot make a temporary folder in /tmp");
}

PrivateFolder::~PrivateFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace warpwise::os
