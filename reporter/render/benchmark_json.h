#pragma once

#include "reporter/model/summary.h"

// Each kernel's GPU time a run, and the total, for the services that chart them from commit to commit.
namespace warpwise::reporter {

// Bencher Metric Format.
std::string render_bencher(const Summary& summary);
// github-action-benchmark's customSmallerIsBetter.
std::string render_github_benchmark(const Summary& summary);

}  // namespace warpwise::reporter
