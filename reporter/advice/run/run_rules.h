#pragma once

#include "reporter/advice/run/run_subject.h"

// One file each; docs/time.md has a row for each code.
namespace warpwise::reporter::advice {

using RunCheck = std::optional<Finding>(const RunSubject&);

RunCheck copy_in_loop, pageable_copy, small_copies, copy_overlap, wait_in_loop, allocation_in_loop,
    load_in_loop, slow_host, host_function, launch_bound;

bool makes_many_small_copies(const LineCost& line);
// Whether it is the wait of a line that allocates and fills a buffer, as thrust::device_vector's constructor
// does.
bool waits_for_new_buffer(const RunSubject& subject, const LineCost& line);

struct RunRule {
  std::string_view code;
  RunCheck* check;
};

// Of two findings with the same bound, the earlier one here comes first.
inline constexpr RunRule kRunRules[] = {
    {"copy-in-loop", copy_in_loop},   {"pageable-copy", pageable_copy},
    {"small-copies", small_copies},   {"copy-overlap", copy_overlap},
    {"wait-in-loop", wait_in_loop},   {"allocation-in-loop", allocation_in_loop},
    {"load-in-loop", load_in_loop},   {"slow-host", slow_host},
    {"host-function", host_function}, {"launch-bound", launch_bound},
};

// The largest bound first. Where several processes have a finding, the one with most to save stands for them.
std::vector<Finding> advise_on_run(const Summary& summary);

}  // namespace warpwise::reporter::advice
