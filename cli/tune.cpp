#include <fmt/core.h>
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <iostream>

#include "binary/source_lines.h"
#include "cli/destination.h"
#include "cli/tuning_progress.h"
#include "cli/tuning_recorder.h"
#include "cli/tuning_text.h"
#include "os/variables.h"
#include "reporter/model/units.h"
#include "reporter/names/secrets.h"
#include "text/input_error.h"
#include "tuner/recompile/nvrtc.h"
#include "tuner/search/candidates.h"
#include "tuner/search/schedule.h"

namespace warpwise::cli {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using formats::Rule;

constexpr std::chrono::nanoseconds kNoLimit = std::chrono::years(10);

Syntax tune_syntax() {
  return {"tune",
          "-- PROGRAM [ARGUMENTS...]",
          "Tries other launch shapes on a program's own kernels and data, and compiles those kernels again "
          "for the\n"
          "launches that they really get. It compares the results bit for bit, and writes what wins in whole "
          "runs to a\n"
          "plan for `warpwise apply`. It runs the program several times, and a trial may end one of those "
          "runs early.",
          "  warpwise tune -- ./app --size 1024\n"
          "  warpwise tune --time-limit 300s --verify 'cmp out.bin expected.bin' -- ./app -o out.bin\n",
          {{"output,o", "FILE", "the plan (default PROGRAM.plan.toml)"},
           kForceOption,
           {"budget", "TIME", "for all trials together, apart from the program's own time (default 60 s)"},
           {"time-limit", "TIME", "for everything. At the limit, what has been confirmed is written"},
           {"runs", "N", "confirm in N runs with the plan and N without (default 3)"},
           {"verify", "COMMAND", "a shell command that must succeed after each run"},
           {"no-recompile", nullptr, "try other shapes alone"},
           {"keep", "FOLDER", "save the CUDA C++ of each recompiled rule there"},
           {"unproved", nullptr,
            "also try changes that cannot be proved safe. The tuning run itself may then crash, hang or "
            "misbehave. Their rules are written with enabled = false"}},
          true};
}

std::string plan_path(const Arguments& arguments) {
  const std::string path = arguments.text("output").value_or(
      fs::path(arguments.operands().front()).filename().string() + ".plan.toml");
  if (path == "-") arguments.misuse("the standard output is the program's, so -o needs a file");
  // Now, and not after all the runs.
  if (fs::is_directory(path)) throw InputError("cannot write " + path + ": it is a folder");
  if (!fs::exists(path) && access(fs::absolute(path).parent_path().c_str(), W_OK) != 0)
    throw InputError("cannot write " + path + ": " + std::strerror(errno));
  return path;
}

std::string time_text(std::chrono::nanoseconds time) {
  return reporter::duration_text(static_cast<double>(time.count()));
}

void run_search(tuner::ProgramSearch& program, tuner::ProgramRuns& runs, std::chrono::nanoseconds budget,
                TuningProgress& progress) {
  try {
    for (size_t count = 0; !program.wanted().empty(); ++count) {
      if (program.spent() >= budget) return program.close("the budget was spent before its turn");
      if (count == tuner::Schedule::kMaxTrialRuns)
        return program.close("other trials ended the runs before its turn");
      progress.show_run(runs.count() + 1, "trying variants");
      const auto loss = runs.run_trials(program);
      if (!loss) return;
      progress.clear();
      tell("a trial ended that run: " + *loss);
    }
  } catch (const tuner::TimeIsUp&) {
    program.close("the time limit came before its turn");
  }
}

// Looks for NVRTC once for each kind of GPU.
class Compilers {
 public:
  tuner::recompile::Compiler find(const tuner::Description& kernel, const std::string& suffix) {
    const auto [known, is_new] = found_.try_emplace(kernel.capability());
    if (is_new) {
      const Words libraries(kernel.libraries().begin(), kernel.libraries().end());
      known->second = tuner::recompile::Nvrtc::find(kernel.capability(), kernel.driver_version(), libraries);
    }
    return known->second ? known->second->compiler(suffix) : nullptr;
  }

  [[nodiscard]] bool lacks_any() const {
    return std::ranges::any_of(found_, [](const auto& entry) { return !entry.second; });
  }

 private:
  std::map<uint32_t, std::optional<tuner::recompile::Nvrtc>> found_;
};

// The first binary that has debug information for the kernel gives them.
void add_names(Rule& rule, const Words& binaries) {
  const formats::Specialisation& made_for = rule.variant.code->made_for;
  std::vector<formats::ArgumentPlace> places;
  std::ranges::transform(made_for.constants, std::back_inserter(places), &formats::ConstantArgument::place);
  std::ranges::transform(made_for.pointers, std::back_inserter(places), &formats::PointerArgument::place);
  for (const std::string& path : binaries) {
    if (places.empty() || !rule.names.empty()) return;
    const binary::SourceLines lines(path);
    for (const formats::ArgumentPlace& place : places) {
      std::string name = lines.argument_name(rule.kernel, place.argument, place.offset, place.bytes);
      if (!name.empty()) rule.names[place] = std::move(name);
    }
  }
}

formats::Plan plan_of(const tuner::ProgramSearch& program, const tuner::Confirmation& confirmed,
                      const tuner::RuleGroup& unchecked) {
  formats::Plan plan{.rules = unchecked};
  for (const tuner::Confirmation::Group& group : confirmed.groups)
    std::ranges::copy(group.kept, std::back_inserter(plan.rules));
  // One that its user enables is then followed.
  std::ranges::stable_sort(plan.rules, {}, &Rule::is_exact);
  for (Rule& rule : plan.rules) rule.enabled = rule.is_exact();
  for (const tuner::TargetSearch& search : program.targets()) {
    if (search.log()) plan.searches.push_back(*search.log());
    for (Rule& rule : plan.rules) {
      if (rule.variant.code && is_of(rule, search.target())) add_names(rule, search.binaries());
    }
  }
  return plan;
}

// Of the group whose rules are just those that a launch of this input follows, if there is one.
std::optional<tuner::Confirmation::Gains> gains_of_plan(const tuner::Confirmation& confirmed) {
  for (const tuner::Confirmation::Group& group : confirmed.groups) {
    if (!group.kept.empty())
      return std::ranges::all_of(group.kept, &Rule::is_exact) ? group.gains : std::nullopt;
  }
  return std::nullopt;
}

// The rules' numbers are not known until the end, when a refusal would come too late.
void check_kept_sources(const fs::path& folder) {
  const RE2 kept_name(R"(rule-[1-9]\d*\.cu)");
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (RE2::FullMatch(entry.path().filename().string(), kept_name))
      check_replaceable(entry.path(), kept_source_kind());
  }
}

void keep_sources(const formats::Plan& plan, const fs::path& folder, bool is_forced) {
  for (size_t number = 1; const Rule& rule : plan.rules) {
    const std::string name = fmt::format("rule-{}.cu", number++);
    if (rule.variant.code)
      Destination((folder / name).string(), kept_source_kind(), {}, is_forced)
          .write(rule.variant.code->source);
  }
}

void announce(const tuner::Schedule& schedule, std::chrono::nanoseconds run_time,
              std::chrono::nanoseconds left) {
  const auto runs_of = [&](size_t count) { return run_time * static_cast<int64_t>(count); };
  tell(fmt::format("a run takes {}, so the rest should take about {} plus up to {} of trials, and at most {}",
                   time_text(run_time),
                   time_text(std::min(runs_of(schedule.usual_further_runs()), left - schedule.budget)),
                   time_text(schedule.budget),
                   time_text(std::min(runs_of(schedule.max_runs() - 1) + schedule.budget, left))));
}

std::chrono::nanoseconds positive_time(const Arguments& arguments, const char* name,
                                       std::chrono::nanoseconds usual) {
  const uint64_t given_ns = arguments.duration_ns(name).value_or(usual.count());
  if (given_ns == 0) arguments.refuse(name, "a time above 0");
  return std::chrono::nanoseconds(std::min<uint64_t>(given_ns, kNoLimit.count()));
}

void tune(const Arguments& arguments) {
  const auto deadline = tuner::Clock::now() + positive_time(arguments, "time-limit", kNoLimit);
  Compilers compilers;
  tuner::Settings settings{.tries_unproved = arguments.has("unproved")};
  // A target has a first choice, and one for other input or one that is only checked. With --unproved it can
  // have all three.
  tuner::Schedule schedule{positive_time(arguments, "budget", 60s),
                           arguments.number("runs", tuner::kLeastConfirmingRuns, 100).value_or(3),
                           1U + !arguments.has("no-recompile") + settings.tries_unproved};
  arguments.refuse_together("keep", "no-recompile");
  if (!arguments.has("no-recompile")) settings.find_compiler = std::bind_front(&Compilers::find, &compilers);
  const auto kept_folder = arguments.text("keep");
  if (std::error_code error; kept_folder && !fs::create_directories(*kept_folder, error) && error)
    throw InputError("cannot make the folder " + *kept_folder + ": " + error.message());
  if (kept_folder && !arguments.has("force")) check_kept_sources(*kept_folder);
  const std::string path = plan_path(arguments);
  const Destination destination(path, plan_kind(), arguments.operands(), arguments.has("force"));
  if (const std::string plan = os::Environment().get(os::variables::kPlan); !plan.empty())
    tell("ignoring the plan " + plan + " in " + os::variables::kPlan);
  TuningRecorder recorder;
  tuner::ProgramRuns runs(arguments.operands(), arguments.text("verify"), recorder, deadline);

  tell(fmt::format("tune runs the program at most {} times, and usually {} where there is something to gain",
                   schedule.max_runs(), 1 + schedule.usual_further_runs()));
  TuningProgress progress;
  progress.show_run(1, "finding where the time goes");
  const tuner::Profile survey = runs.survey(settings.find_compiler != nullptr);
  schedule = schedule.within(deadline - tuner::Clock::now(), runs.run_time());
  settings.budget = schedule.budget;
  tuner::ProgramSearch program(survey, settings, [&](const tuner::TargetSearch& search, auto spent) {
    runs.check_interruption();
    progress.show_trial(search, schedule.budget - spent);
  });
  if (schedule.budget == 0ns)
    program.close("the time limit leaves no room for the runs that would confirm a gain");
  if (!program.wanted().empty()) {
    announce(schedule, runs.run_time(), deadline - tuner::Clock::now());
    if (!fs::is_other(path)) runs.log_to(progress.open_log(fs::path(path).replace_extension(".log")));
  }
  run_search(program, runs, schedule.budget, progress);

  tuner::Candidates candidates = tuner::candidates_of(program, survey.gpu_ns, schedule.max_groups);
  const tuner::Confirmation confirmed =
      tuner::confirm(candidates.groups, schedule.runs, [&](const tuner::RuleGroup& rules) {
        runs.check_room();
        progress.show_run(
            runs.count() + 1,
            "timing it with " + (rules.empty() ? "no plan" : reporter::counted(rules.size(), "rule")));
        return runs.run_with(rules);
      });
  progress.clear();
  std::ranges::copy(confirmed.dropped, std::back_inserter(candidates.dropped));
  formats::Plan plan = plan_of(program, confirmed, candidates.unchecked);
  const auto gains = gains_of_plan(confirmed);
  if (gains) std::tie(plan.gpu_gain, plan.wall_gain) = std::tie(gains->gpu, gains->wall);

  runs.check_signals();
  const reporter::Terminal terminal = terminal_at(STDERR_FILENO);
  std::cerr << '\n' + tuning_text({survey, program.targets(), plan, candidates.dropped, gains}, terminal) +
                   '\n';
  Words cautions = runs.cautions();
  if (!confirmed.has_compared_output)
    cautions.emplace_back(
        "The program's output was not compared, since its plain runs differ in their number of lines.");
  if (compilers.lacks_any()) cautions.emplace_back(tuner::recompile::kHowToGetNvrtc);
  for (const std::string& caution : cautions)
    std::cerr << terminal.paragraph("", caution, reporter::Style::kYellow);
  destination.write(formats::plan_text(plan));
  if (kept_folder) keep_sources(plan, *kept_folder, arguments.has("force"));
  if (!plan.searches.empty()) {
    tell(fmt::format("the trials took {}, on {}", time_text(program.spent()),
                     reporter::counted(plan.searches.size(), "launch shape")));
  }
  tell("the plan is in " + path +
       (std::ranges::none_of(plan.rules, &Rule::enabled)
            ? ""
            : "; to use it: " + formats::apply_line(path, reporter::without_secrets(arguments.operands()))));
}

}  // namespace

int tune_command(const Words& words) {
  const auto arguments = Arguments::parse(tune_syntax(), words);
  if (!arguments) return 0;
  if (arguments->operands().empty())
    arguments->misuse("name the program to tune, as in: warpwise tune -- ./app");
  try {
    tune(*arguments);
    return 0;
  } catch (const tuner::TuningStopped& stopped) {
    tell(stopped.why + ", so no plan is written");
    return os::Application::exit_like(stopped.ending);
  } catch (const tuner::TimeIsUp&) {
    throw InputError(
        "the first run did not end within the time limit, so no plan is written. Give it more time, or a "
        "smaller input");
  }
}

}  // namespace warpwise::cli
