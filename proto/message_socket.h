#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace warpwise::proto {

// One end of a Unix socket that carries the serialised messages of tuning.proto. It raises no SIGPIPE.
class MessageSocket {
 public:
  // Throws std::system_error.
  static MessageSocket connect(const std::string& socket_path);
  // Owns the descriptor.
  explicit MessageSocket(int descriptor) : descriptor_(descriptor) {}
  MessageSocket(MessageSocket&& other) noexcept;
  ~MessageSocket();

  // A failure shows at the next `receive`.
  void send(std::string message);
  // Empty if the other end has gone or, with `has_timed_out`, has sent nothing for too long.
  std::optional<std::string> receive(std::optional<std::chrono::milliseconds> timeout = std::nullopt);
  [[nodiscard]] bool has_timed_out() const { return has_timed_out_; }
  void kill_peer() const;

 private:
  bool read(char* bytes, size_t size, std::optional<std::chrono::milliseconds> timeout);

  int descriptor_;
  bool has_timed_out_ = false;
};

class MessageListener {
 public:
  // Throws std::system_error. The path's folder decides who may connect.
  explicit MessageListener(const std::string& socket_path);
  ~MessageListener();
  MessageListener(const MessageListener&) = delete;
  MessageListener& operator=(const MessageListener&) = delete;

  std::optional<MessageSocket> accept(std::chrono::milliseconds timeout);

 private:
  int descriptor_;
};

}  // namespace warpwise::proto
