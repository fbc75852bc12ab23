#pragma once

#include "reporter/compare/changes.h"
#include "reporter/compare/timing.h"

namespace warpwise::reporter::compare {

// In rising order of gravity.
enum class Outcome : uint8_t { kPass, kUnsure, kFail };
std::string_view outcome_name(Outcome outcome);

// Of one kernel or, with no name, of one figure of the whole run.
struct Result {
  enum class Presence : uint8_t { kBoth, kNew, kGone };

  std::shared_ptr<const KernelName> name;
  std::string figure;        // in place of a name, such as "total GPU time"
  std::string short_name;    // which no other kernel of the comparison has
  std::string architecture;  // only of compiled code, which has no times
  Match match;               // points into the sides
  Presence presence = Presence::kBoth;
  double share = 0;  // of GPU time, or for a figure of the run of the run's, on the side where it is larger
  TimingResult timing;
  bool is_base_sampled = false;  // its time comes from a sample of launches
  bool is_new_sampled = false;
  std::vector<Change> changes;
  Outcome outcome = Outcome::kPass;

  [[nodiscard]] std::string label() const;
  // "slower", "new" and so on.
  [[nodiscard]] std::string_view verdict() const;
  // What changed, or why it is unsure.
  [[nodiscard]] std::string cause() const;
  // Whether a person should see it, and not only a count of its kind.
  [[nodiscard]] bool is_notable() const;
  // Raises the outcome to what the changes call for.
  void weigh_changes();
};

struct Comparison {
  Outcome outcome = Outcome::kPass;
  Precision precision;
  size_t base_runs = 0;
  size_t new_runs = 0;
  std::optional<Result> total;  // empty for compiled code
  std::vector<Result> run;
  std::vector<Result> kernels;  // gravest first
  size_t ignored = 0;
  std::vector<std::string> notes;

  // The total, the run's figures, and the kernels.
  [[nodiscard]] std::vector<const Result*> results() const;
  // One unsure row that says why these budgets could not be checked, if there are any.
  void add_unchecked_budgets(const std::vector<std::string>& reasons);
  // Gives the kernels their short names.
  void name_kernels();
  // Names and sorts the kernels, and takes the gravest outcome.
  void conclude();
};

}  // namespace warpwise::reporter::compare
