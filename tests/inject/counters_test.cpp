// Which counters are read, at which launches, and what follows from them.

#include <numeric>
#include <set>
#include <thread>

#include "inject/cupti/counter_budget.h"
#include "inject/cupti/metric_set.h"
#include "inject/platform/clock.h"
#include "tests/support/property.h"

namespace warpwise::inject::cupti {
namespace {

using tests::any;

constexpr uint64_t kFixedNs = 500 * kMillisecond;

// Launches a kernel, and measures and reads it whenever it is wanted, on a chip with two sets of counters.
// Returns the numbers of those launches, from 1.
std::vector<int> measured_launches(CounterBudget& budget, CounterHistory& history, int launches,
                                   uint64_t each_ns, bool is_traced = false) {
  std::vector<int> measured;
  for (int launch = 1; launch <= launches; ++launch) {
    budget.launched(history);
    if (budget.wants(history, 0)) {
      measured.push_back(launch);
      budget.attempted(history);
      budget.spend(budget.cost_ns(Preparation::kNone));
      budget.counted(history);
      history.is_unread = false;
      history.sets = history.sets == 0 ? 1 : 3;
      budget.read(history, each_ns, history.sets == 3);
    }
    if (is_traced) budget.ran(history, each_ns);
  }
  return measured;
}

TEST(CounterBudget, GrowsByTwoPercentOfTheRun) {
  CounterBudget budget(kFixedNs, kSecond);
  EXPECT_LT(budget.left_ns(kSecond), kFixedNs);
  EXPECT_EQ(budget.left_ns(101 * kSecond) - budget.left_ns(kSecond), 2 * kSecond);
  budget.spend(kSecond);
  EXPECT_EQ(budget.left_ns(11 * kSecond), 0);
}

TEST(CounterBudget, PaysForAStartAndOneChangeOfSetInAShortRun) {
  CounterBudget budget(kFixedNs, 0);
  budget.prepared(Preparation::kFirstStart, budget.cost_ns(Preparation::kFirstStart), 0);
  ASSERT_GE(budget.left_ns(0), budget.cost_ns(Preparation::kRestart));
  budget.prepared(Preparation::kRestart, budget.cost_ns(Preparation::kRestart), 0);
  EXPECT_LT(budget.left_ns(0), budget.cost_ns(Preparation::kRestart));
}

TEST(CounterBudget, MakesRoomForManyRangesOnlyInALongRun) {
  const CounterBudget budget(kFixedNs, 0);
  EXPECT_LT(budget.room(0), 20);
  EXPECT_GT(budget.room(15 * kSecond), 100);
}

TEST(CounterBudget, LeavesSomethingToMeasureWithAfterASlowStart) {
  CounterBudget budget(kFixedNs, 0);
  budget.prepared(Preparation::kFirstStart, kSecond, 0);
  EXPECT_GT(budget.left_ns(0), 10 * budget.cost_ns(Preparation::kNone));
}

// The writer thread and launches ask without closing the gate. ThreadSanitizer finds a race here on every
// run.
TEST(CounterBudget, LearnsACostWhileAnotherThreadAsksForIt) {
  CounterBudget budget(kFixedNs, 0);
  const uint64_t expected_ns = budget.cost_ns(Preparation::kRestart);
  uint64_t asked_ns = 0;
  {
    const std::jthread asker([&] { asked_ns = budget.cost_ns(Preparation::kRestart); });
    budget.prepared(Preparation::kRestart, kSecond, 0);
  }
  const uint64_t learnt_ns = kSecond + budget.cost_ns(Preparation::kNone);
  EXPECT_TRUE(asked_ns == expected_ns || asked_ns == learnt_ns) << asked_ns;
  EXPECT_EQ(budget.cost_ns(Preparation::kRestart), learnt_ns);
}

double ranges_left(const CounterBudget& budget) {
  return static_cast<double>(budget.left_ns(0)) / static_cast<double>(budget.cost_ns(Preparation::kNone));
}

TEST(CounterBudget, GoesAThirdToFirstComersAndAThirdToRepeats) {
  CounterBudget budget(kFixedNs, 0);
  const auto measured_of_many = [&](int launches) {
    size_t measured = 0;
    for (std::vector<CounterHistory> histories(1000); CounterHistory & history : histories)
      measured += measured_launches(budget, history, launches, 1).size();
    return static_cast<double>(measured);
  };
  const double ranges = ranges_left(budget);
  EXPECT_NEAR(measured_of_many(1), ranges / 3, 1);
  EXPECT_NEAR(measured_of_many(3), ranges / 3, 1);
}

// The share of a loop's GPU time that has been measured after five steps.
double measured_share(CounterBudget& budget, const std::vector<uint64_t>& kernels_ns) {
  std::vector<CounterHistory> histories(kernels_ns.size());
  for (int step = 0; step < 5; ++step) {
    for (size_t index = 0; index < histories.size(); ++index) {
      if (histories[index].is_unmeasured()) measured_launches(budget, histories[index], 1, kernels_ns[index]);
      budget.ran(histories[index], kernels_ns[index]);
    }
    budget.choose_costliest(0);
  }
  double all = 0;
  double measured = 0;
  for (const CounterHistory& history : histories) {
    all += static_cast<double>(history.gpu_ns);
    if (!history.is_unmeasured()) measured += static_cast<double>(history.gpu_ns);
  }
  return measured / all;
}

TEST(CounterBudget, GoesLastToTheCostliestUntilLittleIsUnmeasured) {
  std::vector<uint64_t> few_matter(1000, kMicrosecond);
  std::fill_n(few_matter.rbegin(), 20, 10 * kMillisecond);
  CounterBudget ample(kFixedNs, 0);
  const double ranges = ranges_left(ample);
  EXPECT_GE(measured_share(ample, few_matter), 0.95);
  EXPECT_GT(ranges_left(ample), ranges / 2);

  // As in a convolutional network, no kernel stands out.
  std::vector<uint64_t> many_matter(230);
  std::iota(many_matter.begin(), many_matter.end(), 100 * kMicrosecond);
  CounterBudget tight(kFixedNs, 0);
  EXPECT_GE(measured_share(tight, many_matter), 0.95);
}

TEST(CounterBudget, MeasuresAgainRarely) {
  CounterBudget budget(kFixedNs, 0);
  CounterHistory history;
  EXPECT_EQ(measured_launches(budget, history, 10'000, kMillisecond, true), (std::vector{1, 3, 251, 2001}));
}

TEST(CounterBudget, WantsAnotherSetOnlyOfACostlyKernelInASteadyLoop) {
  CounterBudget budget(kFixedNs, 0);
  std::array<CounterHistory, 3> histories;
  auto& [main, minor, tiny] = histories;
  EXPECT_EQ(measured_launches(budget, main, 2, 10 * kMillisecond), std::vector{1});
  EXPECT_EQ(measured_launches(budget, minor, 10, 10 * kMicrosecond), std::vector{1});
  EXPECT_EQ(measured_launches(budget, main, 5, 10 * kMillisecond), std::vector{3});
  EXPECT_EQ(measured_launches(budget, minor, 1000, 10 * kMicrosecond).size(), 1);
  EXPECT_EQ(measured_launches(budget, tiny, 100'000, 2 * kMicrosecond), std::vector{1});
}

TEST(Metrics, AreThoseOfTheTimeInWhichTheKernelRan) {
  MetricValues values;
  values[kWarps] = 73;
  values[kActiveCycles] = 1000;
  values[kElapsedCycles] = 4000;
  values[kElapsedNs] = 2000;
  values[kDram] = 20;
  const Measurement found = measurement_of(values, 2).value();
  EXPECT_EQ(std::tuple(found.achieved_occupancy, found.dram_throughput, found.duration_ns),
            std::tuple(0.73, 0.8, 250));
  values[kActiveCycles] = 0;
  EXPECT_FALSE(measurement_of(values));
}

// What an H100 counts for each instruction of a kernel that loads or stores 4 bytes a thread.
double waste_of(double wavefronts, double sectors, double l1_percent, double dram_percent,
                double bytes = 128) {
  MetricValues values;
  values[kWarps] = 50;
  values[kActiveCycles] = values[kElapsedCycles] = 1;
  values[kL1Wavefronts] = l1_percent;
  values[kDram] = dram_percent;
  values[kLoadsAndStores] = 1;
  values[kL1WavefrontCount] = wavefronts;
  values[kL2SectorsForSms] = sectors;
  values[kL1BankReads] = bytes / 4;
  return measurement_of(values).value().wasted_accesses.value();
}

TEST(Metrics, WasteIsThatOfTheBusiestLevelOfMemory) {
  EXPECT_EQ(waste_of(1, 4, 10, 90), 0);
  EXPECT_EQ(waste_of(16, 32, 10, 90), 0.875);  // records of 64 bytes
  EXPECT_EQ(waste_of(16, 4, 10, 90), 0);       // the same, with the rest of each found in L1
  EXPECT_EQ(waste_of(32, 4, 90, 10), 1 - 1.0 / 32);
  EXPECT_EQ(waste_of(1, 1, 90, 10, 4), 0);  // all threads load one value
  EXPECT_EQ(waste_of(1, 1, 10, 90, 4), 0);
}

std::set<Metric> all_metrics() {
  std::set<Metric> all(kInEverySet.begin(), kInEverySet.end());
  for (const auto& set : wanted_metric_sets()) {
    for (const MetricGroup& group : set) all.insert(group.begin(), group.end());
  }
  return all;
}

TEST(Metrics, GiveOnlyFractionsAndNoneForWhatWasNotRead) {
  tests::expect_always([] {
    MetricValues values;
    for (const Metric metric : all_metrics()) {
      if (any(0, 2) > 0) values[metric] = any(0, 200);
    }
    for (const Metric metric : kInEverySet) values[metric] = any(1, 200);
    const Measurement found = measurement_of(values).value();
    for (const auto& figure :
         {found.dram_throughput, found.barrier_stalls, found.arithmetic_throughput, found.cache_throughput,
          found.atomic_throughput, found.wasted_accesses, found.sm_throughput})
      RC_ASSERT(figure.value_or(0) >= 0 && figure.value_or(0) <= 1);
    RC_ASSERT(found.dram_throughput.has_value() == values.contains(kDram));
    RC_ASSERT(found.sm_throughput.value_or(0) >= found.issue_rate.value_or(0));
    RC_ASSERT(found.arithmetic_throughput.value_or(0) >= found.double_throughput.value_or(0));
  });
}

TEST(MetricSet, TakesOnePassOfTheRealCuptiOnEveryGeneration) {
  std::optional<Api> api;
  try {
    api.emplace(load_api("", CUDA_VERSION));
    load_metric_libraries(*api);
  } catch (const Unavailable& reason) {
    GTEST_SKIP() << reason.what();
  }
  for (const std::string chip : {"TU104", "GA100", "GA102", "GA10B", "AD102", "GH100"}) {
    const std::deque<MetricSet> sets = metric_sets(*api, chip.c_str());
    std::set<Metric> read;
    for (const MetricSet& set : sets) read.insert(set.metrics().begin(), set.metrics().end());
    EXPECT_LE(sets.size(), 5) << chip;
    EXPECT_TRUE(read.contains(kDoubles) && read.contains(kAtomics) && read.contains(kL1Wavefronts)) << chip;
    EXPECT_EQ(read.contains(kDram), chip != "TU104" && chip != "GA10B") << chip;
    EXPECT_EQ(read.contains(kL1BankReads), chip != "TU104" && chip != "GA100") << chip;
    if (chip != "GH100") continue;
    EXPECT_EQ(std::pair(read.size(), sets.size()), std::pair(all_metrics().size(), size_t{2}));
  }
}

}  // namespace
}  // namespace warpwise::inject::cupti
