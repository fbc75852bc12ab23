// `warpwise report` on the files of a job's ranks, and on those that `collect` rotates.

#include <iterator>
#include <sstream>

#include "tests/reporter/trace_builder.h"
#include "tests/support/command.h"

namespace warpwise::tests {
namespace {

class ManyFiles : public Command {
 protected:
  // Rank 2 computes longest, so the others wait for it in their all-reduce.
  void write_job() {
    for (uint32_t rank = 0; rank < 4; ++rank) {
      write("job." + std::to_string(rank) + ".wwtrace", TraceBuilder()
                                                            .process(100 + rank, rank)
                                                            .launches(kSolve, 10, 8000)
                                                            .launches(kPack, 10, rank == 2 ? 7000 : 2000)
                                                            .launches(kAllReduce, 10, rank == 2 ? 1000 : 6000)
                                                            .ends()
                                                            .bytes());
    }
  }

  // The example of docs/trace-format.md.
  void write_rotation() {
    write("first", TraceBuilder().process(7).launches(kSolve, 100).continues().bytes());
    write("second", TraceBuilder().process(7, {}, 100).launches(kSolve, 140).lose(10).continues().bytes());
    write("third", TraceBuilder().process(7, {}, 250).launches(kSolve, 50).ends().bytes());
  }
};

TEST_F(ManyFiles, GiveOneResultHoweverManyAreReadAtOnce) {
  write_job();
  const std::string files =
      " job.*.wwtrace $RECORDINGS/gate/{resnet50,graph,streams}.[01].wwtrace $RECORDINGS/format-1/*.wwtrace";
  for (const char* options :
       {"--format json --by range", "--format json --runs --from 1ms", "--format html", "--by rank"}) {
    const std::string command = "warpwise report " + (options + files);
    EXPECT_TRUE(output_of(command + " --jobs 1") == output_of(command + " --jobs 7")) << options;
  }
}

TEST_F(ManyFiles, AddUpToWhatOneFileOfAllTheirProcessesGives) {
  TraceBuilder all;
  for (uint32_t rank = 0; rank < 3; ++rank) {
    TraceBuilder own;
    for (TraceBuilder* trace : {&all, &own}) {
      trace->process(100 + rank, rank).copy({.duration_ns = 50, .bytes = 64}).lose(rank);
      for (uint64_t index = 0; index < 900; ++index)
        trace->add({.configuration = kSolve, .duration_ns = 1000 + 3 * index + rank, .range = 1 + rank % 2});
      trace->ends();
    }
    write("job." + std::to_string(rank), own.bytes());
  }
  write("all", all.bytes());
  const Json merged =
      Json::parse(output_of("warpwise report job.* --by range --format json | sed 's/job[.][0-9]/all/'"));
  expect_members(merged, R"({"launches": 2700, "lost_launches": 3, "gpu_ns": 6343650})");
  EXPECT_EQ(merged, report("all --by range"));
}

TEST_F(ManyFiles, AreRefusedByTheFirstThatIsBad) {
  write_job();
  expect_refusal("echo junk > a; echo junk > b; warpwise report -j 8 job.* a b", "cannot read a:");
}

TEST_F(ManyFiles, ShowTheStragglerByItsComputeTimeThoughAllRanksTakeAsLong) {
  write_job();
  const Json ranks = report("job.*.wwtrace")["ranks"];
  ASSERT_EQ(ranks.size(), 4);
  expect_members(ranks[0], R"({"rank": 0, "host": "node", "launches": 30, "compute_ns": 100000,
      "communication_ns": 60000, "against_median": 1.0, "straggler": false, "slow_kernel": null})");
  expect_members(ranks[2],
                 R"({"rank": 2, "compute_ns": 150000, "communication_ns": 10000, "against_median": 1.5,
      "straggler": true, "slow_kernel": "pack", "slow_kernel_excess_ns": 50000})");
  const std::string text = output_of("warpwise report job.*.wwtrace --by rank --top 1");
  EXPECT_THAT(text,
              testing::ContainsRegex("2 +node +30 +150 us +1.50x +10.0 us +straggler, .50.0 us in pack"));
  EXPECT_THAT(text, HasSubstr("1 straggler: rank 2 computes 1.50 times as long as the median."));
  expect_refusal("warpwise report job.*.wwtrace --by rank --kernel pack", "does not apply");
}

TEST_F(ManyFiles, ARankThatWasKilledMakesNoStragglerOfTheOthers) {
  write("a", TraceBuilder().process(1, 0).launches(kSolve, 10).bytes());
  write("b", TraceBuilder().process(2, 1).launches(kSolve, 100).ends().bytes());
  const Json ranks = report("a b")["ranks"];
  expect_members(ranks[0], R"({"complete": false})");
  expect_members(ranks[1], R"({"complete": true, "straggler": null})");
}

TEST_F(ManyFiles, ProcessesWithNoRankAreHeldAgainstEachOtherOnRequest) {
  write("a",
        TraceBuilder().process(1).launches(kSolve, 10).ends().process(2).launches(kSolve, 20).ends().bytes());
  EXPECT_FALSE(report("a").contains("ranks"));
  expect_members(report("a --by rank")["ranks"][1], R"({"rank": null, "pid": 2, "against_median": 2.0})");
}

TEST_F(ManyFiles, ARankOfTheLightModeIsTimedByItsOwnSamples) {
  TraceBuilder trace;
  for (uint32_t rank = 0; rank < 2; ++rank) {
    trace.process(1 + rank, rank)
        .add({.configuration = kSolve,
              .duration_ns = 50'000U << rank,
              .flags = wire::LAUNCH_LIGHT,
              .weight = 2})
        .add({.configuration = kSolve, .flags = wire::LAUNCH_LIGHT | wire::LAUNCH_UNTIMED})
        .ends();
  }
  write("a", trace.bytes());
  expect_members(report("a")["ranks"][1],
                 R"({"compute_ns": 200000, "sampled": true, "against_median": 2.0})");
}

TEST_F(ManyFiles, OfARotationShowOnlyWhatWasReallyLost) {
  write_rotation();
  const std::tuple<const char*, int, int, bool> cases[] = {
      {"first", 100, 0, true},         {"second", 140, 10, true},
      {"third", 50, 0, true},          {"first second", 240, 10, true},
      {"third second", 190, 10, true}, {"third first second", 290, 10, false},
      {"first third", 150, 150, false}};
  for (const auto& [files, launches, lost, is_partial] : cases) {
    const Json found = report(files);
    EXPECT_EQ(Json::array({found["launches"], found["lost_launches"], found["partial"], found["complete"],
                           found["runs"][0]["processes"]}),
              Json::array({launches, lost, is_partial, true, 1}))
        << files;
  }
  EXPECT_THAT(output_of("warpwise report third"), HasSubstr("part of a longer recording"));
}

TEST_F(ManyFiles, OfARotationAreIncompleteIfTheProcessWasKilled) {
  write_rotation();
  write("third", TraceBuilder().process(7, {}, 250).launches(kSolve, 50).bytes());
  EXPECT_EQ(report("first second third")["complete"], false);
  write("back", TraceBuilder()
                    .process(7)
                    .launches(kSolve, 5)
                    .continues()
                    .process(7, {}, 5)
                    .launches(kSolve, 5)
                    .bytes());
  expect_members(report("back"), R"({"complete": false, "lost_launches": 0, "partial": false})");
}

TEST_F(ManyFiles, ThatTheRealCollectorRotatedAreWholeAloneAndTogether) {
  script(R"(
      start_collector -o t.wwtrace --file-size 4K
      (joined launch=3000 meet=1 launch=3000 meet=2 launch=3000) & program=$!
      for turn in 1 2; do
        reached $turn; eventually has_launches $((turn * 4200 - 1200)) 't.*wwtrace'
        for other in 1 2 3 4; do (joined grids=300); done
        eventually has_launches $((turn * 4200)) 't.*wwtrace'; release $turn
      done
      wait $program; stop_collector)");
  expect_members(report("t.*wwtrace"),
                 R"({"launches": 11400, "lost_launches": 0, "complete": true, "partial": false})");
  int launches = 0;
  int parts = 0;
  for (std::istringstream files(output_of("ls t.*wwtrace"));
       const std::string& file : std::vector(std::istream_iterator<std::string>(files), {})) {
    const Json found = report(file);
    expect_members(found, R"({"lost_launches": 0, "complete": true})");
    launches += found["launches"].get<int>();
    parts += found["partial"].get<bool>() ? 1 : 0;
  }
  EXPECT_EQ(launches, 11400);
  EXPECT_GE(parts, 3);
}

TEST_F(ManyFiles, HaveTheRanksThatTheLibraryFound) {
  output_of(
      "for n in 0 1 2; do RANK=$n warpwise run -q -o 'job.%r' -- fake_app launch=$((n == 1 ? 300 : 100)) "
      "nccl=5; done");
  const Json ranks = report("job.*")["ranks"];
  ASSERT_EQ(ranks.size(), 3);
  expect_members(
      ranks[1],
      R"json({"rank": 1, "file": "job.1", "launches": 305, "straggler": true, "slow_kernel": "saxpy(int, float*)"})json");
  EXPECT_GT(ranks[1]["communication_ns"], 0);
}

TEST_F(ManyFiles, APartOfARotationIsNoSideOfAComparison) {
  write_rotation();
  expect_refusal("warpwise compare first third", "part of a longer recording");
  expect_refusal("warpwise report first --format json > a.json; warpwise compare a.json a.json",
                 "part of a longer recording");
}

}  // namespace
}  // namespace warpwise::tests
