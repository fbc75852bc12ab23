#include "inject/host/python_sampler.h"

#include <ranges>

namespace warpwise::inject {
namespace {

// A module of the user's may do any work while it is imported.
std::span<const PythonPath::Line> inside_users_line(std::span<const PythonPath::Line> lines) {
  return {lines.begin(), std::ranges::find(lines, CodeKind::kUsers, &PythonPath::Line::kind)};
}

}  // namespace

std::span<const PythonFrame> standing_frames(std::span<const PythonFrame> first,
                                             std::span<const PythonFrame> second) {
  auto [one, other] = std::mismatch(first.rbegin(), first.rend(), second.rbegin(), second.rend());
  // The innermost of them may have moved on to another instruction.
  if (one != first.rend() && other != second.rend() && one->address == other->address &&
      one->code == other->code)
    ++one;
  return first.last(one - first.rbegin());
}

PythonSampler::PythonSampler(Catalog& catalog) : catalog_(catalog) {}

void PythonSampler::read_path(uintptr_t state, Reading& reading) {
  constexpr int kTries = 3;
  for (int tried = 0; tried < kTries; ++tried) {
    bool has_failed = false;
    for (std::vector<PythonFrame>& frames : frames_) {
      memory_.refresh();
      read_python_frames(process_python(), memory_, state, frames);
      has_failed = has_failed || memory_.has_failed;
    }
    const std::span<const PythonFrame> frames = standing_frames(frames_[0], frames_[1]);
    // A thread that has not moved costs no look at its code objects.
    if (!frames.empty() && std::ranges::equal(frames, reading.path.lines, {}, {}, &PythonPath::Line::frame))
      return;
    paths_.identify(memory_, frames, reading.path);
    if (has_failed) reading.path.lines.clear();
    reading.is_torn =
        reading.path.lines.empty() && (has_failed || !frames_[0].empty() || !frames_[1].empty());
    if (!reading.is_torn) return;
  }
}

// A compiler and an import run through thousands of paths, of which only the outermost frame matters.
uint32_t PythonSampler::site_of(std::span<const PythonPath::Line> lines) {
  for (const CodeKind kind : {CodeKind::kCompiler, CodeKind::kImport}) {
    const auto searched = std::views::reverse(kind == CodeKind::kImport ? inside_users_line(lines) : lines);
    const auto outermost = std::ranges::find(searched, kind, &PythonPath::Line::kind);
    if (outermost != searched.end()) lines = lines.subspan(searched.end() - outermost - 1);
  }
  return lines.empty() ? 0 : paths_.site_of(catalog_, lines, SiteUse::kHostSample, {});
}

ThreadSample PythonSampler::sample_of(const SharedThread& thread, const PythonPath& callers_path) {
  const uintptr_t state = thread.state.load(std::memory_order_acquire);
  auto& [wait_file, reading] = watched_[&thread];
  const ThreadWait wait = sees_waits_ ? wait_file.read(thread.id) : ThreadWait();
  const bool waits_for_gil = interpreter_.is_gil(wait.futex);
  const bool holds_gil = interpreter_.holds_gil(state);
  const bool is_collecting = (holds_gil || waits_for_gil) && interpreter_.is_collecting(state);
  read_path(state, reading);
  if (reading.is_torn) return {wire::HOST_TORN};
  PythonPath path = reading.path;
  path.lines.insert(path.lines.end(), callers_path.lines.begin(), callers_path.lines.end());

  const uint32_t site = site_of(path.lines);
  if (path.has(CodeKind::kCompiler)) return {wire::HOST_COMPILE, site};
  if (std::ranges::count(inside_users_line(path.lines), CodeKind::kImport, &PythonPath::Line::kind) > 0)
    return {wire::HOST_IMPORT, site};
  if (is_collecting) return {wire::HOST_GC, site};
  if (waits_for_gil) {
    read_path(interpreter_.gil_holder(state), holder_);
    return {wire::HOST_GIL, site, site_of(holder_.path.lines)};
  }
  if (path.has(CodeKind::kLoader)) return {wire::HOST_LOADER, site};
  if (wait.kind == ThreadWait::kRunning || (wait.kind == ThreadWait::kUnknown && holds_gil))
    return {wire::HOST_RUNNING, site};
  // The two sides of a backward pass block while they wait for each other.
  const bool is_io = wait.kind == ThreadWait::kBlocked && !path.ends_in(CodeKind::kBackward);
  return {is_io ? wire::HOST_IO : wire::HOST_UNKNOWN, site};
}

ThreadSample PythonSampler::sample(const SharedThread& thread) {
  if (process_python().is_finalizing() != 0) return {};
  const SharedThread* caller = thread.backward_caller.load(std::memory_order_relaxed);
  if (caller == nullptr || caller == &thread) return sample_of(thread, {});
  // Between two passes a backward thread has no work, and the GPU waits for whatever its caller does.
  const ThreadSample callers = sample_of(*caller, {});
  const PythonPath& callers_path = watched_[caller].reading.path;
  return callers_path.ends_in(CodeKind::kBackward) ? sample_of(thread, callers_path) : callers;
}

}  // namespace warpwise::inject
