// Work that occurs once a step cuts a run into pieces of equal numbers of launches. So each key is a
// candidate, and is judged by the time that such regular pieces cover. This needs no exact repetition, which
// several streams and changing shapes would spoil.

#include "reporter/account/loops.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "reporter/model/distribution.h"

namespace warpwise::reporter::account {
namespace {

constexpr size_t kFewestSteps = 3;
constexpr size_t kMaxCandidates = 12;
constexpr uint32_t kMaxStride = 64;
constexpr size_t kMaxLoops = 16;
constexpr double kNearlyAsGood = 0.75;
constexpr double kNearlyAll = 0.9;

struct Candidate {
  Loop loop;
  double covered_ns = 0;
  double covered_work = 0;  // the launches and copies in that time
  size_t occurrences = 0;   // of its key or its range
  size_t kernels = 0;       // the keys of kernels that occur as often

  [[nodiscard]] bool is_as_frequent(const Candidate& other) const {
    return occurrences <= other.occurrences + 1 && other.occurrences <= occurrences + 1;
  }
};

// A part of the work, from `begin` up to `end`.
class Search {
 public:
  Search(std::span<const Work> work, const SpanLog& spans, uint32_t begin, uint32_t end)
      : work_(work), spans_(spans), begin_(begin), end_(end) {}

  [[nodiscard]] std::optional<Loop> best(std::optional<Anchor> ongoing) const {
    std::optional<Candidate> continued;
    if (ongoing) continued = judge(*ongoing, 2);
    if (continued && (is_step_name(ongoing->range) || covers_half(*continued))) return continued->loop;
    std::optional<Candidate> found = with_ranges(by_pattern());
    // The same loop, entered at another of its launches.
    if (continued && (!found || found->is_as_frequent(*continued))) return continued->loop;
    return found ? std::optional(std::move(found->loop)) : std::nullopt;
  }

 private:
  [[nodiscard]] bool covers_half(const Candidate& candidate) const {
    return 2 * candidate.covered_ns >= static_cast<double>(work_[end_ - 1].start_ns - work_[begin_].start_ns);
  }

  [[nodiscard]] bool is_step_name(uint32_t range) const {
    static const RE2 step_name("(?i)(step|iter|batch|frame)[^/]*$");
    return RE2::PartialMatch(spans_.name(range), step_name);
  }

  // Such a range is around one call, however often that comes and whatever it is named.
  [[nodiscard]] bool is_of_library(uint32_t range) const {
    static const RE2 library_call(
        R"((?:^|/)(?:(?:cub|thrust|cuda|aten)::|(?:nccl|cublas|cudnn|cufft|cusolver|cusparse)[A-Z]|Thunk:)[^/]*$)");
    return RE2::PartialMatch(spans_.name(range), library_call);
  }

  [[nodiscard]] std::vector<uint32_t> starts_of(Anchor anchor) const {
    std::vector<uint32_t> starts;
    if (anchor.stride > 0) {
      for (uint32_t at = begin_, seen = 0; at < end_; ++at) {
        if (work_[at].key == anchor.key && work_[at].may_start_step && seen++ % anchor.stride == 0)
          starts.push_back(at);
      }
      return starts;
    }
    uint32_t at = begin_;
    for (const SpanLog::Span& span : spans_.spans()) {
      if (span.range != anchor.range || !holds(span)) continue;
      while (at < end_ && (work_[at].call_ns < span.start_ns || !work_[at].may_start_step)) ++at;
      if (at < end_ && (starts.empty() || starts.back() != at)) starts.push_back(at);
    }
    return starts;
  }

  [[nodiscard]] bool holds(const SpanLog::Span& span) const {
    return (begin_ == 0 || span.start_ns > work_[begin_ - 1].call_ns) &&
           span.start_ns <= work_[end_ - 1].call_ns;
  }

  // Empty if it makes too few steps that are alike, have a kernel and do not autotune.
  [[nodiscard]] std::optional<Candidate> judge(Anchor anchor, size_t fewest_steps = kFewestSteps) const {
    Candidate candidate{{anchor, starts_of(anchor)}};
    const std::vector<uint32_t>& starts = candidate.loop.starts;
    if (starts.size() < fewest_steps) return std::nullopt;
    std::vector<uint32_t> sizes;
    std::vector<uint64_t> times_ns;
    for (size_t step = 1; step < starts.size(); ++step) {
      sizes.push_back(starts[step] - starts[step - 1]);
      times_ns.push_back(work_[starts[step]].start_ns - work_[starts[step - 1]].start_ns);
    }
    const uint32_t usual_size = median_of(sizes, Middle::kLower);
    const auto usual_ns = static_cast<double>(median_of(times_ns, Middle::kLower));
    // With a stride, sizes would even out by chance.
    const uint32_t tolerance = anchor.stride > 1 ? 0 : usual_size / 10;
    size_t regular = 0;
    for (size_t step = 0; step < sizes.size(); ++step) {
      const std::span<const Work> of_step = work_.subspan(starts[step], sizes[step]);
      if (sizes[step] + tolerance < usual_size || sizes[step] > usual_size + tolerance ||
          std::ranges::none_of(of_step, &Work::is_kernel) ||
          std::ranges::any_of(of_step, &Work::is_autotuning))
        continue;
      ++regular;
      candidate.covered_work += sizes[step];
      candidate.covered_ns += std::min(static_cast<double>(times_ns[step]), 2 * usual_ns);
    }
    if ((regular + 1 < fewest_steps || 3 * regular < 2 * sizes.size()) && !is_step_name(anchor.range))
      return std::nullopt;
    // A launch that comes twice in each of a few steps makes pieces that are alike by chance.
    if (regular < 2 * kFewestSteps && 2 * candidate.covered_work < starts.back() - starts.front() &&
        anchor.range == 0)
      return std::nullopt;
    // The last step has no next one to end it.
    candidate.covered_ns += usual_ns;
    candidate.covered_work += usual_size;
    candidate.loop.end = std::min(starts.back() + usual_size, end_);
    while (static_cast<double>(times_ns[candidate.loop.warm_up]) > 1.25 * usual_ns) ++candidate.loop.warm_up;
    candidate.occurrences = starts.size();
    return candidate;
  }

  [[nodiscard]] bool is_profiler_step(uint32_t range) const {
    static const RE2 mark(R"((?:^|/)ProfilerStep#[^/]*$)");
    return RE2::PartialMatch(spans_.name(range), mark);
  }

  // torch.profiler is often asked for only one or two steps, and marks those.
  [[nodiscard]] std::optional<Candidate> by_few_marks(const SpanLog::Span& first) const {
    if (!work_[begin_].has_call) return std::nullopt;
    Candidate candidate{{{.range = first.range}, starts_of({.range = first.range})}};
    Loop& loop = candidate.loop;
    if (loop.starts.size() != 1) return judge(loop.anchor, 2);
    for (loop.end = loop.starts[0] + 1; loop.end < end_ && work_[loop.end].call_ns <= first.end_ns;)
      ++loop.end;
    return candidate;
  }

  // Keys that occur equally often would give the same steps, so the first of them stands for all.
  struct Frequency {
    uint32_t key = 0;
    size_t occurrences = 0;
    size_t kernels = 0;
    uint64_t extent_ns = 0;
    uint32_t extent_work = 0;
  };
  [[nodiscard]] std::vector<Frequency> frequencies() const {
    struct Seen {
      uint32_t first = 0, last = 0, count = 0;
    };
    std::unordered_map<uint32_t, size_t> places;
    std::vector<Seen> keys;
    for (uint32_t at = begin_; at < end_; ++at) {
      if (!work_[at].may_start_step) continue;
      const auto [known, added] = places.try_emplace(work_[at].key, keys.size());
      Seen& seen = added ? keys.emplace_back(Seen{at}) : keys[known->second];
      seen = {seen.first, at, seen.count + 1};
    }
    std::vector<Frequency> found;
    std::unordered_map<uint32_t, std::pair<size_t, uint32_t>>
        latest;  // by count: its place, and where it ends
    for (const Seen& seen : keys) {
      if (seen.count < kFewestSteps) continue;
      auto [known, added] = latest.try_emplace(seen.count);
      // Two loops, one after the other, may well run equally often.
      if (added || seen.first > known->second.second) {
        known->second = {found.size(), seen.last};
        found.push_back({work_[seen.first].key, seen.count, 0,
                         work_[seen.last].start_ns - work_[seen.first].start_ns, seen.last - seen.first});
      }
      found[known->second.first].kernels += work_[seen.first].is_kernel ? 1 : 0;
    }
    std::ranges::stable_sort(found, std::greater(), [](const Frequency& frequency) {
      return static_cast<double>(frequency.extent_ns) * static_cast<double>(1 + frequency.kernels);
    });
    found.resize(std::min(found.size(), kMaxCandidates));
    return found;
  }

  [[nodiscard]] std::vector<Candidate> pattern_candidates() const {
    const std::vector<Frequency> keys = frequencies();
    std::vector<Candidate> candidates;
    for (const Frequency& frequency : keys) {
      if (auto candidate = judge({frequency.key, 1})) {
        candidate->kernels = frequency.kernels;
        candidates.push_back(std::move(*candidate));
      }
    }
    if (keys.empty()) return candidates;
    // Where nothing occurs just once a step, as in A A B B.
    const Frequency& widest = keys.front();
    const auto covers_most = [&](const Candidate& candidate) {
      return candidate.covered_ns >= kNearlyAsGood * static_cast<double>(widest.extent_ns);
    };
    // Steps that are alike in their work stay steps, however their times vary.
    const auto is_regular = [&](const Candidate& candidate) {
      return candidate.covered_work >= kNearlyAll * widest.extent_work;
    };
    if (std::ranges::any_of(candidates, covers_most) || std::ranges::any_of(candidates, is_regular))
      return candidates;
    for (uint32_t stride = 2; stride <= kMaxStride && stride * kFewestSteps <= widest.occurrences; ++stride) {
      auto candidate = judge({widest.key, stride});
      if (candidate && (covers_most(*candidate) || is_regular(*candidate))) return {std::move(*candidate)};
    }
    return candidates;
  }

  // The layers of a model are a loop too, and so is every tenth step, if it logs. An outer loop is the step
  // if it has several kernels of its own, and does not run much less often than the inner one does within it.
  // Of two that run about as often, the one with more kernels is.
  [[nodiscard]] std::optional<Candidate> by_pattern() const {
    std::vector<Candidate> candidates = pattern_candidates();
    if (candidates.empty()) return std::nullopt;
    const Candidate longest = *std::ranges::max_element(candidates, {}, &Candidate::covered_ns);
    // The steps within a few epochs may hold most of their work and little of their time.
    std::erase_if(candidates, [&](const Candidate& other) {
      const bool is_inside = longest.occurrences < 2 * kFewestSteps &&
                             other.loop.starts.front() < longest.loop.end &&
                             longest.loop.starts.front() < other.loop.end;
      return other.covered_ns < kNearlyAsGood * longest.covered_ns &&
             !(is_inside && other.covered_work >= kNearlyAsGood * longest.covered_work);
    });
    std::ranges::stable_sort(candidates, std::greater(), &Candidate::occurrences);
    Candidate* chosen = candidates.data();
    for (Candidate& outer : candidates) {
      const bool is_better = 3 * outer.occurrences > 2 * chosen->occurrences
                                 ? outer.kernels > chosen->kernels
                                 : outer.kernels >= 3 && outer.occurrences >= 2 * kFewestSteps &&
                                       4 * outer.occurrences * outer.occurrences >= chosen->occurrences;
      if (is_better) chosen = &outer;
    }
    return std::move(*chosen);
  }

  // A range gives the steps if its name says so, if it agrees with the pattern, or if there is no pattern.
  [[nodiscard]] std::optional<Candidate> with_ranges(std::optional<Candidate> pattern) const {
    struct Repeats {
      uint32_t range = 0;
      size_t count = 0;
      uint64_t total_ns = 0;
      bool is_named_step = false;
    };
    std::map<uint32_t, Repeats> by_range;
    const SpanLog::Span* first_mark = nullptr;
    for (const SpanLog::Span& span : spans_.spans()) {
      if (!holds(span)) continue;
      Repeats& repeats = by_range[span.range];
      if (first_mark == nullptr && repeats.count == 0 && is_profiler_step(span.range)) first_mark = &span;
      repeats = {span.range, repeats.count + 1, repeats.total_ns + (span.end_ns - span.start_ns)};
    }
    std::vector<Repeats> ranges;
    for (const auto& [range, repeats] : by_range) {
      if (repeats.count >= kFewestSteps && !is_of_library(range))
        ranges.emplace_back(repeats).is_named_step = is_step_name(range);
    }
    std::ranges::stable_sort(ranges, std::greater(), [](const Repeats& repeats) {
      return std::pair(repeats.is_named_step, repeats.total_ns);
    });
    ranges.resize(std::min(ranges.size(), kMaxCandidates));
    if (first_mark != nullptr && (ranges.empty() || !ranges.front().is_named_step)) {
      if (auto marked = by_few_marks(*first_mark)) return marked;
    }
    for (const Repeats& repeats : ranges) {
      const bool agrees = pattern && pattern->is_as_frequent({.occurrences = repeats.count});
      // Without the calls' times, the host's ranges cannot be placed on a GPU that lags behind it.
      if (agrees && !work_[begin_].has_call) {
        pattern->loop.anchor.range = repeats.range;
        return pattern;
      }
      if (pattern && !agrees && !repeats.is_named_step) continue;
      auto candidate = judge({.range = repeats.range});
      // One that a thread opens as the GPU gets there, as NCCL's callbacks do, does not hold its step's
      // calls.
      if (candidate && (!pattern || repeats.is_named_step || pattern->is_as_frequent(*candidate)))
        return candidate;
    }
    return pattern;
  }

  std::span<const Work> work_;
  const SpanLog& spans_;
  uint32_t begin_;
  uint32_t end_;
};

}  // namespace

std::vector<Loop> find_loops(std::span<const Work> work, const SpanLog& spans,
                             std::optional<Anchor> ongoing) {
  std::vector<Loop> loops;
  std::deque<std::pair<uint32_t, uint32_t>> unsearched{{0, work.size()}};
  for (; !unsearched.empty() && loops.size() < kMaxLoops; unsearched.pop_front()) {
    const auto [begin, end] = unsearched.front();
    if (end - begin < 2) continue;
    std::optional<Loop> loop = Search(work, spans, begin, end).best(begin == 0 ? ongoing : std::nullopt);
    if (!loop) continue;
    unsearched.emplace_back(begin, loop->starts.front());
    unsearched.emplace_back(loop->end, end);
    loops.push_back(std::move(*loop));
  }
  std::ranges::sort(loops, {}, &Loop::end);
  return loops;
}

}  // namespace warpwise::reporter::account
