#include "inject/tuning/replay/replay.h"

#include <algorithm>
#include <cmath>

#include "inject/platform/clock.h"
#include "inject/tuning/replay/kernel_memory.h"

namespace warpwise::inject {
namespace {

// On an idle GPU, events would also time the host's calls between them. This is enough for one repeat's.
constexpr uint64_t kQueueingNs = 25 * kMicrosecond;
constexpr size_t kCostRepeats = 9;

constexpr const char* kSharedPinned =
    "mapped host memory that it can reach has changed, which another thread or process may be using";

}  // namespace

const char* Replay::save(ReachableMemory& reachable, const Order& order) {
  PointerFollower pointers(reachable, order);
  add_pageable_memory(reachable);
  if (const char* what = pointers.follow_arguments(launch_)) return what;
  // Many a structure on the GPU holds a pointer of the host's that no kernel follows.
  if (order.writes_only_through_arguments) reachable.pageable.clear();
  snapshot_.emplace(kernels_.emplace(), reachable);
  const size_t saved = reachable.savable.size();
  if (const char* what = pointers.follow(snapshot_->find_unsavable_addresses(reachable))) return what;
  if (reachable.savable.size() > saved) snapshot_.emplace(*kernels_, reachable);
  watched_ = reachable.watched;
  watched_contents_ = bytes_in(watched_);
  return nullptr;
}

bool Replay::has_watched_memory_changed() const { return bytes_in(watched_) != watched_contents_; }

Answer Replay::begin(const Order& order) {
  ReachableMemory reachable = reachable_memory(memory_);
  try {
    if (const char* what = save(reachable, order))
      return not_this_kernel(std::string("it may reach ") + what);
    const SnapshotKernels& kernels = *kernels_;
    Snapshot& snapshot = *snapshot_;
    std::vector<uint64_t> costs_ns = time(nullptr, kCostRepeats);
    std::ranges::sort(costs_ns);
    events_cost_ns_ = costs_ns[kCostRepeats / 2];

    const auto run_original = [&] { check(launch_as(launch_, launch_.original(), kernels.stream())); };
    run_original();
    has_launched_ = true;
    snapshot.save_result();
    if (has_watched_memory_changed()) return not_this_launch(kSharedPinned);
    if (!snapshot.has_changes() &&
        !snapshot.start_from_other_outputs(reachable.savable_parts(order.outputs), run_original))
      return not_this_launch("it changed nothing in memory, so a comparison would show nothing");
    if (snapshot.has_only_nans())
      return not_this_launch("it gave only NaN, so a comparison would show nothing");
    return {};
  } catch (const OutOfGpuMemory& error) {
    return not_this_launch(error.what());
  } catch (const DriverError& error) {
    if (has_launched_) kernels_->wait();
    return not_this_kernel(std::string("the driver could not replay it: ") + error.what());
  }
}

std::vector<uint64_t> Replay::time(const Variant* variant, size_t repeats, CUfunction function) {
  while (events_.size() < 2 * repeats)
    check(driver().event_create(events_.emplace_back(driver().event_destroy).out(), CU_EVENT_DEFAULT));
  kernels_->pause((repeats + 1) * kQueueingNs);
  for (size_t repeat = 0; repeat < repeats; ++repeat) {
    snapshot_->rewind();
    check(driver().event_record(events_[2 * repeat].get(), kernels_->stream()));
    if (variant != nullptr && launch_as(launch_, *variant, kernels_->stream(), function) != CUDA_SUCCESS)
      return {};
    check(driver().event_record(events_[2 * repeat + 1].get(), kernels_->stream()));
  }
  kernels_->wait();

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

bool Replay::has_reached_printf(const NewCode& code) const {
  const std::optional<uint64_t> flag = code.address_of(Code::kPrintFlag);
  return flag && kernels_->download(*flag, sizeof(uint32_t)).front() != 0;
}

Answer Replay::run(const Variant& variant, size_t repeats, const KernelModule& loaded) {
  std::optional<NewCode> code;
  try {
    if (variant.code) {
      code.emplace(*variant.code, kernel_name(launch_.call.function),
                   variable_addresses(*variant.code, loaded));
      code->stand_in_for(launch_.call.function);
      if (!conditions_hold(memory_, variant.code->made_for,
                           Arguments(launch_, parameters_of(launch_.call.function))))
        return {wire::tuning::Answer::CONDITION_FAILS};
    }
  } catch (const DriverError& error) {
    return {wire::tuning::Answer::REFUSED, error.what()};
  }
  try {
    Answer answer{.durations_ns = time(&variant, repeats, code ? code->function() : nullptr)};
    if (!snapshot_->compare_and_restore()) answer.status = wire::tuning::Answer::DIFFERS;
    if (has_watched_memory_changed()) return {wire::tuning::Answer::HOST_MEMORY_CHANGED, kSharedPinned};
    if (code && has_reached_printf(*code)) answer.status = wire::tuning::Answer::WOULD_PRINT;
    if (answer.durations_ns.empty()) answer.status = wire::tuning::Answer::REFUSED;
    return answer;
  } catch (const std::exception& error) {
    return {wire::tuning::Answer::FAULTED, error.what()};
  }
}

}  // namespace warpwise::inject
