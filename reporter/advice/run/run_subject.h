#pragma once

#include <functional>

#include "reporter/model/summary.h"

namespace warpwise::reporter::advice {

// The same change, in the words of each framework. One that has none gets CUDA's.
struct Wording {
  std::string_view cuda;
  std::string_view pytorch;
  std::string_view cupy;
  std::string_view jax;
  std::string_view openmp;
  std::string_view openacc;
  std::string_view gcc;  // whose kernels do not show which of those two they are from
};

// Lines that one change would make cheaper.
struct Lines {
  const LineCost* first = nullptr;  // with most to save
  std::vector<const LineCost*> all;
  Cost cost;  // their sum, in the loops or in the whole window, as asked for
  uint64_t saving_ns = 0;
};

// One process, as the rules about the run see it.
class RunSubject {
 public:
  using Filter = std::function<bool(const LineCost&)>;
  using Saving = std::function<uint64_t(const Cost&)>;

  RunSubject(const GpuTime& shown, const Summary& summary);

  const GpuTime& time;

  [[nodiscard]] bool is_in_loop(const LineCost& line) const;
  // Both are empty unless the saving is a material share of the time. In the loops it is that of their steady
  // steps, and as much again for each step of the warm-up.
  [[nodiscard]] std::optional<Lines> in_loops(const Filter& filter, const Saving& saving) const;
  [[nodiscard]] std::optional<Lines> in_window(const Filter& filter, const Saving& saving) const;
  [[nodiscard]] bool is_material_in_loops(uint64_t saving_ns) const;
  // Whether the line is a directive of OpenMP or OpenACC, as far as can be told.
  [[nodiscard]] bool is_directive(const LineCost& line) const;
  [[nodiscard]] bool is_of_jax() const { return framework_ == "JAX"; }
  // The other operations of a line.
  [[nodiscard]] bool does(const LineCost& line, const Filter& operation) const;

  // A finding at the first line, whose cause also names the others.
  [[nodiscard]] Finding finding(const Lines& lines, std::string cause, const Wording& change,
                                std::string caution = "") const;

 private:
  std::string_view framework_;  // of the process, for a line that names none
};

inline bool is_same_line(const LineCost& one, const LineCost& other) {
  return one.site.value_or(CallSite{}).place() == other.site.value_or(CallSite{}).place();
}
// What a copy keeps the GPU from its kernels for.
inline uint64_t copying_ns(const Cost& cost) { return cost.exposed_ns + cost.in_call_ns + cost.queued_ns; }
// A framework also pauses between its larger parts. That is a cost of launching, and not the user's code.
inline bool has_framework_pauses(const Cost& cost) {
  constexpr uint64_t kLongestPauseNs = 1'000'000;
  return cost.count > 4 * cost.stalls && cost.stall_ns < kLongestPauseNs * cost.stalls;
}
// "200 copies to the host of 8.00 MiB each".
std::string copies_text(const Lines& lines);
// "in each step", or "in 20 steps".
std::string steps_text(const RunSubject& subject, const LineCost& line);

}  // namespace warpwise::reporter::advice
