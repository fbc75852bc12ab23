#include "reporter/compare/grown_lines.h"

#include <fmt/core.h>

#include <cmath>

#include "os/framework_module.h"
#include "reporter/model/units.h"
#include "reporter/names/stalls.h"

namespace warpwise::reporter::compare {
namespace {

constexpr size_t kComparedLines = 20;  // as many as a baseline has
constexpr size_t kNamedLines = 3;
constexpr double kLeastPartOfGrowth = 0.2;
// Lines are taken to have moved only where that pairs this much more of the kernel's time.
constexpr double kCostOfMove = 0.02;

struct TimedLine {
  const HotLine* line = nullptr;
  double time_ns = 0;  // a launch
  double error_ns = 0;
};

struct TimedLines {
  double launch_ns = 0;
  std::vector<TimedLine> lines;  // in their order in the source
};

TimedLines timed_lines_of(const Configurations& kernel) {
  const KernelSamples* samples = kernel.front()->usable_samples();
  if (samples == nullptr) return {};
  double total_ns = 0;
  double launches = 0;
  for (const ConfigurationFigures* entry : kernel) {
    total_ns += entry->times.weight_ns();
    launches += static_cast<double>(entry->times.launches);
  }
  TimedLines timed{total_ns / std::max(launches, 1.0)};
  for (const HotLine& line : std::span(samples->lines).first(std::min(samples->lines.size(), kComparedLines)))
    timed.lines.push_back({&line, line.share * timed.launch_ns,
                           timed.launch_ns * std::sqrt(line.share / static_cast<double>(samples->count))});
  std::ranges::sort(timed.lines, {}, [](const TimedLine& each) {
    return std::pair(os::file_name(each.line->file), each.line->line);
  });
  return timed;
}

// An edit moves the lines below it. So lines are paired in their order, for the most time in common and the
// fewest moves. Returns each new line's partner, or null.
std::vector<const TimedLine*> partners_of(const TimedLines& before, const TimedLines& after) {
  struct Pair {
    size_t old_place, new_place;
    int64_t move;
    double score;
    size_t previous;  // itself, in the first pair
  };
  const double move_ns = kCostOfMove * before.launch_ns;
  std::vector<Pair> pairs;
  for (size_t old_place = 0; old_place < before.lines.size(); ++old_place) {
    for (size_t new_place = 0; new_place < after.lines.size(); ++new_place) {
      const TimedLine& old_line = before.lines[old_place];
      const TimedLine& new_line = after.lines[new_place];
      if (os::file_name(old_line.line->file) != os::file_name(new_line.line->file)) continue;
      const int64_t move = int64_t{new_line.line->line} - old_line.line->line;
      Pair pair{old_place, new_place, move, move == 0 ? 0 : -move_ns, pairs.size()};
      for (size_t index = 0; index < pairs.size(); ++index) {
        const Pair& earlier = pairs[index];
        const double score = earlier.score - (earlier.move == move ? 0 : move_ns);
        if (earlier.old_place < old_place && earlier.new_place < new_place && score > pair.score)
          std::tie(pair.score, pair.previous) = std::pair(score, index);
      }
      pair.score += std::min(old_line.time_ns, new_line.time_ns);
      pairs.push_back(pair);
    }
  }
  std::vector<const TimedLine*> partners(after.lines.size());
  if (pairs.empty()) return partners;
  for (const Pair* pair = &*std::ranges::max_element(pairs, {}, &Pair::score);;
       pair = &pairs[pair->previous]) {
    partners[pair->new_place] = &before.lines[pair->old_place];
    if (pair == &pairs[pair->previous]) return partners;
  }
}

}  // namespace

std::optional<Change> grown_lines(const Match& match) {
  const TimedLines before = timed_lines_of(match.base);
  const TimedLines after = timed_lines_of(match.changed);
  if (before.lines.empty() || after.launch_ns <= before.launch_ns) return std::nullopt;
  const std::vector<const TimedLine*> partners = partners_of(before, after);
  std::multimap<double, std::string, std::greater<>> grown;
  for (size_t place = 0; place < after.lines.size(); ++place) {
    const TimedLine& line = after.lines[place];
    const TimedLine was = partners[place] == nullptr ? TimedLine() : *partners[place];
    const double added_ns = line.time_ns - was.time_ns;
    if (added_ns < kLeastPartOfGrowth * (after.launch_ns - before.launch_ns) ||
        added_ns < 3 * std::hypot(line.error_ns, was.error_ns))
      continue;
    const bool has_moved = was.line != nullptr && was.line->line != line.line->line;
    grown.emplace(added_ns, fmt::format("{}{} +{}", place_text(*line.line),
                                        has_moved ? fmt::format(" (was line {})", was.line->line) : "",
                                        duration_text(added_ns)));
  }
  std::vector<std::string> texts;
  for (const auto& [added_ns, text] : grown) {
    if (texts.size() < kNamedLines) texts.push_back(text);
  }
  if (texts.empty()) return std::nullopt;
  return Change{"lines", "by samples " + joined(texts, " and ") + " a launch"};
}

}  // namespace warpwise::reporter::compare
