#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "reporter/import/chrome_trace.h"
#include "reporter/import/python_frame.h"
#include "reporter/import/readers.h"
#include "reporter/import/xla_event.h"
#include "reporter/model/units.h"
#include "text/parse.h"

namespace warpwise::reporter::import {
namespace {

using HostEvent = Profile::HostEvent;

// A long double has room for every digit of a time in nanoseconds, but is slow to parse.
std::optional<int64_t> microseconds_as_ns(std::string_view text) {
  const size_t point = std::min(text.find('.'), text.size());
  const std::string_view decimals = text.substr(std::min(point + 1, text.size()));
  const auto whole = parse_number<uint64_t>(text.substr(0, point));
  auto rest = decimals.empty() ? 0 : parse_number<uint32_t>(decimals);
  if (whole && *whole < kMaxTimeNs / 1000 && rest && decimals.size() <= 3) {
    for (size_t digits = decimals.size(); digits < 3; ++digits) *rest *= 10;
    return *whole * 1000 + *rest;
  }
  const long double time_ns = parse_number<long double>(text).value_or(NAN) * 1000;
  return std::abs(time_ns) < kMaxTimeNs ? std::optional(std::llround(time_ns)) : std::nullopt;
}

template <typename Whole>
std::optional<Whole> whole_in(std::string_view text) {
  return parse_number<Whole>(text.ends_with(".0") ? text.substr(0, text.size() - 2) : text);
}

std::optional<Dim3> extent_in(std::string_view list) {
  std::array<uint32_t, 3> axes{};
  for (uint32_t& axis : axes) {
    const size_t comma = list.find(',');
    axis = whole_in<uint32_t>(list.substr(0, comma)).value_or(0);
    if (axis == 0) return std::nullopt;
    list.remove_prefix(comma + 1);
  }
  return Dim3{axes[0], axes[1], axes[2]};
}

uint32_t number_in(const TraceObject& object, Member member) {
  return static_cast<uint32_t>(whole_in<uint64_t>(object[member]).value_or(0));
}

class TorchReader {
 public:
  Profile read(std::istream& stream) {
    ChromeTrace trace = read_chrome_trace(stream, {[&](const TraceObject& event) { add_any_event(event); },
                                                   [&](const TraceObject& device) { add_device(device); },
                                                   [&](const TraceObject& event) { lose_event(event); }});
    const auto has_work = [](const auto& entry) { return !entry.second.work.empty(); };
    if (std::ranges::none_of(profile_.processes, has_work) && !trace.why_cut && profile_.damaged_count == 0)
      throw InputError(
          "it is a Chrome trace with no GPU work. With torch.profiler, record with "
          "activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]");
    profile_.why_cut = std::move(trace.why_cut);
    profile_.origin_ns =
        std::clamp<int64_t>(parse_number<int64_t>(trace.top[Member::kBaseTime]).value_or(0), 0, kMaxTimeNs);
    name_processes(whole_in<uint32_t>(trace.top[Member::kRank]));
    if (lost_names_ > 0)
      profile_.notes.push_back(
          counted(lost_names_, "function, operator or range is", "functions, operators or ranges are") +
          " left out of the call paths, for a name that is not valid JSON");
    if (is_of_xla_) return of_xla();
    profile_.may_drop_kernels = true;
    profile_.what_it_lacks =
        has_user_frames_ ? "It names a function's first line, and its own cost counts as host code. "
                           "`warpwise run` would add the exact lines, measured occupancy and start-up"
                         : "It has operators in place of lines, and its own cost counts as host code. "
                           "`warpwise run` would add your lines, measured occupancy and start-up";
    return std::move(profile_);
  }

 private:
  enum class Category : uint8_t { kOther, kKernel, kTransfer, kCall, kOperator, kRange, kPython };

  Profile of_xla() {
    profile_.tool = "XLA's profiler";
    profile_.what_it_lacks =
        "It has no lines and does not describe the GPU, and its own cost counts as host code. `warpwise run` "
        "would add your lines, occupancy and start-up";
    constexpr size_t kXlaEventLimit = 1'000'000;
    if (events_ == kXlaEventLimit && !profile_.why_cut)
      profile_.why_cut = "XLA keeps a million events, unless TF_PROFILER_TRACE_VIEWER_MAX_EVENTS says more";
    return std::move(profile_);
  }

  // SGLang merges its ranks' files, and writes a pid as "[TP02] 4002" or "[TP01-PP00] 4002".
  Profile::Process& process_of(const TraceObject& event) {
    const std::string_view pid = event[Member::kPid];
    if (!pid.starts_with('[')) return profile_.processes[0];
    const std::string label(pid.substr(0, pid.find(']') + 1));
    return profile_.processes[labels_.try_emplace(label, labels_.size() + 1).first->second];
  }

  // Where a label has several numbers, the ranks are counted in the labels' order.
  void name_processes(std::optional<uint32_t> rank) {
    static const RE2 one_number(R"(\[\D*(\d{1,9})\])");
    for (auto& [key, process] : profile_.processes) process.facts.set_program("python");
    if (rank && labels_.empty()) profile_.processes[0].facts.set_rank(*rank);
    for (uint32_t place = 0; const auto& [label, key] : labels_) {
      uint32_t number = place++;
      RE2::FullMatch(label, one_number, &number);
      profile_.processes[key].facts.set_rank(number);
    }
  }

  // A call has a correlation id, and so a place in the account of time. These others only name it.
  void lose_event(const TraceObject& event) {
    if (category_of(event[Member::kCategory]) > Category::kCall && event[Member::kStart].empty()) {
      ++lost_names_;
    } else {
      profile_.leave_out("an event that is not valid JSON");
    }
  }

  static Category category_of(std::string_view name) {
    using enum Category;
    constexpr std::pair<std::string_view, Category> kNames[] = {
        {"python_function", kPython}, {"cpu_op", kOperator},  {"Operator", kOperator},
        {"cuda_runtime", kCall},      {"cuda_driver", kCall}, {"Runtime", kCall},
        {"kernel", kKernel},          {"Kernel", kKernel},    {"gpu_memcpy", kTransfer},
        {"gpu_memset", kTransfer},    {"Memcpy", kTransfer},  {"Memset", kTransfer},
        {"user_annotation", kRange}};
    const auto* found = std::ranges::find(kNames, name, &std::pair<std::string_view, Category>::first);
    return found == std::end(kNames) ? kOther : found->second;
  }

  static void refuse_rocm(bool is_of_rocm) {
    if (is_of_rocm)
      throw InputError("it is a trace of an AMD GPU under ROCm, and warpwise reads only CUDA's");
  }

  void add_device(const TraceObject& device) {
    refuse_rocm(device[Member::kName].starts_with("AMD ") || device[Member::kName].starts_with("Radeon "));
    profile_.devices[number_in(device, Member::kId)] = {
        std::string(device[Member::kName]),
        number_in(device, Member::kSms),
        {.capability = 10 * number_in(device, Member::kMajor) + number_in(device, Member::kMinor),
         .max_warps_per_sm = number_in(device, Member::kThreadsPerSm) / occupancy::kWarpThreads,
         .registers_per_sm = number_in(device, Member::kRegistersPerSm),
         .shared_bytes_per_sm = number_in(device, Member::kSharedBytesPerSm)}};
  }

  void add_any_event(const TraceObject& event) {
    if (event[Member::kPhase] != "X") return;
    ++events_;
    if (!event[Member::kCategory].empty()) return add_event(event);
    if (const std::optional<TraceObject> translated = from_xla_event(event)) {
      is_of_xla_ = true;
      add_event(*translated);
    }
  }

  void add_event(const TraceObject& event) {
    const Category category = category_of(event[Member::kCategory]);
    if (category == Category::kOther) return;
    const bool is_work = category <= Category::kTransfer;
    const auto start_ns = microseconds_as_ns(event[Member::kStart]);
    const int64_t duration_ns = microseconds_as_ns(event[Member::kDuration]).value_or(-1);
    // An operator that had not ended when the recording did has no duration.
    if (!start_ns || duration_ns < 0) {
      if (is_work || category == Category::kCall)
        profile_.leave_out("an event with no time: " + fitted(event[Member::kName], 60));
    } else if (is_work) {
      add_work(event, category, *start_ns, duration_ns);
    } else {
      add_host_event(event, category, *start_ns, duration_ns);
    }
  }

  void add_work(const TraceObject& event, Category category, int64_t start_ns, uint64_t duration_ns) {
    const uint32_t device = number_in(event, event[Member::kDevice].empty() ? Member::kPid : Member::kDevice);
    if (device > kMaxDevice) return profile_.leave_out("an event of an impossible device");
    Profile::Work work;
    if (category == Category::kKernel) {
      work.configuration =
          profile_.id_of({.name = profile_.names.id_of(event[Member::kName]),
                          .device = device,
                          .grid = extent_in(event[Member::kGrid]),
                          .block = extent_in(event[Member::kBlock]),
                          .registers = whole_in<uint32_t>(event[Member::kRegisters]),
                          .unsplit_shared_bytes = whole_in<uint32_t>(event[Member::kSharedBytes])});
    } else {
      work = transfer_named(event[Member::kName]);
      const auto bytes = whole_in<uint64_t>(event[Member::kBytes]);
      work.bytes = bytes.value_or(0);
      if (!bytes) work.flags |= wire::TRANSFER_UNSIZED;
    }
    work.start_ns = start_ns;
    work.duration_ns = duration_ns;
    work.correlation = number_in(event, Member::kCorrelation);
    work.stream = number_in(event, Member::kStream);
    work.device = static_cast<uint16_t>(device);
    process_of(event).work.push_back(work);
  }

  // Its name and its kind.
  HostEvent named_event(std::string_view name, Category category) {
    if (category == Category::kCall) {
      refuse_rocm(name.starts_with("hip") && !is_of_xla_);
      return call_event(name);
    }
    // Older versions have no category for ranges.
    if (category == Category::kRange || name.starts_with("ProfilerStep#"))
      return {.name = profile_.names.id_of(name), .kind = HostEvent::kRange};
    constexpr std::string_view kEngine = "autograd::engine::evaluate_function: ";
    const bool is_of_autograd = name.starts_with(kEngine);
    name = is_of_autograd ? name.substr(kEngine.size()) : name.substr(0, name.find(" at 0x"));
    const uint32_t id = profile_.names.id_of(name);
    const auto [kind, is_new] = kinds_.try_emplace(id, HostEvent::kOperator);
    if (is_new && category == Category::kPython) {
      std::tie(profile_.frames[id], kind->second) = python_frame(name);
      has_user_frames_ = has_user_frames_ || kind->second == HostEvent::kUserFrame;
    } else if (is_new) {
      wire::Frame& frame = profile_.frames[id];
      frame.set_function(std::string(name));
      frame.set_is_python(true);
      frame.set_is_operator(true);
    }
    return {.name = id, .kind = kind->second, .is_of_autograd = is_of_autograd};
  }

  void add_host_event(const TraceObject& given, Category category, int64_t start_ns, uint64_t duration_ns) {
    // This stands between a call of a module and its forward(), and says nothing.
    if (given[Member::kName].ends_with("_call_impl")) return;
    HostEvent event = named_event(given[Member::kName], category);
    event.start_ns = start_ns;
    event.duration_ns = duration_ns;
    event.thread = number_in(given, Member::kTid);
    // No system has that many threads.
    if (event.thread == 0) event.thread = (1U << 30) + profile_.names.id_of(given[Member::kTid]);
    Profile::Process& process = process_of(given);
    if (category == Category::kCall) {
      event.correlation = number_in(given, Member::kCorrelation);
      const std::string_view pid = given[Member::kPid];
      process.facts.set_pid(
          static_cast<uint32_t>(whole_in<uint64_t>(pid.substr(pid.rfind(' ') + 1)).value_or(0)));
    }
    process.host.push_back(event);
  }

  Profile profile_{.tool = "torch.profiler"};
  std::map<std::string, uint64_t> labels_;               // to the keys of their processes
  std::unordered_map<uint32_t, HostEvent::Kind> kinds_;  // by name
  size_t events_ = 0;
  size_t lost_names_ = 0;
  bool has_user_frames_ = false;
  bool is_of_xla_ = false;
};

}  // namespace

Profile read_torch_profiler(std::istream& stream) { return TorchReader().read(stream); }

}  // namespace warpwise::reporter::import
