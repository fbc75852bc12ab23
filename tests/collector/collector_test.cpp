#include "collector/collector.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "collector/metrics.h"
#include "collector/trace_writer.h"
#include "os/output_file.h"
#include "reporter/read/inputs.h"
#include "tests/reporter/trace_builder.h"
#include "tests/support/sandbox.h"
#include "text/input_error.h"

namespace warpwise::collector {
namespace {

using namespace tests;
using namespace std::chrono_literals;

class Collecting : public Sandbox {
 protected:
  // Sends each stream over a connection of its own, which stays open if `hangs`.
  reporter::Summary collect(const std::vector<std::string>& streams, bool hangs = false) {
    TraceWriter trace(path_of("t.wwtrace"));
    Collector collector(trace);
    EXPECT_EQ(
        std::filesystem::status(std::filesystem::path(collector.socket_path()).parent_path()).permissions(),
        std::filesystem::perms::owner_all);
    trace.begin();
    collector.start();
    for (const std::string& stream : streams) {
      sockaddr_un address{AF_UNIX};
      collector.socket_path().copy(address.sun_path, sizeof address.sun_path - 1);
      const int peer = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
      EXPECT_EQ(connect(peer, reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
      EXPECT_TRUE(os::write_all(peer, stream));
      if (!hangs) close(peer);
    }
    collector.finish(hangs ? 200ms : 10s);
    trace.end();
    return reporter::read_summary({path_of("t.wwtrace")}, {});
  }

  static std::string stream_of(uint64_t process, bool ends) {
    wire::Batch batch;
    batch.set_process_id(process);
    batch.set_launch_count(5);
    batch.set_process_end(ends);
    return proto::stream_header() + proto::FrameEncoder().encode(batch.SerializeAsString());
  }
};

TEST_F(Collecting, TakesManyProcessesAndAddsUpTheirLosses) {
  const reporter::Summary summary = collect({stream_of(1, true), stream_of(3, true), stream_of(5, true)});
  EXPECT_TRUE(summary.complete);
  EXPECT_EQ(summary.runs[0].processes, 3);
  EXPECT_EQ(summary.lost_launches(), 15);
}

TEST_F(Collecting, ABadStreamSpoilsNoOtherAndIsReported) {
  const reporter::Summary summary =
      collect({"not a stream at all", stream_of(1, true) + "half a frame", stream_of(3, true)});
  EXPECT_EQ(summary.runs[0].processes, 2);
  EXPECT_THAT(summary.why_incomplete, testing::Contains(HasSubstr("dropped a process's stream")));
}

TEST(CollectorMetrics, RefuseMemoryOfADeviceThatWasNeverDefined) {
  TraceBuilder trace;
  proto::Batch batch = trace.process(1).batch();
  Metrics metrics(100);
  batch.append(proto::MemoryEvent{.action = wire::MEMORY_OF_DEVICE, .device = 1, .bytes = 8});
  metrics.receive(1, batch, "");
  batch.append(proto::MemoryEvent{.action = wire::MEMORY_OF_DEVICE, .device = 2, .bytes = 8});
  EXPECT_THROW(metrics.receive(2, batch, ""), InputError);
}

TEST_F(Collecting, DoesNotWaitForEverForAProcessThatRunsOn) {
  const reporter::Summary summary = collect({stream_of(1, false)}, true);
  EXPECT_FALSE(summary.complete);
  EXPECT_THAT(summary.notes, testing::Contains(HasSubstr("still running")));
}

}  // namespace
}  // namespace warpwise::collector
