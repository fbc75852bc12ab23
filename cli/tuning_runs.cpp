#include "cli/tuning_runs.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "collector/collector.h"
#include "collector/trace_writer.h"
#include "proto/input_error.h"
#include "proto/trace_file.h"
#include "proto/variables.h"
#include "reporter/names/call_site.h"
#include "reporter/read/finish.h"
#include "reporter/read/inputs.h"

namespace warpwise::cli {
namespace {

namespace variables = proto::variables;
namespace tuning = proto::tuning;
using namespace std::chrono_literals;
using Status = tuning::Answer::Status;

constexpr const char* kManyRanks =
    "a job of several ranks cannot be tuned, because replaying one rank's kernel would upset the others. "
    "Tune it on one rank, and apply the plan to all";

tuner::Profile profile_of(const reporter::Summary& summary) {
  tuner::Profile profile;
  for (const reporter::Configuration& one : summary.configurations) {
    if (!one.grid || !one.block || !one.times.total_ns) continue;
    profile.gpu_ns += *one.times.total_ns;
    profile.configurations.push_back(
        {one.name->mangled, one.gpu->name, *one.grid, *one.block, one.dynamic_shared_bytes.value_or(0),
         one.times.launches, *one.times.total_ns,
         one.call_site ? reporter::call_site_text(*one.call_site) : "", one.origin.library});
  }
  return profile;
}

bool input_is_pipe() {
  struct stat status {};
  return fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
}

}  // namespace

TuningRuns::TuningRuns(Words command, std::optional<std::string> verify)
    : command_(std::move(command)),
      verify_(std::move(verify)),
      listener_(scratch_file("tuner")),
      input_start_(lseek(STDIN_FILENO, 0, SEEK_CUR)) {
  environment_.preload_library(scratch_.path());
  // The user's own settings would record the trials, or only a part of a run.
  for (const char* name : {variables::kPlan, variables::kCollector, variables::kOutput,
                           variables::kCaptureRange, variables::kDelay, variables::kDuration})
    environment_.set(name, "");
}

std::string TuningRuns::scratch_file(const char* name) const { return scratch_.path() / name; }

void TuningRuns::caution(const std::string& text) {
  if (std::ranges::count(cautions_, text) == 0) cautions_.push_back(text);
}

void TuningRuns::check_interruption(Ending ending) const {
  if (application_.was_interrupted())
    throw Abandoned{ending.status == 0 ? Ending{kOwnFailure} : ending, "interrupted"};
}

void TuningRuns::start(const Environment& environment) {
  if (input_start_ >= 0) lseek(STDIN_FILENO, input_start_, SEEK_SET);
  application_.start(command_, environment.words());
  ++count_;
}

Ending TuningRuns::finish(const Serve& serve) {
  if (!serve) return application_.wait();
  while (true) {
    if (const auto ending = application_.wait_until(std::chrono::system_clock::now())) return *ending;
    auto channel = listener_.accept(10ms);
    const auto offer = channel ? channel->receive<tuning::Offer>(10s) : std::nullopt;
    if (channel && offer) serve(*channel, *offer);
  }
}

TuningRuns::Recorded TuningRuns::record(Environment environment, const Serve& serve) {
  const std::string path = scratch_file("run.wwtrace");
  Recorded recorded;
  std::chrono::nanoseconds wall{};
  {
    collector::TraceWriter trace(path);
    collector::Collector collector(trace);
    environment.set_unless_set("CUDA_INJECTION64_PATH", find_library());
    environment.set(variables::kCounters, "0");
    environment.set(variables::kCollector, collector.socket_path());
    environment.set(variables::kOutput, proto::literal_pattern(scratch_file("stray")) + ".%p.wwtrace");
    const auto begun = tuner::Clock::now();
    start(environment);
    trace.begin();
    collector.start();
    recorded.ending = finish(serve);
    wall = tuner::Clock::now() - begun;
    collector.finish(3s);
    trace.end();
  }
  // A rule is judged by the very grids that it covers, so none are folded.
  const reporter::Summary summary = reporter::finish(reporter::read_recording({path}, {}), false, SIZE_MAX);
  recorded.profile = profile_of(summary);
  recorded.profile.wall_ns = wall.count();
  for (const std::string& gap : summary.gaps) caution("A run's times leave something out: " + gap + ".");
  if (summary.is_sampled())
    caution(
        "CUPTI was not available, so the times of whole runs are from samples, and kernels too short to "
        "sample were left out.");
  if (summary.mode == "none") {
    for (const std::string& note : summary.notes) caution(note);
  }
  return recorded;
}

std::string TuningRuns::fault_of(Ending ending) {
  check_interruption(ending);
  if (ending.status != first_ending_.status) {
    return fmt::format(
        "the program exits with {}, and at first it did with {}{}", ending.status, first_ending_.status,
        input_is_pipe() ? " (if it reads its input, give it a file, since a pipe can be read only once)"
                        : "");
  }
  if (!verify_) return "";
  application_.start({"/bin/sh", "-c", *verify_}, Environment().words());
  const Ending verified = application_.wait();
  check_interruption(verified);
  return verified.status == 0 ? "" : fmt::format("the --verify command exits with {}", verified.status);
}

tuner::Profile TuningRuns::survey() {
  Environment environment = environment_;
  environment.set(variables::kTuner, scratch_file("tuner"));
  std::string refusal;
  Recorded recorded = record(environment, [&](tuning::Channel& channel, const tuning::Offer& greeting) {
    if (greeting.has_other_ranks) refusal = kManyRanks;
    if (greeting.version != WARPWISE_VERSION)
      refusal = "the preloaded libwarpwise.so is of another version, " + greeting.version;
    if (refusal.empty()) return channel.send(tuning::Order());
    channel.kill_peer();
    kill(getpid(), SIGTERM);  // which is passed on to its launcher
  });
  if (!refusal.empty()) throw InputError(refusal);

  first_ending_ = recorded.ending;
  check_interruption(first_ending_);
  if (first_ending_.signal != 0 || (first_ending_.status != 0 && recorded.profile.configurations.empty()))
    throw Abandoned{first_ending_, fmt::format("the program failed, with status {}", first_ending_.status)};
  if (first_ending_.status != 0)
    caution(fmt::format("The program exits with {}, with or without a plan.", first_ending_.status));
  if (const std::string fault = fault_of(first_ending_); !fault.empty())
    throw InputError(fault + " after a run with nothing changed, so it cannot judge a plan");
  return std::move(recorded.profile);
}

std::optional<std::string> TuningRuns::search(tuner::Campaign& campaign) {
  Environment environment = environment_;
  environment.set(variables::kTuner, scratch_file("tuner"));
  std::optional<std::string> loss;
  campaign.begin_run();
  start(environment);
  const Ending ending = finish([&](tuning::Channel& channel, const tuning::Offer& offer) {
    // What a script starts after the lost process may work on its half-written files.
    if (offer.kernel.empty())
      return channel.send(tuning::Order{.kernels = loss ? Words() : campaign.wanted()});
    const tuner::Ask ask = [&](const tuning::Order& order, std::chrono::milliseconds patience) {
      channel.send(order);
      const auto answer = channel.receive<tuning::Answer>(patience);
      if (answer) return *answer;
      return channel.has_timed_out() ? tuning::Answer{Status::kHung, "the program did not answer"}
                                     : tuning::Answer{Status::kFaulted, "the program ended"};
    };
    try {
      channel.send(tuning::Order{.count = campaign.consider(offer, ask)});
    } catch (const tuner::ProcessLost& lost) {
      channel.kill_peer();
      loss = lost.why;
    }
  });
  check_interruption(ending);
  if (loss) return loss;
  if (const std::string fault = fault_of(ending); !fault.empty())
    caution("After the run with the trials, " + fault + ".");
  return std::nullopt;
}

tuner::WholeRun TuningRuns::run_with(const std::vector<proto::Rule>& rules) {
  Environment environment = environment_;
  if (!rules.empty()) {
    const std::string path = scratch_file("draft.plan.toml");
    if (!(std::ofstream(path) << proto::plan_text({.rules = rules}) << std::flush))
      throw std::runtime_error("cannot write " + path);
    environment.set(variables::kPlan, path);
  }
  Recorded recorded = record(environment, nullptr);
  return {std::move(recorded.profile), fault_of(recorded.ending)};
}

}  // namespace warpwise::cli
