#pragma once

#include "reporter/analysis/recording.h"

namespace warpwise::reporter {

// Gives a step's slices their names and lines. Empty if it has none.
std::optional<StepTimeline> timeline_of(const account::StepRecord& step, const account::Account& account,
                                        const Recording::Process& process);

}  // namespace warpwise::reporter
