// A message is its length and then protobuf, whose field numbers count its `fields()` from 1.

#include "proto/tuning_channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <system_error>
#include <utility>

#include "proto/socket_address.h"

namespace warpwise::proto::tuning {
namespace {

constexpr uint64_t kMaxMessageBytes = uint64_t{1} << 31;

template <typename Value>
auto fields_of(Value& value) {
  if constexpr (std::is_same_v<Value, Dim3>) {
    return std::tie(value.x, value.y, value.z);
  } else {
    return value.fields();
  }
}

template <typename Value>
std::string encode(Value& message);
template <typename Value>
void decode(protozero::data_view bytes, Value& message);

template <typename Value>
void put(protozero::pbf_writer& writer, uint32_t tag, Value& value) {
  if constexpr (std::is_same_v<Value, std::string>) {
    writer.add_bytes(tag, value);
  } else if constexpr (std::is_scalar_v<Value>) {
    writer.add_uint64(tag, static_cast<uint64_t>(value));
  } else if constexpr (requires { value.has_value(); }) {
    if (value) put(writer, tag, *value);
  } else if constexpr (requires { value.begin(); }) {
    for (auto& item : value) put(writer, tag, item);
  } else {
    writer.add_message(tag, encode(value));
  }
}

template <typename Value>
void get(protozero::pbf_reader& reader, Value& value) {
  if constexpr (std::is_same_v<Value, std::string>) {
    value = reader.get_bytes();
  } else if constexpr (std::is_scalar_v<Value>) {
    value = static_cast<Value>(reader.get_uint64());
  } else if constexpr (requires { value.has_value(); }) {
    get(reader, value.emplace());
  } else if constexpr (requires { value.begin(); }) {
    get(reader, value.emplace_back());
  } else {
    decode(reader.get_view(), value);
  }
}

template <typename Value>
std::string encode(Value& message) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  uint32_t tag = 0;
  std::apply([&](auto&... field) { (put(writer, ++tag, field), ...); }, fields_of(message));
  return bytes;
}

template <typename Value>
void decode(protozero::data_view bytes, Value& message) {
  for (protozero::pbf_reader reader(bytes); reader.next();) {
    uint32_t tag = 0;
    const auto read = [&](auto&... field) {
      return ((++tag == reader.tag() && (get(reader, field), true)) || ...);
    };
    if (!std::apply(read, fields_of(message))) reader.skip();
  }
}

// `attach` connects or listens.
int socket_at(const std::string& path, int (*attach)(int, const sockaddr*, socklen_t)) {
  const sockaddr_un address = socket_address(path);
  const int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (attach(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return descriptor;
  const int error = errno;
  close(descriptor);
  throw std::system_error(error, std::generic_category(), path);
}

bool becomes_readable(int descriptor, std::optional<std::chrono::milliseconds> patience) {
  pollfd watched{descriptor, POLLIN};
  const int milliseconds = patience ? static_cast<int>(std::min<int64_t>(patience->count(), INT32_MAX)) : -1;
  return TEMP_FAILURE_RETRY(poll(&watched, 1, milliseconds)) != 0;
}

}  // namespace

Channel Channel::connect(const std::string& socket_path) {
  return Channel(socket_at(socket_path, ::connect));
}

Channel::Channel(Channel&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}

Channel::~Channel() {
  if (descriptor_ >= 0) close(descriptor_);
}

template <typename Message>
void Channel::send(Message message) {
  std::string bytes = encode(message);
  const uint64_t size = bytes.size();
  bytes.insert(0, reinterpret_cast<const char*>(&size), sizeof size);
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t sent = TEMP_FAILURE_RETRY(::send(descriptor_, rest.data(), rest.size(), MSG_NOSIGNAL));
    if (sent < 0) return;
    rest.remove_prefix(sent);
  }
}

bool Channel::read(char* bytes, size_t size, std::optional<std::chrono::milliseconds> patience) {
  for (size_t done = 0; done < size;) {
    has_timed_out_ = !becomes_readable(descriptor_, patience);
    const ssize_t count =
        has_timed_out_ ? 0 : TEMP_FAILURE_RETRY(recv(descriptor_, bytes + done, size - done, 0));
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

template <typename Message>
std::optional<Message> Channel::receive(std::optional<std::chrono::milliseconds> patience) {
  uint64_t size = 0;
  if (!read(reinterpret_cast<char*>(&size), sizeof size, patience) || size > kMaxMessageBytes)
    return std::nullopt;
  std::string bytes(size, '\0');
  if (!read(bytes.data(), size, patience)) return std::nullopt;
  Message message;
  decode(bytes, message);
  return message;
}

void Channel::kill_peer() const {
  ucred peer{};
  socklen_t size = sizeof peer;
  getsockopt(descriptor_, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  // A process in another namespace has no number here, and 0 would mean our own group.
  if (peer.pid > 0) kill(peer.pid, SIGKILL);
}

template void Channel::send(Offer);
template void Channel::send(Order);
template void Channel::send(Answer);
template std::optional<Offer> Channel::receive(std::optional<std::chrono::milliseconds>);
template std::optional<Order> Channel::receive(std::optional<std::chrono::milliseconds>);
template std::optional<Answer> Channel::receive(std::optional<std::chrono::milliseconds>);

Listener::Listener(const std::string& socket_path)
    : descriptor_(socket_at(socket_path, [](int descriptor, const sockaddr* address, socklen_t size) {
        return bind(descriptor, address, size) == 0 ? listen(descriptor, SOMAXCONN) : -1;
      })) {}

Listener::~Listener() { close(descriptor_); }

std::optional<Channel> Listener::accept(std::chrono::milliseconds patience) {
  const int accepted =
      becomes_readable(descriptor_, patience) ? accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC) : -1;
  return accepted < 0 ? std::nullopt : std::optional(Channel(accepted));
}

}  // namespace warpwise::proto::tuning
