#pragma once

#include <cstdint>

namespace warpwise::tuner {

// Chooses which of a target's launches get trials: the first that can be replayed, and two more that are
// spread over the rest of the run.
class LaunchSchedule {
 public:
  // `launches` is how many the survey saw.
  explicit LaunchSchedule(uint64_t launches) : launches_(launches) {}

  void begin_run();
  void count(uint64_t launches) { seen_ += launches; }
  // 0 if the launch that was counted last is due.
  [[nodiscard]] uint64_t launches_until_due() const { return seen_ >= next_ ? 0 : next_ - seen_; }

  // One of these follows each launch that was due.
  void note_checked();
  void note_unusable();
  // The search starts again at this launch, so earlier ones no longer count.
  void forget_checks() { checks_ = 0; }

  [[nodiscard]] uint32_t checks() const { return checks_; }
  [[nodiscard]] bool is_finished() const;

 private:
  uint64_t launches_;
  uint64_t seen_ = 0;
  uint64_t next_ = 1;
  uint32_t checks_ = 0;
  uint32_t unusable_ = 0;  // in a row
};

}  // namespace warpwise::tuner
