#include "proto/message_socket.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <system_error>
#include <utility>

#include "proto/socket_address.h"

namespace warpwise::proto {
namespace {

constexpr uint64_t kMaxMessageBytes = uint64_t{1} << 31;

// `attach` connects or listens.
int socket_at(const std::string& path, int (*attach)(int, const sockaddr*, socklen_t)) {
  const sockaddr_un address = socket_address(path);
  const int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (attach(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return descriptor;
  const int error = errno;
  close(descriptor);
  throw std::system_error(error, std::generic_category(), path);
}

bool becomes_readable(int descriptor, std::optional<std::chrono::milliseconds> timeout) {
  pollfd watched{descriptor, POLLIN};
  const int milliseconds = timeout ? static_cast<int>(std::min<int64_t>(timeout->count(), INT32_MAX)) : -1;
  return TEMP_FAILURE_RETRY(poll(&watched, 1, milliseconds)) != 0;
}

}  // namespace

MessageSocket MessageSocket::connect(const std::string& socket_path) {
  return MessageSocket(socket_at(socket_path, ::connect));
}

MessageSocket::MessageSocket(MessageSocket&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)) {}

MessageSocket::~MessageSocket() {
  if (descriptor_ >= 0) close(descriptor_);
}

void MessageSocket::send(std::string message) {
  const uint64_t size = message.size();
  message.insert(0, reinterpret_cast<const char*>(&size), sizeof size);
  for (std::string_view rest = message; !rest.empty();) {
    const ssize_t sent = TEMP_FAILURE_RETRY(::send(descriptor_, rest.data(), rest.size(), MSG_NOSIGNAL));
    if (sent < 0) return;
    rest.remove_prefix(sent);
  }
}

bool MessageSocket::read(char* bytes, size_t size, std::optional<std::chrono::milliseconds> timeout) {
  for (size_t done = 0; done < size;) {
    has_timed_out_ = !becomes_readable(descriptor_, timeout);
    const ssize_t count =
        has_timed_out_ ? 0 : TEMP_FAILURE_RETRY(recv(descriptor_, bytes + done, size - done, 0));
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

std::optional<std::string> MessageSocket::receive(std::optional<std::chrono::milliseconds> timeout) {
  uint64_t size = 0;
  if (!read(reinterpret_cast<char*>(&size), sizeof size, timeout) || size > kMaxMessageBytes)
    return std::nullopt;
  std::string bytes(size, '\0');
  if (!read(bytes.data(), size, timeout)) return std::nullopt;
  return bytes;
}

void MessageSocket::kill_peer() const {
  ucred peer{};
  socklen_t size = sizeof peer;
  getsockopt(descriptor_, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  // A process in another namespace has no number here, and 0 would mean our own group.
  if (peer.pid > 0) kill(peer.pid, SIGKILL);
}

MessageListener::MessageListener(const std::string& socket_path)
    : descriptor_(socket_at(socket_path, [](int descriptor, const sockaddr* address, socklen_t size) {
        return bind(descriptor, address, size) == 0 ? listen(descriptor, SOMAXCONN) : -1;
      })) {}

MessageListener::~MessageListener() { close(descriptor_); }

std::optional<MessageSocket> MessageListener::accept(std::chrono::milliseconds timeout) {
  const int accepted =
      becomes_readable(descriptor_, timeout) ? accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC) : -1;
  return accepted < 0 ? std::nullopt : std::optional(MessageSocket(accepted));
}

}  // namespace warpwise::proto
