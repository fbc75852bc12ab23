#include "reporter/compare/changes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "reporter/model/units.h"

namespace warpwise::reporter::compare {
namespace {

using Level = Change::Level;
using Entry = const ConfigurationFigures&;

// A log rounds occupancy to three decimals.
constexpr double kOccupancyRounding = 0.002;

std::string shape_text(Entry entry) {
  return (entry.block ? to_string(*entry.block) : "") +
         (entry.cluster ? " in clusters of " + to_string(*entry.cluster) : "");
}

// Grids follow the data, so they are no part of a shape.
std::map<std::string, Configurations> by_shape(const Configurations& kernel) {
  std::map<std::string, Configurations> shapes;
  for (const ConfigurationFigures* entry : kernel) shapes[shape_text(*entry)].push_back(entry);
  return shapes;
}

std::string shapes_text(const std::map<std::string, Configurations>& shapes) {
  std::vector<std::string> names;
  for (const auto& [name, kernel] : shapes) {
    if (names.size() < 5) names.push_back(names.size() == 4 ? "others" : name);
  }
  return joined(names, "/");
}

// A figure of which more is worse.
struct Figure {
  const char* gate;
  const char* label;
  Level level;
  std::optional<double> (*of)(Entry);
};

constexpr Figure kFigures[] = {
    {"registers", "registers", Level::kShown,
     [](Entry entry) -> std::optional<double> { return entry.registers; }},
    {"shared", "shared bytes", Level::kShown,
     [](Entry entry) -> std::optional<double> { return entry.shared_bytes(); }},
    {"local-memory", "local bytes", Level::kFailure,
     [](Entry entry) -> std::optional<double> { return entry.local_bytes; }},
    {"occupancy", "occupancy", Level::kFailure,
     [](Entry entry) -> std::optional<double> {
       return entry.theoretical_occupancy ? std::optional(-*entry.theoretical_occupancy) : std::nullopt;
     }},
};

std::optional<double> worst(const Configurations& kernel, const Figure& figure) {
  std::optional<double> found;
  for (const ConfigurationFigures* entry : kernel) found = std::max(found, figure.of(*entry));
  return found;
}

std::string shown(double value) { return value < 0 ? percent_text(-value) : fmt::format("{}", value); }

// The figure of each of the kernels that share a name, as static ones can, worst first. A recording tells
// them apart only by their resources.
std::vector<double> worst_of_each(const Configurations& kernel, const Figure& figure) {
  using Size = std::optional<uint32_t>;
  std::map<std::tuple<uint32_t, Size, Size, Size>, Configurations> copies;
  for (const ConfigurationFigures* entry : kernel)
    copies[{entry->copy, entry->registers, entry->static_shared_bytes, entry->local_bytes}].push_back(entry);
  std::vector<double> values;
  for (const auto& [key, copy] : copies) {
    if (const auto value = worst(copy, figure)) values.push_back(*value);
  }
  std::ranges::sort(values, std::greater());
  return values;
}

// If the second worst is worse than before, some kernel has become worse, whichever it is. So is it for each
// later place, unless a kernel has been added.
std::optional<Change> growth(const Figure& figure,
                             const std::vector<std::pair<Configurations, Configurations>>& pairs) {
  std::optional<Change> found;
  for (const auto& [base, changed] : pairs) {
    const std::vector<double> before = worst_of_each(base, figure);
    const std::vector<double> after = worst_of_each(changed, figure);
    for (size_t place = 0; place < std::min(before.size(), after.size()); ++place) {
      if (after[place] <= before[place] + kOccupancyRounding) continue;
      found = {figure.gate,
               fmt::format("{} {} to {}", figure.label, shown(before[place]), shown(after[place])),
               figure.level, place > 0 && after.size() > before.size()};
      if (!found->may_be_new_kernel) return found;
    }
  }
  return found;
}

std::ranges::minmax_result<uint64_t> fewest_and_most_launches(const Configurations& kernel) {
  return std::ranges::minmax(launches_by_run(kernel, kernel.front()->times_by_run.size()));
}

std::optional<Change> count_change_in_windows(const Match& match, const Work& work) {
  const auto scaled = [](const Configurations& kernel, const RunTimes& scales) {
    const std::vector<uint64_t> launches = launches_by_run(kernel, scales.size());
    std::vector<double> counts(launches.begin(), launches.end());
    scale(counts, scales);
    return counts;
  };
  const auto [fewest_before, most_before] = std::ranges::minmax(scaled(match.base, work.base_scales));
  const double fewest = std::ranges::min(scaled(match.changed, work.new_scales));
  // A rare kernel can fall in a window or beside it, and one that follows the load varies by a tenth.
  const double limit = most_before * (1 + std::max(work.edge_share, 0.1)) +
                       3 * (most_before - fewest_before) +
                       3 * std::sqrt(most_before * std::ranges::max(work.new_scales));
  if (fewest <= limit) return std::nullopt;
  return Change{"launches",
                fmt::format("launches {} to {} for the same work", count_text(std::llround(most_before)),
                            count_text(std::llround(fewest))),
                Level::kFailure};
}

std::optional<Change> count_change(const Match& match) {
  const auto [fewest_before, most_before] = fewest_and_most_launches(match.base);
  const auto [fewest, most] = fewest_and_most_launches(match.changed);
  // A count that varies in the baseline is the program's nature.
  if (fewest_before != most_before || most <= most_before) return std::nullopt;
  return Change{"launches", fmt::format("launches {} to {}", count_text(most_before), count_text(most)),
                fewest > most_before ? Level::kFailure : Level::kUnsure};
}

}  // namespace

std::string_view level_name(Change::Level level) {
  constexpr std::string_view kNames[] = {"shown", "warning", "unsure", "failure"};
  return kNames[static_cast<size_t>(level)];
}

std::vector<uint64_t> launches_by_run(const Configurations& kernel, size_t runs) {
  std::vector<uint64_t> launches(runs);
  for (const ConfigurationFigures* entry : kernel) {
    for (size_t run = 0; run < launches.size(); ++run) launches[run] += entry->times_by_run[run].launches;
  }
  return launches;
}

std::vector<FigurePair> contrasts(const Match& match) {
  std::vector<FigurePair> rows;
  const auto add = [&](const char* label, const auto& describe) {
    rows.push_back({label, match.base.empty() ? "" : describe(match.base),
                    match.changed.empty() ? "" : describe(match.changed)});
  };
  add("launches a run", [](const Configurations& kernel) -> std::string {
    const auto [fewest, most] = fewest_and_most_launches(kernel);
    if (most == 0) return "";
    return fewest == most ? count_text(most) : count_text(fewest) + " to " + count_text(most);
  });
  add("block", [](const Configurations& kernel) { return shapes_text(by_shape(kernel)); });
  for (const Figure& figure : kFigures) {
    add(figure.label, [&](const Configurations& kernel) {
      const auto value = worst(kernel, figure);
      return value ? shown(*value) : "";
    });
  }
  return rows;
}

std::vector<Change> exact_changes(const Match& match, const Work& work) {
  std::vector<Change> changes;
  const auto before = by_shape(match.base);
  const auto after = by_shape(match.changed);
  // A shape is held against itself, and a new one against those that have gone or, if none has, against all.
  std::vector<std::pair<Configurations, Configurations>> pairs;
  Configurations gone;
  Configurations added;
  for (const auto& [shape, kernel] : before) {
    if (!after.contains(shape)) gone.insert(gone.end(), kernel.begin(), kernel.end());
  }
  for (const auto& [shape, kernel] : after) {
    if (before.contains(shape)) {
      pairs.emplace_back(before.at(shape), kernel);
    } else {
      added.insert(added.end(), kernel.begin(), kernel.end());
    }
  }
  if (!added.empty()) pairs.emplace_back(gone.empty() ? match.base : gone, added);
  if ((!gone.empty() || !added.empty()) && !before.contains("") && !after.contains("")) {
    changes.push_back({"shape", fmt::format("block {} to {}", shapes_text(before), shapes_text(after))});
  }
  for (const Figure& figure : kFigures) {
    if (auto change = growth(figure, pairs)) changes.push_back(std::move(*change));
  }
  if (auto change = work.is_window ? count_change_in_windows(match, work) : count_change(match))
    changes.push_back(std::move(*change));
  return changes;
}

}  // namespace warpwise::reporter::compare
