#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <string>
#include <system_error>

namespace warpwise::proto {

// Throws std::system_error if the path is too long for a socket.
inline sockaddr_un socket_address(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path)
    throw std::system_error(ENAMETOOLONG, std::generic_category(), path);
  path.copy(address.sun_path, path.size());
  return address;
}

}  // namespace warpwise::proto
