#include "reporter/analysis/recording.h"

#include <fmt/core.h>

#include "reporter/model/units.h"

namespace warpwise::reporter {
namespace {

Mode mode_of(const std::set<wire::Mode>& modes) {
  if (modes.size() > 1) return Mode::kMixed;
  if (modes.contains(wire::MODE_LOG)) return Mode::kLog;
  if (modes.contains(wire::MODE_IMPORTED)) return Mode::kImported;
  if (modes.contains(wire::MODE_LIGHT)) return Mode::kLight;
  return modes.contains(wire::MODE_FULL) ? Mode::kFull : Mode::kNone;
}

void add_missing_parts(const std::set<std::pair<uint64_t, uint64_t>>& parts, Summary& summary) {
  std::optional<std::pair<uint64_t, uint64_t>> last;
  for (const auto& [series, number] : parts) {
    if (last && last->first == series && number > last->second + 1) {
      summary.why_incomplete.push_back(
          fmt::format("parts {} and {} of a rotated trace were named, but not what lies between them",
                      last->second, number));
    }
    last = {series, number};
  }
}

}  // namespace

Summary Recording::snapshot() const {
  Summary summary{{.mode = mode_of(modes_), .why_incomplete = why_incomplete_, .notes = notes_}, note_codes_};
  for (const auto& [key, device] : devices_) summary.devices.push_back(device);
  summary.is_running = is_running_;
  for (const RunState& state : runs) {
    summary.runs.push_back(state.run);
    // The recording has ended, and the program has not.
    summary.is_window = summary.is_window || (state.run.wall_ns && !state.run.exit_status);
  }
  summary.lost.of<proto::Launch>() = unwritten_launches_;
  add_missing_parts(parts_, summary);

  std::vector<const wire::Process*> unended;
  std::set<std::string> tools;
  for (const auto& entry : processes) {
    const Process& process = entry.second;
    if (!process.facts.tool().empty()) tools.insert(process.facts.tool());
    proto::for_each_table([&]<typename Row>() { summary.lost.of<Row>() += process.progress.lost<Row>(); });
    summary.is_partial = summary.is_partial || process.progress.has_more_elsewhere();
    summary.has_many_streams =
        summary.has_many_streams || (process.any_stream_bits & ~process.all_stream_bits) != 0;
    summary.is_window = summary.is_window || process.facts.is_cut_by_clock();
    if (!process.progress.is_complete() && !process.is_running) unended.push_back(&process.facts);
  }
  summary.tools = joined({tools.begin(), tools.end()}, " and ");
  if (summary.is_partial)
    summary.notes.emplace_back("this is part of a longer recording, whose other files were not named");
  if (!unended.empty()) {
    summary.why_incomplete.push_back(
        fmt::format("process {} ({}){} sent no end record, as when it is killed or skips its exit handlers",
                    unended[0]->pid(), unended[0]->program(),
                    unended.size() > 1 ? fmt::format(" and {} more", unended.size() - 1) : ""));
  }
  summary.complete = summary.why_incomplete.empty();
  return summary;
}

}  // namespace warpwise::reporter
