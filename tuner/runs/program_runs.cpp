#include "tuner/runs/program_runs.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "os/output_copier.h"
#include "os/variables.h"
#include "text/input_error.h"
#include "tuner/runs/library_runner.h"

namespace warpwise::tuner {
namespace {

namespace variables = os::variables;
using namespace std::chrono_literals;
using os::Ending;
using os::Environment;
using wire::tuning::Opening;

constexpr const char* kManyRanks =
    "a job of several ranks cannot be tuned, because replaying one rank's kernel would stall the others. "
    "Tune it on one rank, and apply the plan to all";

}  // namespace

ProgramRuns::ProgramRuns(os::Words command, std::optional<std::string> verify, RunRecorder& recorder,
                         Clock::time_point deadline)
    : command_(std::move(command)),
      verify_(std::move(verify)),
      recorder_(recorder),
      deadline_(deadline),
      listener_(scratch_file("tuner")) {
  environment_.preload_library(scratch_.path());
  // The user's own settings would record the trials, or only a part of a run.
  for (const char* name : {variables::kPlan, variables::kTuner, variables::kCollector, variables::kOutput,
                           variables::kCaptureRange, variables::kDelay, variables::kDuration})
    environment_.set(name, "");
}

std::string ProgramRuns::scratch_file(const char* name) const { return scratch_.path() / name; }

void ProgramRuns::caution(const std::string& text) {
  if (std::ranges::count(cautions_, text) == 0) cautions_.push_back(text);
}

void ProgramRuns::check_signals() {
  if (const auto interruption = application_.interruption()) {
    application_.stop();
    throw TuningStopped{*interruption, "interrupted"};
  }
}

void ProgramRuns::check_room() {
  check_interruption();
  if (deadline_ - Clock::now() >= run_time_) return;
  caution("The time limit left no room for all of the runs.");
  throw TimeIsUp();
}

void ProgramRuns::check_interruption() {
  check_signals();
  if (Clock::now() < deadline_) return;
  if (application_.terminate())
    caution("The time limit stopped a run, so the program's files may be half written.");
  throw TimeIsUp();
}

std::FILE* ProgramRuns::in_place_of(std::FILE* stream) const {
  return log_ != nullptr && isatty(fileno(stream)) != 0 ? log_ : stream;
}

void ProgramRuns::start(const Environment& environment, std::optional<int> output) {
  check_room();
  if (log_ != nullptr) {
    std::fputs(fmt::format("\n== run {}\n", count_ + 1).c_str(), log_);
    std::fflush(log_);
  }
  application_.start(command_, environment.words(), output.value_or(fileno(in_place_of(stdout))),
                     fileno(in_place_of(stderr)));
  ++count_;
}

Ending ProgramRuns::serve_until_end(const Serve& serve) {
  for (std::optional<Ending> ending;;) {
    if (!ending) ending = application_.wait_until(std::chrono::system_clock::now() + (serve ? 0ms : 100ms));
    check_interruption();
    // A surveyed launch needs no reply, so some may still be waiting when the program has ended.
    auto socket = serve ? listener_.accept(ending ? 0ms : 10ms) : std::nullopt;
    if (ending && !socket) return *ending;
    const auto bytes = socket ? socket->receive(10s) : std::nullopt;
    if (Opening opening; bytes && opening.ParseFromString(*bytes)) serve(*socket, opening);
  }
}

ProgramRuns::Recorded ProgramRuns::record(Environment environment, const Serve& serve) {
  recorder_.prepare(environment, count_ == 0);
  const auto begun = Clock::now();
  ProgramOutput output;
  std::optional<os::OutputCopier> copier(std::in_place);
  start(environment, copier->descriptor());
  copier->start(in_place_of(stdout), [&](std::string_view bytes) { output.add(bytes); });
  recorder_.program_started();
  const Ending ending = serve_until_end(serve);
  copier.reset();
  const std::chrono::nanoseconds wall = Clock::now() - begun;
  RunRecorder::Result result = recorder_.program_ended();
  result.profile.wall_ns = wall.count();
  for (const std::string& text : result.cautions) caution(text);
  return {ending, std::move(result.profile), std::move(output)};
}

std::string ProgramRuns::fault_of(Ending ending) {
  if (ending.status != first_ending_.status) {
    return fmt::format("the program exits with {}, and at first it did with {}{}", ending.status,
                       first_ending_.status,
                       os::Application::reads_pipe()
                           ? " (if it reads its input, give it a file, since a pipe can be read only once)"
                           : "");
  }
  if (!verify_) return "";
  application_.start({"/bin/sh", "-c", *verify_}, Environment().words(), fileno(in_place_of(stdout)),
                     fileno(in_place_of(stderr)));
  const Ending verified = serve_until_end(nullptr);
  return verified.status == 0 ? "" : fmt::format("the --verify command exits with {}", verified.status);
}

Profile ProgramRuns::survey(bool with_arguments) {
  Environment environment = environment_;
  environment.set(variables::kTuner, scratch_file("tuner"));
  const auto begun = Clock::now();
  std::vector<SurveyedLaunch> surveyed;
  Recorded recorded = record(environment, [&](proto::MessageSocket& socket, const Opening& opening) {
    if (opening.has_surveyed()) return surveyed.push_back(surveyed_launch_of(opening.surveyed()));
    std::string refusal;
    const wire::tuning::Hello& hello = opening.hello();
    if (hello.has_other_ranks()) refusal = kManyRanks;
    if (hello.version() != WARPWISE_VERSION)
      refusal = "the preloaded libwarpwise.so is of another version, " + hello.version();
    wire::tuning::Wanted wanted;
    wanted.set_is_survey(with_arguments);
    if (refusal.empty()) return socket.send(wanted.SerializeAsString());
    socket.kill_peer();
    kill(getpid(), SIGTERM);  // which is passed on to its launcher
    application_.stop();
    throw InputError(refusal);
  });

  first_ending_ = recorded.ending;
  if (first_ending_.signal != 0 || (first_ending_.status != 0 && recorded.profile.configurations.empty()))
    throw TuningStopped{first_ending_,
                        fmt::format("the program failed, with status {}", first_ending_.status)};
  if (first_ending_.status != 0)
    caution(fmt::format("The program exits with {}, with or without a plan.", first_ending_.status));
  if (const std::string fault = fault_of(first_ending_); !fault.empty())
    throw InputError(fault + " after a run with nothing changed, so it cannot judge a plan");
  run_time_ = Clock::now() - begun;
  recorded.profile.surveyed = std::move(surveyed);
  return std::move(recorded.profile);
}

std::optional<std::string> ProgramRuns::run_trials(ProgramSearch& search) {
  Environment environment = environment_;
  environment.set(variables::kTuner, scratch_file("tuner"));
  // Their kernels' PTX can be seen only while they are compiled.
  for (const char* cache : {"CUPY_CACHE_DIR", "NUMBA_CACHE_DIR"})
    environment.set(cache, scratch_file(cache) + std::to_string(count_));
  std::optional<std::string> loss;
  search.begin_run();
  start(environment);
  const Ending ending = serve_until_end([&](proto::MessageSocket& socket, const Opening& opening) {
    if (opening.has_hello()) {
      // What a script starts after the lost process may work on its half-written files.
      wire::tuning::Wanted wanted;
      for (const std::string& kernel : loss ? os::Words() : search.wanted()) wanted.add_kernels(kernel);
      return socket.send(wanted.SerializeAsString());
    }
    try {
      LibraryRunner runner(socket, deadline_);
      runner.finish(search.consider(launch_of(opening.offer()), runner));
    } catch (const ProcessLost& lost) {
      socket.kill_peer();
      loss = lost.why;
    } catch (const TimeIsUp&) {
      socket.kill_peer();
      check_interruption();
      throw;
    }
  });
  if (loss) return loss;
  if (const std::string fault = fault_of(ending); !fault.empty())
    caution("After the run with the trials, " + fault + ".");
  return std::nullopt;
}

WholeRun ProgramRuns::run_with(const std::vector<formats::Rule>& rules) {
  Environment environment = environment_;
  if (!rules.empty()) {
    const std::string path = scratch_file("draft.plan.toml");
    if (!(std::ofstream(path) << formats::plan_text({.rules = rules}) << std::flush))
      throw std::runtime_error("cannot write " + path);
    environment.set(variables::kPlan, path);
  }
  const auto begun = Clock::now();
  Recorded recorded = record(environment, nullptr);
  WholeRun run{std::move(recorded.profile), fault_of(recorded.ending), std::move(recorded.output)};
  run_time_ = Clock::now() - begun;
  return run;
}

}  // namespace warpwise::tuner
