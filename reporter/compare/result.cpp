#include "reporter/compare/result.h"

#include <algorithm>
#include <map>

#include "reporter/model/units.h"
#include "reporter/names/distinct_names.h"

namespace warpwise::reporter::compare {

std::string_view outcome_name(Outcome outcome) {
  constexpr std::string_view kNames[] = {"pass", "unsure", "fail"};
  return kNames[static_cast<size_t>(outcome)];
}

std::string_view Result::verdict() const {
  if (presence != Presence::kBoth) return presence == Presence::kNew ? "new" : "gone";
  if (!architecture.empty()) return changes.empty() ? "same" : "worse";
  // Waits and allocations are judged by their number alone.
  if (!name && !timing.ratio && timing.reason.empty()) return changes.empty() ? "same" : "more";
  return verdict_name(timing.verdict);
}

std::string Result::cause() const {
  std::vector<std::string> parts;
  parts.reserve(changes.size());
  for (const Change& change : changes)
    parts.push_back(change.text +
                    (change.level == Change::Level::kWarning ? " (a warning, as it is faster)" : ""));
  if (!parts.empty() || presence != Presence::kBoth) return joined(parts, ", ");
  return name && timing.verdict == Verdict::kSlower
             ? "same block and resources, so its code, its grid or its input changed"
             : timing.reason;
}

bool Result::is_notable() const {
  return outcome != Outcome::kPass || presence != Presence::kBoth || !changes.empty() ||
         timing.verdict == Verdict::kSlower || timing.verdict == Verdict::kFaster;
}

std::string Result::label() const {
  return !name ? figure : architecture.empty() ? short_name : short_name + " for " + architecture;
}

void Result::weigh_changes() {
  for (const Change& change : changes) {
    if (change.level == Change::Level::kUnsure) outcome = std::max(outcome, Outcome::kUnsure);
    if (change.level == Change::Level::kFailure) outcome = Outcome::kFail;
  }
}

std::vector<const Result*> Comparison::results() const {
  std::vector<const Result*> all;
  if (total) all.push_back(&*total);
  for (const auto* list : {&run, &kernels}) {
    for (const Result& result : *list) all.push_back(&result);
  }
  return all;
}

void Comparison::add_unchecked_budgets(const std::vector<std::string>& reasons) {
  if (reasons.empty()) return;
  run.push_back(
      {.figure = "budgets", .timing = {.reason = joined(reasons, ", ")}, .outcome = Outcome::kUnsure});
}

void Comparison::name_kernels() {
  // Compiled code has a row for each of a kernel's architectures.
  std::map<std::string_view, const KernelName*> by_mangled_name;
  std::vector<const KernelName*> each_once;
  for (const Result& kernel : kernels) {
    if (by_mangled_name.try_emplace(kernel.name->mangled, kernel.name.get()).second)
      each_once.push_back(kernel.name.get());
  }
  const DistinctNames names(each_once);
  for (Result& kernel : kernels) kernel.short_name = names[*by_mangled_name.at(kernel.name->mangled)];
}

void Comparison::conclude() {
  name_kernels();
  std::ranges::stable_sort(kernels, std::greater(),
                           [](const Result& result) { return std::pair(result.outcome, result.share); });
  for (const Result* result : results()) outcome = std::max(outcome, result->outcome);
}

}  // namespace warpwise::reporter::compare
