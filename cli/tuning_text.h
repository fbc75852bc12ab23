#pragma once

#include "reporter/render/terminal.h"
#include "tuner/search/confirmation.h"
#include "tuner/search/target_search.h"

namespace warpwise::cli {

// "mvt<<<16, 256>>>", or "sweep, in 95 shapes".
std::string target_text(const tuner::Target& target);

// Whether the rule is for one of the target's launches.
bool is_of(const formats::Rule& rule, const tuner::Target& target);

struct TuningResult {
  const tuner::Profile& survey;
  const std::vector<tuner::TargetSearch>& targets;
  const formats::Plan& plan;
  const std::vector<tuner::DroppedRule>& dropped;
  const std::optional<tuner::Confirmation::Gains>& gains;  // of the plan
};

std::string tuning_text(const TuningResult& result, const reporter::Terminal& terminal);

}  // namespace warpwise::cli
