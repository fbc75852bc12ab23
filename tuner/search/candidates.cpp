#include "tuner/search/candidates.h"

namespace warpwise::tuner {

Candidates candidates_of(const ProgramSearch& program, uint64_t gpu_ns, size_t max_groups) {
  Candidates found{std::vector<RuleGroup>(max_groups)};
  for (const TargetSearch& search : program.targets()) {
    bool has_first_choice = false;
    size_t others = 0;
    for (const formats::Rule& rule : program.rules_of(search)) {
      const double speedup = rule.gain.value_or(formats::Gain()).speedup();
      const double saved_ns = static_cast<double>(search.target().total_ns) * (1 - 1 / speedup);
      if (std::string why = why_not_worth(saved_ns, gpu_ns); !why.empty()) {
        found.dropped.push_back({rule, std::move(why)});
      } else if (rule.evidence == formats::Evidence::kUnchecked) {
        found.unchecked.push_back(rule);
      } else if (rule.is_exact() && !std::exchange(has_first_choice, true)) {
        found.groups.front().push_back(rule);
      } else if (++others < max_groups) {
        found.groups[others].push_back(rule);
      }
    }
  }
  return found;
}

}  // namespace warpwise::tuner
