#pragma once

#include <chrono>

#include "proto/plan.h"
#include "tuner/proof/prover.h"
#include "tuner/search.h"
#include "tuner/targets.h"

namespace warpwise::tuner {

using Clock = std::chrono::steady_clock;

// Gives the library an order, and waits at most so long for its answer.
using Ask = std::function<proto::tuning::Answer(const proto::tuning::Order&, std::chrono::milliseconds)>;

// A trial has faulted or hung, so the process must be ended.
struct ProcessLost {
  std::string why;
};

// All that is learnt of one target, over several of its launches and, after a fault, several runs.
class Study {
 public:
  explicit Study(Target target) : target_(std::move(target)) {}

  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] bool is_open() const { return is_open_; }
  [[nodiscard]] bool is_prepared() const { return kernel_.has_value(); }
  [[nodiscard]] size_t shapes_tried() const { return record_ ? record_->trials.size() - 1 : 0; }

  // Decides what may be tried, which can be nothing.
  void prepare(const proto::tuning::Description& kernel, const Verdict& verdict, bool tries_unproved);
  void close(const std::string& why);

  void begin_run();
  // Counts launches. Returns how many more to let go by; 0 if this one is to be visited.
  uint64_t count(uint64_t launches);
  // Tries shapes on the launch that is on offer. Throws ProcessLost.
  void visit(const proto::tuning::Offer& offer, const Ask& ask, Clock::time_point deadline,
             std::chrono::nanoseconds drain_time);

  // Not yet confirmed in whole runs. The checked ones come first.
  [[nodiscard]] std::vector<proto::Rule> rules() const;
  [[nodiscard]] const std::optional<proto::Search>& record() const { return record_; }
  // Why there is no rule, or what else its author should know. It may be empty if there is a rule.
  [[nodiscard]] std::string remark() const;
  // Whether it is the user's own kernel, and would be looked at if it had PTX.
  [[nodiscard]] bool wants_ptx() const {
    return kernel_ && !kernel_->why_no_ptx.empty() && target_.costliest.library.empty();
  }
  [[nodiscard]] bool has_finding() const { return has_finding_; }

 private:
  // One kind of change.
  struct Line {
    enum class Kind : uint8_t { kProvedBlock, kBlock, kGrid, kCarveOut };
    Kind kind;
    occupancy::Freedom freedom;
    bool is_searched = false;
    bool is_dead = false;
    Candidate original;  // of the launch that was searched, in whose terms the candidates are
    Timings finals;      // summed over the launches that were checked
    std::vector<Dim3> grids;
  };
  struct Visit;

  void search_line(Line& line, const Visit& visit);
  void check_finalists(Line& line, const Visit& visit);
  std::optional<uint64_t> measure(Line& line, const Candidate& candidate, const Visit& visit);
  std::optional<uint64_t> time_original(const Visit& visit);
  // Throws ProcessLost after a fault or a hang.
  void note_failure(Line& line, const Candidate& candidate, const proto::tuning::Answer& answer,
                    const Visit& visit);
  void note_trial(const Candidate& candidate, std::optional<uint64_t> duration_ns, const char* failure,
                  const Visit& visit);
  void skip_launch(const std::string& why);

  Target target_;
  bool is_open_ = true;
  bool has_finding_ = false;
  bool is_skipping_ = false;  // the remark says why no launch so far could be tried
  std::string remark_;
  std::optional<proto::tuning::Description> kernel_;
  std::vector<Line> lines_;
  std::set<Candidate> hung_;
  std::optional<proto::Search> record_;

  uint64_t searched_ns_ = 0;  // what the original took at the launch that was searched
  uint64_t seen_ = 0;
  uint64_t next_ = 1;
  uint32_t checks_ = 0;
  uint32_t skips_ = 0;
};

}  // namespace warpwise::tuner
