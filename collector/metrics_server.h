#pragma once

#include <functional>
#include <memory>
#include <string>

namespace warpwise::collector {

// Answers GET /metrics on a thread of its own, so that no client can hold up the collecting.
class MetricsServer {
 public:
  // `address` is ADDRESS:PORT, and port 0 takes a free one. Throws InputError.
  MetricsServer(const std::string& address, std::function<std::string()> scrape);
  ~MetricsServer();
  MetricsServer(const MetricsServer&) = delete;
  MetricsServer& operator=(const MetricsServer&) = delete;

  [[nodiscard]] std::string url() const;

 private:
  class Server;
  std::unique_ptr<Server> server_;
};

}  // namespace warpwise::collector
