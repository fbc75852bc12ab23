// The paths that run in most steps are the trunk of the tree of calls. Each branch off it is a phase, such as
// evaluation or an LLM's prefill, and is named after the function that it runs.

#include "reporter/analysis/phases.h"

#include "reporter/model/distribution.h"
#include "reporter/names/call_frames.h"

namespace warpwise::reporter {
namespace {

constexpr uint64_t kFewestLaunchesOfPhase = 10;
constexpr uint64_t kLeastKernelPercent = 2;
constexpr uint64_t kLeastWindowPercent = 5;
constexpr size_t kMaxPhases = 16;

struct PhasePath {
  std::vector<CallFrame> frames;  // outermost first
  const account::SiteCost* cost = nullptr;
};
using PhasePaths = std::vector<const PhasePath*>;

auto function_key(const CallFrame& frame) { return std::tie(frame.name, frame.file); }

// Without what lies inside one line.
std::vector<CallFrame> lines_of(const Process::Site& site) {
  if (site.path == nullptr) return {};
  std::vector<CallFrame> frames = shown_frames(*site.path, site.kernel);
  std::erase_if(frames, [](const CallFrame& frame) {
    return frame.kind != CallFrame::kRange && frame.file.empty() && !frame.is_users;
  });
  return frames;
}

class Trunk {
 public:
  void add(const std::vector<CallFrame>& frames) {
    size_t node = 0;
    for (const CallFrame& frame : frames) {
      functions_.emplace(node, frame.name, frame.file);
      node = nodes_.try_emplace({node, frame}, nodes_.size() + 1).first->second;
    }
  }

  struct Fork {
    size_t node = 0;
    CallFrame frame;            // the first that is not of the trunk
    size_t first_function = 0;  // the depth of the first whose function is not the trunk's either

    auto operator<=>(const Fork&) const = default;
  };
  // Empty if the path stays on the trunk.
  [[nodiscard]] std::optional<Fork> fork_of(const std::vector<CallFrame>& frames) const {
    size_t node = 0;
    for (size_t depth = 0; depth < frames.size(); ++depth) {
      const CallFrame& frame = frames[depth];
      const auto next = nodes_.find({node, frame});
      if (next == nodes_.end())
        return Fork{node, frame, depth + (functions_.contains({node, frame.name, frame.file}) ? 1 : 0)};
      node = next->second;
    }
    return std::nullopt;
  }

 private:
  std::map<std::pair<size_t, CallFrame>, size_t> nodes_;
  std::set<std::tuple<size_t, std::string, std::string>> functions_;
};

// Keeps the paths that have the commonest function at this depth, if those hold that many tenths of the
// calls.
bool keep_commonest(PhasePaths& paths, size_t depth, uint64_t tenths) {
  uint64_t all = 0;
  std::map<decltype(function_key(CallFrame())), uint64_t> counts;
  for (const PhasePath* path : paths) {
    all += path->cost->all.count;
    if (depth < path->frames.size()) counts[function_key(path->frames[depth])] += path->cost->all.count;
  }
  const auto most = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  if (most == counts.end() || 10 * most->second < tenths * all) return false;
  std::erase_if(paths, [&](const PhasePath* path) {
    return depth >= path->frames.size() || function_key(path->frames[depth]) != most->first;
  });
  return true;
}

// The user's outermost function on the branch, or else the first one that the branch calls.
CallFrame name_of_branch(PhasePaths paths, const Trunk::Fork& fork) {
  constexpr uint64_t kMostTenths = 7;
  std::optional<CallFrame> first;
  for (size_t depth = fork.first_function; keep_commonest(paths, depth, kMostTenths); ++depth) {
    const CallFrame& frame = paths.front()->frames[depth];
    if (frame.is_users && frame.module.empty()) return frame;
    if (!first) first = frame;
  }
  return first.value_or(fork.frame);
}

// The innermost function that all of the steps' paths are in.
CallFrame name_of_steps(PhasePaths paths) {
  std::erase_if(paths, [](const PhasePath* path) { return path->frames.empty(); });
  CallFrame name;
  for (size_t depth = 0; keep_commonest(paths, depth, 10); ++depth) {
    const CallFrame& frame = paths.front()->frames[depth];
    if (!frame.module.empty()) break;
    name = frame;
    if (std::ranges::any_of(paths, [&](const PhasePath* path) { return path->frames[depth] != frame; }))
      break;
  }
  return name;
}

void add_to(Phase& phase, const PhasePaths& paths) {
  std::vector<uint64_t> runs;
  for (const PhasePath* path : paths) {
    const account::SiteCost& cost = *path->cost;
    runs.push_back(cost.runs);
    phase.window_ns += cost.window_ns;
    phase.launches += cost.operation.is_kernel() ? cost.all.count : 0;
    phase.gpu_ns += cost.operation.is_kernel() ? cost.all.gpu_ns : 0;
  }
  // A loop within the phase makes some of its calls seem to come and go.
  if (!runs.empty()) phase.runs += median_of(runs, Middle::kLower);
}

}  // namespace

std::vector<Phase> find_phases(std::span<const PhaseSite> sites, uint64_t steps, const Process& process) {
  std::deque<PhasePath> paths;
  PhasePaths of_steps;
  PhasePaths others;
  Trunk trunk;
  for (const auto& [cost, in_steps] : sites) {
    if (!cost->operation.is_gpu_work() || cost->is_autotuning) continue;
    const PhasePath& path = paths.emplace_back(PhasePath{lines_of(process.site(cost->site)), cost});
    const bool is_of_steps = 2 * in_steps >= steps;
    if (is_of_steps) trunk.add(path.frames);
    if (is_of_steps || !path.frames.empty()) (is_of_steps ? of_steps : others).push_back(&path);
  }
  const CallFrame function_of_steps = name_of_steps(of_steps);
  Phase whole;
  add_to(whole, of_steps);
  add_to(whole, others);
  std::map<Trunk::Fork, PhasePaths> branches;
  for (const PhasePath* path : others) {
    const std::optional<Trunk::Fork> fork = trunk.fork_of(path->frames);
    (fork ? branches[*fork] : of_steps).push_back(path);
  }

  // One function can be called from several places, as validation is before training and within it.
  std::map<std::pair<std::string, std::string>, Phase> by_function;
  for (const auto& [fork, branch] : branches) {
    const CallFrame name = name_of_branch(branch, fork);
    add_to(by_function.try_emplace({name.name, name.file}, Phase{name.name, name.file}).first->second,
           branch);
  }
  std::vector<Phase> phases;
  for (auto& [function, phase] : by_function) {
    const bool matters = phase.gpu_ns >= whole.gpu_ns / 100 * kLeastKernelPercent ||
                         (phase.runs > 1 && phase.window_ns >= whole.window_ns / 100 * kLeastWindowPercent);
    if (matters && phase.launches >= kFewestLaunchesOfPhase) phases.push_back(std::move(phase));
  }
  if (phases.empty() || of_steps.empty()) return {};
  std::ranges::stable_sort(phases, std::greater(), &Phase::window_ns);
  phases.resize(std::min(phases.size(), kMaxPhases));
  Phase& first = *phases.insert(phases.begin(), {function_of_steps.name, function_of_steps.file, true});
  add_to(first, of_steps);
  first.runs = std::ranges::max(sites, {}, &PhaseSite::steps).steps;
  return phases;
}

}  // namespace warpwise::reporter
