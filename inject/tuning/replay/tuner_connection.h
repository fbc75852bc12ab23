#pragma once

#include <set>
#include <vector>

#include "formats/offered_launch.h"
#include "inject/memory/memory_range.h"
#include "proto/message_socket.h"
#include "proto/tuning.pb.h"

// The library's end of proto/tuning.proto, which describes these messages.
namespace warpwise::inject {

using OrderKind = wire::tuning::Order::Kind;
using AnswerStatus = wire::tuning::Answer::Status;

struct Order {
  OrderKind kind = wire::tuning::Order::FINISH;
  uint64_t count = 0;
  Variant variant;
  std::vector<MemoryRange> outputs;
  bool writes_only_through_arguments = false;
  std::string ptx;
  std::vector<uint64_t> polled_pointers;
  bool may_poll_anywhere = false;
};

struct Wanted {
  std::set<std::string> kernels;
  bool is_survey = false;
};

struct Description {
  std::string code;
  std::vector<std::string> ptx;
  std::string why_no_ptx;
  uint32_t max_threads_per_block = 0;
  uint32_t registers = 0;
  uint32_t static_shared_bytes = 0;
  uint32_t capability = 0;
  uint32_t sms = 0;
  bool module_prints = false;
  uint32_t driver_version = 0;
  std::vector<std::string> libraries;
  std::string machine_code;
  uint32_t local_bytes = 0;
  bool is_compiled_by_driver = false;
};

struct Answer {
  AnswerStatus status = wire::tuning::Answer::DONE;
  std::string why;
  std::vector<uint64_t> durations_ns;
  std::optional<Description> description;
  std::string cubin;
};

inline Answer not_this_launch(std::string why) {
  return {wire::tuning::Answer::NOT_THIS_LAUNCH, std::move(why)};
}
inline Answer not_this_kernel(std::string why) {
  return {wire::tuning::Answer::NOT_THIS_KERNEL, std::move(why)};
}

// One exchange with the tuner.
class TunerConnection {
 public:
  // Throws std::system_error.
  explicit TunerConnection(const std::string& socket_path)
      : socket_(proto::MessageSocket::connect(socket_path)) {}

  Wanted say_hello(bool has_other_ranks);
  void send(const SurveyedLaunch& seen_launch);

  void send(const OfferedLaunch& offer);
  // Empty if the tuner has gone.
  std::optional<Order> receive_order();
  void send(const Answer& answer);

 private:
  proto::MessageSocket socket_;
};

}  // namespace warpwise::inject
