#include "tuner/study.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "occupancy/calculate.h"

namespace warpwise::tuner {
namespace {

using namespace std::chrono_literals;
using proto::tuning::Answer;
using proto::tuning::Order;
using Status = Answer::Status;

constexpr uint32_t kLaunchesToCheck = 3;
constexpr uint32_t kMaxSkips = 14;
// Past this a search no longer looks around, and only improves on its best.
constexpr auto kExploringTime = 100ms;
// A short kernel is repeated until it has run for about this long.
constexpr uint64_t kSampleNs = 300'000;
constexpr uint64_t kMaxRepeats = 7;
constexpr uint64_t kLongKernelNs = 20'000'000;
// A block of one thread can be slower by two warps' worth and more, and has not hung.
constexpr uint64_t kHangFactor = 200;
constexpr auto kLeastPatience = 5s;

constexpr occupancy::Freedom kUsualPairs{{0, 1, 2}};
constexpr const char* kUnsteady = "its result differs from one run to the next on the same input";

uint64_t median_of(std::vector<uint64_t> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

std::string shape_text(const Candidate& shape) {
  return fmt::format("<<<{}, {}>>>", to_string(shape.grid), to_string(shape.block));
}

}  // namespace

struct Study::Visit {
  const proto::tuning::Offer& offer;
  const Ask& ask;
  Clock::time_point deadline;
  uint64_t original_ns;

  [[nodiscard]] Answer run(const Candidate& candidate) const {
    const uint64_t repeats =
        std::clamp<uint64_t>(kSampleNs / std::max<uint64_t>(original_ns, 1), 1, kMaxRepeats);
    const auto patience =
        kLeastPatience + std::chrono::milliseconds(kHangFactor * repeats * original_ns / 1'000'000);
    Answer answer = ask({Order::Kind::kTry, repeats, candidate}, patience);
    if (answer.status == Status::kDone && answer.durations_ns.empty()) answer.status = Status::kRefused;
    return answer;
  }
};

void Study::prepare(const proto::tuning::Description& kernel, const Verdict& verdict, bool tries_unproved) {
  kernel_ = kernel;
  kernel_->ptx.clear();
  const Observed& launch = target_.costliest;
  if (const std::string repetition = verdict.repetition_in(launch.grid, launch.block); !repetition.empty()) {
    has_finding_ = true;
    return close(repetition);
  }
  const bool is_proved =
      verdict.freedom.any() && occupancy::regrid(verdict.freedom, launch.grid, launch.block, launch.block);
  if (is_proved) {
    lines_.push_back({Line::Kind::kProvedBlock, verdict.freedom});
  } else if (verdict.freedom.any()) {
    remark_ = "not proved for so large a launch: " + verdict.reason;
  } else if (!launch.library.empty() && !kernel.why_no_ptx.empty()) {
    remark_ = "it is a kernel of " + launch.library + ", with no PTX for this GPU";
  } else {
    remark_ = "not proved: " + verdict.reason;
  }

  if (tries_unproved && !verdict.is_irreversible && launch.library.empty() && target_.grids.size() == 1) {
    if (!is_proved) lines_.push_back({Line::Kind::kCarveOut});
    if (verdict.may_read_grid_size) lines_.push_back({Line::Kind::kGrid});
    if (!is_proved) lines_.push_back({Line::Kind::kBlock, kUsualPairs});
  }
  is_open_ = !lines_.empty();
}

void Study::close(const std::string& why) {
  is_open_ = false;
  if (checks_ == 0 && !why.empty()) remark_ = why;
}

void Study::begin_run() {
  seen_ = 0;
  next_ = 1;
  skips_ = 0;
}

uint64_t Study::count(uint64_t launches) {
  seen_ += launches;
  return seen_ >= next_ ? 0 : next_ - seen_;
}

void Study::skip_launch(const std::string& why) {
  if (checks_ == 0 && !std::exchange(is_skipping_, true)) remark_ = why;
  // A benchmark's loop repeats itself, so once a launch has been checked it is no use to insist.
  if (++skips_ >= (checks_ == 0 ? kMaxSkips : 2)) is_open_ = false;
  next_ = seen_ + (skips_ < 3 ? 1 : std::max<uint64_t>(target_.launches >> (kMaxSkips + 1 - skips_) / 2, 1));
}

std::optional<uint64_t> Study::time_original(const Visit& visit) {
  const Answer answer = visit.run(visit.offer.original);
  if (answer.status == Status::kDone) return median_of(answer.durations_ns);
  lines_.clear();
  is_open_ = false;
  remark_ = answer.status == Status::kDiffers ? kUnsteady : "it could not be run a second time";
  if (answer.status == Status::kFaulted || answer.status == Status::kHung) throw ProcessLost{remark_};
  return std::nullopt;
}

void Study::visit(const proto::tuning::Offer& offer, const Ask& ask, Clock::time_point deadline,
                  std::chrono::nanoseconds drain_time) {
  Visit visit{offer, ask, deadline, target_.total_ns / std::max<uint64_t>(target_.launches, 1)};
  const auto patience = std::chrono::duration_cast<std::chrono::milliseconds>(4 * drain_time + 1min);
  const Answer begun = ask({Order::Kind::kBegin, static_cast<uint64_t>(drain_time.count())}, patience);
  if (begun.status == Status::kNotThisLaunch) return skip_launch(begun.why);
  if (begun.status != Status::kDone) close(begun.why.empty() ? "saving its state did not end" : begun.why);
  if (begun.status == Status::kFaulted || begun.status == Status::kHung) throw ProcessLost{remark_};
  const auto original_ns = is_open_ ? time_original(visit) : std::nullopt;
  if (!original_ns) return;
  visit.original_ns = *original_ns;

  // An early launch can have next to nothing to do, and then says little about the rest.
  if (!record_ || (visit.original_ns > 2 * searched_ns_ && Clock::now() < deadline)) {
    for (Line& line : lines_) line.is_searched = false;
    record_ = proto::Search{offer.kernel, offer.gpu, offer.original.grid, offer.original.block};
    note_trial(offer.original, visit.original_ns, "", visit);
    searched_ns_ = visit.original_ns;
    checks_ = 0;
  }
  if (std::exchange(is_skipping_, false)) remark_.clear();
  for (Line& line : lines_) {
    if (!line.is_searched && !line.is_dead) search_line(line, visit);
    check_finalists(line, visit);
  }
  skips_ = 0;
  is_open_ = ++checks_ < kLaunchesToCheck && !std::ranges::all_of(lines_, &Line::is_dead);
  next_ = seen_ + std::max<uint64_t>((target_.launches - std::min(seen_, target_.launches)) /
                                         (kLaunchesToCheck + 1 - std::min(checks_, kLaunchesToCheck)),
                                     1);
}

void Study::search_line(Line& line, const Visit& visit) {
  const Candidate& original = visit.offer.original;
  const Space space = line.kind == Line::Kind::kGrid
                          ? grid_space(original, *kernel_)
                          : block_space(original, target_.common_grid, line.freedom, *kernel_);
  Timings timings = {{original, visit.original_ns}};
  const Clock::time_point start = Clock::now();
  search(
      space, timings,
      [&](const Candidate& candidate) {
        const auto duration_ns = measure(line, candidate, visit);
        if (duration_ns) note_trial(candidate, duration_ns, "", visit);
        return duration_ns;
      },
      [&] {
        if (line.is_dead || Clock::now() >= visit.deadline) return Pace::kStop;
        return Clock::now() - start < kExploringTime ? Pace::kExplore : Pace::kClimb;
      });
  line.is_searched = true;
  line.original = original;
  line.grids.clear();
  line.finals.clear();
  for (const Candidate& finalist : finalists_of(timings, original)) line.finals[finalist] = 0;
  if (!line.finals.empty()) line.finals[original] = 0;
}

// The best of many single timings is a lucky one, so the finalists are timed afresh, in turns with the
// original.
void Study::check_finalists(Line& line, const Visit& visit) {
  const Candidate& original = visit.offer.original;
  std::map<Candidate, std::vector<uint64_t>> samples;
  for (size_t round = 0; round < (visit.original_ns < kLongKernelNs ? 3 : 1) && !line.is_dead; ++round) {
    std::erase_if(line.finals, [&](const auto& entry) {
      Candidate here = entry.first;
      const auto grid = line.kind == Line::Kind::kProvedBlock
                            ? occupancy::regrid(line.freedom, original.grid, original.block, here.block)
                            : here.grid;
      here.grid = grid.value_or(Dim3());
      const auto duration_ns = grid && !line.is_dead ? measure(line, here, visit) : std::nullopt;
      if (duration_ns) samples[entry.first].push_back(*duration_ns);
      return !duration_ns;
    });
  }
  if (line.is_dead) return;
  for (auto& [candidate, sum_ns] : line.finals) sum_ns += median_of(samples[candidate]);
  if (std::ranges::count(line.grids, original.grid) == 0) line.grids.push_back(original.grid);
}

std::optional<uint64_t> Study::measure(Line& line, const Candidate& candidate, const Visit& visit) {
  if (hung_.contains(candidate)) return std::nullopt;
  const Answer answer = visit.run(candidate);
  if (answer.status == Status::kDone) return median_of(answer.durations_ns);
  if (answer.status == Status::kRefused) {
    note_trial(candidate, std::nullopt, "refused", visit);
  } else {
    note_failure(line, candidate, answer, visit);
  }
  return std::nullopt;
}

void Study::note_failure(Line& line, const Candidate& candidate, const Answer& answer, const Visit& visit) {
  const bool is_proved = line.kind == Line::Kind::kProvedBlock;
  const bool has_hung = answer.status == Status::kHung;
  const bool differs = answer.status == Status::kDiffers;
  note_trial(candidate, std::nullopt, differs ? "differs" : has_hung ? "hung" : "faulted", visit);
  // A kernel that can tell one shape from another cannot be trusted with a third.
  line.is_dead = !is_proved || !has_hung || hung_.size() >= 2;
  if (has_hung) hung_.insert(candidate);
  if (differs && candidate == visit.offer.original) {
    for (Line& other : lines_) other.is_dead = true;
    remark_ = kUnsteady;
    return;
  }
  const std::string what = fmt::format("as {} it {}", shape_text(candidate),
                                       differs    ? "gives another result"
                                       : has_hung ? "hung"
                                                  : "faulted (" + answer.why + ")");
  if (is_proved && !has_hung) {
    has_finding_ = true;
    for (Line& other : lines_) other.is_dead = true;
    remark_ = what + ", though its code cannot tell the shapes apart. It most likely has a data race";
  } else if (!has_finding_) {
    remark_ = what;
  }
  is_open_ = !std::ranges::all_of(lines_, &Line::is_dead);
  if (!differs) throw ProcessLost{what};
}

void Study::note_trial(const Candidate& candidate, std::optional<uint64_t> duration_ns, const char* failure,
                       const Visit& visit) {
  if (!record_ || record_->grid != visit.offer.original.grid) return;
  const occupancy::Demand demand{static_cast<uint32_t>(candidate.block.volume()), kernel_->registers,
                                 uint64_t{kernel_->static_shared_bytes} + visit.offer.dynamic_shared_bytes};
  proto::Trial trial{candidate.grid, candidate.block, candidate.carve_out_percent,
                     duration_ns,    std::nullopt,    failure};
  // The arithmetic takes the carve-out to be the driver's choice.
  if (!candidate.carve_out_percent)
    trial.occupancy = occupancy::calculate(occupancy::nearest_limits(kernel_->capability), demand).fraction();
  const auto same = std::ranges::find(record_->trials, candidate, [](const proto::Trial& old) {
    return Candidate{old.grid, old.block, old.carve_out_percent};
  });
  (same == record_->trials.end() ? record_->trials.emplace_back() : *same) = trial;
}

std::vector<proto::Rule> Study::rules() const {
  // The fastest that is proved and, if it is faster still, the fastest that is not.
  std::vector<proto::Rule> rules;
  double best_speedup = 1;
  for (const Line& line : lines_) {
    const auto winner =
        line.is_dead || line.grids.empty() ? std::nullopt : winner_of(line.finals, line.original);
    if (!winner) continue;
    const double speedup = proto::Gain{line.finals.at(line.original), line.finals.at(*winner)}.speedup();
    if (speedup < best_speedup * kLeastGain) continue;
    best_speedup = speedup;
    const Observed& launch = target_.costliest;
    proto::Rule rule{.kernel = launch.kernel,
                     .code = kernel_->code,
                     .gpu = launch.gpu,
                     .block = launch.block,
                     .new_block = winner->block,
                     .grids = line.grids,
                     .carve_out_percent = winner->carve_out_percent,
                     .source = launch.source};
    if (line.kind == Line::Kind::kProvedBlock) {
      rule.evidence = proto::Evidence::kProved;
      rule.freedom = line.freedom;
    } else {
      rule.new_grid = winner->grid;
      rule.dynamic_shared_bytes = launch.dynamic_shared_bytes;
      std::erase_if(rules,
                    [](const proto::Rule& other) { return other.evidence == proto::Evidence::kChecked; });
    }
    rules.insert(rules.begin(), rule);
  }
  return rules;
}

std::string Study::remark() const {
  if (!remark_.empty() || !rules().empty()) return remark_;
  if (checks_ == 0)
    return "the search did not meet a launch of it that could be tried, as in a graph that is updated";
  return fmt::format("none of {} shapes is clearly faster", shapes_tried());
}

}  // namespace warpwise::tuner
