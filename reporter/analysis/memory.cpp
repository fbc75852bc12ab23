#include "reporter/analysis/analyses.h"
#include "reporter/analysis/memory_summary.h"

namespace warpwise::reporter {

void MemoryAnalysis::add(Source& source, Rows<proto::MemoryEvent> events) {
  std::vector<MemoryHistory>& files = processes_[source.process].files;
  if (files.empty()) files.emplace_back(keeps_spans_);
  for (const proto::MemoryEvent& event : events) {
    const bool in_window = window_.holds(event.start_ns, source.origin_ns);
    if (in_window || window_.is_after(event.start_ns, source.origin_ns))
      files.back().add(event, event.has_device() ? source.ids.devices.at(event.device).ordinal : 0,
                       in_window);
  }
}

void MemoryAnalysis::add(Source& source, Rows<proto::Launch> launches) {
  uint64_t& last_ns = processes_[source.process].last_launch_ns;
  for (const proto::Launch& launch : launches) last_ns = std::max(last_ns, launch.call_ns);
}

void MemoryAnalysis::merge(MemoryAnalysis& file, const Moves& moves) {
  for (auto& [process, given] : file.processes_) {
    OfProcess& own = processes_[moves.processes.at(process)];
    std::ranges::move(given.files, std::back_inserter(own.files));
    own.last_launch_ns = std::max(own.last_launch_ns, given.last_launch_ns);
  }
}

std::vector<const MemoryHistory*> MemoryAnalysis::files_of(const Process& process) const {
  std::vector<const MemoryHistory*> files;
  for (const MemoryHistory& file : kept_for(processes_, process).files) files.push_back(&file);
  std::ranges::stable_sort(files, {}, &MemoryHistory::first_ns);
  return files;
}

std::vector<MemoryHistory::Holding> MemoryAnalysis::at_peaks(const Process& process) const {
  const ProcessMemory memory{process, files_of(process)};
  std::vector<MemoryHistory::Holding> live;
  if (!memory.why_unknown().empty()) return live;
  for (const uint32_t ordinal : memory.ordinals()) {
    const MemoryHistory::Gpu* gpu = memory.with_peak(ordinal);
    if (gpu == nullptr) continue;
    for (const auto& [place, holding] : gpu->peak.live) {
      if (is_live_data(holding.kind)) live.push_back(holding);
    }
  }
  return live;
}

void MemoryAnalysis::snapshot(const Analyses& all, Summary& summary) const {
  std::map<std::pair<size_t, std::string>, const Steps*> steps;  // by run and process
  for (const GpuTime& time : summary.times) {
    if (time.steps) steps[{time.run, time.process}] = &*time.steps;
  }
  for (const Process* process : all.recording.ordered_processes()) {
    const ProcessMemory memory{*process, files_of(*process), &all.recording.runs[process->run],
                               steps[{process->run, process->label()}],
                               kept_for(processes_, *process).last_launch_ns};
    for (const uint32_t ordinal : memory.ordinals()) summary.memory.push_back(memory.summary(ordinal));
  }
}

}  // namespace warpwise::reporter
