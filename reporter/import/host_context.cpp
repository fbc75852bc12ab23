#include "reporter/import/host_context.h"

#include <algorithm>
#include <set>

namespace warpwise::reporter::import {
namespace {

using HostEvent = Profile::HostEvent;

constexpr size_t kMaxPathBytes = 1024;

// What holds inside an event that is still open.
struct Enclosure {
  int64_t end_ns = INT64_MAX;
  uint32_t range = 0;
  HostContext::Site site;
  uint32_t outer_operator = 0;
  bool is_in_backward = false;
};

class ThreadStacks {
 public:
  const Enclosure& at(uint32_t thread, int64_t time_ns) {
    std::vector<Enclosure>& stack = stacks_[thread];
    if (stack.empty()) stack.emplace_back();
    while (stack.back().end_ns <= time_ns) stack.pop_back();
    return stack.back();
  }
  void open(uint32_t thread, const Enclosure& enclosure) {
    stacks_[thread].push_back(enclosure);
    if (enclosure.is_in_backward) in_backward_.insert(thread);
  }
  // PyTorch runs the backward pass on threads of its own, while the caller of backward() waits.
  std::optional<Enclosure> caller_of_backward(int64_t time_ns) {
    std::optional<Enclosure> caller;
    for (auto thread = in_backward_.begin(); thread != in_backward_.end();) {
      const Enclosure& top = at(*thread, time_ns);
      if (top.is_in_backward && caller) return std::nullopt;
      if (top.is_in_backward) caller = top;
      thread = top.is_in_backward ? std::next(thread) : in_backward_.erase(thread);
    }
    return caller;
  }

 private:
  std::unordered_map<uint32_t, std::vector<Enclosure>> stacks_;
  std::set<uint32_t> in_backward_;
};

}  // namespace

HostContext::HostContext(std::deque<HostEvent>& host, const Names& names) {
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
  ThreadStacks stacks;
  for (const HostEvent& event : host) {
    Enclosure inside = stacks.at(event.thread, event.start_ns);
    if (event.kind >= HostEvent::kCall) {
      if (inside.site.user == 0 && inside.outer_operator != 0) {
        const std::optional<Enclosure> caller = stacks.caller_of_backward(event.start_ns);
        if (caller && inside.range == 0) inside.range = caller->range;
        inside.site = caller && caller->site.user != 0 ? caller->site : Site{inside.outer_operator};
      }
      const bool has_site = inside.site != Site{};
      events.push_back({&event, inside.range,
                        has_site ? sites.try_emplace(inside.site, sites.size() + 1).first->second : 0});
      continue;
    }
    inside.end_ns = event.start_ns + static_cast<int64_t>(event.duration_ns);
    if (event.kind == HostEvent::kRange) {
      inside.range = range_in(inside.range, event.name);
      events.push_back({&event, inside.range});
    } else if (event.kind == HostEvent::kUserFrame) {
      inside.site = {0, event.name};
    } else if (inside.site.user != 0 && inside.site.called == 0) {
      inside.site.called = event.name;
    }
    if (event.kind == HostEvent::kOperator && inside.outer_operator == 0) inside.outer_operator = event.name;
    inside.is_in_backward = inside.is_in_backward || event.kind == HostEvent::kBackward;
    stacks.open(event.thread, inside);
  }
}

}  // namespace warpwise::reporter::import
