// The parts of the library that need no driver.

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "ingest/launch_request.h"
#include "inject/cupti/buffer_pool.h"
#include "inject/environment.h"
#include "inject/light/known_launches.h"
#include "inject/nvtx/range_stack.h"
#include "inject/output/batch_encoder.h"
#include "inject/platform/clock.h"
#include "inject/record/recording.h"
#include "os/process.h"
#include "tests/support/property.h"
#include "tests/support/wire_batches.h"

namespace warpwise::inject {
namespace {

using tests::any;

const Device kDevice{.name = "GPU", .sms = 132, .limits = occupancy::nearest_limits(90)};

TEST(Encoder, WritesWhatLibprotobufReads) {
  tests::expect_always([](const std::string& name) {
    Catalog catalog;
    const Shape shape{{any(1, 1 << 30), 2, 3}, {4, 5, 6}, {2, 1, 1}, any(0, 1 << 16), true};
    const Configuration* configuration = catalog.intern_configuration(
        catalog.intern_kernel({name, 40, 8, 96, 512}), catalog.add_device(kDevice), shape, {3});
    PendingEvents pending{.measurements = {{{0.5, 0.25}, 1}}};
    pending.lost.of<proto::Launch>() = any(0, 9);
    auto& work = std::get<std::vector<GpuWork>>(pending.lanes);
    for (uint32_t count = any(1, 50); count > 0; --count)
      work.emplace_back(
          proto::Launch{configuration->id, any<uint64_t>(1, uint64_t{1} << 62), any(1, 1 << 30)});

    wire::Batch batch;
    proto::RowCounts before;
    before.of<proto::Launch>() = 100;
    BatchEncoder encoder(7, before, [&](std::string_view bytes, const BatchEncoder::Totals&) {
      batch = tests::wire_batch(bytes);
    });
    Catalog::Cursor cursor;
    encoder.add(catalog.definitions_since(cursor));
    encoder.add(pending);
    encoder.flush();

    RC_ASSERT(batch.launch_count() == 100 + pending.lost.of<proto::Launch>() + work.size());
    RC_ASSERT(batch.kernels(0).mangled_name() == name);
    RC_ASSERT(ingest::gpu_of(batch.devices(0)).limits == kDevice.limits);
    const ingest::LaunchRequest read = ingest::launch_of(batch.kernels(0), batch.configurations(0));
    RC_ASSERT(read.grid == shape.grid && read.cluster == shape.cluster && read.local_bytes == 96U &&
              read.cooperative);
    RC_ASSERT(batch.measurements(0).dram_throughput() == 0.25 && !batch.measurements(0).has_issue_rate());
    const wire::Launches& columns = batch.launches();
    RC_ASSERT(columns.configuration_size() == std::ssize(work) && columns.stream().empty() &&
              !columns.has_submissions());
    uint64_t time_ns = 0;
    for (int row = 0; row < columns.configuration_size(); ++row) {
      const auto& launch = std::get<proto::Launch>(work[row]);
      RC_ASSERT((time_ns += columns.start_gap_ns(row)) == launch.start_ns &&
                columns.duration_ns(row) == launch.duration_ns);
      time_ns += launch.duration_ns;
    }
  });
}

TEST(EventQueue, CountsWhatDoesNotFit) {
  int wakes = 0;
  EventQueue queue(200 * sizeof(GpuWork), 0, [&] { ++wakes; });
  for (int count = 0; count < 130; ++count) queue.push(proto::Launch{.configuration = 1});
  queue.push(proto::Transfer{.device = 1});
  PendingEvents taken;
  queue.take(taken);
  const auto& work = std::get<std::vector<GpuWork>>(taken.lanes);
  EXPECT_EQ(std::tuple(work.size(), taken.lost.of<proto::Launch>(), taken.lost.of<proto::Transfer>(), wakes),
            std::tuple(100, 30, 1, 1));
  queue.take(taken);
  EXPECT_EQ(work.size() + taken.lost.of<proto::Launch>(), 0);
}

TEST(EventQueue, KeepsSpansApartFromLaunches) {
  EventQueue queue(2 * sizeof(GpuWork), 20 * sizeof(proto::Span), [] {});
  for (uint32_t range = 0; range < 15; ++range) queue.push(proto::Span{.range = range});
  queue.push(proto::Launch{.configuration = 1});
  PendingEvents taken;
  queue.take(taken);
  EXPECT_EQ(std::tuple(std::get<std::vector<GpuWork>>(taken.lanes).size(),
                       std::get<std::vector<proto::Span>>(taken.lanes).size(), taken.lost.of<proto::Span>()),
            std::tuple(1, 10, 5));
}

TEST(Window, KeepsAHoldThatOutlastsIt) {
  Recording recording({.from_ns = 100, .until_ns = 200}, [] {});
  recording.use_cupti();
  for (const uint64_t start_ns : {10, 190, 210}) {
    recording.record_call(wire::CALL_HELD, start_ns, start_ns + 20);
    recording.record_call(wire::CALL_WAIT, start_ns, start_ns + 20);
  }
  PendingEvents taken;
  recording.queue.take(taken);
  const auto& calls = std::get<std::vector<proto::Call>>(taken.lanes);
  ASSERT_EQ(calls.size(), 1);
  EXPECT_EQ(std::tuple(calls[0].start_ns, calls[0].kind), std::tuple(190, wire::CALL_HELD));
}

TEST(RangeStack, HasThePathOfTheOpenRangesWhicheverDomainPops) {
  tests::expect_always([] {
    const std::array<char, 2> domains{};
    RangeStack stack;
    std::vector<std::pair<const void*, std::string>> open;
    const auto path_to = [&](auto end) {
      std::string path;
      for (auto range = open.begin(); range != end; ++range)
        path += (path.empty() ? "" : "/") + range->second;
      return path;
    };
    for (int step = 0; step < 30; ++step) {
      const void* domain = &domains.at(any(0, 1));
      const auto last =
          std::find_if(open.rbegin(), open.rend(), [&](auto& range) { return range.first == domain; });
      const auto innermost = stack.innermost(domain);
      RC_ASSERT(innermost.has_value() == (last != open.rend()));
      if (innermost && any(0, 1) == 0) {
        RC_ASSERT(std::string(innermost->path) == path_to(last.base()));
        RC_ASSERT(innermost->name_bytes == last->second.size());
        stack.pop(domain);
        open.erase(std::next(last).base());
      } else {
        open.emplace_back(domain, tests::any_of(std::array{"", "a", "/b/", "longer name"}));
        stack.push(domain, open.back().second, {});
      }
      RC_ASSERT(std::string(stack.path()) == path_to(open.end()));
    }
  });
}

TEST(Catalog, FoldsNewGridsOnceItIsFullAndSaysSo) {
  Catalog catalog(2);
  const Kernel* kernel = catalog.intern_kernel({"k"});
  const auto intern = [&](uint32_t grid, uint32_t block) {
    return catalog.intern_configuration(kernel, &kDevice, {{grid}, {block}});
  };
  EXPECT_NE(intern(1, 32), intern(2, 32));
  EXPECT_EQ(intern(3, 32), intern(4, 32));
  EXPECT_FALSE(intern(3, 32)->has_grid);
  EXPECT_TRUE(intern(1, 32)->has_grid);
  EXPECT_NE(intern(1, 64), nullptr);
  EXPECT_EQ(intern(1, 96), nullptr);
  Catalog::Cursor cursor;
  EXPECT_EQ(catalog.definitions_since(cursor).notes.size(), 1);
}

TEST(SampleSchedule, SamplesFewLaunchesAndTheirWeightsAddUp) {
  SampleSchedule clock;
  uint64_t samples = 0;
  uint64_t weights = 0;
  for (int launch = 0; launch < 100'000; ++launch) {
    const uint32_t weight = clock.tick(1);
    if (weight > 0) clock.observed(100 * kMicrosecond);
    samples += weight > 0 ? 1 : 0;
    weights += weight;
  }
  EXPECT_NEAR(static_cast<double>(samples), 165, 20);
  EXPECT_NEAR(static_cast<double>(weights), 100'000, 1000);
}

TEST(SampleSchedule, ThinsOutShortKernelsSoonerInAProgramWithManyConfigurations) {
  const auto samples_of = [](uint64_t duration_ns, uint64_t configurations) {
    SampleSchedule clock;
    int samples = 0;
    for (int launch = 0; launch < 100; ++launch) {
      if (clock.tick(configurations) == 0) continue;
      clock.observed(duration_ns);
      ++samples;
    }
    return samples;
  };
  EXPECT_GE(samples_of(50 * kMicrosecond, 2), 6);
  EXPECT_LE(samples_of(50 * kMicrosecond, 200), 3);
  EXPECT_EQ(samples_of(5 * kMicrosecond, 200), 2);
  EXPECT_EQ(samples_of(200 * kMicrosecond, 200), samples_of(200 * kMicrosecond, 2));
}

TEST(SampleSchedule, DropsASampleThatMayBeMostlyTheHostsTime) {
  EXPECT_FALSE(is_usable_sample(22 * kMicrosecond, 20 * kMicrosecond));
  EXPECT_FALSE(is_usable_sample(900 * kMicrosecond, 100 * kMicrosecond));
  EXPECT_TRUE(is_usable_sample(22 * kMicrosecond, 0));
  EXPECT_TRUE(is_usable_sample(15 * kMicrosecond, 14 * kMicrosecond));
  EXPECT_TRUE(is_usable_sample(100 * kMicrosecond, 20 * kMicrosecond));
}

LaunchCall any_legal_launch() {
  const auto extent = [](uint32_t most) { return any(0, 1) == 0 ? any(1, 2) : most; };
  return {.shape = {{extent(INT32_MAX), extent(65535), extent(65535)},
                    {extent(1024), extent(1024), extent(64)},
                    any(0, 1) == 0 ? kNoExtent : Dim3{extent(16), extent(16), extent(16)},
                    extent(232448),
                    any(0, 1) == 1}};
}

TEST(KnownLaunches, GivesEqualKeysOnlyToEqualLaunches) {
  tests::expect_always([] {
    const LaunchCall one = any_legal_launch();
    const Shape fresh = any_legal_launch().shape;
    LaunchCall other = one;
    for (Dim3 Shape::*part : {&Shape::grid, &Shape::block, &Shape::cluster}) {
      if (any(0, 2) == 0) other.shape.*part = fresh.*part;
    }
    if (any(0, 2) == 0) other.shape.dynamic_shared_bytes = fresh.dynamic_shared_bytes;
    if (any(0, 2) == 0) other.shape.cooperative = fresh.cooperative;
    RC_ASSERT((KnownLaunches::key_of(one, nullptr) == KnownLaunches::key_of(other, nullptr)) ==
              (one.shape == other.shape));
  });
}

TEST(KnownLaunches, KnowsALaunchUntilItsEpochEndsOrTheTableHasLongBeenFull) {
  Configuration configuration;
  configuration.sampling.observed(kMicrosecond);
  configuration.sampling.tick(100);
  const auto known = std::make_unique<KnownLaunches>();
  const auto launch = [](uint32_t blocks) { return LaunchCall{.shape = {.grid = {blocks}}}; };
  const auto find = [&](uint32_t blocks, uint64_t epoch) {
    return known->find(KnownLaunches::key_of(launch(blocks), nullptr), epoch);
  };
  constexpr uint32_t kMost = KnownLaunches::kMaxEntries;
  for (uint32_t blocks = 1; blocks <= kMost; ++blocks)
    known->remember(launch(blocks), nullptr, &configuration, blocks, 7);
  for (uint32_t blocks = 1; blocks <= kMost; ++blocks) ASSERT_EQ(find(blocks, 7)->stream_id, blocks);
  EXPECT_EQ(find(1, 8), nullptr);
  EXPECT_EQ(find(kMost + 1, 7), nullptr);

  const uint32_t before_due = configuration.sampling.launches_before_due();
  find(1, 7)->left -= 3;
  for (size_t refusals = 0; refusals < KnownLaunches::kMaxRefusals; ++refusals) {
    ASSERT_NE(find(1, 7), nullptr);
    known->remember(launch(kMost + 1), nullptr, &configuration, 0, 7);
  }
  EXPECT_EQ(find(1, 7), nullptr);
  EXPECT_NE(find(kMost + 1, 7), nullptr);
  EXPECT_EQ(configuration.sampling.launches_before_due(), before_due - 3);
}

TEST(BufferPool, LendsLargeBuffersOnlyWhileRecordsComeFastAndKeepsToItsLimit) {
  using cupti::BufferPool;
  BufferPool pool(4 * BufferPool::kLargeBytes);
  uint64_t time_ns = kSecond;
  const auto size_of_next_filled_in = [&](uint64_t fill_ns) {
    const std::span<uint8_t> buffer = pool.lend();
    pool.take_back(buffer, buffer.size(), time_ns += fill_ns);
    return buffer.size();
  };
  EXPECT_EQ(size_of_next_filled_in(kSecond), BufferPool::kSmallBytes);
  EXPECT_EQ(size_of_next_filled_in(kMillisecond), BufferPool::kSmallBytes);
  EXPECT_EQ(size_of_next_filled_in(kSecond), BufferPool::kLargeBytes);
  EXPECT_EQ(size_of_next_filled_in(kMillisecond), BufferPool::kSmallBytes);

  std::vector<std::span<uint8_t>> lent;
  for (auto buffer = pool.lend(); !buffer.empty(); buffer = pool.lend()) lent.push_back(buffer);
  EXPECT_EQ(lent.size(), 1 + 3 * BufferPool::kLargeBytes / BufferPool::kSmallBytes);
  for (const auto buffer : lent) pool.take_back(buffer, 0, time_ns);
  EXPECT_EQ(pool.lent_bytes(), 0);
}

TEST(ProcessStatus, AgeCountsFromTheFork) {
  const uint64_t before_ns = now_ns();
  const pid_t child = fork();
  if (child == 0) _exit(0);
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  const os::ProcessStatus status = os::status_of(child).value();
  EXPECT_EQ(status.parent, getpid());
  EXPECT_GE(status.age_ns, 50 * kMillisecond);
  EXPECT_LE(status.age_ns, ns_since(before_ns) + 20 * kMillisecond);  // the start is rounded down to a tick
  waitpid(child, nullptr, 0);
}

TEST(Settings, TakeBothSpellingsAndWarnOfBadValues) {
  const std::map<std::string, const char*> variables = {
      {"COMPUTE_PROFILE", "1"},    {"CUDA_PROFILE_LOG", "/old"}, {"COMPUTE_PROFILE_LOG", "/new"},
      {"CUDA_PROFILE_CSV", "1"},   {"WARPWISE_LIGHT", " True"},  {"WARPWISE_DELAY", "soon"},
      {"WARPWISE_DURATION", "2.5"}};
  const auto [settings, log, warnings] = read_environment(
      [&](const char* name) { return variables.contains(name) ? variables.at(name) : nullptr; }, 1000);
  EXPECT_EQ(log.value().path_pattern, "/new");
  EXPECT_TRUE(log.value().options.csv && settings.light && !settings.writes_trace);
  EXPECT_EQ(settings.counters, false);
  EXPECT_EQ(settings.until_ns, 1000 + 2'500'000'000);
  EXPECT_EQ(warnings.size(), 1);
}

}  // namespace
}  // namespace warpwise::inject
