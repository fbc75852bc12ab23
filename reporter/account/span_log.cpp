#include "reporter/account/span_log.h"

#include <algorithm>

#include "text/range_name.h"

namespace warpwise::reporter::account {
namespace {

constexpr size_t kMaxSpans = size_t{1} << 17;
constexpr int kMaxSpansInStall = 4096;

}  // namespace

uint32_t SpanLog::range_of(const std::string& path) {
  const auto [known, added] = ranges_.try_emplace(folded_range_name(path), names_.size());
  if (added) names_.push_back(path);
  if (names_[known->second] != path) names_[known->second] = known->first;
  return known->second;
}

void SpanLog::add(const Event& span) {
  // One that outlasted all the events that are held comes out of order, and is too long to be a step.
  if (!spans_.empty() && span.start_ns < spans_.back().start_ns) return;
  if (spans_.size() == kMaxSpans) spans_.pop_front();
  spans_.push_back({span.start_ns, span.end_ns, span.thread, span.range});
}

void SpanLog::forget_until(uint64_t time_ns) {
  while (!spans_.empty() && spans_.front().start_ns <= time_ns) spans_.pop_front();
}

uint32_t SpanLog::covering(uint32_t thread, uint64_t since_ns, uint64_t from_ns, uint64_t to_ns) const {
  uint32_t range = 0;
  auto span = std::ranges::lower_bound(spans_, since_ns, {}, &Span::start_ns);
  for (int seen = 0; span != spans_.end() && span->start_ns < to_ns && seen < kMaxSpansInStall;
       ++span, ++seen) {
    const uint64_t start_ns = std::max(span->start_ns, from_ns);
    if (span->thread == thread &&
        std::clamp(span->end_ns, start_ns, to_ns) - start_ns >= (to_ns - from_ns) / 2)
      range = span->range;
  }
  return range;
}

}  // namespace warpwise::reporter::account
