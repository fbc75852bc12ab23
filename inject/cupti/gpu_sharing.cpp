#include "inject/cupti/gpu_sharing.h"

#include <algorithm>

#include "inject/memory/nvml.h"

namespace warpwise::inject::cupti {
namespace {

// A process takes longer than this to create its context.
constexpr uint64_t kAloneForNs = 50 * kMillisecond;

}  // namespace

bool GpuSharing::is_shared(const Device& device) {
  std::unique_lock lock(mutex_);
  if (const Answer& last = answers_[&device]; now_ns() < last.until_ns) return last.is_shared;
  lock.unlock();
  const Nvml* nvml = Nvml::loaded();
  const bool has_others = nvml != nullptr && nvml->processes_on(device) > 1;
  lock.lock();
  answers_[&device] = {has_others, now_ns() + (has_others ? kSharedForNs : kAloneForNs)};
  return has_others;
}

bool GpuSharing::is_alone_on(const Device& device) {
  if (is_shared(device)) return false;
  const std::lock_guard lock(mutex_);
  watched_.insert(&device);
  return true;
}

bool GpuSharing::has_new_process() {
  std::unique_lock lock(mutex_);
  const std::set<const Device*> watched = watched_;
  lock.unlock();
  return std::ranges::any_of(watched, [this](const Device* device) { return is_shared(*device); });
}

void GpuSharing::stop_watching() {
  const std::lock_guard lock(mutex_);
  watched_.clear();
}

}  // namespace warpwise::inject::cupti
