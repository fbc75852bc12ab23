// The account of a run's time, its steps and the advice on it, on traces whose right figures are known.

#include "reporter/account/process_account.h"
#include "reporter/advice/run/run_rules.h"
#include "tests/reporter/modelled_run.h"
#include "tests/support/command.h"
#include "tests/support/property.h"
#include "text/range_name.h"

namespace warpwise::tests {
namespace {

using reporter::Operation;
using reporter::TimePart;
using reporter::TimeParts;
using reporter::account::Event;
using reporter::account::ProcessAccount;

// Two threads, whose calls do not overlap within a thread, and whose work may overlap anything.
std::vector<Event> any_events(ProcessAccount& account) {
  std::vector<Event> events;
  for (uint32_t thread = 1; thread <= 2; ++thread) {
    uint64_t now_ns = 100;
    for (uint32_t count = any(1, 40); count > 0; --count) {
      const uint64_t call_ns = now_ns + any(0, 30);
      now_ns = call_ns + any(1, 20);
      const Operation operation{
          any_of(std::array{Operation::kLaunch, Operation::kLaunch, Operation::kToHost, Operation::kWait,
                            Operation::kAllocation, Operation::kLoad})};
      Event& event = events.emplace_back(Event{.start_ns = call_ns, .end_ns = now_ns, .thread = thread});
      event.site_cost = event.key = account.site_costs().place_of(any(1, 3), operation);
      event.kind = any(0, 4) == 0 ? Event::Kind::kHeld : Event::Kind::kCall;
      if (!operation.is_gpu_work()) continue;
      event.kind = operation.is_kernel() ? Event::Kind::kKernel : Event::Kind::kCopy;
      std::tie(event.call_ns, event.call_end_ns) = std::pair(call_ns, now_ns);
      event.start_ns = call_ns + any(1, 25);
      event.end_ns = event.start_ns + any(1, 25);
    }
  }
  std::ranges::stable_sort(events, {}, &Event::start_ns);
  return events;
}

// Straight from the definitions.
TimePart part_at(uint64_t now_ns, const std::vector<Event>& events, ProcessAccount& account) {
  const auto runs = [&](Event::Kind kind) {
    return std::ranges::any_of(events, [&](const Event& event) {
      return event.kind == kind && event.start_ns <= now_ns && now_ns < event.end_ns;
    });
  };
  if (runs(Event::Kind::kKernel)) return TimePart::kKernel;
  if (runs(Event::Kind::kCopy)) return TimePart::kCopy;
  if (runs(Event::Kind::kHeld)) return TimePart::kProfiler;
  const Event& next = *std::ranges::find_if(
      events, [&](const Event& event) { return event.is_gpu_work() && event.start_ns > now_ns; });
  if (next.call_end_ns <= now_ns) return TimePart::kQueued;
  for (const Event& event : events) {
    const auto [from_ns, to_ns] = event.is_gpu_work() ? std::pair(event.call_ns, event.call_end_ns)
                                                      : std::pair(event.start_ns, event.end_ns);
    // A call whose work starts later than the next is not known yet.
    if (&event <= &next && event.thread == next.thread && from_ns <= now_ns && now_ns < to_ns)
      return account.site_costs()[event.site_cost].operation.idle_part();
  }
  return TimePart::kHostCode;
}

TEST(Account, GivesEachInstantThePartThatItsDefinitionSaysHoweverTheEventsAreCut) {
  expect_always([] {
    ProcessAccount account(8, any(4, 100));
    const std::vector<Event> events = any_events(account);
    uint64_t start_ns = UINT64_MAX;
    uint64_t end_ns = 0;
    for (const Event& event : events) {
      if (!event.is_gpu_work()) continue;
      start_ns = std::min(start_ns, event.start_ns);
      end_ns = std::max(end_ns, event.end_ns);
    }
    RC_PRE(end_ns > 0U);
    TimeParts expected;
    for (uint64_t now_ns = start_ns; now_ns < end_ns; ++now_ns) ++expected[part_at(now_ns, events, account)];

    std::vector<Event> arriving = events;
    for (size_t at = 0; at + 4 < arriving.size(); at += 5) {
      if (arriving[at].start_ns < arriving[at + 1].start_ns &&
          arriving[at + 3].start_ns < arriving[at + 4].start_ns)
        std::swap(arriving[at], arriving[at + 4]);
    }
    for (const Event& event : arriving) account.add(event);
    const reporter::account::Account found = account.finish();
    RC_ASSERT(found.late_count == 0U);
    RC_ASSERT(found.windows.at(0).parts.values == expected.values);
  });
}

TEST(Account, FindsALoopOfAnyKernelsAfterAnySetUpAndAcrossChunks) {
  expect_always([] {
    ProcessAccount account(16, any(100, 3000));
    uint64_t now_ns = 0;
    const auto launch = [&](uint32_t key) {
      now_ns += 1000;
      account.add({.start_ns = now_ns,
                   .end_ns = now_ns + 500,
                   .site_cost = account.site_costs().place_of(0, {}),
                   .key = key});
    };
    for (uint32_t key = any(0, 20); key > 0; --key) launch(1000 + key);
    std::vector<uint32_t> step(any(1, 12), 0);
    for (size_t at = 1; at < step.size(); ++at) step[at] = static_cast<uint32_t>(at);
    const uint32_t steps = any(5, 150);
    for (uint32_t count = 0; count < steps; ++count) std::ranges::for_each(step, launch);
    const auto loops = account.finish().loops;
    RC_ASSERT(loops.size() == 1U);
    const auto found = loops.begin()->second.steps([](uint32_t) { return std::nullopt; });
    RC_ASSERT(found.value().count == steps);
    RC_ASSERT(found.value().median_ns == 1000 * step.size());
  });
}

TEST(RangeNames, AreFoldedWhereTheyDifferInANumberOrInPyTorchsIds) {
  EXPECT_EQ(folded_range_name("epoch 3/step_120"), "epoch */step_*");
  EXPECT_EQ(folded_range_name("aten::conv2d, seq = 12, op_id = 991/aten::mm, op_id = 7"),
            "aten::conv2d/aten::mm");
  expect_always([](const std::string& name) {
    RC_ASSERT(folded_range_name(name + " 1") ==
              folded_range_name(name + " " + std::to_string(any(0, 99'999))));
  });
}

class Time : public Command {
 protected:
  Json report_on(ModelledRun& run, const std::string& options = "") {
    write("t.wwtrace", run.bytes());
    return report("t.wwtrace " + options);
  }
};

TEST_F(Time, PutsEachGapDownToWhatItsThreadDid) {
  ModelledRun run;
  run.launch(1, 100);
  run.call(2, wire::CALL_WAIT, 3);
  run.host_code(250);
  run.call(3, wire::CALL_ALLOCATE, 50);
  run.call(4, wire::CALL_LOAD, 70);
  run.call(0, wire::CALL_HELD, 900);
  run.call(0, wire::CALL_UNRECORDED, 11);
  run.launch(5, 100);
  const Json found = report_on(run, "--by line");
  expect_members(found["time"][0],
                 R"({"window_ns": 1488000, "kernel_ns": 200000, "copy_ns": 0, "idle_ns": 1288000,
      "idle_by_cause": {"wait": 3000, "host_code": 250000, "allocation": 50000, "module_load": 70000,
                        "profiler": 900000, "unknown": 11000, "launch": 4000}})");
  EXPECT_EQ(found["steps"], nullptr);
  expect_members(found["lines"][0], R"({"line": 5, "launches": 1, "gpu_ns": 100000, "idle_ns": 254000})");
  EXPECT_THAT(output_of("warpwise report t.wwtrace"), HasSubstr("Held by warpwise"));
}

TEST_F(Time, SeparatesTheWarmUpAndSaysWhatTheSlowestStepDid) {
  for (const bool has_ranges : {false, true}) {
    ModelledRun run;
    for (int step = 1; step <= 30; ++step) {
      const auto body = [&] {
        run.launch(1, step <= 2 ? 5000 : 300);
        if (step == 17) run.call(2, wire::CALL_FREE, 2000);
        run.launch(3, 200, kPack);
        run.call(4, wire::CALL_WAIT, 0);
      };
      has_ranges ? run.in_range("step " + std::to_string(step), body) : body();
    }
    const Json steps = report_on(run)["steps"];
    expect_members(steps, R"({"count": 30, "warm_up": 2, "median_ns": 504000})");
    EXPECT_EQ(steps["source"], has_ranges ? "nvtx" : "pattern");
    ASSERT_EQ(steps["slowest"].size(), 1);
    expect_members(steps["slowest"][0],
                   R"({"step": 17, "excess_cause": "allocation", "excess_ns": 2000000})");
    EXPECT_EQ(steps["slowest"][0]["call_site"]["line"], 2);
  }
}

TEST_F(Time, ARankThatIsSlowOnTheHostIsAStraggler) {
  for (uint32_t rank = 0; rank < 4; ++rank) {
    ModelledRun run(100 + rank, rank);
    for (int step = 0; step < 20; ++step) {
      run.host_code(rank == 2 ? 900 : 100);
      run.launch(1, 1000);
      run.launch(2, rank == 2 ? 100 : 900, kAllReduce);
      run.call(3, wire::CALL_WAIT, 0);
    }
    write("job." + std::to_string(rank), run.bytes());
  }
  const Json ranks = report("job.*")["ranks"];
  for (uint32_t rank = 0; rank < 4; ++rank) EXPECT_EQ(ranks[rank]["straggler"], rank == 2);
  expect_members(ranks[2], R"({"slow_cause": "host_code", "slow_cause_excess_ns": 15200000})");
  EXPECT_THAT(output_of("warpwise report job.* --by rank"), HasSubstr("app.cu:1"));
}

TEST_F(Time, AnOldTraceGetsItsPartsAndStepsAndBlamesNobody) {
  for (const auto& [name, steps] : {std::pair<std::string, int>("resnet50", 5), {"graph", 100}}) {
    const Json found = report("$RECORDINGS/gate/" + name + ".0.wwtrace");
    const Json& time = found["time"][0];
    EXPECT_EQ(time["idle_by_cause"], Json({{"unknown", time["idle_ns"]}}));
    EXPECT_EQ(found["steps"]["count"], steps);
  }
}

TEST_F(Time, RealRecordingsLeadWithTheirFaultsInTheirFrameworksWords) {
  for (const auto& [name, code, words] :
       {std::tuple<std::string, std::string, std::string>("time/copy-overlap", "copy-overlap",
                                                          "cudaMemcpyAsync"),
        {"time/copy-in-loop", "copy-in-loop", "8.00 MiB"},
        {"time/allocation-in-loop", "allocation-in-loop", "cudaMallocAsync"},
        {"time/cupy", "load-in-loop", "RawKernel"},
        {"time/load-in-loop", "load-in-loop", "once, before the loop"},
        {"format-1/host-calls", "wait-in-loop", ".item()"}}) {
    const Json finding = report("$RECORDINGS/" + name + ".wwtrace")["findings"][0];
    EXPECT_EQ(finding["code"], code);
    EXPECT_THAT(finding["message"].get<std::string>(), HasSubstr(words));
  }
  EXPECT_EQ(report("$RECORDINGS/time/copy-overlap.fixed.wwtrace")["findings"], Json::array());
}

TEST_F(Time, TheManualShowsARealReport) {
  const std::string manual = read_file(SOURCE_FOLDER "/docs/time.md");
  const std::string command = "warpwise report $RECORDINGS/format-1/host-calls.wwtrace";
  for (const char* part : {" | sed -n '/^Where/,/^$/p' | sed '$d'", " --by line | grep -A4 ^Line"})
    EXPECT_THAT(manual, HasSubstr("```\n" + output_of(command + part) + "```"));
}

TEST_F(Time, StepsAreNotLostAmongSlowOnesOrEpochs) {
  for (const int slow_every : {4, 16}) {
    ModelledRun run;
    for (int step = 0; step < 64; ++step) {
      if (step % slow_every == 0) run.host_code(100'000);
      if (step % 16 == 0) run.launch(3, 10, kPack);
      for (uint32_t line = 4; line < 20; ++line) run.launch(line, 10);
    }
    EXPECT_EQ(report_on(run)["steps"]["count"], 64) << slow_every;
  }
}

TEST_F(Time, ALaunchThatComesTwiceInAFewUnevenStepsIsNoLoop) {
  const Json found = report("$RECORDINGS/servers/three_ddp_steps.wwtrace");
  EXPECT_EQ(found["launches"], 70);
  for (const Json& time : found["time"]) EXPECT_TRUE(time["steps"].is_null()) << time["steps"];
}

TEST_F(Time, StepsOfVeryUnevenTimesAreNotJoinedIntoLongerOnes) {
  ModelledRun run;
  for (int step = 0; step < 60; ++step) {
    run.host_code(step % 10 < 4 ? 50'000 : 100);
    // The launches that span the most time occur four times a step, and unevenly.
    for (int layer = 0; layer < 4; ++layer) {
      for (uint32_t line = 1; line < 5; ++line) run.launch(line, 10);
      for (int extra = 0; extra < layer; ++extra) run.launch(10 + 4 * layer + extra, 10, kPack);
    }
  }
  EXPECT_EQ(report_on(run)["steps"]["count"], 60);
}

TEST_F(Time, NeverSaysNoAdviceOfAWindowThatIsMostlyIdle) {
  ModelledRun run;
  run.launch(1, 100);
  run.host_code(500'000);
  run.launch(2, 100, kPack);
  EXPECT_EQ(report_on(run)["findings"], Json::array());
  const std::string text = output_of("warpwise report t.wwtrace");
  EXPECT_THAT(text, Not(HasSubstr("No advice")));
  EXPECT_THAT(text, HasSubstr("before app.cu:2"));
}

TEST_F(Time, TheLargestCostLeadsWhereTheAdviceIsAboutLittleOfIt) {
  for (const uint64_t pause : {0, 100'000}) {
    ModelledRun run;
    run.launch(3, 100, kPack);
    run.host_code(pause);
    for (int step = 0; step < 40; ++step) {
      run.host_code(300);
      run.launch(2, 100);
    }
    EXPECT_EQ(report_on(run)["findings"][0]["code"], "slow-host");
    const std::string text = output_of("warpwise report t.wwtrace");
    EXPECT_EQ(text.find("Kernels run for") < text.find("1. app.cu:2"), pause > 0) << text;
  }
}

TEST_F(Time, IdleTimeBeforeABusyLoopIsSaidToBeOutsideIt) {
  ModelledRun run;
  run.launch(3, 100, kPack);
  run.host_code(100'000);
  for (int step = 0; step < 40; ++step) run.launch(2, 1000);
  report_on(run);
  EXPECT_THAT(output_of("warpwise report t.wwtrace | tr '\\n' ' '"),
              HasSubstr("outside the steps, in which kernels run for 100% of the time"));
}

TEST_F(Time, ALinesShareOfTheKernelsAllowsForThoseThatOverlap) {
  ModelledRun run;
  run.launch(2, 1000);
  for (uint32_t stream = 1; stream <= 3; ++stream)
    run.trace().add({.configuration = kPack,
                     .start_ns = 3'000'000,
                     .duration_ns = 1'000'000,
                     .stream = stream,
                     .thread = 7,
                     .site = 3,
                     .call_ns = 2'900'000});
  report_on(run);
  EXPECT_THAT(output_of("warpwise report t.wwtrace"), HasSubstr("75% at app.cu:3"));
}

TEST_F(Time, TuneIsNotOfferedForALibrarysKernels) {
  EXPECT_THAT(output_of("warpwise report $RECORDINGS/advice/small-block.wwtrace"),
              HasSubstr("warpwise tune"));
  const std::string text = output_of("warpwise report $RECORDINGS/resnet50_step.wwtrace");
  EXPECT_THAT(text, HasSubstr("[layout-conversion]"));
  EXPECT_THAT(text, Not(HasSubstr("warpwise tune")));
}

TEST_F(Time, ALibrarysRangeNamesNoStep) {
  for (const auto& [name, names_step] : {std::pair("solve", true),
                                         {"cub::DeviceRadixSort", false},
                                         {"cub::DeviceMemcpy::Batched", false},
                                         {"main/ncclAllReduce", false}}) {
    ModelledRun run;
    for (int step = 0; step < 10; ++step) {
      run.launch(1, 100);
      run.in_range(name, [&] { run.launch(2, 100, kPack); });
    }
    const Json steps = report_on(run)["steps"];
    EXPECT_EQ(steps["count"], 10) << name;
    EXPECT_EQ(steps["source"], names_step ? "nvtx" : "pattern") << name;
  }
}

TEST_F(Time, AdviceIsInTheWordsOfWhatMadeTheKernels) {
  for (const auto& [kernel, words] :
       {std::pair("nvkernel_relax_F1L40_2", "`omp target data`"), {"relax_40_gpu", "`acc data`"}}) {
    ModelledRun run;
    run.rename(kSolve, kernel);
    for (int step = 0; step < 10; ++step) {
      run.copy(1, wire::TRANSFER_HOST_TO_DEVICE, 8'000'000);
      run.launch(1, 100);
      run.copy(1, wire::TRANSFER_DEVICE_TO_HOST, 8'000'000);
    }
    EXPECT_THAT(report_on(run)["findings"][0]["message"].get<std::string>(), HasSubstr(words));
  }
  ModelledRun run;
  run.rename(kSolve, "loop_add_fusion");
  for (int step = 0; step < 10; ++step) {
    run.launch(0, 300);
    run.copy(0, wire::TRANSFER_DEVICE_TO_HOST, 4);
    run.host_code(100);
  }
  EXPECT_THAT(report_on(run)["findings"][0]["message"].get<std::string>(), HasSubstr("float(loss)"));
}

// One step of a loop, whose fault is at line 2.
struct Fault {
  const char* code;
  void (*step)(ModelledRun& run, bool is_fixed);
};
constexpr uint64_t kMegabyte = 1'000'000;
constexpr Fault kFaults[] = {
    {"small-copies",
     [](ModelledRun& run, bool is_fixed) {
       for (int row = 0; row < (is_fixed ? 1 : 100); ++row)
         run.copy(2, wire::TRANSFER_HOST_TO_DEVICE, is_fixed ? 25'600 : 256);
       run.launch(1, 500);
     }},
    // As a framework fetches values: with a wait for each.
    {"small-copies",
     [](ModelledRun& run, bool is_fixed) {
       run.launch(1, 500);
       for (int value = 0; value < (is_fixed ? 0 : 100); ++value) {
         run.copy(2, wire::TRANSFER_DEVICE_TO_HOST, 4);
         run.call(2, wire::CALL_WAIT, 5);
         run.host_code(5);
       }
     }},
    {"pageable-copy",
     [](ModelledRun& run, bool is_fixed) {
       run.copy(2, wire::TRANSFER_HOST_TO_DEVICE, 30 * kMegabyte, is_fixed ? wire::TRANSFER_PINNED : 0);
       run.launch(1, 20'000);
     }},
    {"copy-in-loop",
     [](ModelledRun& run, bool is_fixed) {
       run.launch(1, 300);
       if (!is_fixed) run.copy(2, wire::TRANSFER_DEVICE_TO_HOST, 8 * kMegabyte, wire::TRANSFER_REPEATED);
     }},
    {"wait-in-loop",
     [](ModelledRun& run, bool is_fixed) {
       run.host_code(100);
       run.launch(1, 300);
       if (!is_fixed) run.call(2, wire::CALL_WAIT, 2);
     }},
    // A solver tests its residual after each kernel. Those copies cannot be gathered.
    {"wait-in-loop",
     [](ModelledRun& run, bool is_fixed) {
       run.in_range("step", [&] {
         for (int iteration = 0; iteration < 10; ++iteration) {
           run.host_code(15);
           run.launch(1, 50);
           if (!is_fixed) run.copy(2, wire::TRANSFER_DEVICE_TO_HOST, 8);
         }
       });
     }},
    // A vector's constructor fills its new buffer, and waits for that.
    {"allocation-in-loop",
     [](ModelledRun& run, bool is_fixed) {
       run.host_code(100);
       run.launch(1, 300);
       if (!is_fixed) run.call(2, wire::CALL_ALLOCATE, 10);
       run.launch(2, 1, kPack);
       if (!is_fixed) run.call(2, wire::CALL_WAIT, 2);
     }},
    {"allocation-in-loop",
     [](ModelledRun& run, bool is_fixed) {
       if (!is_fixed) run.call(2, wire::CALL_ALLOCATE, 150);
       run.launch(1, 200);
       if (!is_fixed) run.call(2, wire::CALL_FREE, 100);
     }},
    {"load-in-loop",
     [](ModelledRun& run, bool is_fixed) {
       if (!is_fixed) run.call(2, wire::CALL_LOAD, 400);
       run.launch(1, 50);
     }},
    {"slow-host",
     [](ModelledRun& run, bool is_fixed) {
       run.host_code(is_fixed ? 0 : 3000);
       run.launch(2, 1000);
     }},
    {"launch-bound",
     [](ModelledRun& run, bool is_fixed) {
       for (int launch = 0; launch < (is_fixed ? 1 : 100); ++launch) run.launch(2, is_fixed ? 100 : 1);
     }},
};

TEST_F(Time, EachFaultLeadsWithItsLineAndABoundThatItsFixComesNear) {
  for (const Fault& fault : kFaults) {
    SCOPED_TRACE(fault.code);
    std::array<Json, 2> found;
    for (const bool is_fixed : {false, true}) {
      ModelledRun run;
      for (int step = 0; step < 40; ++step) fault.step(run, is_fixed);
      found.at(is_fixed ? 1 : 0) = report_on(run);
    }
    const auto& [slow, fixed] = found;
    EXPECT_EQ(fixed["findings"], Json::array());
    ASSERT_FALSE(slow["findings"].empty());
    const Json& finding = slow["findings"][0];
    EXPECT_EQ(finding["code"], fault.code);
    EXPECT_EQ(finding["call_site"]["line"], 2);
    const auto saved_ns =
        slow["time"][0]["window_ns"].get<uint64_t>() - fixed["time"][0]["window_ns"].get<uint64_t>();
    EXPECT_LE(saved_ns, finding["max_saving_ns"]);
    EXPECT_GE(2 * saved_ns, finding["max_saving_ns"]);
  }
}

TEST_F(Time, AWaitThatHoldsNothingUpIsNoFault) {
  ModelledRun run;
  for (int step = 0; step < 40; ++step) {
    run.launch(1, 100);
    run.host_code(3000);
    run.call(2, wire::CALL_WAIT, 2);
  }
  const Json findings = report_on(run)["findings"];
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0]["code"], "slow-host");
}

TEST_F(Time, EveryRuleHasARowInTheManual) {
  const std::string manual = read_file(SOURCE_FOLDER "/docs/time.md");
  for (const auto& rule : reporter::advice::kRunRules)
    EXPECT_THAT(manual, HasSubstr("| `" + std::string(rule.code) + "` |"));
}

}  // namespace
}  // namespace warpwise::tests
