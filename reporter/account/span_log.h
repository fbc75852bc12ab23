#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "reporter/account/event.h"

namespace warpwise::reporter::account {

// The NVTX ranges of a process that began recently, under their folded names.
class SpanLog {
 public:
  struct Span {
    uint64_t start_ns = 0;
    uint64_t end_ns = 0;
    uint32_t thread = 0;
    uint32_t range = 0;
  };

  uint32_t range_of(const std::string& path);
  // With its numbers, if it has had only one name.
  [[nodiscard]] const std::string& name(uint32_t range) const { return names_[range]; }
  [[nodiscard]] std::vector<std::string> take_names() { return std::move(names_); }

  void add(const Event& span);
  void forget_until(uint64_t time_ns);
  // In order of their starts.
  [[nodiscard]] const std::deque<Span>& spans() const { return spans_; }
  // The innermost range that the thread began from `since_ns` on, and was in for at least half of the time
  // from `from_ns` to `to_ns`. 0 if there is none.
  [[nodiscard]] uint32_t covering(uint32_t thread, uint64_t since_ns, uint64_t from_ns, uint64_t to_ns) const;

 private:
  std::deque<Span> spans_;
  std::vector<std::string> names_{1};
  std::unordered_map<std::string, uint32_t> ranges_;
};

}  // namespace warpwise::reporter::account
