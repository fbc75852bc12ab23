#include "reporter/names/hotspot.h"

#include <fmt/core.h>

#include <map>

#include "os/framework_module.h"
#include "reporter/model/units.h"
#include "reporter/names/call_frames.h"
#include "text/plain_text.h"

namespace warpwise::reporter {
namespace {

constexpr double kLeastHotspotShare = 0.4;

// What is left of a path, with its outermost frame last.
struct InnerPath {
  std::vector<const proto::Frame*> frames;
  double weight = 0;
};

// Keeps the paths whose outermost frames have the heaviest key, and returns their weight.
template <typename KeyOf>
double keep_heaviest(std::vector<InnerPath>& paths, KeyOf key_of) {
  std::erase_if(paths, [](const InnerPath& path) { return path.frames.empty(); });
  if (paths.empty()) return 0;
  std::map<std::invoke_result_t<KeyOf, const proto::Frame&>, double> weights;
  for (const InnerPath& path : paths) weights[key_of(*path.frames.back())] += path.weight;
  const auto& heaviest =
      *std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; });
  std::erase_if(paths, [&](const InnerPath& path) { return key_of(*path.frames.back()) != heaviest.first; });
  return heaviest.second;
}

// "transform (data.py:12)", or "Linear.forward (linear.py), under train.py:7".
std::string hotspot_text(const Hotspot& hotspot) {
  const CallSite& place = hotspot.place;
  const std::string_view file = os::file_name(place.file.empty() ? place.module : place.file);
  if (place.function == file) return place.function;
  return fmt::format("{} ({}){}", fitted(place.function, 48),
                     place.line == 0 ? std::string(file) : line_text(place),
                     hotspot.users ? ", under " + line_text(*hotspot.users) : "");
}

}  // namespace

std::optional<Hotspot> find_hotspot(std::span<const WeighedPath> paths, bool stays_with_user) {
  std::vector<InnerPath> left;
  double total = 0;
  for (const auto& [path, weight] : paths) {
    total += weight;
    if (path != nullptr) left.push_back({path->node->frames(), weight});
  }
  std::optional<Hotspot> deepest;
  std::optional<Hotspot> users;
  for (bool has_line = true; has_line;) {
    const double in_function = keep_heaviest(
        left, [](const proto::Frame& frame) { return std::tie(frame.function, frame.file, frame.module); });
    if (in_function <= 0 || in_function < kLeastHotspotShare * total) break;
    const double at_line = keep_heaviest(left, [](const proto::Frame& frame) { return frame.line; });
    has_line = at_line >= kLeastHotspotShare * total;
    const proto::Frame& frame = *left.front().frames.back();
    for (InnerPath& path : left) path.frames.pop_back();
    if (!frame.is_python) {
      // What is inlined into the user's function counts for its line.
      const proto::Frame* const only[] = {&frame};
      if (deepest && native_user_frames(only, 1).size() < 2) continue;
      deepest = {native_place(frame), std::nullopt, (has_line ? at_line : in_function) / total};
      if (!has_line) deepest->place.line = 0;
      continue;
    }
    if (is_plumbing(frame)) continue;
    deepest = {{.function = frame.function,
                .file = frame.file,
                .line = has_line ? frame.line : 0,
                .module = "python",
                .is_python = true},
               std::nullopt,
               (has_line ? at_line : in_function) / total};
    if (is_users(frame)) {
      users = deepest;
    } else if (users) {
      deepest->users = users->place;
    }
  }
  return stays_with_user && users ? users : deepest;
}

std::string place_text(const HostActivity& activity) {
  if (!activity.hotspot) return "";
  return fmt::format("{} {} {}", part_text(activity.hotspot->share),
                     activity.state == wire::HOST_GIL ? "held by" : "in", hotspot_text(*activity.hotspot));
}

std::string activity_text(const HostActivity& activity) {
  return fmt::format("For {} of that time the thread is {}{}{}", percent_text(activity.share),
                     state_words(activity.state), activity.hotspot ? ": " : "", place_text(activity));
}

}  // namespace warpwise::reporter
