#include "reporter/account/host_history.h"

#include <algorithm>

namespace warpwise::reporter::account {
namespace {

// Only a GPU that is never used again lets so many build up.
constexpr size_t kMaxRemembered = size_t{1} << 16;

}  // namespace

void HostHistory::add_call(uint32_t thread, const Call& call) {
  auto& [calls, known_from_ns] = threads_[thread];
  if (calls.empty() || calls.back().start_ns < call.start_ns) {
    calls.push_back(call);
  } else if (const auto place = std::ranges::lower_bound(calls, call.start_ns, {}, &Call::start_ns);
             place->start_ns != call.start_ns) {  // the kernels of a graph share their call
    calls.insert(place, call);
  }
  if (calls.size() <= kMaxRemembered) return;
  known_from_ns = calls.front().end_ns;
  calls.pop_front();
}

void HostHistory::add_pause(Pause pause) {
  if (!pauses_.empty()) pause.start_ns = std::max(pause.start_ns, pauses_.back().end_ns);
  if (pause.end_ns <= pause.start_ns) return;
  if (pause.is_held) held_ns_ += pause.end_ns - pause.start_ns;
  if (pauses_.size() == kMaxRemembered) pauses_.pop_front();
  pauses_.push_back(pause);
}

void HostHistory::add_host_function(Call function) {
  if (!host_functions_.empty())
    function.start_ns = std::max(function.start_ns, host_functions_.back().end_ns);
  if (function.end_ns <= function.start_ns) return;
  if (host_functions_.size() == kMaxRemembered) host_functions_.pop_front();
  host_functions_.push_back(function);
}

void HostHistory::forget_before(uint64_t time_ns) {
  while (!host_functions_.empty() && host_functions_.front().end_ns <= time_ns) host_functions_.pop_front();
  while (!pauses_.empty() && pauses_.front().end_ns <= time_ns) pauses_.pop_front();
  for (auto thread = threads_.begin(); thread != threads_.end();) {
    std::deque<Call>& calls = thread->second.calls;
    while (!calls.empty() && calls.front().end_ns <= time_ns) calls.pop_front();
    thread = calls.empty() ? threads_.erase(thread) : std::next(thread);
  }
}

const HostHistory::Thread* HostHistory::thread(uint32_t id) const {
  const auto found = threads_.find(id);
  return found == threads_.end() ? nullptr : &found->second;
}

uint64_t HostHistory::held_after(uint64_t time_ns) const {
  uint64_t held_ns = 0;
  for (auto pause = pauses_.rbegin(); pause != pauses_.rend() && pause->end_ns > time_ns; ++pause) {
    if (pause->is_held) held_ns += pause->end_ns - std::max(pause->start_ns, time_ns);
  }
  return held_ns;
}

}  // namespace warpwise::reporter::account
