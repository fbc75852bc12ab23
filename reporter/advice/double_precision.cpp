#include <fmt/core.h>

#include "reporter/advice/rules.h"
#include "reporter/model/units.h"
#include "reporter/names/stalls.h"

namespace warpwise::reporter::advice {

std::optional<Finding> double_precision(const Subject& subject) {
  const Configuration& configuration = subject.configuration;
  const KernelSamples* samples = configuration.usable_samples();
  // A kernel that takes doubles is meant to work in them.
  if (samples == nullptr || configuration.name->full.find("double") != std::string::npos ||
      configuration.name->full.find("float") == std::string::npos ||
      configuration.bottleneck == Bottleneck::kDram)
    return std::nullopt;
  const auto line = std::ranges::find_if(samples->lines, works_in_double);
  if (line == samples->lines.end() || line->share < 0.2) return std::nullopt;
  return Finding{
      .cause =
          fmt::format("{} has {} of the kernel's samples, and {} of its instructions are in double precision",
                      place_text(*line), percent_text(line->share), percent_text(line->double_share)),
      .change = "Use float there if it is enough, also in constants and functions: 0.5f, cosf",
      .caution = "The results will round differently",
      // On a GPU for data centres a double takes twice as long as a float, and on others far longer.
      .most_saved = line->share * 0.75};
}

}  // namespace warpwise::reporter::advice
