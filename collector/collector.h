#pragma once

#include <sys/types.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "collector/sink.h"

namespace warpwise::collector {

// Takes the streams of any number of processes from a Unix socket. It listens at once, but reads nothing
// until `start`. The constructors throw as SocketFile's do.
class Collector {
 public:
  // On a new socket that only its owner can reach.
  explicit Collector(Sink& sink);
  // Each batch goes to the sinks in their order.
  Collector(std::vector<Sink*> sinks, const std::string& socket_path, std::optional<gid_t> group);
  ~Collector();
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;

  [[nodiscard]] std::string socket_path() const;
  void start();
  // Reads until every stream has ended or `timeout` has passed, cuts off the rest, and writes all that is
  // owed. A process that is cut off loses nothing, as it goes on in a file. On a private socket the
  // collector can then be started again.
  void finish(std::chrono::milliseconds timeout);

 private:
  class Server;
  std::unique_ptr<Server> server_;
};

}  // namespace warpwise::collector
