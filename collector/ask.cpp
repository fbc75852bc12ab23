#include "collector/ask.h"

#include <utility>  // Boost 1.74 uses std::exchange without it

#include <boost/asio/local/stream_protocol.hpp>
#include <sstream>

#include "proto/batch.h"
#include "proto/frame.h"
#include "text/input_error.h"

namespace warpwise::collector {

std::string ask_for_recent_trace(const std::string& socket_path, uint64_t span_ns) {
  using Local = boost::asio::local::stream_protocol;
  proto::Batch question;
  question.records.set_wanted_recent_ns(span_ns);
  Local::iostream collector;
  collector.expires_after(std::chrono::seconds(5));
  collector.connect(Local::endpoint(socket_path));
  if (!collector)
    throw InputError("no collector answers at " + socket_path + ": " + collector.error().message());
  collector << proto::stream_header() << proto::FrameEncoder().encode(question.serialised()) << std::flush;
  std::ostringstream answer;
  answer << collector.rdbuf();
  if (answer.view().empty())
    throw InputError("what listens at " + socket_path +
                     " gave no answer. It must be `warpwise collect`, of this version");
  return std::move(answer).str();
}

}  // namespace warpwise::collector
