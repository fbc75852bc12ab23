// Recordings that are still running: `top`, `report`, and the metrics of time.

#include <random>

#include "collector/trace_writer.h"
#include "tests/reporter/trace_builder.h"
#include "tests/support/command.h"

namespace warpwise::tests {
namespace {

using testing::ContainsRegex;

class Top : public Command {
 protected:
  static constexpr uint64_t kStepNs = 10'000'000;

  // Steps of 10 ms, in which all ranks but the last compute for 3 ms, and then wait for it. `batch` is the
  // number of a tenth of a second.
  static void add_steps(TraceBuilder& trace, uint32_t rank, uint64_t batch, uint64_t last_ranks_ns) {
    trace.process(100 + rank, rank, 20 * batch);
    const uint64_t compute_ns = rank == 2 ? last_ranks_ns : 3'000'000;
    for (uint64_t step = 10 * batch; step < 10 * batch + 10; ++step) {
      const uint64_t start_ns = (1000 + step) * kStepNs;
      trace.add({kSolve, start_ns, compute_ns, 7})
          .add({kAllReduce, start_ns + compute_ns, 8'000'000 - compute_ns, 7});
    }
  }
};

TEST_F(Top, ShowsOnlyTheLastSecondsOfEachRank) {
  TraceBuilder trace;
  for (uint64_t batch = 0; batch < 200; ++batch) {
    for (const uint32_t rank : {0, 1, 2}) add_steps(trace, rank, batch, batch < 130 ? 3'000'000 : 6'000'000);
  }
  // One rank is ahead of the others in sending, which must not make it a straggler.
  for (const uint64_t batch : {200, 201, 202, 203, 204, 205, 206}) add_steps(trace, 0, batch, 0);
  write("t.wwtrace", trace.bytes());
  const std::string screen = output_of("warpwise top t.wwtrace");
  EXPECT_THAT(screen, ContainsRegex("rank 0, pid 100 on node. +0 +5.00 s +10.0 ms +30% +50% +0% +20% "));
  EXPECT_THAT(screen, ContainsRegex("rank 2, pid 102 on node. +0 +5.00 s +10.0 ms +60% +20% +0% +20% "));
  EXPECT_THAT(screen, HasSubstr("1 straggler: rank 2 computes 2.00 times as long"));
  EXPECT_THAT(screen, ContainsRegex("solve +6.00 s +50% +1,500\n"));
  EXPECT_THAT(screen, HasSubstr("whose recording has ended"));
  EXPECT_THAT(output_of("warpwise top t.wwtrace --last 1"), ContainsRegex("solve +1.20 s +50% +300\n"));
}

TEST_F(Top, ShowsWhyAProcessThatHasEndedWasIdle) {
  EXPECT_THAT(output_of("warpwise top $RECORDINGS/format-1/host-calls.wwtrace"),
              ContainsRegex("ended; [0-9]+% in host code"));
}

TEST_F(Top, StartsAtALongTracesRestatementWhichAReportSkips) {
  collector::TraceWriter writer(path_of("t.wwtrace"));
  writer.begin();
  TraceBuilder definitions;
  proto::Batch batch = definitions.process(1).batch();
  batch.measurements.push_back({{.achieved_occupancy = 0.5}, kSolve});
  proto::FrameEncoder frames;
  std::mt19937_64 random(1);
  uint64_t now_ns = 1;
  // An unknown field of random bytes makes it long, and takes less time than launches.
  for (int number = 0; number < 22; ++number, batch.clear()) {
    batch.records.set_process_id(3);
    for (int launch = 0; launch < 10; ++launch)
      batch.append(proto::Launch{kSolve, now_ns += 100'000'000, 1000, 7});
    std::string filling(size_t{1} << 20, ' ');
    std::ranges::generate(filling, std::ref(random));
    std::string bytes = batch.serialised();
    protozero::pbf_writer(bytes).add_bytes(2000, filling);
    writer.receive(1, batch, frames.encode(bytes));
  }
  writer.end();
  expect_members(report(), R"({"launches": 220, "lost_launches": 0, "partial": false})");
  // It cannot have read what is now damaged.
  output_of("dd if=/dev/zero of=t.wwtrace bs=1 seek=1000 count=100 conv=notrunc 2>&1");
  EXPECT_THAT(output_of("warpwise top t.wwtrace --last 0.95"), ContainsRegex("solve +10.0 us +100% +10\n"));
}

TEST_F(Top, AndReportKnowThatAJobIsRunningUntilItIsKilled) {
  script(R"(warpwise run -q -o t.wwtrace -- fake_app launch=30 meet=1 & run=$!
      eventually has_launches 30 t.wwtrace
      warpwise report t.wwtrace >report.txt; warpwise report t.wwtrace --format json >report.json
      warpwise top t.wwtrace >top.txt
      kill -KILL $run; wait $run || true; release 1)");
  EXPECT_THAT(read("report.txt"), testing::AllOf(HasSubstr("the job is running"), Not(HasSubstr("killed"))));
  expect_members(Json::parse(read("report.json")), R"({"running": true, "complete": false})");
  EXPECT_THAT(read("top.txt"), testing::AllOf(HasSubstr("fake_app (pid"), Not(HasSubstr("ended"))));
  expect_members(report(), R"({"running": false, "complete": false})");
}

TEST_F(Top, AsksACollectorThatKeepsNoTraceAndPrometheusGetsTheAccount) {
  script(R"sh(start_collector -o /dev/null --prometheus 127.0.0.1:0
      warpwise top --socket s >empty.txt
      (joined launch=30 meet=1) & app=$!
      shows() { warpwise top --socket s >top.txt && grep -q ' 30$' top.txt; }
      eventually shows
      fetch "$(metrics_url)" >first.txt
      release 1; wait $app
      gone() { fetch "$(metrics_url)" | tee -a later.txt | grep -c busy_seconds_total | grep -qx 2; }
      eventually gone; stop_collector)sh");
  EXPECT_THAT(read("empty.txt"), HasSubstr("No process"));
  EXPECT_THAT(read("top.txt"), HasSubstr("fake_app (pid"));
  EXPECT_THAT(read("first.txt"), ContainsRegex("busy_seconds_total[{][^}]*work=.kernel.[}] 0\n"));
  for (const char* series :
       {"busy_seconds_total[{][^}]*work=.kernel.[}] [0-9][.e]", "steps_total[{][^}]*[}] 2[0-9]\n",
        "idle_seconds_total[{][^}]*cause=.host_code.[}] ",
        "exposed_communication_seconds_total[{][^}]*[}] 0\n"})
    EXPECT_THAT(read("later.txt"), ContainsRegex(series));
  EXPECT_THAT(read("later.txt"), Not(ContainsRegex("unfinished_processes_total [1-9]")));
}

TEST_F(Top, RedrawsATerminalUntilQAndPutsItBack) {
  write("keys.py", R"(
import os, pty, subprocess, sys, termios
ours, theirs = pty.openpty()
before = termios.tcgetattr(theirs)
top = subprocess.Popen(["warpwise", "top", sys.argv[1]], stdin=theirs, stdout=theirs)
for key in b"x", b"q":
    shown = b""
    while not shown.endswith(b"q quits"):
        shown += os.read(ours, 65536)
    os.write(ours, key)
print(top.wait(), b"Kernel" in shown, os.read(ours, 99).endswith(b"?1049l"), termios.tcgetattr(theirs) == before)
)");
  EXPECT_EQ(output_of("python3 keys.py $RECORDED/stencil.wwtrace"), "0 True True True\n");
}

TEST_F(Top, RefusesWhatItCannotFollow) {
  write("t.json", "{\"traceEvents\": []}");
  expect_refusal("warpwise top t.json", "not a warpwise trace");
  expect_refusal("warpwise top absent.wwtrace", "No such file");
  expect_refusal("warpwise top --socket absent", "no collector answers");
  expect_refusal("warpwise top", "name one trace");
  expect_refusal("warpwise top t.json --last 2m", "up to 60s");
}

}  // namespace
}  // namespace warpwise::tests
