#pragma once

#include "reporter/analysis/id_resolver.h"

namespace warpwise::reporter {

// Inductor's autotuner clears L2 before each candidate, with a kernel that compiled code never launches. That
// gives it away in a path which stops at the call of the compiled function.
inline bool clears_cache_for_candidate(Source& source, const proto::Launch& launch) {
  constexpr uint64_t kFewestBlocks = 1024;
  const CallPath* path = source.may_autotune ? source.process->site(launch.site).path : nullptr;
  if (path == nullptr || !path->ends_at_compiled_call) return false;
  const LaunchRequest& request = source.ids.configurations.at(launch.configuration).entry->launch;
  return request.grid && request.grid->volume() >= kFewestBlocks &&
         request.name->full.find("FillFunctor<int>") != std::string::npos;
}

// Whether a framework's compiler or autotuner made the launch, and not the program.
inline bool is_autotuning(Source& source, const proto::Launch& launch) {
  if (!source.may_autotune) [[likely]]
    return false;
  const CallPath* path = source.process->site(launch.site).path;
  if (path == nullptr || path->is_compiling) return path != nullptr;
  if (path->ends_at_compiled_call) return clears_cache_for_candidate(source, launch);
  // XLA autotunes on threads of its own. It may run the program's modules there too, but within a range that
  // has their id.
  if (!path->is_of_xla_thread || !source.has_xla_ranges) return false;
  const std::string* range = source.ids.range(launch.range);
  return range == nullptr || range->find(",program_id=") == std::string::npos;
}

}  // namespace warpwise::reporter
