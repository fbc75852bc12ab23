#include "collector/metrics_server.h"

#include <utility>  // Boost 1.74 uses std::exchange without it

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <list>
#include <sstream>
#include <thread>

#include "text/input_error.h"
#include "text/parse.h"

namespace warpwise::collector {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Tcp = asio::ip::tcp;
using ErrorCode = boost::system::error_code;

// A further client takes the place of the oldest, so idle ones cannot lock Prometheus out.
constexpr size_t kMaxClients = 32;

// No name is looked up, and there is no default, so the user always says who can reach the port.
Tcp::endpoint endpoint_of(const std::string& text) {
  const size_t colon = text.rfind(':');
  std::string host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  ErrorCode bad_address;
  const asio::ip::address address =
      asio::ip::make_address(host == "localhost" ? "127.0.0.1" : host, bad_address);
  const auto port = parse_number<uint16_t>(text.substr(colon + 1));
  if (colon == std::string::npos || bad_address || !port) {
    throw InputError("'" + text +
                     "' is not ADDRESS:PORT, such as 127.0.0.1:9464, or 0.0.0.0:9464 for every interface");
  }
  return {address, *port};
}

struct Client {
  Tcp::socket socket;
  boost::beast::flat_buffer buffer;
  http::request<http::empty_body> request;
  http::response<http::string_body> response;
};

}  // namespace

class MetricsServer::Server {
 public:
  Server(const Tcp::endpoint& endpoint, std::function<std::string()> scrape)
      : scrape_(std::move(scrape)), acceptor_(io_, endpoint) {
    url_ = (std::ostringstream() << "http://" << acceptor_.local_endpoint() << "/metrics").str();
    accept();
    thread_ = std::thread([this] { io_.run(); });
  }
  ~Server() {
    io_.stop();
    thread_.join();
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  [[nodiscard]] const std::string& url() const { return url_; }

 private:
  void accept() {
    acceptor_.async_accept([this](ErrorCode error, Tcp::socket socket) {
      if (!error) {
        serve(std::make_shared<Client>(Client{std::move(socket)}));
        return accept();
      }
      pause_.expires_after(std::chrono::milliseconds(100));
      pause_.async_wait([this](ErrorCode) { accept(); });
    });
  }

  void serve(const std::shared_ptr<Client>& client) {
    clients_.remove_if([](const std::weak_ptr<Client>& known) { return known.expired(); });
    if (clients_.size() == kMaxClients) {
      ErrorCode ignored;
      clients_.front().lock()->socket.close(ignored);
      clients_.pop_front();
    }
    clients_.push_back(client);
    http::async_read(client->socket, client->buffer, client->request,
                     [this, client](ErrorCode error, size_t) {
                       if (error) return;
                       client->response = answer(client->request);
                       http::async_write(client->socket, client->response, [client](ErrorCode, size_t) {});
                     });
  }

  http::response<http::string_body> answer(const http::request<http::empty_body>& request) {
    const bool is_scrape = request.method() == http::verb::get &&
                           request.target().substr(0, request.target().find('?')) == "/metrics";
    http::response<http::string_body> response(is_scrape ? http::status::ok : http::status::not_found,
                                               request.version(), is_scrape ? scrape_() : "GET /metrics\n");
    response.set(http::field::content_type, "text/plain; version=0.0.4; charset=utf-8");
    response.set("X-Content-Type-Options", "nosniff");
    response.keep_alive(false);
    response.prepare_payload();
    return response;
  }

  std::function<std::string()> scrape_;
  asio::io_context io_;
  Tcp::acceptor acceptor_;
  asio::steady_timer pause_{io_};
  std::list<std::weak_ptr<Client>> clients_;
  std::string url_;
  std::thread thread_;
};

MetricsServer::MetricsServer(const std::string& address, std::function<std::string()> scrape) {
  try {
    server_ = std::make_unique<Server>(endpoint_of(address), std::move(scrape));
  } catch (const boost::system::system_error& error) {
    throw InputError("cannot listen on " + address + ": " + error.code().message());
  }
}

MetricsServer::~MetricsServer() = default;
std::string MetricsServer::url() const { return server_->url(); }

}  // namespace warpwise::collector
