#include "reporter/import/host_context.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "text/range_name.h"

namespace warpwise::reporter::import {
namespace {

using HostEvent = Profile::HostEvent;

constexpr size_t kMaxPathBytes = 1024;
constexpr size_t kMaxLiftedRanges = 16;

// What holds inside an event that is still open.
struct Enclosure {
  int64_t end_ns = INT64_MAX;
  uint32_t range = 0;
  uint32_t node = 0;
  bool has_frames = false;  // or operators
  bool is_in_backward = false;
};

class ThreadStacks {
 public:
  explicit ThreadStacks(std::vector<HostContext::Node>& nodes) : nodes_(nodes) {}

  uint32_t node_in(uint32_t parent, uint32_t name, bool is_range) {
    const auto [known, added] = known_nodes_.try_emplace(
        uint64_t{parent} << 33 | uint64_t{name} << 1 | (is_range ? 1 : 0), nodes_.size());
    if (added) nodes_.push_back({parent, name, is_range});
    return known->second;
  }

  const Enclosure& at(uint32_t thread, int64_t time_ns) {
    std::vector<Enclosure>& stack = stacks_[thread];
    if (stack.empty()) stack.emplace_back();
    // A range outlives the frames that began it, such as `__enter__`, and then belongs to the frame around
    // those.
    lifted_.clear();
    for (;; stack.pop_back()) {
      const Enclosure& top = stack.back();
      if (top.end_ns <= time_ns) continue;
      if (!top.has_frames || !nodes_[top.node].is_range || lifted_.size() == kMaxLiftedRanges) break;
      lifted_.push_back(top);
    }
    for (const Enclosure& range : std::views::reverse(lifted_)) {
      const Enclosure around = stack.back();
      stack.push_back({range.end_ns, range.range, node_in(around.node, nodes_[range.node].name, true),
                       around.has_frames, around.is_in_backward});
    }
    return stack.back();
  }
  void open(uint32_t thread, const Enclosure& enclosure) {
    stacks_[thread].push_back(enclosure);
    if (enclosure.range != 0 && nodes_[enclosure.node].is_range) in_range_.insert(thread);
    if (enclosure.is_in_backward) in_backward_.insert(thread);
  }
  // PyTorch runs the backward pass on threads of its own, while the caller of backward() waits.
  std::optional<Enclosure> caller_of_backward(int64_t time_ns) {
    return only_one(in_backward_, time_ns, [](const Enclosure& top) { return top.is_in_backward; });
  }
  // Without Python's frames, the caller is known only by being in a range.
  uint32_t only_open_range(int64_t time_ns) {
    const auto is_in_range = [](const Enclosure& top) { return top.range != 0; };
    return only_one(in_range_, time_ns, is_in_range).value_or(Enclosure{}).range;
  }

 private:
  // Forgets those of `threads` that no longer pass the test.
  std::optional<Enclosure> only_one(std::set<uint32_t>& threads, int64_t time_ns,
                                    bool (*test)(const Enclosure&)) {
    std::optional<Enclosure> found;
    for (auto thread = threads.begin(); thread != threads.end();) {
      const Enclosure& top = at(*thread, time_ns);
      if (test(top) && found) return std::nullopt;
      if (test(top)) found = top;
      thread = test(top) ? std::next(thread) : threads.erase(thread);
    }
    return found;
  }

  std::unordered_map<uint32_t, std::vector<Enclosure>> stacks_;
  std::set<uint32_t> in_backward_;
  std::set<uint32_t> in_range_;
  std::vector<HostContext::Node>& nodes_;
  std::unordered_map<uint64_t, uint32_t> known_nodes_;
  std::vector<Enclosure> lifted_;
};

}  // namespace

HostContext::HostContext(std::deque<HostEvent>& host, Names& names) {
  std::ranges::sort(host, {}, [](const HostEvent& event) {
    return std::tuple(event.start_ns, ~event.duration_ns, event.kind, event.thread, event.name,
                      event.correlation);
  });
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> ranges;  // by the enclosing one and the name
  const auto range_in = [&](uint32_t outer, uint32_t name) {
    const auto [known, added] = ranges.try_emplace({outer, name}, paths.size() + 1);
    const bool has_room = outer != 0 && paths[outer - 1].size() < kMaxPathBytes;
    if (added) paths.push_back(has_room ? paths[outer - 1] + '/' + names[name] : names[name]);
    return known->second;
  };
  uint32_t sites = 0;
  ThreadStacks stacks(nodes);
  for (const HostEvent& event : host) {
    Enclosure inside = stacks.at(event.thread, event.start_ns);
    if (event.kind >= HostEvent::kCall) {
      uint32_t& site = nodes[inside.node].site;
      if (site == 0 && inside.node != 0) site = ++sites;
      events.push_back({&event, inside.range, site});
      continue;
    }
    inside.end_ns = event.start_ns + static_cast<int64_t>(event.duration_ns);
    if (event.kind == HostEvent::kRange) {
      inside.range = range_in(inside.range, event.name);
      inside.node = stacks.node_in(inside.node, names.id_of(folded_range_name(names[event.name])), true);
      events.push_back({&event, inside.range});
    } else {
      // An operator that no Python code has called is of a backward pass.
      const auto caller = event.kind == HostEvent::kOperator && !inside.has_frames
                              ? stacks.caller_of_backward(event.start_ns)
                              : std::nullopt;
      if (caller && inside.range == 0) inside.range = caller->range;
      if (event.is_of_autograd && inside.range == 0) inside.range = stacks.only_open_range(event.start_ns);
      inside.node = stacks.node_in(caller ? caller->node : inside.node, event.name, false);
      inside.has_frames = true;
    }
    inside.is_in_backward = inside.is_in_backward || event.kind == HostEvent::kBackward;
    stacks.open(event.thread, inside);
  }
}

}  // namespace warpwise::reporter::import
