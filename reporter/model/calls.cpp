#include "reporter/model/calls.h"

#include <map>
#include <numeric>

#include "os/framework_module.h"
#include "reporter/model/summary.h"

namespace warpwise::reporter {
namespace {

// These operators stand for a compiled or a recomputed part of a model, and run the real ones inside.
bool wraps_operators(std::string_view name) {
  return name.starts_with("Torch-Compiled Region") || name.starts_with("CompiledFunction") ||
         name.starts_with("CheckpointFunction");
}

// The module and the operator that a call counts for.
struct Owners {
  std::string_view module;
  std::string_view operation;
  bool is_in_operator = false;  // No Python code has run since the operator was called.

  [[nodiscard]] Owners entering(const CallFrame& frame) const {
    const std::string_view inner_module = frame.module.empty() ? module : frame.module;
    if (frame.kind != CallFrame::kOperator)
      return {inner_module, operation, is_in_operator && frame.kind != CallFrame::kPython};
    return {inner_module, is_in_operator && !wraps_operators(operation) ? operation : frame.name, true};
  }
};

using Sums = std::map<std::pair<std::string_view, std::string_view>, CallSum>;

template <typename KeyOf>
Sums sums_of(const CallProfile& profile, size_t first, size_t end, uint64_t CallCost::*idle_ns,
             KeyOf key_of) {
  const CallFrame unknown = CallFrame::unknown();
  std::vector<Owners> owners(end);
  Sums sums;
  for (size_t place = 0; place < end; ++place) {
    const Call& call = profile.calls[place];
    owners[place] = call.frame == unknown
                        ? Owners{call.frame.name, call.frame.name}
                        : (call.parent ? owners[*call.parent] : Owners()).entering(call.frame);
    CallCost own = call.own;
    own.idle_ns = own.*idle_ns;
    if (place >= first && (own.launches > 0 || own.weight_ns() > 0 || own.peak_bytes > 0))
      sums[key_of(owners[place])].own += own;
  }
  return sums;
}

std::vector<CallSum> ranked(const Sums& sums) {
  std::vector<CallSum> list;
  for (const auto& [key, sum] : sums)
    list.push_back({std::string(key.first), std::string(key.second), sum.own, sum.all});
  std::ranges::stable_sort(list, std::greater(),
                           [](const CallSum& sum) { return std::pair(sum.own.timed_ns, sum.own.idle_ns); });
  return list;
}

// Of each call, the user's innermost frame around it. That may be the call itself.
std::vector<std::optional<size_t>> users_frames(const CallProfile& profile) {
  std::vector<std::optional<size_t>> frames(profile.calls.size());
  for (size_t place = 0; place < profile.calls.size(); ++place) {
    const Call& call = profile.calls[place];
    frames[place] = call.frame.is_users ? place : call.parent ? frames[*call.parent] : std::nullopt;
  }
  return frames;
}

// A kernel, and the user's frame that it counts for at present.
struct KernelAt {
  size_t kernel = 0;
  size_t frame = 0;
};

// A template's instances have many names and one line. The lines with most kernel time come first.
std::vector<std::pair<CallCost, std::vector<KernelAt>>> by_line(const CallProfile& profile,
                                                                const std::vector<KernelAt>& kernels) {
  std::map<std::tuple<std::string_view, uint32_t, std::string_view>, size_t> places;
  std::vector<std::pair<CallCost, std::vector<KernelAt>>> lines;
  for (const KernelAt& at : kernels) {
    const CallFrame& frame = profile.calls[at.frame].frame;
    const auto [known, added] = places.try_emplace(
        {frame.file, frame.line, frame.file.empty() ? std::string_view(frame.name) : ""}, lines.size());
    auto& [cost, of_line] = added ? lines.emplace_back() : lines[known->second];
    cost += profile.calls[at.kernel].all;
    of_line.push_back(at);
  }
  std::ranges::stable_sort(lines, std::greater(), [](const auto& line) { return line.first.timed_ns; });
  return lines;
}

template <typename Measure>
std::vector<size_t> first_by(const CallProfile& profile, size_t count, Measure measure) {
  std::vector<size_t> places(profile.calls.size());
  std::iota(places.begin(), places.end(), 0);
  // A parent costs at least what its child does, and comes first.
  std::ranges::stable_sort(places, std::greater(),
                           [&](size_t place) { return measure(profile.calls[place].all); });
  places.resize(std::min(count, places.size()));
  std::ranges::sort(places);
  return places;
}

}  // namespace

std::string CallFrame::place() const {
  return file.empty() ? "" : std::string(os::file_name(file)) + (line == 0 ? "" : ':' + std::to_string(line));
}

std::string CallFrame::label() const { return file.empty() ? name : name + " (" + place() + ')'; }

CallCost& CallCost::operator+=(const CallCost& other) {
  launches += other.launches;
  add_known(timed_ns, other.timed_ns);
  idle_ns += other.idle_ns;
  idle_at_calls_ns += other.idle_at_calls_ns;
  peak_bytes += other.peak_bytes;
  is_sampled = is_sampled || other.is_sampled;
  return *this;
}

std::pair<std::string, std::string> module_and_operator(std::span<const CallFrame> frames) {
  Owners owners;
  for (const CallFrame& frame : frames) owners = owners.entering(frame);
  return {std::string(owners.module), std::string(owners.operation)};
}

void cut_to_depth(CallProfile& profile, size_t levels) {
  std::vector<size_t> kept_before{0};
  for (const Call& call : profile.calls)
    kept_before.push_back(kept_before.back() + (call.depth < levels ? 1 : 0));
  std::erase_if(profile.calls, [&](const Call& call) { return call.depth >= levels; });
  for (Call& call : profile.calls) {
    if (call.parent) call.parent = kept_before[*call.parent];
    call.end = kept_before[call.end];
    if (call.depth + 1 == levels) call.own = call.all;
  }
}

std::vector<size_t> costliest_calls(const CallProfile& profile, size_t count) {
  return first_by(profile, count,
                  [](const CallCost& cost) { return std::pair(cost.weight_ns(), cost.launches); });
}

std::vector<size_t> largest_calls(const CallProfile& profile, size_t count) {
  std::vector<size_t> places = first_by(profile, count, [](const CallCost& cost) { return cost.peak_bytes; });
  std::erase_if(places, [&](size_t place) { return profile.calls[place].all.peak_bytes == 0; });
  return places;
}

std::vector<CallSum> sums_by_module(const CallProfile& profile) {
  Sums sums = sums_of(profile, 0, profile.calls.size(), &CallCost::idle_ns,
                      [](const Owners& owners) { return Sums::key_type(owners.module, ""); });
  for (auto& [key, sum] : sums) {
    if (key.first.empty() || key.first == CallFrame::unknown().name) sum.all = sum.own;
  }
  // A class inside another of the same name counts once.
  std::map<std::string_view, size_t> counted_until;
  for (size_t place = 0; place < profile.calls.size(); ++place) {
    const Call& call = profile.calls[place];
    if (call.frame.module.empty() || place < counted_until[call.frame.module]) continue;
    counted_until[call.frame.module] = call.end;
    sums[{call.frame.module, ""}].all += call.all;
  }
  return ranked(sums);
}

std::vector<CallSum> sums_by_operator(const CallProfile& profile) {
  return ranked(sums_of(profile, 0, profile.calls.size(), &CallCost::idle_at_calls_ns,
                        [](const Owners& owners) { return Sums::key_type("", owners.operation); }));
}

std::vector<CallSum> sums_below(const CallProfile& profile, size_t call) {
  return ranked(
      sums_of(profile, call, profile.calls[call].end, &CallCost::idle_at_calls_ns,
              [](const Owners& owners) { return Sums::key_type(owners.module, owners.operation); }));
}

std::optional<size_t> dominant_line(const CallProfile& profile) {
  const std::vector<std::optional<size_t>> lines = users_frames(profile);
  std::map<size_t, uint64_t> lines_ns;
  uint64_t all_ns = 0;
  for (size_t place = 0; place < profile.calls.size(); ++place) {
    const Call& call = profile.calls[place];
    all_ns += call.own.timed_ns.value_or(0);
    if (const auto line = lines[place]) lines_ns[*line] += call.own.timed_ns.value_or(0);
  }
  for (const auto& [line, line_ns] : lines_ns) {
    if (line_ns > all_ns / 2) return line;
  }
  return std::nullopt;
}

std::optional<LaunchWrapper> launch_wrapper(const CallProfile& profile) {
  const std::vector<std::optional<size_t>> frames = users_frames(profile);
  std::vector<KernelAt> kernels;
  uint64_t all_ns = 0;
  for (size_t place = 0; place < profile.calls.size(); ++place) {
    all_ns += profile.calls[place].own.timed_ns.value_or(0);
    const CallFrame& own = profile.calls[place].frame;
    if (const auto frame = frames[place]; frame && own.kind == CallFrame::kKernel && !own.is_line_of_kernel())
      kernels.push_back({place, *frame});
  }
  auto lines = by_line(profile, kernels);
  if (lines.empty() || lines.front().first.timed_ns <= all_ns / 2) return std::nullopt;
  lines.resize(1);
  kernels = lines.front().second;
  if (std::ranges::all_of(kernels, [&](const KernelAt& at) {
        return profile.calls[at.kernel].frame == profile.calls[kernels.front().kernel].frame;
      }))
    return std::nullopt;
  LaunchWrapper wrapper{profile.calls[kernels.front().frame].frame};
  while (lines.size() == 1) {
    bool has_moved = false;
    for (KernelAt& at : kernels) {
      const std::optional<size_t> parent = profile.calls[at.frame].parent;
      const std::optional<size_t> outer = parent ? frames[*parent] : std::nullopt;
      has_moved = has_moved || outer;
      at.frame = outer.value_or(at.frame);
    }
    if (!has_moved) return std::nullopt;
    lines = by_line(profile, kernels);
  }
  for (const auto& [cost, of_line] : lines)
    wrapper.callers.emplace_back(profile.calls[of_line.front().frame].frame, cost);
  return wrapper;
}

}  // namespace warpwise::reporter
