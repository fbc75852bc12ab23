#pragma once

#include "proto/events.pb.h"
#include "reporter/model/summary.h"
#include "text/input_error.h"

// From the wire's definitions to the reporter's.
namespace warpwise::reporter {

// A log names only the model, and the rest is looked up. Throws InputError.
Gpu gpu_of(const wire::Device& device);
// Without its name, GPU and call site.
Launch launch_of(const wire::Kernel& kernel, const wire::Configuration& configuration);

struct Residency {
  std::optional<occupancy::Occupancy> occupancy;
  std::optional<double> fraction;  // known without the rest where a log gives it
};
Residency residency_of(const Launch& launch, const wire::Kernel& kernel,
                       const wire::Configuration& configuration);

}  // namespace warpwise::reporter
