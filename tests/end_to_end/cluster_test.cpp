// Jobs of many processes, and `warpwise collect`.

#include <unistd.h>

#include <fstream>
#include <set>

#include "tests/support/command.h"
#include "tests/support/wire_batches.h"

namespace warpwise::tests {
namespace {

class Jobs : public Command {
 protected:
  // Open MPI stays on this machine and off its network.
  static constexpr const char* kMpirun =
      "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 mpirun --oversubscribe --host localhost "
      "--mca plm_rsh_agent true --mca oob_tcp_if_include lo -n 3 ";

  std::multiset<uint32_t> ranks_in(const std::string& name) {
    std::map<uint64_t, uint32_t> by_process;
    std::ifstream trace(path_of(name), std::ios::binary);
    for (const wire::Batch& batch : tests::wire_batches(trace)) {
      if (batch.process().has_rank()) by_process[batch.process_id()] = batch.process().rank();
    }
    std::multiset<uint32_t> ranks;
    for (const auto& [process, rank] : by_process) ranks.insert(rank);
    return ranks;
  }
};

TEST_F(Jobs, OneRunAroundMpirunTakesAllLocalRanks) {
  if (!has_program("mpirun")) GTEST_SKIP() << "mpirun is not on the PATH";
  output_of(std::string("warpwise run -o t.wwtrace -- env ") + kMpirun + "fake_app launch=5");
  const Json found = report();
  expect_members(found, R"({"complete": true, "lost_launches": 0, "launches": 15})");
  EXPECT_EQ(found["kernels"][0]["achieved_source"], "measured");
  EXPECT_EQ(ranks_in("t.wwtrace"), std::multiset<uint32_t>({0, 1, 2}));
}

TEST_F(Jobs, OneRunForEachRankOfMpirunWritesAFileEach) {
  if (!has_program("mpirun")) GTEST_SKIP() << "mpirun is not on the PATH";
  output_of(std::string(kMpirun) + "warpwise run -q -o job.%r.wwtrace -- fake_app launch=5");
  for (const uint32_t rank : {0, 1, 2})
    EXPECT_EQ(ranks_in("job." + std::to_string(rank) + ".wwtrace"), std::multiset{rank});
  expect_members(report("job.*.wwtrace"), R"({"complete": true, "lost_launches": 0, "launches": 15})");
}

TEST_F(Jobs, TheRankIsTheInnermostLaunchers) {
  for (const auto& [variables, rank] : {std::pair("SLURM_PROCID=4", 4U),
                                        {"SLURM_PROCID=4 PMI_RANK=5", 5},
                                        {"SLURM_PROCID=4 OMPI_COMM_WORLD_RANK=6 RANK=7", 7},
                                        {"PMIX_RANK=8 RANK=../x", 8}}) {
    output_of(std::string(variables) + " WARPWISE_OUTPUT=%r.wwtrace LD_PRELOAD=$LIBRARY fake_app");
    EXPECT_EQ(ranks_in(std::to_string(rank) + ".wwtrace"), std::multiset{rank});
  }
  output_of("env -u RANK -u SLURM_PROCID warpwise run -o %r.wwtrace fake_app");
  EXPECT_THAT(ranks_in("0.wwtrace"), testing::IsEmpty());
}

TEST_F(Jobs, OneRunAroundPythonsMultiprocessingTakesAllWorkers) {
  write("job.py", R"(
import ctypes, multiprocessing, os, sys, time

def work(launches):
    cuda, context, kernel = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
    cuda.cuInit(0)
    cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    cuda.cuCtxSetCurrent(context)
    cuda.cuModuleGetFunction(ctypes.byref(kernel), None, b"work")
    for _ in range(launches):
        assert cuda.cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, None, None, None) == 0
    while not os.path.exists("go.1"):
        time.sleep(0.01)

if __name__ == "__main__":
    workers = [multiprocessing.get_context(sys.argv[1]).Process(target=work, args=(n,)) for n in (1, 2, 4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    sys.exit(any(worker.exitcode for worker in workers))
)");
  // A forked worker ends with _exit.
  script(R"(python=$(python3 -c 'import sys; print(sys.executable)')
      warpwise run -o fork.wwtrace -- "$python" job.py fork & run=$!
      eventually has_launches 7 fork.wwtrace; release 1; wait $run
      warpwise run -o spawn.wwtrace -- "$python" job.py spawn)");
  expect_members(report("fork.wwtrace"), R"({"complete": true, "launches": 7})");
  const Json found = report("spawn.wwtrace");
  expect_members(found, R"({"complete": true, "lost_launches": 0, "launches": 7})");
  EXPECT_EQ(found["runs"][0]["processes"], 3);
}

using Collect = Command;

TEST_F(Collect, ServesManyProgramsForItsOwnerAloneAndEndsCleanly) {
  EXPECT_EQ(script(R"(
      umask 0; start_collector -o t.wwtrace
      for n in 1 2 3 4 5 6 7 8; do (joined launch=$n >/dev/null) & apps+=($!); done; wait "${apps[@]}"
      stat -c %a s t.wwtrace
      readlink /proc/$collector/fd/* | tr -dc '0-9\n' | grep -cwFf - <(awk '$4 == "0A" {print $10}' /proc/net/tcp) || true
      stop_collector; ls)"),
            "600\n600\n0\ncollect.log\nt.wwtrace\n");
  const Json found = report();
  expect_members(found, R"({"complete": true, "lost_launches": 0, "launches": 36})");
  EXPECT_EQ(found["kernels"][0]["call_site"]["function"], "launch_kernel");
}

TEST_F(Collect, AGroupMayConnectAndRead) {
  const std::string group = std::to_string(geteuid() == 0 ? 54321 : getegid());
  EXPECT_EQ(script("start_collector -o t.wwtrace --group " + group +
                   "; stat -c '%a %g' s t.wwtrace; stop_collector"),
            "660 " + group + "\n640 " + group + "\n");
}

TEST_F(Collect, EachRotatedFileStandsAloneAndTogetherTheyHoldEverything) {
  std::istringstream files(script(R"(
      start_collector -o t.wwtrace --file-size 4K --total-size 1G
      (joined launch=3000 meet=1 launch=3000 meet=2 launch=3000 >/dev/null) & app=$!
      for n in 1 2; do eventually has_launches $((3000 * n)) '*.wwtrace'; release $n; done
      wait $app; stop_collector; ls *.wwtrace)"));
  int count = 0;
  int launches = 0;
  for (std::string file; files >> file; ++count) {
    const Json found = report(file);
    expect_members(found, R"({"complete": true, "lost_launches": 0})");
    launches += found["launches"].get<int>();
  }
  EXPECT_GE(count, 3);
  EXPECT_EQ(launches, 9000);
  expect_members(report("$(ls -r *.wwtrace)"), R"({"complete": true, "lost_launches": 0, "launches": 9000})");
}

TEST_F(Collect, ARestartedCollectorIsPickedUpAgain) {
  for (const std::string signal : {"TERM", "KILL"}) {
    script("rm -f *.wwtrace at.* go.*; signal=" + signal + R"(
        start_collector -o t.wwtrace
        (joined launch=1 meet=1 launch=20 meet=2 launch=300) & app=$!
        eventually has_launches 1 t.wwtrace; kill -$signal $collector; wait $collector || true
        release 1; eventually has_launches 20 own.wwtrace
        start_collector -o t.wwtrace; eventually eval 'warpwise report t.wwtrace --format json | grep H100'
        release 2; wait $app; stop_collector)");
    expect_members(report("t.wwtrace"), R"({"complete": true, "lost_launches": 0, "launches": 300})");
    expect_members(report("own.wwtrace"), R"({"complete": true, "lost_launches": 0, "launches": 20})");
    const Json all = report("*.wwtrace");
    expect_members(all, R"({"lost_launches": 0, "launches": 321})");
    EXPECT_EQ(all["complete"], signal == "TERM");
  }
}

TEST_F(Collect, WhatAProcessCouldWriteNowhereIsLostAndNotTakenForAnEarlierFiles) {
  script(R"(
      WARPWISE_COLLECTOR=s WARPWISE_OUTPUT=none/own.wwtrace CUDA_PROFILE=1 LD_PRELOAD=$LIBRARY \
        fake_app launch=1 meet=1 launch=20 & app=$!
      eventually grep -qs saxpy cuda_profile_0.log; start_collector -o t.wwtrace; release 1; wait $app; stop_collector)");
  expect_members(report(), R"({"complete": true, "lost_launches": 1, "launches": 20})");
}

TEST_F(Collect, CountsWhatAFullDiskCostsAndGoesOnWhenThereIsRoom) {
  EXPECT_EQ(script(R"(
      start_collector -o t.wwtrace; prlimit --pid $collector --fsize=8192:
      (joined launch=10 meet=1 launch=20000 meet=2 launch=5 >/dev/null) & app=$!
      eventually has_launches 10 t.wwtrace; release 1; reached 2; eventually grep -q 'cannot write' collect.log
      prlimit --pid $collector --fsize=unlimited:; release 2; wait $app; stop_collector || echo $?)"),
            "125\n");
  const Json found = report();
  EXPECT_GT(found["lost_launches"], 0);
  EXPECT_EQ(found["launches"].get<int>() + found["lost_launches"].get<int>(), 20015);
  EXPECT_THAT(found["why_incomplete"].dump(), HasSubstr("could not write (File too large)"));
}

TEST_F(Collect, CountsTheLaunchesOfProcessesThatEndWhileTheDiskIsFull) {
  script(R"(
      start_collector -o t.wwtrace; prlimit --pid $collector --fsize=8192:
      (joined launch=20000); (joined launch=300); stop_collector || true)");
  const Json found = report();
  EXPECT_EQ(found["complete"], false);
  EXPECT_EQ(found["launches"].get<int>() + found["lost_launches"].get<int>(), 20300);
}

TEST_F(Collect, NoticesAPartThatIsMissingBetweenTwoOthers) {
  script("for count in 1 2 4; do start_collector -o t.wwtrace; (joined launch=$count); stop_collector; done");
  expect_members(report("t*.wwtrace"), R"({"complete": true, "launches": 7})");
  expect_members(report("t.part-000002.wwtrace t.wwtrace"), R"({"complete": true, "launches": 6})");
  const Json found = report("t.part-000001.wwtrace t.wwtrace");
  EXPECT_EQ(found["complete"], false);
  EXPECT_THAT(found["why_incomplete"].dump(), HasSubstr("parts 1 and 3"));
}

TEST_F(Collect, RefusesBadInputAndThenChangesNothing) {
  write("precious", "text");
  for (const auto& [options, reason] : {std::pair("", "--socket PATH"),
                                        {"--socket precious", "is not a socket"},
                                        {"--socket none/s", "cannot listen on"},
                                        {"--socket $(printf %0200d 1)", "from 1 to 107 bytes"},
                                        {"--socket s -o precious", "is not a trace"},
                                        {"--socket s --file-size 1", "a size from 4K"},
                                        {"--socket s --file-size 2G --total-size 3G", "at least twice"},
                                        {"--socket s --group no-such-group", "a group's name"},
                                        {"--socket s --prometheus 9464", "is not ADDRESS:PORT"},
                                        {"--socket s --prometheus 127.0.0.1:70000", "is not ADDRESS:PORT"}}) {
    expect_refusal(std::string("timeout 20 warpwise collect ") + options, reason);
  }
  EXPECT_EQ(output_of("ls; cat precious"), "precious\ntext");
  EXPECT_THAT(
      script(R"(
      start_collector -o t.wwtrace
      timeout 20 warpwise collect --socket s -o other.wwtrace 2>&1 || true
      timeout 20 warpwise collect --socket other -o t.wwtrace 2>&1 || true
      (joined launch=1); stop_collector; ls)"),
      testing::AllOf(HasSubstr("another program is listening"), HasSubstr("another warpwise is writing"),
                     testing::EndsWith("done\ncollect.log\nprecious\nt.wwtrace\n")));
}

TEST_F(Collect, MetricsAreBoundedAndAKernelThatHasGoneMakesRoom) {
  script(R"sh(
      start_collector -o /dev/null --prometheus 127.0.0.1:0 --max-kernels 3
      scraped() { fetch "$(metrics_url)" >$1 && grep -q "$2" $1 && grep -q 'processes 0' $1 &&
        fetch "$(metrics_url)" >$1; }
      (FAKE_DROPS=1 WARPWISE_COUNTERS=0 joined named=50); eventually scraped first 'lost_launches_total 5'
      (WARPWISE_LIGHT=1 joined launch=1000 reject=2); eventually scraped second saxpy
      stop_collector)sh");
  EXPECT_EQ(output_of("grep ^warpwise_kernel_launches first | cut -d{ -f2"),
            "kernel=\"(other)\"} 42\nkernel=\"kernel0\"} 1\nkernel=\"kernel1\"} 1\nkernel=\"kernel2\"} 1\n");
  EXPECT_EQ(output_of("grep -c ^warpwise_kernel first"), output_of("grep -c ^warpwise_kernel second"));
  EXPECT_THAT(read("second"),
              testing::AllOf(HasSubstr("_launches_total{kernel=\"saxpy\"} 1000\n"),
                             HasSubstr("rejected_launches_total{kernel=\"saxpy\"} 2\n"),
                             HasSubstr("{kernel=\"saxpy\",timing=\"exact\"} 0\n"),
                             HasSubstr("{kernel=\"saxpy\",timing=\"sampled\"} 0.0"),
                             HasSubstr("known_seconds_total{kernel=\"saxpy\",occupancy=\"measured\"} 0\n")));
}

TEST_F(Collect, ARealPrometheusScrapesItAndTakesTheManualsQueries) {
  if (!has_program("prometheus")) GTEST_SKIP() << "prometheus is not on the PATH";
  script(R"sh(
      start_collector -o /dev/null --prometheus 127.0.0.1:0
      (FAKE_NAME=$'a"} 7\n\\b\xff' joined launch=100 named=1)
      target=$(metrics_url | cut -d/ -f3)
      echo "scrape_configs: [{job_name: gpu, scrape_interval: 250ms, static_configs: [{targets: ['$target']}]}]" >p.yml
      port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
      prometheus --config.file p.yml --storage.tsdb.path data --web.listen-address 127.0.0.1:$port 2>p.log &
      ask() { fetch "http://127.0.0.1:$port/api/v1/query?query=$(printf %s "$1" | od -An -v -tx1 | tr -d '\n' | tr ' ' %)"; }
      has_scraped() { sleep 0.2; ask warpwise_kernel_launches_total >launches 2>/dev/null && grep -q '"100"' launches; }
      eventually has_scraped
      ask 'increase(warpwise_kernel_launches_total{kernel="saxpy"}[5m])' >increase
      ask 'warpwise_kernel_occupied_seconds_total{kernel="saxpy"} / warpwise_kernel_occupancy_known_seconds_total' >means
      sed -n '/^```promql/,/^```$/p' ')sh" SOURCE_FOLDER R"sh(/docs/clusters.md' | grep '^[a-z]' >queries
      while read -r query; do ask "$query" | grep -q '"status":"success"'; done <queries
      grep -o 'warpwise_[a-z_]*' queries | sort -u | while read -r name; do ask $name | grep -q '"value"'; done
      stop_collector)sh");
  const auto values = [&](const std::string& file, const char* label) {
    std::map<std::string, double> found;
    const Json answer = Json::parse(read(file));
    for (const Json& series : answer["data"]["result"])
      found[series["metric"][label]] = std::stod(series["value"][1].get<std::string>());
    return found;
  };
  EXPECT_EQ(values("launches", "kernel"),
            (std::map<std::string, double>{{"saxpy", 100}, {R"(a"} 7?\b?0)", 1}}));
  EXPECT_NEAR(values("means", "occupancy")["theoretical"], 0.5, 1e-9);
  EXPECT_NEAR(values("means", "occupancy")["measured"], 0.42, 1e-9);
  EXPECT_GE(values("increase", "kernel")["saxpy"], 100) << "the job had ended before the first scrape";
  EXPECT_GE(std::stoi(output_of("wc -l <queries")), 4);
}

}  // namespace
}  // namespace warpwise::tests
