#include "reporter/advice/run/run_subject.h"

#include <fmt/core.h>

#include <algorithm>

#include "reporter/model/units.h"
#include "reporter/names/call_site.h"

namespace warpwise::reporter::advice {
namespace {

constexpr uint64_t kFewestRepeats = 3;
constexpr uint64_t kLeastSavingNs = 200'000;
constexpr uint64_t kMaterialPercent = 5;
constexpr size_t kMaxOtherLines = 3;

Lines gather(const std::vector<LineCost>& costs, Cost LineCost::*scope, const RunSubject::Filter& filter,
             const std::function<uint64_t(const LineCost&)>& saving) {
  Lines lines;
  for (const LineCost& line : costs) {
    if (!filter(line)) continue;
    lines.all.push_back(&line);
    lines.cost += line.*scope;
    lines.saving_ns += saving(line);
  }
  std::ranges::stable_sort(lines.all, std::greater(), [&](const LineCost* line) { return saving(*line); });
  if (!lines.all.empty()) lines.first = lines.all.front();
  // The minor ones count towards the bound, but are not worth naming.
  std::erase_if(lines.all, [&](const LineCost* line) {
    return line != lines.first && saving(*line) < lines.saving_ns / 20;
  });
  return lines;
}

bool is_of_directives(std::string_view framework) {
  return framework == "OpenMP" || framework == "OpenACC" || framework == "GCC";
}

}  // namespace

RunSubject::RunSubject(const GpuTime& shown, const Summary& summary) : time(shown) {
  for (const LineCost& line : time.costs) {
    if (framework_.empty() && line.site) framework_ = line.site->framework;
  }
  for (const Configuration& entry : summary.configurations) {
    const std::string& library = entry.origin.library;
    if (framework_.empty() && (library == "PyTorch" || library == "CuPy")) framework_ = library;
    if (framework_.empty() && library == "XLA") framework_ = "JAX";
    const std::string& compiler = entry.origin.framework;
    if (framework_.empty() && is_of_directives(compiler)) framework_ = compiler;
  }
}

// A profiler may have recorded only one or two steps of a long loop.
bool RunSubject::is_in_loop(const LineCost& line) const {
  return line.steps >= (time.steps ? std::min(time.steps->count, kFewestRepeats) : kFewestRepeats);
}

bool RunSubject::is_material_in_loops(uint64_t saving_ns) const {
  return saving_ns >= std::max({kLeastSavingNs, time.loops_ns / 100 * kMaterialPercent,
                                time.parts.value_or(TimeParts{}).own_ns() / 200});
}

std::optional<Lines> RunSubject::in_loops(const Filter& filter, const Saving& saving) const {
  Lines lines = gather(
      time.costs, &LineCost::steady, [&](const LineCost& line) { return is_in_loop(line) && filter(line); },
      [&](const LineCost& line) {
        // A first step can make far more calls than the others, as when it fills a cache.
        const double scale =
            std::min(static_cast<double>(line.all.count) / static_cast<double>(line.steady.count), 1.5);
        return std::min(saving(line.all), static_cast<uint64_t>(std::min(
                                              scale * static_cast<double>(saving(line.steady)), 1e19)));
      });
  return is_material_in_loops(lines.saving_ns) ? std::optional(std::move(lines)) : std::nullopt;
}

std::optional<Lines> RunSubject::in_window(const Filter& filter, const Saving& saving) const {
  Lines lines =
      gather(time.costs, &LineCost::all, filter, [&](const LineCost& line) { return saving(line.all); });
  if (lines.saving_ns >=
      std::max(kLeastSavingNs, time.parts.value_or(TimeParts{}).own_ns() / 100 * kMaterialPercent))
    return lines;
  return in_loops(filter, saving) ? std::optional(std::move(lines)) : std::nullopt;
}

// Such a program may call CUDA itself too.
bool RunSubject::is_directive(const LineCost& line) const {
  return is_of_directives(framework_) && !(line.site && line.site->called.starts_with("cuda"));
}

bool RunSubject::does(const LineCost& line, const Filter& operation) const {
  return std::ranges::any_of(
      time.costs, [&](const LineCost& other) { return operation(other) && is_same_line(line, other); });
}

Finding RunSubject::finding(const Lines& lines, std::string cause, const Wording& change,
                            std::string caution) const {
  const std::optional<CallSite>& site = lines.first->site;
  std::vector<std::string> others;
  for (const LineCost* line : lines.all) {
    if (!line->site || is_same_line(*line, *lines.first) || others.size() == kMaxOtherLines) continue;
    if (std::string text = line_text(*line->site); std::ranges::find(others, text) == others.end())
      others.push_back(std::move(text));
  }
  if (!others.empty()) cause += ", here and at " + joined(others, ", ");
  std::string_view framework = site && !site->framework.empty() ? site->framework : framework_;
  if (site && !site->is_python && !site->function.empty() && !is_directive(*lines.first)) framework = "";
  std::string_view words = change.cuda;
  for (const auto& [name, own_words] : {std::pair("PyTorch", change.pytorch),
                                        {"CuPy", change.cupy},
                                        {"JAX", change.jax},
                                        {"OpenMP", change.openmp},
                                        {"OpenACC", change.openacc},
                                        {"GCC", change.gcc}}) {
    if (framework == name && !own_words.empty()) words = own_words;
  }
  return {.cause = std::move(cause),
          .change = std::string(words),
          .caution = std::move(caution),
          .site = site,
          .max_saving_ns = std::min(lines.saving_ns, time.parts.value_or(TimeParts{}).own_ns())};
}

std::string copies_text(const Lines& lines) {
  const Operation::Kind kind = lines.first->operation.kind;
  const bool is_one_way =
      std::ranges::all_of(lines.all, [&](const LineCost* line) { return line->operation.kind == kind; });
  std::string_view way = kind == Operation::kToHost ? "to the host" : "to the GPU";
  if (!is_one_way) way = "between host and GPU";
  const Cost& cost = lines.cost;
  return fmt::format("{} {}, of {}{}", counted(cost.count, "copy", "copies"), way,
                     bytes_text(cost.bytes / std::max<uint64_t>(cost.count, 1)),
                     cost.count == 1 ? "" : " on average");
}

std::string steps_text(const RunSubject& subject, const LineCost& line) {
  const std::optional<Steps>& steps = subject.time.steps;
  return steps && line.steps + 1 >= steps->steady_count && line.steps <= steps->count
             ? "in every step"
             : "in " + counted(line.steps, "step");
}

}  // namespace warpwise::reporter::advice
