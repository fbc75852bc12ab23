#pragma once

#include <functional>

#include "formats/plan.h"
#include "tuner/search/profile.h"
#include "tuner/search/program_output.h"

namespace warpwise::tuner {

struct WholeRun {
  Profile profile;
  std::string fault;  // empty if it ended as the first run did, and passed the user's check
  ProgramOutput output;
};

// Runs the program once with these rules, which may be none.
using RunWith = std::function<WholeRun(const std::vector<formats::Rule>&)>;

struct Confirmation {
  struct Dropped {
    formats::Rule rule;
    std::string why;
  };
  std::vector<formats::Rule> kept;  // with their gains
  std::vector<Dropped> dropped;
  // Medians of whole runs with just the rules that were kept.
  std::optional<formats::Gain> gpu_gain;
  std::optional<formats::Gain> wall_gain;
  bool has_compared_output = true;
};

// Runs the program `pairs` times each without and with the rules, in turns, and keeps a rule only if its
// launches were faster in every run with it than in any without, and its output is theirs. After dropping any
// it measures the rest again.
Confirmation confirm(std::vector<formats::Rule> rules, size_t pairs, const RunWith& run_with);

}  // namespace warpwise::tuner
