#include "reporter/read/inputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <future>
#include <thread>

#include "os/output_file.h"

namespace warpwise::reporter {
namespace {

namespace fs = std::filesystem;

// Each job holds a file's configurations in memory, and a login node's cores are shared.
constexpr size_t kUsualJobs = 8;

void check_paths(const std::vector<std::string>& paths, const ReadOptions& options) {
  DuplicateCheck duplicates;
  for (const std::string& path : paths) {
    duplicates.add_file(path);
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored) && fs::exists(path, ignored) && !options.window.is_whole())
      refuse_input(path, "--from and --to need a file that can be read twice");
  }
}

const char* how_to_get_start_times(FileKind kind) {
  switch (kind) {
    case FileKind::kLog:
      return "Add gpustarttimestamp to the CUDA_PROFILE_CONFIG file, and log the run again";
    case FileKind::kNsightCompute: return "Nsight Compute records none; `warpwise run` does";
    default: return "This file has none; `warpwise run` records them";
  }
}

// One reading of all the files.
struct Pass {
  const std::vector<std::string>& paths;
  ReadOptions options;
  std::shared_ptr<Shared> shared;
  const Recording* earlier = nullptr;  // which a window needs, for each run's first launch
  Input* first = nullptr;              // if it is open already
  DuplicateCheck* duplicates = nullptr;

  [[nodiscard]] Analyses read_file(size_t number) const {
    const std::string& path = paths[number];
    std::optional<Input> opened;
    Input& input = number == 0 && first != nullptr ? *first : opened.emplace(path);
    std::span<const Recording::RunState> origins;
    if (earlier != nullptr) origins = std::span(earlier->runs).subspan(earlier->first_runs[number]);

    const bool was_claimed = os::is_claimed(path);
    Analyses file(shared, options, origins);
    const import::FileFacts facts =
        input.read_batches(number, [&](const proto::Batch& batch) { file.add(batch); });
    file.end_file();
    if (facts.why_cut && was_claimed) {
      file.recording.mark_running(path, options.window.is_unix_time ? options.window.to_ns : UINT64_MAX);
    } else if (facts.why_cut) {
      file.recording.mark_incomplete(fmt::format("{} is cut short: {}", path, *facts.why_cut));
    }
    if ((options.for_timeline || !options.window.is_whole()) && !facts.has_start_times)
      refuse_input(path,
                   fmt::format("{} start times. {}",
                               options.for_timeline ? "--format perfetto needs" : "--from and --to need",
                               how_to_get_start_times(input.kind())));
    for (auto& [key, process] : file.recording.processes)
      std::tie(process.file, process.has_start_times) = std::pair(path, facts.has_start_times);
    return file;
  }

  [[nodiscard]] Analyses read() const {
    const size_t jobs = options.jobs > 0
                            ? options.jobs
                            : std::clamp<size_t>(std::thread::hardware_concurrency(), 1, kUsualJobs);
    // With both policies, a file for which no thread can be had is read by this one.
    const std::launch policy =
        std::min(jobs, paths.size()) > 1 ? std::launch::async | std::launch::deferred : std::launch::deferred;
    Analyses all(shared, options);
    std::deque<std::future<Analyses>> pending;
    for (size_t next = 0; next < paths.size() || !pending.empty(); pending.pop_front()) {
      for (; next < paths.size() && pending.size() < jobs; ++next)
        pending.push_back(std::async(policy, &Pass::read_file, this, next));
      Analyses file = pending.front().get();
      if (duplicates != nullptr) duplicates->add_contents(file.recording);
      all.merge(std::move(file), options.files_are_runs ? all.recording.runs.size() : 0);
    }
    return all;
  }
};

Analyses read_files(const std::vector<std::string>& paths, const ReadOptions& options, Input* first,
                    DuplicateCheck& duplicates) {
  check_paths(paths, options);
  const auto shared = std::make_shared<Shared>(options.collectives);
  if (options.window.is_whole()) return Pass{paths, options, shared, nullptr, first, &duplicates}.read();
  const Analyses earlier =
      Pass{
          paths, {.files_are_runs = options.files_are_runs, .with_time = false, .jobs = options.jobs}, shared}
          .read();
  return Pass{paths, options, shared, &earlier.recording, first, &duplicates}.read();
}

}  // namespace

Analyses read_analyses(const std::vector<std::string>& paths, const ReadOptions& options) {
  DuplicateCheck duplicates;
  return read_files(paths, options, nullptr, duplicates);
}

Summary read_summary(const std::vector<std::string>& paths, const ReadOptions& options) {
  return read_analyses(paths, options).snapshot();
}

Summary read_summary(Input& input, const ReadOptions& options, DuplicateCheck& duplicates) {
  return read_files({input.path()}, options, &input, duplicates).snapshot();
}

}  // namespace warpwise::reporter
