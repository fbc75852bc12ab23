#pragma once

#include "tuner/study.h"

namespace warpwise::tuner {

struct Settings {
  std::chrono::nanoseconds budget{};  // for all trials together
  bool tries_unproved = false;
};

// The search over all of a program's targets. It lives in the warpwise process, so it outlasts a trial that
// ends the program.
class Campaign {
 public:
  // Called before each order, with the time spent so far, for a progress line.
  using OnTrial = std::function<void(const Study&, std::chrono::nanoseconds)>;

  Campaign(const Profile& survey, Settings settings, OnTrial on_trial);

  void begin_run();
  // The kernels whose launches are still wanted.
  [[nodiscard]] std::vector<std::string> wanted() const;
  // Returns how many more launches like this one to let go by. Throws ProcessLost.
  uint64_t consider(const proto::tuning::Offer& offer, const Ask& ask);

  [[nodiscard]] const std::vector<Study>& studies() const { return studies_; }
  [[nodiscard]] std::chrono::nanoseconds spent() const { return spent_; }

 private:
  void prepare(Study& study, const Ask& ask);
  Verdict verdict_on(const std::string& kernel, const proto::tuning::Description& description);
  [[nodiscard]] std::chrono::nanoseconds allowance_for(const Study& study) const;

  Settings settings_;
  OnTrial on_trial_;
  std::chrono::nanoseconds drain_time_;
  std::chrono::nanoseconds spent_{};
  std::vector<Study> studies_;
  std::map<std::pair<std::string, std::string>, Verdict> verdicts_;  // by kernel and code
};

}  // namespace warpwise::tuner
