#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// What each call path has cost, from the program's outermost function down to its kernels.
namespace warpwise::reporter {

struct CallFrame {
  enum Kind : uint8_t { kPython, kNative, kRange, kOperator, kKernel };
  static constexpr std::array<std::string_view, 5> kKindNames = {"python", "native", "range", "operator",
                                                                 "kernel"};
  Kind kind = kNative;
  std::string name;
  std::string file;
  uint32_t line = 0;
  bool is_users = false;  // not a package's or a library's
  std::string module;     // the class of the torch.nn.Module that this frame runs

  // The root of all work whose path is unknown.
  static CallFrame unknown() { return {kNative, "(no call path)"}; }
  [[nodiscard]] bool is_line_of_kernel() const { return kind == kKernel && line != 0; }
  // "heat.cu:42". Empty with no file.
  [[nodiscard]] std::string place() const;
  // "solve (heat.cu:42)".
  [[nodiscard]] std::string label() const;
  auto operator<=>(const CallFrame&) const = default;
};

struct CallCost {
  uint64_t launches = 0;
  std::optional<uint64_t> timed_ns;  // of the kernels whose time is known
  uint64_t idle_ns = 0;              // in its CUDA calls, and in its host code if that was sampled
  bool is_sampled = false;
  uint64_t idle_at_calls_ns = 0;  // in its CUDA calls and in the host code before them, as for a line
  uint64_t peak_bytes = 0;        // that it had allocated, and that were live at the peak

  // Empty if it launched kernels, and none was timed.
  [[nodiscard]] std::optional<uint64_t> gpu_ns() const {
    return launches == 0 ? timed_ns.value_or(0) : timed_ns;
  }
  [[nodiscard]] uint64_t weight_ns() const { return timed_ns.value_or(0) + idle_ns; }
  CallCost& operator+=(const CallCost& other);
};

struct Call {
  CallFrame frame;
  std::optional<size_t> parent;
  size_t depth = 0;  // 0 for a root
  size_t end = 0;    // the place after the last call below it
  CallCost all;      // with the calls below it
  CallCost own;

  // The time of a kernel's line is sampled, though that of the kernel is not.
  [[nodiscard]] CallCost shown_cost() const {
    CallCost cost = all;
    cost.is_sampled = cost.is_sampled || frame.is_line_of_kernel();
    return cost;
  }
};

struct CallProfile {
  std::vector<Call> calls;  // Each is followed by those below it, the costliest first.
  bool has_idle_time = false;
  bool has_memory = false;
  uint64_t host_samples = 0;         // Without any, host code counts for the CUDA call that follows it.
  std::vector<std::string> caveats;  // with no full stops

  [[nodiscard]] std::optional<uint64_t> idle_ns(const CallCost& cost) const {
    return has_idle_time ? std::optional(cost.idle_ns) : std::nullopt;
  }
  [[nodiscard]] std::optional<uint64_t> peak_bytes(const CallCost& cost) const {
    return has_memory ? std::optional(cost.peak_bytes) : std::nullopt;
  }
};

// The innermost module of a path, outermost frame first, and its operator. Either may be empty.
std::pair<std::string, std::string> module_and_operator(std::span<const CallFrame> frames);

// Keeps that many levels. The calls of the last one then own all that was below them.
void cut_to_depth(CallProfile& profile, size_t levels);
// The places of the costliest calls, in the tree's order. A call's parent is always among them.
std::vector<size_t> costliest_calls(const CallProfile& profile, size_t count);
// The same by their bytes at the peak, without those that have none.
std::vector<size_t> largest_calls(const CallProfile& profile, size_t count);

// What the calls cost whose innermost module, and whose operator, have these names. Either is empty outside
// every module or operator, and is that of CallFrame::unknown() where the path is unknown.
struct CallSum {
  std::string module;
  std::string operation;
  CallCost own;
  CallCost all;  // by module: with the modules inside it
};
// These come with the most kernel time first. Samples of the host show no operator, so the last two have
// idle_at_calls_ns for their idle time.
std::vector<CallSum> sums_by_module(const CallProfile& profile);
std::vector<CallSum> sums_by_operator(const CallProfile& profile);
std::vector<CallSum> sums_below(const CallProfile& profile, size_t call);

// The user's line whose own calls into packages and libraries launch most of the kernel time, if there is
// one.
std::optional<size_t> dominant_line(const CallProfile& profile);

// A line of the user's that launches several kernels and most of the kernel time, for whoever calls it.
struct LaunchWrapper {
  CallFrame line;
  // The innermost lines at which its paths differ, with the most kernel time first.
  std::vector<std::pair<CallFrame, CallCost>> callers;
};
std::optional<LaunchWrapper> launch_wrapper(const CallProfile& profile);

}  // namespace warpwise::reporter
