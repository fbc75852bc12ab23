#include <algorithm>
#include <numeric>

#include "ingest/id_table.h"
#include "proto/events.pb.h"
#include "reporter/analysis/launch_totals.h"
#include "reporter/model/units.h"
#include "reporter/render/terminal.h"
#include "tests/support/property.h"

namespace warpwise::reporter {
namespace {

TEST(Distribution, HasTheExactMedianOfFewValuesEvenWhenMerged) {
  tests::expect_always([](std::vector<uint32_t> values) {
    RC_PRE(!values.empty());
    Distribution halves[2];
    for (const uint32_t value : values) halves[tests::any(0, 1)].add(value);
    halves[0].merge(halves[1]);
    std::ranges::sort(values);
    RC_ASSERT(halves[0].median() ==
              (uint64_t{values[values.size() / 2]} + values[(values.size() - 1) / 2]) / 2);
    RC_ASSERT(halves[0].min() == values.front() && halves[0].max() == values.back());
  });
}

TEST(Distribution, HasACloseMedianOfManyValues) {
  Distribution distribution;
  for (uint64_t index = 0; index < 200'001; ++index) distribution.add(1000 + index * 7919 % 200'001);
  EXPECT_NEAR(static_cast<double>(distribution.median()), 101'000, 500);
}

TEST(Distribution, IsTheSameHoweverItsValuesAreSplit) {
  tests::expect_always([] {
    Distribution whole;
    Distribution parts[3];
    const uint32_t step = tests::any(1, 1'000'000);
    const uint32_t values = tests::any(1, 3000);
    for (uint64_t index = 0; index < values; ++index) {
      whole.add(index * step % 999'983);
      parts[index * index % 7 % 3].add(index * step % 999'983);
    }
    for (const int part : {2, 1}) parts[0].merge(parts[part]);
    const std::vector<double> weights = whole.histogram(24).weights;
    RC_ASSERT(parts[0].median() == whole.median() && parts[0].histogram(24).weights == weights);
    RC_ASSERT(std::reduce(weights.begin(), weights.end()) == values);
  });
}

TEST(Distribution, HasALogarithmicHistogramOnlyOfAWideRange) {
  Distribution distribution;
  for (const uint64_t value : {100, 110, 250, 400}) distribution.add(value);
  EXPECT_EQ(distribution.histogram(3).weights, (std::vector<double>{2, 1, 1}));
  distribution.add(100'000);
  distribution.add(2000);
  EXPECT_EQ(distribution.histogram(3).weights, (std::vector<double>{4, 1, 1}));
}

TEST(Timeline, PutsEachNanosecondInItsBinInAnyOrderAndWhenMerged) {
  tests::expect_always([] {
    std::vector<std::pair<uint64_t, uint64_t>> launches(tests::any(1, 20));
    Timeline halves[2];
    const uint64_t reach_ns = uint64_t{1} << tests::any(1, 40);
    const uint64_t origin_ns = tests::any(0, 1) == 0 ? 0 : UINT64_MAX - 2 * reach_ns - 2;
    for (auto& [start_ns, end_ns] : launches) {
      start_ns = origin_ns + tests::any<uint64_t>(0, reach_ns);
      end_ns = start_ns + tests::any<uint64_t>(0, reach_ns / 4);
      halves[tests::any(0, 1)].add_launch(start_ns, end_ns - start_ns);
    }
    Timeline& all = halves[0];
    all.merge(halves[1]);
    RC_ASSERT(all.bins().size() <= Timeline::kMaxBins &&
              (all.bin_ns() == 1 || all.bins().size() > Timeline::kMaxBins / 2));
    std::vector<Timeline::Bin> expected(all.bins().size());
    for (const auto& [start_ns, end_ns] : launches) {
      ++expected.at((start_ns - all.start_ns()) / all.bin_ns()).launches;
      for (size_t bin = 0; bin < expected.size(); ++bin) {
        const uint64_t from_ns = all.start_ns() + bin * all.bin_ns();
        const auto within = [&](uint64_t time_ns) {
          return std::clamp(time_ns, from_ns, from_ns + all.bin_ns());
        };
        expected[bin].kernel_ns += within(end_ns) - within(start_ns);
      }
    }
    const bool is_as_expected = all.bins() == expected;
    RC_ASSERT(is_as_expected);
  });
}

TEST(IdTable, FindsAnyIdAndNoOther) {
  ingest::IdTable<int> table;
  for (const uint32_t id : {5U, UINT32_MAX, 1U, 2U, 7U}) table.define(id, static_cast<int>(id % 100));
  table.define(1, 11);
  EXPECT_EQ(std::tuple(table.at(1), table.at(5), table.at(7), table.at(UINT32_MAX)),
            std::tuple(11, 5, 7, 95));
  EXPECT_THROW(table.at(3), InputError);
}

TEST(LaunchTotals, KeepsMeasuredLaunchesOutOfTheStatisticsWhenThereAreOthers) {
  LaunchTotals totals;
  totals.add({.duration_ns = 900, .flags = wire::LAUNCH_SERIALISED});
  EXPECT_EQ(totals.times().median_ns, 900);
  totals.add({.duration_ns = 100});
  totals.add({.flags = wire::LAUNCH_UNTIMED});
  const Times times = totals.times();
  EXPECT_EQ(std::tuple(times.launches, times.timed_launches, times.median_ns, times.max_ns, times.total_ns),
            std::tuple(3, 2, 100, 100, 1000));
}

TEST(LaunchTotals, WeighsSamplesSoThatASlowFirstLaunchCountsOnce) {
  LaunchTotals totals;
  totals.add({.duration_ns = 5'000'000, .flags = wire::LAUNCH_LIGHT, .weight = 1});
  totals.add({.duration_ns = 50'000, .flags = wire::LAUNCH_LIGHT, .weight = 99});
  while (totals.launches < 100) totals.add({.flags = wire::LAUNCH_LIGHT | wire::LAUNCH_UNTIMED});
  EXPECT_EQ(totals.times().total_ns, 5'000'000 + 99 * 50'000);
  EXPECT_EQ(totals.times().timing, Timing::kSampled);
}

TEST(Units, AreWrittenAndRead) {
  EXPECT_EQ(duration_text(999'700), "1.00 ms");
  EXPECT_EQ(count_text(1'002'003), "1,002,003");
  EXPECT_EQ(percent_text(0.999) + percent_text(0.001), "99%<1%");
  EXPECT_EQ(parse_duration_ns(" 1.5 MS"), 1'500'000);
  EXPECT_EQ(parse_size("48KiB"), 49152);
  EXPECT_EQ(parse_size("49,152"), 49152);
  EXPECT_EQ(parse_size("1.5G"), 3 << 29);
  EXPECT_EQ(parse_size("1.2 GiB"), 1'288'490'188);
  for (const char* text : {"", "-1", "1.5", "16,16", "nan", "1e30"}) EXPECT_FALSE(parse_size(text)) << text;
}

TEST(Table, FitsItsTerminalAndDropsEmptyColumns) {
  Table table{.columns = {{"Name"}, {"Unused"}, {"Count"}}};
  table.rows.push_back({{Cell::name(std::string(40, 'a') + "<functor>"), {""}, Cell::count(7)}});
  EXPECT_EQ(Terminal{.width = 34}.table(table),
            "Name                         Count\naaaaaaaa..aaaaaaaa<functor>      7\n");
}

}  // namespace
}  // namespace warpwise::reporter
