#include "cli/tuning_recorder.h"

#include "os/output_file.h"
#include "os/variables.h"
#include "reporter/names/call_site.h"
#include "reporter/read/inputs.h"

namespace warpwise::cli {
namespace {

tuner::Profile profile_of(const reporter::Summary& summary) {
  tuner::Profile profile{.has_many_streams = summary.has_many_streams};
  for (const reporter::Configuration& one : summary.configurations) {
    if (!one.grid || !one.block || !one.times.total_ns) continue;
    profile.gpu_ns += *one.times.total_ns;
    profile.configurations.push_back(
        {one.name->mangled, one.gpu->name, *one.grid, *one.block, one.dynamic_shared_bytes.value_or(0),
         one.times.launches, *one.times.total_ns,
         one.call_site ? reporter::call_site_text(*one.call_site) : "", one.origin.library, one.plan_rule});
  }
  return profile;
}

}  // namespace

void TuningRecorder::prepare(os::Environment& environment) {
  collector_.emplace(trace_.emplace(scratch_.path() / "run.wwtrace"));
  environment.inject_library("CUDA_INJECTION64_PATH");
  environment.set(os::variables::kCounters, "0");
  environment.set(os::variables::kMemory, "0");
  environment.set(os::variables::kHostSamples, "0");
  environment.set(os::variables::kGraphs, "");
  environment.set(os::variables::kCollector, collector_->socket_path());
  environment.set(os::variables::kOutput,
                  os::literal_pattern(scratch_.path().string()) + "/stray.%p.wwtrace");
}

void TuningRecorder::program_started() {
  trace_->begin();
  collector_->start();
}

TuningRecorder::Result TuningRecorder::program_ended() {
  collector_->finish(std::chrono::seconds(3));
  collector_.reset();
  trace_->end();
  // A rule is judged by the very grids that it covers, so none are folded.
  const reporter::Summary summary =
      reporter::read_summary({trace_->path()}, {.with_time = false, .max_grids = SIZE_MAX});
  Result result{profile_of(summary)};
  for (const std::string& reason : summary.why_incomplete)
    result.cautions.push_back("A run's times leave something out: " + reason + ".");
  if (summary.is_sampled())
    result.cautions.emplace_back(
        "CUPTI was not available, so the times of whole runs are from samples, and kernels too short to "
        "sample were left out.");
  if (summary.mode == reporter::Mode::kNone)
    result.cautions.insert(result.cautions.end(), summary.notes.begin(), summary.notes.end());
  return result;
}

}  // namespace warpwise::cli
