#pragma once

#include <filesystem>

namespace warpwise::os {

// A temporary folder that only its owner can enter, with a path short enough for a socket in it.
class PrivateFolder {
 public:
  // Throws std::system_error.
  PrivateFolder();
  ~PrivateFolder();
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace warpwise::os
