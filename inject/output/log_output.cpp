#include "inject/output/log_output.h"

#include <system_error>
#include <utility>

#include "formats/profile_log_writer.h"
#include "inject/platform/clock.h"
#include "inject/platform/warn.h"
#include "os/output_file.h"

namespace warpwise::inject {
namespace {

formats::LoggedKernel logged(const Configuration& configuration) {
  const Kernel& kernel = *configuration.kernel;
  const Shape& shape = configuration.shape;
  formats::LoggedKernel shown{
      .mangled_name = kernel.mangled_name,
      .block = std::array{shape.block.x, shape.block.y, shape.block.z},
      .dynamic_shared_bytes = shape.dynamic_shared_bytes,
      .static_shared_bytes = kernel.static_shared_bytes,
      .registers = kernel.registers,
      .occupancy = occupancy::observe(configuration.device->limits, demand_of(kernel, shape),
                                      configuration.driver_count)
                       .fraction};
  if (configuration.has_grid) shown.grid = {shape.grid.x, shape.grid.y, shape.grid.z};
  return shown;
}

}  // namespace

LogOutput::LogOutput(const LogSettings& settings, const Catalog& catalog)
    : settings_(settings), catalog_(catalog), origin_ns_(now_ns()) {}

void LogOutput::abandon() noexcept {
  for (File& file : files_) file.descriptor.close();
}

void LogOutput::write(const PendingEvents& pending, State state) {
  if (has_failed_) return;
  compose(pending, state);
  for (File& file : files_) {
    if (file.text.empty()) continue;
    try {
      if (!file.descriptor.is_open()) {
        const ClaimedFile log = claim_log(file.path);
        file.descriptor.open(log);
        if (log.path != file.path)
          warn("another process is writing " + file.path + ", or it is no log, so this one logs into " +
               log.path);
      }
      file.descriptor.write(file.text);
      file.text.clear();
    } catch (const std::system_error& error) {
      warn("cannot write " + file.path + " (" + error.code().message() +
           "), so the application runs on with no log");
      has_failed_ = true;
      break;
    }
  }
  if (!state.may_go_on || has_failed_) abandon();
}

std::string& LogOutput::text_for(const Device& device) {
  const bool by_context = settings_.path_pattern.find("%d") != std::string::npos;
  const size_t index = by_context ? std::min<size_t>(device.id - 1, kMaxFiles - 1) : 0;
  File& file = files_[index];
  if (file.path.empty()) file.path = os::expand_path(settings_.path_pattern, static_cast<int>(index));
  if (std::exchange(file.device, &device) != &device) {
    file.text +=
        formats::LogWriter(settings_.options, origin_ns_).header(device.ordinal, device.name, device.id);
  }
  return file.text;
}

void LogOutput::compose(const PendingEvents& pending, State state) {
  const Catalog::Definitions definitions = catalog_.definitions_since(cursor_);
  const bool shows_achieved = settings_.options.columns.contains(formats::LogColumn::kAchievedOccupancy);
  const auto remark = [&](const std::string& text) {
    // Old scripts expect these lines above the header only, so once there is one they go to stderr.
    if (files_[0].device == nullptr && !(state.last && definitions.devices.empty())) {
      settings_.options.warnings.push_back(text);
    } else {
      warn(text);
    }
  };
  for (const Note* note : definitions.notes) {
    if (note->kind == wire::Note::NO_SAMPLES) continue;
    if (note->kind != wire::Note::NO_COUNTERS || shows_achieved) {
      remark((note->kind == wire::Note::NO_COUNTERS ? "achievedoccupancy is missing, because " : "") +
             note->text);
    }
  }
  for (const Device* device : definitions.devices) text_for(*devices_.emplace_back(device));
  std::ranges::copy(definitions.configurations, std::back_inserter(configurations_));
  for (const Measurement& measurement : pending.measurements) {
    achieved_[measurement.configuration] = measurement.achieved_occupancy;
  }

  const formats::LogWriter writer(settings_.options, origin_ns_);
  for (const GpuWork& work : std::get<std::vector<GpuWork>>(pending.lanes)) {
    if (const auto* launch = std::get_if<proto::Launch>(&work)) {
      const Configuration& configuration = *configurations_.at(launch->configuration - 1);
      formats::LoggedKernel kernel = logged(configuration);
      kernel.achieved_occupancy = achieved_[configuration.id];
      text_for(*configuration.device) += writer.row(*launch, kernel);
    } else if (const auto* transfer = std::get_if<proto::Transfer>(&work)) {
      text_for(*devices_.at(transfer->device - 1)) += writer.row(*transfer);
    }
  }
  if (const uint64_t lost = pending.lost.of<proto::Launch>() + pending.lost.of<proto::Transfer>(); lost > 0) {
    // This one stays in the log wherever it falls, since whoever reads the rows must know.
    const std::string text = std::to_string(lost) + " rows were lost";
    if (files_[0].device == nullptr) {
      warn(text);
    } else {
      files_[0].text += formats::LogWriter::warning(text);
    }
  }
}

}  // namespace warpwise::inject
