#pragma once

#include "os/application.h"
#include "os/private_folder.h"
#include "proto/message_socket.h"
#include "tuner/search/confirmation.h"
#include "tuner/search/program_search.h"

namespace warpwise::tuner {

// Tuning cannot go on, and warpwise is to end as the program did.
struct TuningStopped {
  os::Ending ending;
  std::string why;
};

// Records one run of the program.
class RunRecorder {
 public:
  struct Result {
    Profile profile;                    // without its wall time
    std::vector<std::string> cautions;  // what a reader of its figures should know
  };

  virtual ~RunRecorder() = default;
  // Before the program starts, to make it send its launches here.
  virtual void prepare(os::Environment& environment, bool finds_bottlenecks) = 0;
  virtual void program_started() = 0;
  virtual Result program_ended() = 0;
};

// The whole runs of the program that `tune` makes. Each throws os::StartError, TuningStopped or TimeIsUp.
class ProgramRuns {
 public:
  ProgramRuns(os::Words command, std::optional<std::string> verify, RunRecorder& recorder,
              Clock::time_point deadline);

  // From now on, what the program would write to a terminal goes to this file.
  void log_to(std::FILE* log) { log_ = log; }

  // The first: where the time goes, and how the program ends, and which arguments vary.
  Profile survey(bool with_arguments);
  // Serves the search's trials. Returns why one of them ended the run early, if one did.
  std::optional<std::string> run_trials(ProgramSearch& search);
  WholeRun run_with(const std::vector<formats::Rule>& rules);

  // Throws TuningStopped, once the program has ended, if a signal has asked for that.
  void check_signals();
  // That, and TimeIsUp at the deadline.
  void check_interruption();
  // That, and TimeIsUp if another run would not end in time.
  void check_room();

  // How long the last run without trials took, with its check and the reading of its trace.
  [[nodiscard]] std::chrono::nanoseconds run_time() const { return run_time_; }
  [[nodiscard]] size_t count() const { return count_; }
  [[nodiscard]] const std::vector<std::string>& cautions() const { return cautions_; }

 private:
  using Serve = std::function<void(proto::MessageSocket&, const wire::tuning::Opening&)>;
  struct Recorded {
    os::Ending ending;
    Profile profile;
    ProgramOutput output;
  };

  [[nodiscard]] std::FILE* in_place_of(std::FILE* stream) const;
  void start(const os::Environment& environment, std::optional<int> output = {});
  os::Ending serve_until_end(const Serve& serve);
  Recorded record(os::Environment environment, const Serve& serve);
  std::string fault_of(os::Ending ending);
  void caution(const std::string& text);
  [[nodiscard]] std::string scratch_file(const char* name) const;

  os::Words command_;
  std::optional<std::string> verify_;
  RunRecorder& recorder_;
  Clock::time_point deadline_;
  std::chrono::nanoseconds run_time_{};
  std::FILE* log_ = nullptr;
  os::Application application_;
  os::PrivateFolder scratch_;
  os::Environment environment_;
  proto::MessageListener listener_;
  os::Ending first_ending_;
  size_t count_ = 0;
  std::vector<std::string> cautions_;
};

}  // namespace warpwise::tuner
