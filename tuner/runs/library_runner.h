#pragma once

#include "proto/message_socket.h"
#include "tuner/search/runner.h"

namespace warpwise::tuner {

// The tuner's end of proto/tuning.proto, for one offer of the library in the program.
class LibraryRunner : public Runner {
 public:
  // An order that is not answered by the deadline throws TimeIsUp.
  LibraryRunner(proto::MessageSocket& socket, Clock::time_point deadline)
      : socket_(socket), deadline_(deadline) {}

  Answer describe(Duration timeout) override;
  Answer assemble(const std::string& ptx, Duration drain_time, Duration timeout) override;
  Answer begin(Duration drain_time, const MemoryUse& use, Duration timeout) override;
  Answer run(const Variant& variant, uint64_t repeats, Duration timeout) override;
  // Lets the program go on, and offer none of the next `launches` like this one.
  void finish(uint64_t launches);

 private:
  Answer ask(const wire::tuning::Order& order, Duration timeout);

  proto::MessageSocket& socket_;
  Clock::time_point deadline_;
};

OfferedLaunch launch_of(const wire::tuning::Offer& offer);
SurveyedLaunch surveyed_launch_of(const wire::tuning::SurveyedLaunch& seen_launch);

}  // namespace warpwise::tuner
