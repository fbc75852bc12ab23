#include "inject/stacks/call_sites.h"

#include "inject/platform/per_thread.h"
#include "inject/platform/recycled.h"
#include "inject/stacks/backward_callers.h"
#include "inject/stacks/known_stacks.h"
#include "inject/stacks/torch_operators.h"
#include "os/framework_module.h"

namespace warpwise::inject {
namespace {

constexpr size_t kSiteFrames = 128;
constexpr size_t kFirstLaunchFrames = 64;
// Enough to get past this library, CUPTI, the driver and the runtime.
constexpr size_t kFramesOfCuda = 40;

struct PythonCaches {
  PythonPaths paths;
  KnownStacks stacks_under_python;
  IdCache native_parts;  // numbers for the different frames under Python
  uint32_t native_part_count = 0;
};

struct ThreadSites {
  Recycled<PythonCaches> python;
  PythonPath path;
  CallingThread shared;
  std::optional<bool> is_backward_thread;
  BackwardCaller backward_caller;
  KnownStacks stacks;
  IdCache sites_by_stack;
  KnownStacks calling_modules;
};

// The native frames below Python's that a site keeps: PyTorch's operators, and last the function that the
// interpreter called. Unwinding is put off until they are needed.
class FramesUnderPython {
 public:
  uint32_t key(PythonCaches& caches, uintptr_t anchor, const void* kernel) {
    KnownStacks& known = caches.stacks_under_python;
    const size_t stack_bytes = thread_stack_above(anchor);
    const auto hint = reinterpret_cast<uint64_t>(kernel);
    if (const auto key = known.find(anchor, stack_bytes, hint)) [[likely]]
      return *key;
    unwind();
    uint64_t hash = mixed(0, called_ ? called_->address : 0);
    for (const proto::Frame& frame : operators_) hash = mixed(hash, std::hash<std::string>()(frame.function));
    const uint32_t key = caches.native_parts.get(hash, [&] { return ++caches.native_part_count; });
    known.add(anchor, stack_bytes, hint, addresses_, key);
    return key;
  }

  std::vector<proto::Frame> frames(bool with_called) {
    unwind();
    std::vector<proto::Frame> frames = operators_;
    if (with_called && called_) frames.push_back(*called_);
    return frames;
  }

  // When the unwinding began, or 0.
  [[nodiscard]] uint64_t start_ns() const { return start_ns_; }

 private:
  void unwind() {
    if (start_ns_ != 0) return;
    start_ns_ = now_ns();
    InnerStack stack = stack_inside(reinterpret_cast<const void*>(process_python().thread_state));
    addresses_ = std::move(stack.addresses);
    const std::vector<proto::Frame> native = native_frames(addresses_);
    operators_ = operators_among(native);
    if (stack.ends_in_module && native.size() > 1) called_ = native[native.size() - 2];
  }

  uint64_t start_ns_ = 0;
  std::vector<ReturnAddress> addresses_;
  std::vector<proto::Frame> operators_;
  std::optional<proto::Frame> called_;
};

// With an `anchor` of 0 it always unwinds.
std::optional<Caller> python_caller(Recording& recording, ThreadSites& thread, uintptr_t anchor,
                                    const void* kernel, SiteUse use = SiteUse::kCall) {
  const Python& python = process_python();
  if (python.layout == nullptr || python.is_finalizing() != 0) return std::nullopt;
  const auto state = reinterpret_cast<uintptr_t>(python.thread_state());
  PythonCaches& caches = thread.python.get();
  std::vector<PythonPath::Line>& lines = thread.path.lines;
  caches.paths.read_own(state, thread.path);
  const bool is_called_by_user = thread.path.ends_in(CodeKind::kUsers);
  if (!thread.is_backward_thread) thread.is_backward_thread = is_thread_of("libtorch");
  BackwardCaller& caller = thread.backward_caller;
  if (thread.is_backward_thread == true) {
    caller.update(caches.paths);
    // A Function.backward or a hook in Python has frames on this thread too.
    lines.insert(lines.end(), caller.path().lines.begin(), caller.path().lines.end());
    if (!lines.empty()) thread.shared.note_backward_call(state, caller.thread());
  } else if (!lines.empty()) {
    thread.shared.note_call(recording.catalog, state);
  }
  if (lines.empty()) return std::nullopt;

  FramesUnderPython native;
  const uint32_t site = caches.paths.site_of(
      recording.catalog, lines, use,
      {native.key(caches, anchor, kernel), [&] { return native.frames(is_called_by_user); }});
  if (native.start_ns() != 0) recording.record_hold(native.start_ns());
  return Caller{site, caller.range()};
}

uint32_t native_site(Recording& recording, ThreadSites& thread, uintptr_t anchor, SiteUse use) {
  const size_t stack_bytes = thread_stack_above(anchor);
  if (const auto known = thread.stacks.find(anchor, stack_bytes, 0)) [[likely]]
    return *known;
  const uint64_t start_ns = now_ns();
  const std::vector<ReturnAddress> addresses = return_addresses(kSiteFrames);
  uint64_t hash = 0;
  for (const ReturnAddress& returned : addresses) hash = mixed(hash, returned.address);
  const uint32_t site = thread.sites_by_stack.get(
      hash, [&] { return recording.catalog.intern_site(native_frames(addresses), use); });
  thread.stacks.add(anchor, stack_bytes, 0, addresses, site);
  recording.record_hold(start_ns);
  return site;
}

}  // namespace

Caller find_caller(Recording& recording, uintptr_t anchor, const void* kernel, SiteUse use) {
  if (!recording.settings.writes_trace) return {};
  ThreadSites& thread = PerThread<ThreadSites>::own();
  if (const auto caller = python_caller(recording, thread, anchor, kernel, use)) return *caller;
  // Such a stack is the interpreter's, and names nothing of the user's.
  const Python& python = process_python();
  if (!python.why_unreadable.empty()) return {};
  if (python.layout == nullptr) thread.shared.note_native_call();
  return {native_site(recording, thread, anchor, use)};
}

uint32_t classify_callers(uintptr_t anchor, uint32_t (*classify)(std::span<const proto::Frame>)) {
  KnownStacks& stacks = PerThread<ThreadSites>::own().calling_modules;
  const size_t stack_bytes = thread_stack_above(anchor);
  if (const auto known = stacks.find(anchor, stack_bytes, 0)) return *known;
  const std::vector<ReturnAddress> addresses = return_addresses(kFramesOfCuda);
  const std::vector<proto::Frame> frames = native_frames(addresses);
  const uint32_t value =
      classify({std::ranges::find_if_not(frames, os::is_cuda_module, &proto::Frame::module), frames.end()});
  stacks.add(anchor, stack_bytes, 0, addresses, value);
  return value;
}

void capture_call_stack(Recording& recording, Configuration& configuration) {
  configuration.has_been_called = true;
  Catalog& catalog = recording.catalog;
  if (!catalog.wants_call_stack(configuration)) return;
  const uint64_t start_ns = now_ns();
  const auto caller = python_caller(recording, PerThread<ThreadSites>::own(), 0, nullptr);
  catalog.add_call_stack(configuration.id, caller ? caller->site : 0,
                         native_frames(return_addresses(kFirstLaunchFrames)));
  recording.record_hold(start_ns);
}

}  // namespace warpwise::inject
