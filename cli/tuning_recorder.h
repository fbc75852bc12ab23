#pragma once

#include "collector/collector.h"
#include "collector/trace_writer.h"
#include "tuner/runs/program_runs.h"

namespace warpwise::cli {

// Records the tuner's runs with the collector, and sums them up with the reporter.
class TuningRecorder : public tuner::RunRecorder {
 public:
  void prepare(os::Environment& environment, bool finds_bottlenecks) override;
  void program_started() override;
  Result program_ended() override;

 private:
  os::PrivateFolder scratch_;
  std::optional<collector::TraceWriter> trace_;
  std::optional<collector::Collector> collector_;
};

}  // namespace warpwise::cli
