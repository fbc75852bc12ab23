#pragma once

#include <functional>
#include <map>

#include "formats/plan.h"
#include "tuner/search/profile.h"
#include "tuner/search/program_output.h"

namespace warpwise::tuner {

struct WholeRun {
  Profile profile;
  std::string fault;  // empty if it ended as the first run did, and passed the user's check
  ProgramOutput output;
};

// Rules that can be in force together: a launch follows only the first rule that covers it.
using RuleGroup = std::vector<formats::Rule>;

// Runs the program once with these rules, which may be none. Throws TimeIsUp.
using RunWith = std::function<WholeRun(const RuleGroup&)>;

struct DroppedRule {
  formats::Rule rule;
  std::string why;
};

struct Confirmation {
  // Medians of whole runs with just the rules of one group that were kept.
  struct Gains {
    formats::Gain gpu;
    formats::Gain wall;
    std::map<std::string, formats::Gain> of_kernels;  // of all launches of each that has a rule
    size_t runs = 0;                                  // each way, at least
  };
  struct Group {
    RuleGroup kept;  // with their gains
    std::optional<Gains> gains;
  };

  std::vector<Group> groups;  // as they were given
  std::vector<DroppedRule> dropped;
  bool has_compared_output = true;
};

inline constexpr size_t kLeastConfirmingRuns = 2;

// Runs the program `runs` times each with no rule and with each group, in turns. It keeps a rule only if its
// launches were faster in every run with it than in any without, by enough to matter, and the output is the
// same. If the first group breaks the program, the rule to blame is found by halving. If that group loses
// rules, the rest are measured once more.
Confirmation confirm(const std::vector<RuleGroup>& groups, size_t runs, const RunWith& run_with);

// How many runs that takes at most, however many rules there are.
size_t max_confirming_runs(size_t groups, size_t runs);

// Why a rule that saves so much is left out. Empty if it is not.
std::string why_not_worth(double saved_ns, uint64_t gpu_ns);

}  // namespace warpwise::tuner
