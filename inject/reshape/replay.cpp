#include "inject/reshape/replay.h"

#include <algorithm>
#include <cmath>

#include "inject/clock.h"
#include "inject/reshape/reach.h"

namespace warpwise::inject::reshape {
namespace {

using Status = proto::tuning::Answer::Status;

// On an idle GPU, events would also time the host's calls between them. This is enough for one repeat's.
constexpr uint64_t kQueueingNs = 25 * kMicrosecond;
constexpr size_t kCostRepeats = 9;

}  // namespace

Replay::Answer Replay::begin(const Territory& territory) {
  const auto reaches = [](const char* what) {
    return Answer{Status::kNotThisKernel, std::string("it may reach ") + what};
  };
  try {
    if (const char* what = find_foreign_argument(launch_, territory)) return reaches(what);
    const Workbench& bench = bench_.emplace();
    Snapshot& snapshot = snapshot_.emplace(bench, territory);
    if (const char* what = snapshot.find_foreign_address(territory)) return reaches(what);
    std::vector<uint64_t> costs_ns = time(nullptr, kCostRepeats);
    std::ranges::sort(costs_ns);
    events_cost_ns_ = costs_ns[kCostRepeats / 2];

    check(launch_as(launch_, {launch_.call.shape.grid, launch_.call.shape.block}, bench.stream()));
    has_launched_ = true;
    snapshot.learn_result();
    if (!snapshot.has_changes())
      return {Status::kNotThisLaunch, "it changed nothing in memory, so a comparison would show nothing"};
    if (snapshot.has_only_nans())
      return {Status::kNotThisLaunch, "it gave only NaN, so a comparison would show nothing"};
    return {};
  } catch (const NoRoom& error) {
    return {Status::kNotThisLaunch, error.what()};
  } catch (const DriverError& error) {
    if (has_launched_) bench_->wait();
    return {Status::kNotThisKernel, std::string("the driver could not replay it: ") + error.what()};
  }
}

std::vector<uint64_t> Replay::time(const NewShape* shape, size_t repeats) {
  while (events_.size() < 2 * repeats)
    check(driver().event_create(events_.emplace_back(driver().event_destroy).place(), CU_EVENT_DEFAULT));
  bench_->pause((repeats + 1) * kQueueingNs);
  for (size_t repeat = 0; repeat < repeats; ++repeat) {
    snapshot_->rewind();
    check(driver().event_record(events_[2 * repeat].get(), bench_->stream()));
    if (shape != nullptr && launch_as(launch_, *shape, bench_->stream()) != CUDA_SUCCESS) return {};
    check(driver().event_record(events_[2 * repeat + 1].get(), bench_->stream()));
  }
  bench_->wait();

  std::vector<uint64_t> durations_ns;
  for (size_t repeat = 0; repeat < repeats; ++repeat) {
    float milliseconds = 0;
    check(
        driver().event_elapsed_time(&milliseconds, events_[2 * repeat].get(), events_[2 * repeat + 1].get()));
    const uint64_t duration_ns = std::llround(double{milliseconds} * kMillisecond);
    durations_ns.push_back(std::max(duration_ns, events_cost_ns_ + 1) - events_cost_ns_);
  }
  return durations_ns;
}

Replay::Answer Replay::run(const NewShape& shape, size_t repeats) {
  try {
    Answer answer{.durations_ns = time(&shape, repeats)};
    if (!snapshot_->settle()) answer.status = Status::kDiffers;
    if (answer.durations_ns.empty()) answer.status = Status::kRefused;
    return answer;
  } catch (const std::exception& error) {
    return {Status::kFaulted, error.what()};
  }
}

}  // namespace warpwise::inject::reshape
