#include <fmt/core.h>
#include <unistd.h>

#include "cli/advice.h"
#include "cli/destination.h"
#include "cli/input_files.h"
#include "cli/policy_option.h"
#include "cli/window_options.h"
#include "reporter/compare/budgets.h"
#include "reporter/model/selection.h"
#include "reporter/model/units.h"
#include "reporter/page/html.h"
#include "reporter/read/inputs.h"
#include "reporter/read/siblings.h"
#include "reporter/render/benchmark_json.h"
#include "reporter/render/calls.h"
#include "reporter/render/csv.h"
#include "reporter/render/json.h"
#include "reporter/render/json_memory.h"
#include "reporter/render/markdown.h"
#include "reporter/render/perfetto.h"
#include "reporter/render/profile_log.h"
#include "reporter/view/report.h"
#include "text/parse.h"

namespace warpwise::cli {
namespace {

using reporter::Summary;

Syntax report_syntax() {
  return {
      "report",
      "FILE...",
      "Shows where a run's time went, how well each kernel fills the GPU, and what to try. A FILE is a "
      "trace,\n"
      "a CUDA_PROFILE log, or an export of torch.profiler, JAX, Nsight Systems, Nsight Compute or nvprof.\n"
      "Several are the processes of one run.",
      "  warpwise report app.wwtrace\n"
      "  warpwise report app.wwtrace --by line\n"
      "  warpwise report app.wwtrace --by call\n"
      "  warpwise report app.wwtrace --by memory\n"
      "  warpwise report app.wwtrace --kernel 'gemm|stencil' --from 2\n"
      "  warpwise report app.wwtrace --format html -o report.html\n"
      "  warpwise report job.*.wwtrace --by rank\n"
      "  warpwise report app.wwtrace --format json -o baseline.json\n",
      {{"format", "FORMAT",
        "text (default), json, csv, markdown, html, perfetto, folded, pprof, cuda-profile, bencher or "
        "github-benchmark"},
       kOutputOption,
       kForceOption,
       {"kernel", "REGEX", "only the kernels whose name matches, in full detail"},
       {"top", "N", "only the first N kernels"},
       {"sort", "KEY", "time (default), launches, median, occupancy, achieved, registers or name"},
       {"by", "GROUP",
        "kernel (default), line for your source lines, call for the tree of calls, module or operator for "
        "PyTorch's, range for NVTX ranges, rank for a job's stragglers, or memory"},
       {"depth", "N", "only the outermost N levels of the tree of calls"},
       kFromOption,
       kToOption,
       {"runs", nullptr, "the files are repeats, not the processes of one run"},
       {"jobs,j", "N", "read N files at once (default: one for each core, up to 8)"},
       {"check", nullptr, "apply the budgets in warpwise.toml, and exit 1 on a breach"},
       kConfigOption,
       {"plan", "FILE", "a plan of `warpwise tune`, whose trials --format html then shows"},
       {"log-config", "FILE", "a CUDA_PROFILE_CONFIG file that sets the columns of --format cuda-profile"}}};
}

Words names_of(const auto& choices) {
  Words names;
  for (const auto& choice : choices) names.emplace_back(choice.name);
  return names;
}

// The classic variables work here as they do on the application.
formats::LogOptions log_options(const Arguments& arguments) {
  const auto variable = [](const std::string& suffix) {
    const char* value = std::getenv(formats::classic_variable(suffix, std::getenv).c_str());
    return std::string(value == nullptr ? "" : value);
  };
  formats::LogOptions options{.csv = parse_switch(variable("_CSV")).value_or(false)};
  const std::string config = arguments.text("log-config").value_or(variable("_CONFIG"));
  if (!config.empty() && !formats::apply_log_config_file(as_file(config), options))
    throw InputError(options.warnings.back());
  return options;
}

// For the formats that have no good place for it.
void tell_losses(const Summary& summary) {
  for (const std::string& reason : summary.why_incomplete) tell("incomplete: " + reason);
  if (summary.lost_launches() > 0)
    tell(reporter::counted(summary.lost_launches(), "launch was", "launches were") + " lost");
  if (summary.is_partial) tell("this is part of a longer recording");
  if (!summary.rejections.empty()) tell("CUDA rejected some launches, which the text and JSON reports list");
}

const reporter::CallProfile& calls_with_caveats_told(const Summary& summary) {
  const reporter::CallProfile& calls = summary.calls.value();
  for (const std::string& caveat : calls.caveats) tell(caveat);
  return calls;
}

// Speaks on stderr, so that the report itself stays in its format.
int tell_budgets(const reporter::compare::BudgetResult& result, bool is_whole) {
  for (const auto& breach : result.breaches)
    tell("over budget: " + (breach.name ? breach.name->brief : breach.subject) + ": " + breach.text);
  for (const std::string& text : result.unchecked) tell("cannot check: " + text);
  if (!result.breaches.empty()) return kRegression;
  if (!is_whole) tell("cannot check: the recording is incomplete");
  if (!is_whole || !result.unchecked.empty()) return kBadInput;
  tell("within " + reporter::counted(result.budgets, "budget"));
  return 0;
}

// One use of the command.
struct Report {
  const Arguments& arguments;
  std::string_view format;
  const Destination& destination;
  const reporter::compare::Policy& policy;
  reporter::ViewOptions view;
  reporter::ReadOptions options;
  std::optional<reporter::Pattern> pattern;
  const reporter::SortKey& sort_key;
  std::vector<std::string> notes;
  Summary summary;
  std::optional<reporter::compare::BudgetResult> budgets;

  // Reads all kernels, which the budgets and a plan are held against.
  void read() {
    summary = with_proved_advice(
        reporter::read_summary(as_recordings(arguments.operands(), options.window), options));
    summary.notes.insert(summary.notes.begin(), notes.begin(), notes.end());
    if (const auto depth = arguments.number("depth", 1, UINT32_MAX); depth && summary.calls)
      reporter::cut_to_depth(*summary.calls, *depth);
    if (arguments.has("check"))
      budgets = reporter::compare::check_budgets(reporter::compare::side_of(summary), policy);
    if (budgets && budgets->budgets == 0)
      throw InputError(
          "--check has nothing to check: give warpwise.toml a [[kernel]] with a budget, a [step], "
          "max_peak_memory or max_growth");
  }
  Summary& select() {
    if (pattern) reporter::keep_matching(summary, *pattern);
    reporter::sort_configurations(summary, sort_key);
    return summary;
  }
  // For the formats that have a row for each configuration.
  const Summary& first_configurations() {
    read();
    reporter::keep_first(select(), view.top.value_or(SIZE_MAX));
    return summary;
  }
  // For the formats that have a row for each launch, and so read the files twice.
  Words files_to_list(const Words& idle_options) {
    refuse_options("lists every launch", idle_options);
    options.with_time = false;
    return as_files(arguments.operands());
  }
  // For the formats of flame graphs.
  const reporter::CallProfile& calls() {
    refuse_options("has every call", {"kernel", "top", "sort"});
    if (view.by != reporter::Grouping::kCall) refuse_options("has every call", {"by"});
    options.by_call = true;
    read();
    return calls_with_caveats_told(summary);
  }
  void refuse_options(const char* reason, const Words& idle_options) const {
    for (const std::string& option : idle_options) {
      if (arguments.has(option))
        arguments.misuse(fmt::format("--format {} {}, so --{} does not apply", format, reason, option));
    }
  }
  void refuse_terminal(const char* example) const {
    if (!arguments.has("output") && isatty(STDOUT_FILENO) != 0)
      arguments.misuse(
          fmt::format("--format {} is not text, so name a file, such as -o {}", format, example));
  }
};

void write_text(Report& report) {
  report.options.by_call = true;
  report.read();
  report.destination.write(
      report.destination.terminal().draw(reporter::report_view(report.select(), report.view)));
}

void write_json(Report& report) {
  const Summary& summary = report.first_configurations();
  report.destination.write(
      [&](std::ostream& out) { reporter::write_json_report(summary, out, report.view.by); });
}

template <std::string (*kRender)(const Summary&)>
void write_rendered(Report& report) {
  report.destination.write(kRender(report.first_configurations()));
}

void write_csv(Report& report) {
  const Summary& summary = report.first_configurations();
  if (report.view.by == reporter::Grouping::kMemory)
    return report.destination.write(reporter::memory_csv(summary));
  report.destination.write(summary.calls
                               ? reporter::groups_csv(calls_with_caveats_told(summary), report.view.by)
                               : reporter::render_csv(summary));
}

void write_markdown(Report& report) {
  report.options.by_line = report.options.by_call = true;
  const reporter::ViewOptions view{
      .medium = reporter::Medium::kMarkdown,
      .by = reporter::is_of_calls(report.view.by) || report.view.by == reporter::Grouping::kMemory
                ? report.view.by
                : reporter::Grouping::kKernel,
      .shows_every_level = report.view.shows_every_level};
  const Summary& summary = report.first_configurations();
  report.destination.write(reporter::render_markdown(
      fitted(reporter::joined(summary.runs.front().command, " "), 70), reporter::report_view(summary, view)));
}

void write_page(Report& report) {
  reporter::HtmlOptions page{.keeps_order = report.view.keeps_order};
  if (const auto path = report.arguments.text("plan")) {
    page.plan = formats::read_plan(as_file(*path));
    page.plan_path = *path;
  }
  report.options.by_line = report.options.by_call = report.options.with_charts = true;
  report.read();
  if (page.plan) page.plan_warning = reporter::check_plan_fits(*page.plan, report.summary);
  if (!page.plan_warning.empty()) tell(page.plan_warning);
  Summary& summary = report.select();
  if (report.view.top) reporter::keep_first_kernels(summary, *report.view.top, page.keeps_order);
  report.destination.write([&](std::ostream& out) { reporter::write_html(summary, page, out); });
}

void write_timeline(Report& report) {
  report.refuse_terminal("app.pftrace");
  const Words paths = report.files_to_list({"top", "sort", "by", "check"});
  report.options.for_timeline = true;
  reporter::Analyses analyses = reporter::read_analyses(paths, report.options);
  report.summary = analyses.snapshot();
  report.destination.write([&](std::ostream& out) {
    reporter::render_perfetto(paths, analyses, report.summary, {report.options.window, report.pattern}, out);
  });
}

void write_stacks(Report& report) {
  const reporter::CallProfile& calls = report.calls();
  report.destination.write([&](std::ostream& out) { reporter::write_folded(calls, out); });
}

void write_pprof(Report& report) {
  report.refuse_terminal("app.pb.gz");
  report.destination.write(reporter::render_pprof(report.calls()));
}

void write_log(Report& report) {
  const Words paths = report.files_to_list({"kernel", "top", "sort", "by", "from", "to", "check"});
  const formats::LogOptions options = log_options(report.arguments);
  const Summary summary = reporter::read_summary(paths, report.options);
  report.destination.write(
      [&](std::ostream& out) { reporter::render_profile_log(paths, summary, options, out); });
}

struct Format {
  const char* name;
  void (*write)(Report&);
  bool shows_losses = false;
  bool shows_notes = false;
};

constexpr Format kFormats[] = {
    {"text", write_text, true, true},
    {"json", write_json, true, true},
    {"csv", write_csv},
    {"markdown", write_markdown, true},
    {"html", write_page, true, true},
    {"perfetto", write_timeline},
    {"folded", write_stacks},
    {"pprof", write_pprof},
    {"cuda-profile", write_log, true},
    {"bencher", write_rendered<reporter::render_bencher>},
    {"github-benchmark", write_rendered<reporter::render_github_benchmark>},
};

}  // namespace

int report_command(const Words& words) {
  const auto arguments = Arguments::parse(report_syntax(), words);
  if (!arguments) return 0;
  if (arguments->operands().empty())
    arguments->misuse("name a trace, a CUDA_PROFILE log or another profiler's export");
  const Format& format = *std::ranges::find(kFormats, arguments->format(names_of(kFormats)), &Format::name);
  const reporter::SortKey& sort_key =
      reporter::sort_keys()[arguments->choice_index("sort", names_of(reporter::sort_keys()))];
  if (arguments->has("plan") && format.write != write_page)
    arguments->misuse("--plan is shown by --format html only");
  using enum reporter::Grouping;
  const Words groupings = {"kernel", "line", "range", "rank", "memory", "call", "module", "operator"};
  const size_t grouping = arguments->choice_index("by", groupings);
  const auto by = static_cast<reporter::Grouping>(grouping);
  std::optional<reporter::Pattern> pattern;
  if (const auto expression = arguments->text("kernel")) pattern.emplace(*expression);
  if (arguments->has("depth") && by != kCall && format.write != write_stacks && format.write != write_pprof)
    arguments->misuse("--depth is for --by call, --format folded and --format pprof");
  if (by == kMemory && pattern) arguments->misuse("--by memory shows no kernels, so --kernel does not apply");
  if (by != kKernel && by != kRange && pattern)
    arguments->misuse(fmt::format("--by {0} adds up all of each {0}'s kernels, so --kernel does not apply",
                                  groupings[grouping]));

  const reporter::ViewOptions view{.by = by,
                                   .top = arguments->number("top", 1, UINT32_MAX),
                                   .keeps_order = &sort_key != reporter::sort_keys().data(),
                                   .shows_details = pattern.has_value(),
                                   .shows_every_level = arguments->has("depth")};
  const reporter::compare::Policy policy = policy_of(*arguments);
  const reporter::ReadOptions options{.window = window_of(*arguments),
                                      .files_are_runs = arguments->has("runs"),
                                      .by_range = by == kRange,
                                      .by_rank = by == kRank,
                                      .by_line = by == kLine,
                                      .by_call = reporter::is_of_calls(by),
                                      .jobs = arguments->number("jobs", 1, 256).value_or(0),
                                      .collectives = policy.collectives};
  const Destination destination(*arguments, output_kind("report", format.name),
                                arguments->inputs({"plan", "config", "log-config"}));
  Report report{*arguments, format.name, destination, policy, view, options, pattern, sort_key};
  if (const auto siblings = reporter::note_on_siblings(arguments->operands())) {
    if (!format.shows_notes) tell(*siblings);
    report.notes.push_back(*siblings);
  }
  format.write(report);
  const Summary& summary = report.summary;
  if (!format.shows_losses) tell_losses(summary);
  return report.budgets ? tell_budgets(*report.budgets, summary.complete && !summary.is_partial &&
                                                            summary.lost_launches() == 0)
                        : 0;
}

}  // namespace warpwise::cli
