#pragma once

#include "reporter/compare/changes.h"
#include "reporter/compare/policy.h"

namespace warpwise::reporter::compare {

// In rising order of gravity.
enum class Outcome : uint8_t { kPass, kUnsure, kFail };
std::string_view outcome_name(Outcome outcome);

// One kernel or, with no name, the total GPU time.
struct Result {
  enum class Presence : uint8_t { kBoth, kNew, kGone };

  std::shared_ptr<const KernelName> name;
  Match match;  // points into the sides
  Presence presence = Presence::kBoth;
  double share = 0;  // of GPU time, on the side where it is larger
  TimingResult timing;
  std::vector<Change> changes;
  Outcome outcome = Outcome::kPass;

  [[nodiscard]] std::string label() const { return name ? name->brief : "total GPU time"; }
  // "slower", "new" and so on.
  [[nodiscard]] std::string_view verdict() const;
  // What changed, or why it is unsure.
  [[nodiscard]] std::string cause() const;
  // Whether a person should see it, and not only a count of its kind.
  [[nodiscard]] bool is_notable() const;
};

struct Comparison {
  Outcome outcome = Outcome::kPass;
  Precision precision;
  size_t base_runs = 0;
  size_t new_runs = 0;
  Result total;
  std::vector<Result> kernels;  // gravest first
  size_t ignored = 0;
  std::vector<std::string> notes;
};

// Takes sides from read_side. Throws InputError if they have no kernel in common.
Comparison compare_sides(const Summary& base, const Summary& changed, const Policy& policy);

}  // namespace warpwise::reporter::compare
