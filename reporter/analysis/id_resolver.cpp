#include "reporter/analysis/id_resolver.h"

#include <fmt/core.h>

#include "text/uuid.h"

namespace warpwise::reporter {

Source* IdResolver::define(const wire::Batch& records, Recording& recording) {
  if (records.has_run_start() && std::exchange(has_seen_run_, true)) ++run_;
  recording.runs.resize(std::max(recording.runs.size(), run_ + 1));
  if (records.process_id() == 0) return nullptr;
  Source& source = sources_[{run_, records.process_id()}];
  if (source.process == nullptr) source.process = &recording.process_for(run_, records.process_id());
  if (records.has_process()) source.process->facts = records.process();

  source.ids.add(records, *recording.shared, [&](const ingest::Definition& given) {
    const wire::Configuration& facts = given.facts;
    const auto [entry, is_new] = recording.entry_for(
        given.launch, facts.has_logged_occupancy() ? std::optional(facts.logged_occupancy()) : std::nullopt);
    if (is_new) entry->residency = ingest::residency_of(given.launch, facts);
    return Source::Configuration{entry, given.device.ordinal, facts.kernel(), source.places++,
                                 recording.shared->communicates(*given.launch.name)};
  });
  for (const wire::Device& device : records.devices()) {
    source.process->gpu_names[device.ordinal()] = device.name();
    recording.add_device(
        device.uuid().empty() ? fmt::format("{} {}", device.ordinal(), device.name()) : device.uuid(),
        {*source.ids.devices.at(device.id()).gpu,
         device.uuid().empty() ? "" : "GPU-" + uuid_text(device.uuid())});
  }
  return &source;
}

}  // namespace warpwise::reporter
