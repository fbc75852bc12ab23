#pragma once

#include <chrono>

#include "proto/tuning.h"

namespace warpwise::proto::tuning {

// One end of an exchange on a Unix socket. It raises no SIGPIPE.
class Channel {
 public:
  // Throws std::system_error.
  static Channel connect(const std::string& socket_path);
  // Owns the descriptor.
  explicit Channel(int descriptor) : descriptor_(descriptor) {}
  Channel(Channel&& other) noexcept;
  ~Channel();

  // A failure shows at the next `receive`.
  template <typename Message>
  void send(Message message);
  // Empty if the other end has gone or, with `has_timed_out`, has said nothing for too long.
  template <typename Message>
  std::optional<Message> receive(std::optional<std::chrono::milliseconds> patience = std::nullopt);
  [[nodiscard]] bool has_timed_out() const { return has_timed_out_; }
  void kill_peer() const;

 private:
  bool read(char* bytes, size_t size, std::optional<std::chrono::milliseconds> patience);

  int descriptor_;
  bool has_timed_out_ = false;
};

class Listener {
 public:
  // Throws std::system_error. The path's folder decides who may connect.
  explicit Listener(const std::string& socket_path);
  ~Listener();
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  std::optional<Channel> accept(std::chrono::milliseconds patience);

 private:
  int descriptor_;
};

}  // namespace warpwise::proto::tuning
