#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>

#include "os/private_folder.h"

namespace warpwise::collector {

// A listening Unix socket and its name in the file system, which goes when this does.
class SocketFile {
 public:
  // In a new folder that only its owner can enter. Throws std::system_error.
  SocketFile();
  // For its owner and `group` alone. It replaces a socket that nobody listens on, and nothing else.
  // Throws InputError or std::system_error.
  SocketFile(const std::filesystem::path& path, std::optional<gid_t> group);
  ~SocketFile();
  SocketFile(const SocketFile&) = delete;
  SocketFile& operator=(const SocketFile&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  // The caller closes it.
  int release_descriptor();

  // While it is hidden a process cannot connect, and so records into a file. Only a private one comes back.
  void hide();
  void show();

 private:
  void listen_at(const std::filesystem::path& path, std::optional<gid_t> group);
  void remove() noexcept;

  std::optional<os::PrivateFolder> folder_;
  std::filesystem::path path_;
  int descriptor_ = -1;
  bool has_name_ = false;
};

}  // namespace warpwise::collector
