#include "reporter/analysis/recording.h"

#include <fmt/core.h>
#include <boost/container_hash/hash.hpp>

#include "os/framework_module.h"
#include "reporter/names/secrets.h"

namespace warpwise::reporter {
namespace {

void merge_process(Process& process, const Process& given) {
  process.facts.MergeFrom(given.facts);
  if (process.file.empty()) process.file = given.file;
  process.progress.merge(given.progress);
  process.has_start_times = process.has_start_times && given.has_start_times;
  process.is_running = process.is_running || given.is_running;
  process.early_ns += given.early_ns;
  process.any_stream_bits |= given.any_stream_bits;
  process.all_stream_bits &= given.all_stream_bits;
  if (process.why_no_counters.empty()) process.why_no_counters = given.why_no_counters;
  if (process.why_no_samples.empty()) process.why_no_samples = given.why_no_samples;
  for (const auto& [ordinal, name] : given.gpu_names) process.gpu_names[ordinal] = name;
  for (const auto& [id, site] : given.sites) process.sites[id].merge(site);
}

}  // namespace

void Process::Site::merge(const Site& other) {
  if (other.path != nullptr && (path == nullptr || other.path->name_bytes > path->name_bytes))
    path = other.path;
  if (kernel == nullptr) kernel = other.kernel;
}

Process::Site Process::site(uint32_t id) const {
  const auto found = sites.find(id);
  return found == sites.end() ? Site() : found->second;
}

void Process::note_kernel(uint32_t id, const KernelName* kernel) {
  if (const auto found = sites.find(id); found != sites.end()) found->second.merge({.kernel = kernel});
}

std::optional<CallSite> Process::call_site(uint32_t id) const {
  const auto [path, kernel] = site(id);
  return path == nullptr ? std::nullopt : find_call_site(path->user_frames, kernel);
}

std::string Process::label() const {
  if (facts.pid() == 0) return file;
  const std::string_view name = os::file_name(facts.program());
  return fmt::format("{} ({}pid {}{})", name, facts.has_rank() ? fmt::format("rank {}, ", facts.rank()) : "",
                     facts.pid(), facts.host().empty() ? "" : " on " + facts.host());
}

std::string Process::gpu_label(uint32_t ordinal) const {
  const std::string& name = gpu_names.at(ordinal);
  return fmt::format("GPU {}{}", ordinal, name.empty() ? "" : ", " + name);
}

void Recording::RunState::add_end(std::optional<uint64_t> wall_ns, std::optional<int> exit_status) {
  run.wall_ns = std::max(run.wall_ns, wall_ns);
  if (exit_status && run.exit_status.value_or(0) == 0) run.exit_status = exit_status;
}

size_t Recording::KeyHash::operator()(const Key& key) const {
  const auto& [name, gpu, grid, block, cluster, registers, static_bytes, dynamic_bytes, local_bytes, rule,
               unsplit_bytes, logged] = key;
  size_t hash = std::hash<std::optional<double>>()(logged);
  boost::hash_combine(hash, name);
  boost::hash_combine(hash, gpu);
  for (const Extent& extent : {grid, block, cluster}) {
    if (extent) boost::hash_combine(hash, std::array{extent->x, extent->y, extent->z});
  }
  for (const Size& size : {registers, static_bytes, dynamic_bytes, local_bytes, rule, unsplit_bytes})
    boost::hash_combine(hash, size.value_or(0));
  return hash;
}

std::pair<Entry*, bool> Recording::entry_for(const LaunchRequest& launch,
                                             std::optional<double> logged_occupancy) {
  const auto [known, added] = entries_by_key_.try_emplace(
      {launch.name.get(), launch.gpu.get(), launch.grid, launch.block, launch.cluster, launch.registers,
       launch.static_shared_bytes, launch.dynamic_shared_bytes, launch.local_bytes, launch.plan_rule,
       launch.unsplit_shared_bytes, logged_occupancy});
  if (added) known->second = &entries.emplace_back(Entry{launch, logged_occupancy});
  return {known->second, added};
}

Process& Recording::process_for(size_t run, uint64_t id) {
  const auto [known, added] = processes.try_emplace({run, id});
  if (added) {
    known->second.run = run;
    ++runs[run].run.processes;
  }
  return known->second;
}

void Recording::add_device(const std::string& key, const Device& device) {
  if (device_keys_.insert(key).second) devices_.emplace_back(key, device);
}

void Recording::mark_incomplete(const std::string& text) {
  // It is listed even if a plain note has the same words, as it is what makes a recording incomplete.
  if (remarks_.insert("incomplete " + text).second) why_incomplete_.push_back(text);
}

void Recording::mark_running(const std::string& file, uint64_t needed_until_ns) {
  bool has_all = !processes.empty();
  for (auto& [key, process] : processes) {
    process.is_running = true;
    has_all = has_all && process.facts.flushed_ns() >= needed_until_ns;
  }
  if (has_all) return;
  is_running_ = true;
  mark_incomplete(file +
                  " is still being written: the job is running, and this is what it has recorded so far");
}

void Recording::add_note(const std::string& text) {
  if (remarks_.insert("note " + text).second) notes_.push_back(text);
}

void Recording::add_first_launch(const LaunchRequest& launch, const CallPath& path, const Process& process,
                                 uint32_t python_site) {
  FirstLaunch& known = first_launches_[path_key(launch)];
  if (known.is_named) return;
  const std::optional<CallSite> site = find_call_site(path.user_frames, launch.name.get());
  known.path = &path;
  known.is_named = site && !site->function.empty() && !site->is_python;
  if (known.python_site == 0) std::tie(known.process, known.python_site) = std::pair(&process, python_site);
}

void Recording::add_records(const wire::Batch& records, size_t run, Process* process) {
  RunState& state = runs[run];
  if (records.has_run_start()) {
    state.run.command =
        without_secrets({records.run_start().command().begin(), records.run_start().command().end()});
    state.has_start = true;
    state.start_ns = records.run_start().start_ns();
  }
  if (state.run.command.empty() && !records.process().program().empty())
    state.run.command = {records.process().program()};
  if (records.has_run_end()) {
    const wire::RunEnd& end = records.run_end();
    state.add_end(end.end_ns() - std::min(end.end_ns(), state.start_ns),
                  end.has_exit_status() ? std::optional(end.exit_status()) : std::nullopt);
  }
  if (records.has_process() && process != nullptr) modes_.insert(records.process().mode());
  if (records.has_part()) parts_.emplace(records.part().series(), records.part().number());
  unwritten_launches_ += records.unwritten_launches();
  for (const wire::Note& note : records.notes()) {
    note_codes_.insert(note.code());
    if (note.kind() == wire::Note::INCOMPLETE) {
      mark_incomplete(note.text());
    } else if (process != nullptr &&
               (note.kind() == wire::Note::NO_COUNTERS || note.kind() == wire::Note::NO_SAMPLES)) {
      std::string& why =
          note.kind() == wire::Note::NO_COUNTERS ? process->why_no_counters : process->why_no_samples;
      if (why.empty()) why = note.text();
    } else {
      add_note(note.text());
    }
  }
}

void Recording::merge_runs(const Recording& file, size_t first_run) {
  runs.resize(std::max(runs.size(), first_run + file.runs.size()));
  for (size_t run = 0; run < file.runs.size(); ++run) {
    const RunState& given = file.runs[run];
    RunState& state = runs[first_run + run];
    if (given.has_start || state.run.command.empty()) state.run.command = given.run.command;
    if (given.has_start && !std::exchange(state.has_start, true)) state.start_ns = given.start_ns;
    state.first_launch_ns = std::min(state.first_launch_ns, given.first_launch_ns);
    state.add_end(given.run.wall_ns, given.run.exit_status);
  }
}

Moves Recording::merge(const Recording& file, size_t first_run) {
  first_runs.push_back(first_run);
  for (const std::string& text : file.why_incomplete_) mark_incomplete(text);
  for (const std::string& text : file.notes_) add_note(text);
  for (const auto& [key, device] : file.devices_) add_device(key, device);
  note_codes_.insert(file.note_codes_.begin(), file.note_codes_.end());
  modes_.insert(file.modes_.begin(), file.modes_.end());
  parts_.insert(file.parts_.begin(), file.parts_.end());
  unwritten_launches_ += file.unwritten_launches_;
  is_running_ = is_running_ || file.is_running_;
  merge_runs(file, first_run);

  Moves moves{first_run};
  for (const Entry& given : file.entries) {
    const auto [entry, is_new] = entry_for(given.launch, given.logged_occupancy);
    moves.entries[&given] = entry;
    if (is_new) entry->residency = given.residency;
  }
  for (const auto& [key, given] : file.processes) {
    Process& process = process_for(first_run + key.first, key.second);
    moves.processes[&given] = &process;
    merge_process(process, given);
  }
  for (const auto& [key, first] : file.first_launches_) {
    if (FirstLaunch& known = first_launches_[key]; !known.is_named)
      known = {first.path, moves.processes.at(first.process), first.python_site, first.is_named};
  }
  return moves;
}

const CallPath* Recording::first_path_of(const LaunchRequest& launch) const {
  const auto found = first_launches_.find(path_key(launch));
  if (found == first_launches_.end()) return nullptr;
  const FirstLaunch& first = found->second;
  const CallPath* python = first.process->site(first.python_site).path;
  const bool has_line = python != nullptr && !python->user_frames.empty();
  return has_line && !first.is_named ? python : first.path;
}

std::optional<CallSite> Recording::call_site_of(const LaunchRequest& launch) const {
  const CallPath* path = first_path_of(launch);
  return path == nullptr ? std::nullopt : find_call_site(path->user_frames, launch.name.get());
}

Origin Recording::origin_of(const LaunchRequest& launch) const {
  const auto found = first_launches_.find(path_key(launch));
  Origin origin =
      reporter::origin_of(*launch.name, found == first_launches_.end() ? std::vector<std::string>()
                                                                       : found->second.path->modules());
  origin.communicates = origin.communicates || shared->communicates(*launch.name);
  return origin;
}

std::vector<const Process*> Recording::ordered_processes() const {
  std::vector<const Process*> ordered;
  ordered.reserve(processes.size());
  for (const auto& [key, process] : processes) ordered.push_back(&process);
  std::ranges::stable_sort(ordered, {},
                           [](const Process* process) { return std::pair(process->run, process->order()); });
  return ordered;
}

bool Recording::has_start_times() const {
  return std::ranges::all_of(processes, [](const auto& entry) { return entry.second.has_start_times; });
}

}  // namespace warpwise::reporter
