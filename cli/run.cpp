#include <fmt/core.h>
#include <unistd.h>

#include <iostream>

#include "cli/advice.h"
#include "cli/destination.h"
#include "cli/input_files.h"
#include "cli/policy_option.h"
#include "collector/collector.h"
#include "collector/trace_writer.h"
#include "os/application.h"
#include "os/environment.h"
#include "os/job.h"
#include "os/output_file.h"
#include "os/variables.h"
#include "reporter/names/secrets.h"
#include "reporter/read/inputs.h"
#include "reporter/read/siblings.h"
#include "reporter/view/report.h"
#include "text/parse.h"

namespace warpwise::cli {
namespace {

namespace fs = std::filesystem;
namespace variables = os::variables;
using namespace std::chrono_literals;
using Clock = std::chrono::system_clock;

Syntax run_syntax() {
  return {
      "run",
      "-- PROGRAM [ARGUMENTS...]",
      "Runs a CUDA program and its child processes, keeps a trace of their kernel launches, and prints a\n"
      "report on stderr. The program keeps its streams, signals and exit status.",
      "  warpwise run -- ./app --size 1024\n"
      "  warpwise run --light --delay 60 --duration 10 -o serve.wwtrace -- python serve.py\n",
      {{"output,o", "FILE",
        "the trace (default PROGRAM.wwtrace); %h is the host, %p the process id and %r the rank"},
       kForceOption,
       {"light", nullptr, "do without CUPTI: exact counts and shapes, sampled times, no counters"},
       {"graphs", "nodes|sampled",
        "time every kernel of a graph (the default), or each launch whole and its kernels in a sample"},
       {"counters", nullptr, "read counters even on a shared GPU, or with a CUPTI older than CUDA 12.8"},
       {"no-counters", nullptr,
        "read no counters and take no samples inside kernels, which never holds the program"},
       {"counter-budget", "TIME",
        "for how long measuring may hold each process, beside 2% of its run (default 0.7 s)"},
       {"no-memory", nullptr, "do not record allocations and tensors"},
       {"no-host-samples", nullptr, "do not sample what the host does while the GPU idles"},
       {"host-signals", nullptr, "sample native code with signals, where the system allows no perf events"},
       {"no-preload", nullptr, "leave LD_PRELOAD alone; nothing is then recorded without CUPTI"},
       {"capture-range", nullptr, "record only between cudaProfilerStart and cudaProfilerStop"},
       {"delay", "TIME", "start recording this long after the program starts"},
       {"duration", "TIME", "record for this long, then report while the program runs on"},
       {"repeat", "N", "run the program N times into one trace; only the first reads counters"},
       {"plan", "FILE", "record the program with the rules of a plan from `warpwise tune`"},
       kCollectivesOption,
       {"top", "N", "show N kernels"},
       {"quiet,q", nullptr, "print no report"}},
      true};
}

uint64_t ns_of(Clock::time_point time) { return std::chrono::nanoseconds(time.time_since_epoch()).count(); }
std::string seconds_text(uint64_t nanoseconds) {
  return fmt::format("{}.{:09}", nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000);
}

os::Environment environment_for(const Arguments& arguments) {
  arguments.refuse_together("counters", "no-counters");
  arguments.refuse_together("light", "counters");
  arguments.refuse_together("light", "no-preload");
  arguments.refuse_together("plan", "no-preload");
  arguments.refuse_together("light", "graphs");
  arguments.refuse_together("light", "host-signals");
  arguments.refuse_together("no-host-samples", "host-signals");
  const std::string graphs = arguments.choice("graphs", {"nodes", "sampled"});
  if (graphs == "sampled") arguments.refuse_together("graphs", "no-preload");
  os::Environment environment;
  environment.set(variables::kTuner, "");
  if (const auto plan = arguments.text("plan")) {
    environment.set(variables::kPlan, checked_plan(*plan).path);
  } else if (const std::string inherited = environment.get(variables::kPlan); !inherited.empty()) {
    tell(fmt::format("{} the plan {}, which {} names", arguments.has("no-preload") ? "ignoring" : "applying",
                     inherited, variables::kPlan));
    if (arguments.has("no-preload")) environment.set(variables::kPlan, "");
  }
  // An inherited variable must not undo what an option asks for.
  if (arguments.has("counters") || arguments.has("counter-budget") || arguments.has("no-preload") ||
      arguments.has("graphs"))
    environment.set(variables::kLight, "");
  if (arguments.has("graphs")) environment.set(variables::kGraphs, graphs);
  if (arguments.has("counter-budget") && parse_switch(environment.get(variables::kCounters)) == false)
    environment.set(variables::kCounters, "");
  if (arguments.has("light")) environment.set(variables::kLight, "1");
  // In the light mode too, since it is the only sign of a process whose calls bypass the interposer.
  environment.inject_library("CUDA_INJECTION64_PATH");
  environment.inject_library("NVTX_INJECTION64_PATH");
  if (arguments.has("counters") || arguments.has("no-counters"))
    environment.set(variables::kCounters, arguments.has("counters") ? "1" : "0");
  if (arguments.has("no-memory")) environment.set(variables::kMemory, "0");
  if (arguments.has("no-host-samples")) environment.set(variables::kHostSamples, "0");
  if (arguments.has("host-signals")) {
    environment.set(variables::kHostSamples, "");
    environment.set(variables::kHostSignals, "1");
  }
  if (arguments.has("capture-range")) environment.set(variables::kCaptureRange, "1");
  for (const auto& [option, variable] : {std::pair("counter-budget", variables::kCounterBudget),
                                         {"delay", variables::kDelay},
                                         {"duration", variables::kDuration}}) {
    if (const auto nanoseconds = arguments.duration_ns(option))
      environment.set(variable, seconds_text(*nanoseconds));
  }
  return environment;
}

std::unique_ptr<collector::TraceWriter> claim_trace(const Arguments& arguments) {
  const std::string program = fs::path(arguments.operands().front()).filename();
  const auto named = arguments.text("output");
  const std::string path = named ? os::expand_path(*named) : program + ".wwtrace";
  if (path == "-") arguments.misuse("the standard output is the program's, so -o needs a file");
  for (const std::string& word : arguments.inputs({"plan", "config"})) {
    std::error_code ignored;
    if (fs::is_regular_file(path, ignored) && fs::equivalent(word, path, ignored))
      throw InputError("the trace would overwrite " + word);
  }
  if (!arguments.has("force")) check_replaceable(path, trace_kind());
  try {
    return std::make_unique<collector::TraceWriter>(path);
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::operation_would_block) throw;
    if (named)
      throw std::runtime_error("another warpwise is writing " + path +
                               ". Name another file; %p in the name is the process id, and %r the rank");
    return std::make_unique<collector::TraceWriter>(fmt::format("{}.{}.wwtrace", program, getpid()));
  }
}

// Where each rank has a `run` of its own, their traces belong together. Any other `run` is a job by itself.
std::string job_of_run(const Arguments& arguments) {
  if (os::job_rank(std::getenv) && arguments.has("output"))
    return os::job_name(arguments.text("output").value());
  return fmt::format("{} {} {}", os::host_name(), getpid(), ns_of(Clock::now()));
}

// All the runs of one command, into one trace.
class Recorder {
 public:
  explicit Recorder(const Arguments& arguments)
      : arguments_(arguments),
        top_(arguments.number("top", 1, UINT32_MAX)),
        repeats_(arguments.number("repeat", 1, 1000).value_or(1)),
        collectives_(arguments.has("quiet") ? std::vector<reporter::Pattern>()
                                            : policy_of(arguments).collectives),
        environment_(environment_for(arguments)),
        trace_(claim_trace(arguments)),
        collector_(std::in_place, *trace_) {
    if (!arguments.has("no-preload") || environment_.preloads_library())
      environment_.preload_library(fs::path(collector_->socket_path()).parent_path());
    environment_.set(variables::kCollector, collector_->socket_path());
    // For a process that cannot reach the collector, such as one on another node.
    const std::string stem = os::literal_pattern(fs::absolute(trace_->path()).replace_extension().string());
    environment_.set(variables::kOutput, stem + ".%h.%p.wwtrace");
    environment_.set(variables::kJob, job_of_run(arguments));
  }

  os::Ending record() {
    if (repeats_ > 1 && os::Application::reads_pipe())
      tell("stdin is a pipe, which only the first run can read. If the program reads it, give it a file");
    std::optional<os::Ending> ending;
    for (uint64_t run = 1; run <= repeats_; ++run) {
      ending = record_once();
      if (run == repeats_) break;
      // Counters hardly change from run to run, and reading them holds the program up.
      environment_.set(variables::kCounters, "0");
      if (!ending) ending = application_.wait();
      if (ending->status == 0 && !application_.interruption() && !trace_->failure()) continue;
      trace_->add_note(wire::Note::INCOMPLETE, fmt::format("only {} of the {} repeats ran", run, repeats_));
      break;
    }
    trace_->end();
    collector_.reset();
    const bool is_sound = report();
    if (!ending) {
      tell("the recording has ended, and the program runs on");
      ending = application_.wait();
    }
    return is_sound || ending->status != 0 ? *ending : os::Ending{kOwnFailure};
  }

 private:
  // Empty if the window ended before the application.
  std::optional<os::Ending> record_once() {
    const Clock::time_point start = Clock::now();
    environment_.set(variables::kOrigin, seconds_text(ns_of(start)));
    application_.start(arguments_.operands(), environment_.words());
    trace_->begin();
    proto::Batch first;
    first.records.mutable_run_start()->set_start_ns(ns_of(start));
    first.records.mutable_run_start()->set_job(os::job_id(environment_.get(variables::kJob)));
    for (const std::string& word : reporter::without_secrets(arguments_.operands()))
      first.records.mutable_run_start()->add_command(word);
    trace_->add(first);
    collector_->start();

    const auto duration_ns = arguments_.duration_ns("duration");
    const std::chrono::nanoseconds window_end(arguments_.duration_ns("delay").value_or(0) +
                                              duration_ns.value_or(0));
    const std::optional<os::Ending> ending =
        duration_ns ? application_.wait_until(start + window_end) : application_.wait();
    proto::Batch last;
    last.records.mutable_run_end()->set_end_ns(ns_of(Clock::now()));
    if (ending) last.records.mutable_run_end()->set_exit_status(ending->status);
    // Children may be a moment behind their parent, and at a window's end each process waits for its last
    // launches.
    collector_->finish(ending ? 3s : 10s);
    trace_->add(last);
    return ending;
  }

  // Returns whether the trace was written. Nothing here may cost the application its exit status.
  [[nodiscard]] bool report() const {
    const std::string& path = trace_->path();
    if (const auto failure = trace_->failure()) {
      tell(fmt::format("cannot write {}: {}. The trace is incomplete", path, *failure));
      return false;
    }
    if (!fs::is_regular_file(path)) return true;
    try {
      const bool is_shown = !arguments_.has("quiet");
      const reporter::Summary summary = with_proved_advice(
          reporter::read_summary({path}, {.by_call = is_shown, .collectives = collectives_}));
      if (is_shown) {
        std::cerr << '\n' + terminal_at(STDERR_FILENO).draw(reporter::report_view(summary, {.top = top_})) +
                         '\n';
        tell("the trace is in " + path);
        if (const auto siblings = reporter::note_on_siblings({path})) tell(*siblings);
      } else if (!summary.complete || summary.lost_launches() > 0) {
        tell(path + " is incomplete; `warpwise report` says why");
      }
    } catch (const std::exception& error) {
      tell(error.what());
    }
    return true;
  }

  const Arguments& arguments_;
  std::optional<size_t> top_;
  uint64_t repeats_;
  std::vector<reporter::Pattern> collectives_;

  os::Environment environment_;
  os::Application application_;
  std::unique_ptr<collector::TraceWriter> trace_;
  std::optional<collector::Collector> collector_;
};

}  // namespace

int run_command(const Words& words) {
  const auto arguments = Arguments::parse(run_syntax(), words);
  if (!arguments) return 0;
  if (arguments->operands().empty())
    arguments->misuse("name the program to run, as in: warpwise run -- ./app");
  if (arguments->duration_ns("duration") == 0U) arguments->refuse("duration", "a time above 0");
  // The recorder is gone, with its socket, before a signal ends warpwise.
  const os::Ending ending = Recorder(*arguments).record();
  return os::Application::exit_like(ending);
}

}  // namespace warpwise::cli
