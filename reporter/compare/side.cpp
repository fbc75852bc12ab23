#include "reporter/compare/side.h"

#include <fmt/core.h>

#include <algorithm>

namespace warpwise::reporter::compare {
namespace {

Side read_file(const std::string& path, const ReadOptions& options, DuplicateCheck& duplicates) {
  duplicates.add_file(path);
  Input input(path);
  if (input.kind() != FileKind::kJson) return side_of(read_summary(input, options, duplicates));
  try {
    Side side = read_baseline(input.stream());
    if (!options.window.is_whole())
      side.notes.push_back("--from and --to do not cut " + path + "; make it with the same options");
    return side;
  } catch (const InputError& error) {
    throw InputError(fmt::format("cannot read {}: {}", path, error.what()));
  }
}

template <typename Item>
void append(std::vector<Item>& items, std::vector<Item>& more) {
  if (items.empty()) return items.swap(more);
  items.insert(items.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

}  // namespace

Side read_side(const std::vector<std::string>& paths, const ReadOptions& options) {
  Side side;
  DuplicateCheck duplicates;
  for (const std::string& path : paths) {
    Side file = read_file(path, options, duplicates);
    const bool has_empty_run =
        std::ranges::any_of(file.runs, [](const Run& run) { return run.launches == 0; });
    if (has_empty_run)
      throw InputError(path + " has a run that launched no kernel, so there is nothing to compare");
    if (!file.complete && file.why_incomplete.empty()) file.why_incomplete.emplace_back("it is marked so");
    if (file.lost_launches() > 0)
      file.why_incomplete.push_back(fmt::format("{} launches were lost", file.lost_launches()));
    if (file.is_partial) file.why_incomplete.emplace_back("it is part of a longer recording");
    if (file.omitted_configurations > 0)
      file.why_incomplete.emplace_back("--top or --kernel left kernels out of it");
    for (const Run& run : file.runs) {
      if (run.exit_status.value_or(0) != 0)
        file.why_incomplete.push_back(fmt::format("its program ended with status {}", *run.exit_status));
    }
    if (!file.why_incomplete.empty())
      side.why_incomplete.push_back(fmt::format("{} is incomplete: {}", path, file.why_incomplete.front()));

    for (ConfigurationFigures& configuration : file.configurations) {
      configuration.times_by_run.insert(configuration.times_by_run.begin(), side.runs.size(), Times{});
    }
    for (GpuTime& time : file.times) time.run += side.runs.size();
    for (Memory& memory : file.memory) memory.run += side.runs.size();
    side.mode = side.runs.empty() || side.source() == file.source() ? file.mode : Mode::kMixed;
    side.tools = file.tools;
    side.is_window = side.is_window || file.is_window;
    side.has_sampled_graphs = side.has_sampled_graphs || file.has_sampled_graphs;
    append(side.configurations, file.configurations);
    append(side.rejections, file.rejections);
    append(side.times, file.times);
    append(side.memory, file.memory);
    append(side.transfers, file.transfers);
    append(side.devices, file.devices);
    append(side.runs, file.runs);
    if (!options.window.is_whole()) append(side.notes, file.notes);
  }
  side.complete = side.why_incomplete.empty();
  for (ConfigurationFigures& configuration : side.configurations)
    configuration.times_by_run.resize(side.runs.size());
  return side;
}

}  // namespace warpwise::reporter::compare
