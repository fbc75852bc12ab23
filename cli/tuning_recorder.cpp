#include "cli/tuning_recorder.h"

#include "ingest/kernel_name.h"
#include "os/output_file.h"
#include "os/variables.h"
#include "reporter/advice/bottleneck.h"
#include "reporter/names/call_site.h"
#include "reporter/read/inputs.h"
#include "reporter/view/bottleneck.h"

namespace warpwise::cli {
namespace {

// Other code does the same atomics and matrix products, and moves about as many bytes.
double headroom_of(reporter::Bottleneck bottleneck) {
  switch (bottleneck) {
    case reporter::Bottleneck::kTensor: return 0.1;
    case reporter::Bottleneck::kDram:
    case reporter::Bottleneck::kAtomics:
    case reporter::Bottleneck::kLaunch: return 0.25;
    default: return 1;
  }
}

std::string source_of(reporter::CallSite site) {
  if (site.function.empty()) return "";
  if (site.function.find('<') != std::string::npos) site.function = ingest::short_name(site.function);
  return reporter::call_site_text(site);
}

tuner::Profile profile_of(const reporter::Summary& summary) {
  tuner::Profile profile{.has_many_streams = summary.has_many_streams};
  for (const reporter::Configuration& one : summary.configurations) {
    if (!one.grid || !one.block || !one.times.total_ns) continue;
    profile.gpu_ns += *one.times.total_ns;
    profile.configurations.push_back(
        {one.name->mangled, one.gpu->name, *one.grid, *one.block, one.dynamic_shared_bytes.value_or(0),
         one.times.launches, *one.times.total_ns, one.call_site ? source_of(*one.call_site) : "",
         one.origin.library, one.plan_rule,
         one.bottleneck == reporter::Bottleneck::kUnknown ? "" : reporter::bottleneck_text(one).title,
         headroom_of(one.bottleneck)});
  }
  return profile;
}

}  // namespace

void TuningRecorder::prepare(os::Environment& environment, bool finds_bottlenecks) {
  collector_.emplace(trace_.emplace(scratch_.path() / "run.wwtrace"));
  environment.inject_library("CUDA_INJECTION64_PATH");
  if (!finds_bottlenecks) environment.set(os::variables::kCounters, "0");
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
  reporter::Summary summary =
      reporter::read_summary({trace_->path()}, {.with_time = false, .max_grids = SIZE_MAX});
  std::ranges::for_each(summary.configurations, reporter::set_bottleneck);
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
