#include "collector/socket_file.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <utility>

#include "text/input_error.h"

namespace warpwise::collector {
namespace {

namespace fs = std::filesystem;

sockaddr_un address_of(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) {
    throw InputError("a socket's path must have from 1 to " + std::to_string(sizeof address.sun_path - 1) +
                     " bytes, and '" + path + "' has " + std::to_string(path.size()));
  }
  path.copy(address.sun_path, path.size());
  return address;
}

// A collector that was killed leaves its socket behind.
void remove_if_stale(const fs::path& path) {
  const sockaddr_un address = address_of(path);
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  if (!fs::exists(status)) return;
  if (!fs::is_socket(status)) throw InputError(path.string() + " exists and is not a socket");
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  const bool is_stale = connect(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 &&
                        errno == ECONNREFUSED;
  close(probe);
  if (!is_stale) throw InputError("another program is listening on " + path.string());
  fs::remove(path, ignored);
}

}  // namespace

SocketFile::SocketFile() : folder_(std::in_place) { listen_at(folder_->path() / "socket", std::nullopt); }

SocketFile::SocketFile(const fs::path& path, std::optional<gid_t> group) {
  remove_if_stale(path);
  listen_at(path, group);
}

SocketFile::~SocketFile() { remove(); }

void SocketFile::listen_at(const fs::path& path, std::optional<gid_t> group) {
  path_ = path;
  const sockaddr_un address = address_of(path);
  descriptor_ = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  has_name_ =
      descriptor_ >= 0 && bind(descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  // Nobody can connect before listen, so the permissions are in place in time.
  if (has_name_ && (!group || lchown(path.c_str(), -1, *group) == 0) &&
      chmod(path.c_str(), group ? 0660 : 0600) == 0 && listen(descriptor_, SOMAXCONN) == 0) {
    return;
  }
  const int error = errno;
  remove();
  throw std::system_error(error, std::generic_category(), "cannot listen on " + path.string());
}

void SocketFile::remove() noexcept {
  std::error_code ignored;
  if (has_name_) fs::remove(path_, ignored);
  if (descriptor_ >= 0) close(descriptor_);
}

int SocketFile::release_descriptor() { return std::exchange(descriptor_, -1); }

void SocketFile::hide() {
  std::error_code ignored;
  if (folder_) return fs::rename(path_, folder_->path() / "hidden", ignored);
  // From here on the name may be the next collector's.
  if (std::exchange(has_name_, false)) fs::remove(path_, ignored);
}

void SocketFile::show() {
  std::error_code ignored;
  if (folder_) fs::rename(folder_->path() / "hidden", path_, ignored);
}

}  // namespace warpwise::collector
