#pragma once

#include "cli/application.h"
#include "cli/environment.h"
#include "collector/private_folder.h"
#include "proto/tuning_channel.h"
#include "tuner/campaign.h"
#include "tuner/confirmation.h"

namespace warpwise::cli {

// Tuning cannot go on, and warpwise is to end as the program did.
struct Abandoned {
  Ending ending;
  std::string why;
};

// The whole runs of the program that `tune` makes. Each throws StartError or Abandoned.
class TuningRuns {
 public:
  TuningRuns(Words command, std::optional<std::string> verify);

  // The first: where the time goes, and how the program ends.
  tuner::Profile survey();
  // Serves the campaign's trials. Returns why one of them ended the run early, if one did.
  std::optional<std::string> search(tuner::Campaign& campaign);
  tuner::WholeRun run_with(const std::vector<proto::Rule>& rules);

  [[nodiscard]] size_t count() const { return count_; }
  // What a reader of the figures should know.
  [[nodiscard]] const std::vector<std::string>& cautions() const { return cautions_; }

 private:
  using Serve = std::function<void(proto::tuning::Channel&, const proto::tuning::Offer&)>;
  struct Recorded {
    Ending ending;
    tuner::Profile profile;
  };

  void start(const Environment& environment);
  Ending finish(const Serve& serve);
  Recorded record(Environment environment, const Serve& serve);
  std::string fault_of(Ending ending);
  void check_interruption(Ending ending) const;
  void caution(const std::string& text);
  [[nodiscard]] std::string scratch_file(const char* name) const;

  Words command_;
  std::optional<std::string> verify_;
  Application application_;
  collector::PrivateFolder scratch_;
  Environment environment_;
  proto::tuning::Listener listener_;
  off_t input_start_;
  Ending first_ending_;
  size_t count_ = 0;
  std::vector<std::string> cautions_;
};

}  // namespace warpwise::cli
