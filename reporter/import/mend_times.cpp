#include "reporter/import/mend_times.h"

#include <fmt/core.h>

#include <algorithm>

#include "reporter/model/units.h"

namespace warpwise::reporter::import {
namespace {

// The two clocks are never this far apart.
constexpr int64_t kMostSkewNs = 1'000'000'000;
// A dependent launch can begin early, and even end before the kernel that it follows.
constexpr size_t kImpossibleCover = 3;

void make_untimed(Profile::Work& work) {
  work.duration_ns = 0;
  work.flags |= work.configuration == 0 ? uint8_t{wire::TRANSFER_UNTIMED} : uint8_t{wire::LAUNCH_UNTIMED};
}

// Work that starts at 0 is moved to its call or, without one, to the first work that has a time.
size_t place_work_at_zero(Profile::Process& process) {
  if (std::ranges::count(process.work, 0, &Profile::Work::start_ns) == 0) return 0;
  std::unordered_map<uint32_t, int64_t> calls_ns;
  for (const Profile::HostEvent& event : process.host) {
    if (event.correlation != 0) calls_ns[event.correlation] = event.start_ns;
  }
  int64_t first_ns = INT64_MAX;
  for (const Profile::Work& work : process.work) {
    if (work.start_ns != 0) first_ns = std::min(first_ns, work.start_ns);
  }
  size_t count = 0;
  for (Profile::Work& work : process.work) {
    if (work.start_ns != 0) continue;
    const auto call = calls_ns.find(work.correlation);
    const bool has_call = call != calls_ns.end();
    if (work.duration_ns > 0 && (!has_call || call->second < kMostSkewNs)) continue;
    work.start_ns = has_call ? call->second : first_ns == INT64_MAX ? 0 : first_ns;
    make_untimed(work);
    ++count;
  }
  return count;
}

// The work must be in order of time. The nodes of one launch of a graph may overlap, and share a correlation
// id.
size_t untime_covering_work(Profile::Process& process) {
  struct Longest {
    Profile::Work* work = nullptr;
    size_t covered = 0;
  };
  const auto end_of = [](const Profile::Work& work) {
    return work.start_ns + static_cast<int64_t>(work.duration_ns);
  };
  std::unordered_map<uint64_t, Longest> by_stream;
  size_t count = 0;
  for (Profile::Work& work : process.work) {
    if (work.correlation == 0 || work.duration_ns == 0) continue;
    Longest& longest = by_stream[uint64_t{work.device} << 32 | work.stream];
    if (longest.work == nullptr || end_of(work) >= end_of(*longest.work)) {
      longest = {&work};
    } else if (work.correlation != longest.work->correlation && ++longest.covered == kImpossibleCover) {
      make_untimed(*longest.work);
      longest = {&work};
      ++count;
    }
  }
  return count;
}

}  // namespace

void mend_times(Profile& profile) {
  if (!profile.has_start_times) return;
  size_t at_zero = 0;
  size_t covering = 0;
  for (auto& [key, process] : profile.processes) {
    at_zero += place_work_at_zero(process);
    std::ranges::sort(process.work, {}, [](const Profile::Work& work) {
      return std::tuple(work.start_ns, work.correlation, work.stream);
    });
    covering += untime_covering_work(process);
  }
  const auto note = [&](size_t count, const char* reason) {
    if (count > 0)
      profile.notes.push_back(fmt::format(
          "{} left untimed, for {}", counted(count, "launch or copy is", "launches or copies are"), reason));
  };
  note(at_zero, "a time of zero");
  note(covering, "a duration that covers several later launches of the same stream");
}

}  // namespace warpwise::reporter::import
