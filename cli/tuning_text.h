#pragma once

#include "reporter/render/table.h"
#include "tuner/confirmation.h"
#include "tuner/study.h"

namespace warpwise::cli {

// "mvt<<<16, 256>>>".
std::string launch_text(const std::string& mangled_name, Dim3 grid, Dim3 block);

struct TuningResult {
  const tuner::Profile& survey;
  const std::vector<tuner::Study>& studies;
  const proto::Plan& plan;
  const std::vector<tuner::Confirmation::Dropped>& dropped;
  size_t pairs;
};

std::string tuning_text(const TuningResult& result, const reporter::Terminal& terminal);

}  // namespace warpwise::cli
