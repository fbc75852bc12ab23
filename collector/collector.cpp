#include "collector/collector.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <utility>  // Boost 1.74 uses std::exchange without it

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/write.hpp>
#include <list>
#include <thread>

#include "collector/call_sites.h"
#include "collector/socket_file.h"
#include "proto/batch.h"
#include "proto/frame.h"
#include "text/input_error.h"

namespace warpwise::collector {
namespace {

namespace asio = boost::asio;
using Protocol = asio::local::stream_protocol;
using ErrorCode = boost::system::error_code;

struct Stream {
  Protocol::socket socket;
  StreamId id = 0;
  bool is_own_users = false;
  bool is_cut_off = false;
  std::optional<std::string> answer;  // to `top`, which sends nothing else
  proto::FrameDecoder decoder;
  std::array<char, size_t{1} << 16> piece;
};

bool is_own_users(Protocol::socket& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket.native_handle(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         (peer.uid == geteuid() || peer.uid == 0);
}

}  // namespace

class Collector::Server {
 public:
  template <typename... Place>
  explicit Server(std::vector<Sink*> sinks, const Place&... place)
      : sinks_(std::move(sinks)),
        socket_(place...),
        acceptor_(io_, Protocol(), socket_.release_descriptor()) {
    acceptor_.non_blocking(true);
  }
  ~Server() { finish({}); }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  [[nodiscard]] std::string socket_path() const { return socket_.path(); }

  void start() {
    is_finishing_ = false;
    is_accepting_ = true;
    resolver_.emplace(1);
    io_.restart();
    await_processes();
    thread_ = std::thread([this] { io_.run(); });
  }

  void finish(std::chrono::milliseconds timeout) {
    if (!thread_.joinable()) return;
    asio::post(io_, [this, timeout] {
      is_finishing_ = true;
      deadline_.expires_after(timeout);
      deadline_.async_wait([this](ErrorCode cancelled) {
        if (!cancelled) cut_off();
      });
      end_if_idle();
    });
    thread_.join();
    resolver_->join();
    socket_.show();
  }

 private:
  using Streams = std::list<Stream>;

  void await_processes() {
    acceptor_.async_wait(Protocol::acceptor::wait_read, [this](ErrorCode cancelled) {
      if (cancelled || !is_accepting_) return;
      if (accept_waiting()) return await_processes();
      // With no descriptor to spare, the process waits in the socket's queue until another has ended.
      pause_.expires_after(std::chrono::milliseconds(100));
      pause_.async_wait([this](ErrorCode) {
        if (is_accepting_) await_processes();
      });
    });
  }

  // Returns whether it took them all.
  bool accept_waiting() {
    while (true) {
      Protocol::socket socket = acceptor_.accept(accept_error_);
      if (accept_error_) return accept_error_ == asio::error::would_block;
      const bool is_own = is_own_users(socket);
      read(streams_.insert(streams_.end(), Stream{std::move(socket), ++last_id_, is_own}));
    }
  }

  void stop_accepting() {
    if (!std::exchange(is_accepting_, false)) return;
    socket_.hide();
    // A process that has come and gone may still be waiting to be accepted.
    if (!accept_waiting())
      add_note(wire::Note::INCOMPLETE, "the collector could not take a process: " + accept_error_.message());
    acceptor_.cancel();
    pause_.cancel();
  }

  void end_if_idle() {
    if (!is_finishing_ || !streams_.empty()) return;
    stop_accepting();
    if (streams_.empty()) deadline_.cancel();
  }

  void read(Streams::iterator stream) {
    stream->socket.async_read_some(asio::buffer(stream->piece), [this, stream](ErrorCode ended, size_t size) {
      if (!ended && take({stream->piece.data(), size}, *stream)) return read(stream);
      if (!stream->answer) return close(stream, ended && stream->is_cut_off);
      asio::async_write(stream->socket, asio::buffer(*stream->answer),
                        [this, stream](ErrorCode, size_t) { close(stream, false); });
    });
  }

  void close(Streams::iterator stream, bool was_cut_off) {
    for (Sink* sink : sinks_) sink->end_stream(stream->id, was_cut_off);
    streams_.erase(stream);
    end_if_idle();
  }

  // A stream that just stops needs no note: its process has no end record.
  bool take(std::string_view bytes, Stream& stream) {
    try {
      stream.decoder.append(bytes);
      while (const auto frame = stream.decoder.next()) {
        proto::parse_batch(frame->batch, batch_);
        const wire::Batch& records = batch_.records;
        if (records.trace_end() || records.has_run_start() || records.has_run_end() || records.is_restated())
          throw InputError("it has the collector's own records");
        if (records.wanted_recent_ns() > 0) {
          std::string& answer = stream.answer.emplace();
          for (Sink* sink : sinks_) answer += sink->recent_trace(records.wanted_recent_ns());
          return false;
        }
        for (Sink* sink : sinks_) sink->receive(stream.id, batch_, frame->framed);
        // Another user must not have files read with the collector's rights.
        if (!stream.is_own_users) continue;
        if (!records.call_stacks().empty() || !records.sites().empty()) resolve_later(stream.id, records);
      }
      return true;
    } catch (const InputError& error) {
      add_note(wire::Note::INCOMPLETE,
               std::string("the collector dropped a process's stream: ") + error.what());
      return false;
    }
  }

  // Debug information can take seconds to read, and the streams must keep flowing meanwhile.
  void resolve_later(StreamId stream, const wire::Batch& given) {
    wire::Batch stacks;
    stacks.set_process_id(given.process_id());
    *stacks.mutable_call_stacks() = given.call_stacks();
    *stacks.mutable_sites() = given.sites();
    asio::post(*resolver_, [this, stream, stacks = std::move(stacks)] {
      call_sites_.resolve(stacks, [&](const proto::Batch& resolved) {
        for (Sink* sink : sinks_) sink->add_resolved(stream, resolved);
      });
    });
  }

  void cut_off() {
    stop_accepting();
    size_t running = 0;
    for (Stream& stream : streams_) {
      ErrorCode ignored;
      if (stream.answer) {
        stream.socket.close(ignored);
        continue;
      }
      pollfd peer{stream.socket.native_handle(), POLLRDHUP, 0};
      stream.is_cut_off = poll(&peer, 1, 0) == 0;
      running += stream.is_cut_off ? 1 : 0;
      // What the process has sent can still be read, and its next write fails.
      stream.socket.shutdown(Protocol::socket::shutdown_receive, ignored);
    }
    if (running == 0) return;
    add_note(wire::Note::GENERAL,
             std::to_string(running) + " of the processes were still running when the recording ended");
  }

  void add_note(wire::Note::Kind kind, const std::string& text) {
    for (Sink* sink : sinks_) sink->add_note(kind, text);
  }

  std::vector<Sink*> sinks_;
  SocketFile socket_;
  asio::io_context io_;
  Protocol::acceptor acceptor_;
  asio::steady_timer deadline_{io_};
  asio::steady_timer pause_{io_};
  Streams streams_;
  StreamId last_id_ = 0;
  proto::Batch batch_;
  ErrorCode accept_error_;
  bool is_accepting_ = false;
  bool is_finishing_ = false;
  CallSites call_sites_;
  std::optional<asio::thread_pool> resolver_;
  std::thread thread_;
};

Collector::Collector(Sink& sink) : server_(std::make_unique<Server>(std::vector{&sink})) {}
Collector::Collector(std::vector<Sink*> sinks, const std::string& socket_path, std::optional<gid_t> group)
    : server_(std::make_unique<Server>(std::move(sinks), socket_path, group)) {}
Collector::~Collector() = default;
std::string Collector::socket_path() const { return server_->socket_path(); }
void Collector::start() { server_->start(); }
void Collector::finish(std::chrono::milliseconds timeout) { server_->finish(timeout); }

}  // namespace warpwise::collector
