#include "inject/output/batch_encoder.h"

#include <algorithm>
#include <utility>

#include "inject/platform/wire_fields.h"

namespace warpwise::inject {
namespace {

using wire::Batch;

constexpr size_t kEmitAtBytes = size_t{1} << 20;
constexpr size_t kRowsPerBatch = size_t{1} << 15;

void encode(pbf_writer& out, const Device& device) {
  using Message = wire::Device;
  put(out, Message::kIdFieldNumber, device.id);
  put(out, Message::kUuidFieldNumber, device.uuid);
  put(out, Message::kNameFieldNumber, device.name);
  put(out, Message::kOrdinalFieldNumber, device.ordinal);
  put(out, Message::kSmsFieldNumber, device.sms);
  pbf_writer limits(out, Message::kLimitsFieldNumber);
  put(limits, wire::Limits::kCapabilityFieldNumber, device.limits.capability);
  put(limits, wire::Limits::kMaxThreadsPerBlockFieldNumber, device.limits.max_threads_per_block);
  put(limits, wire::Limits::kMaxWarpsPerSmFieldNumber, device.limits.max_warps_per_sm);
  put(limits, wire::Limits::kMaxBlocksPerSmFieldNumber, device.limits.max_blocks_per_sm);
  put(limits, wire::Limits::kRegistersPerSmFieldNumber, device.limits.registers_per_sm);
  put(limits, wire::Limits::kMaxRegistersPerBlockFieldNumber, device.limits.max_registers_per_block);
  put(limits, wire::Limits::kMaxRegistersPerThreadFieldNumber, device.limits.max_registers_per_thread);
  put(limits, wire::Limits::kRegisterUnitFieldNumber, device.limits.register_unit);
  put(limits, wire::Limits::kWarpGranularityFieldNumber, device.limits.warp_granularity);
  put(limits, wire::Limits::kSharedBytesPerSmFieldNumber, device.limits.shared_bytes_per_sm);
  put(limits, wire::Limits::kMaxSharedBytesPerBlockFieldNumber, device.limits.max_shared_bytes_per_block);
  put(limits, wire::Limits::kSharedUnitBytesFieldNumber, device.limits.shared_unit_bytes);
  put(limits, wire::Limits::kReservedSharedBytesFieldNumber, device.limits.reserved_shared_bytes);
}

void encode(pbf_writer& out, const Kernel& kernel) {
  using Message = wire::Kernel;
  put(out, Message::kIdFieldNumber, kernel.id);
  put(out, Message::kMangledNameFieldNumber, kernel.mangled_name);
  put(out, Message::kRegistersFieldNumber, kernel.registers);
  put(out, Message::kStaticSharedBytesFieldNumber, kernel.static_shared_bytes);
  put(out, Message::kLocalBytesFieldNumber, kernel.local_bytes);
  put(out, Message::kMaxThreadsPerBlockFieldNumber, kernel.max_threads_per_block);
  if (kernel.plan_rule != 0) put(out, Message::kPlanRuleFieldNumber, kernel.plan_rule);
}

void encode(pbf_writer& out, const Configuration& configuration) {
  using Message = wire::Configuration;
  const Shape& shape = configuration.shape;
  put(out, Message::kIdFieldNumber, configuration.id);
  put(out, Message::kKernelFieldNumber, configuration.kernel->id);
  put(out, Message::kDeviceFieldNumber, configuration.device->id);
  if (configuration.has_grid) put(out, Message::kGridFieldNumber, shape.grid);
  put(out, Message::kBlockFieldNumber, shape.block);
  if (shape.cluster != kNoExtent) put(out, Message::kClusterFieldNumber, shape.cluster);
  put(out, Message::kDynamicSharedBytesFieldNumber, shape.dynamic_shared_bytes);
  put(out, Message::kDriverBlocksPerSmFieldNumber, configuration.driver_count.blocks_per_sm);
  put(out, Message::kDriverAssumesSmallCarveOutFieldNumber,
      configuration.driver_count.assumes_small_carve_out);
  put(out, Message::kCooperativeFieldNumber, shape.cooperative);
}

void encode(pbf_writer& out, const Range& range) {
  put(out, wire::Range::kIdFieldNumber, range.id);
  put(out, wire::Range::kPathFieldNumber, range.path);
}

void encode(pbf_writer& out, const CallStack& stack) {
  put(out, wire::CallStack::kConfigurationFieldNumber, stack.configuration);
  put(out, wire::CallStack::kSiteFieldNumber, stack.site);
  for (const proto::Frame* frame : stack.path->frames()) {
    pbf_writer nested(out, wire::CallStack::kFramesFieldNumber);
    if (frame->is_python) {
      put(nested, wire::Frame::kFunctionFieldNumber, frame->function);
      put(nested, wire::Frame::kFileFieldNumber, frame->file);
      put(nested, wire::Frame::kLineFieldNumber, frame->line);
      put(nested, wire::Frame::kIsPythonFieldNumber, true);
      if (frame->is_operator) put(nested, wire::Frame::kIsOperatorFieldNumber, true);
    } else if (frame->is_range) {
      put(nested, wire::Frame::kFunctionFieldNumber, frame->function);
      put(nested, wire::Frame::kIsRangeFieldNumber, true);
    } else {
      put(nested, wire::Frame::kModuleFieldNumber, frame->module);
      put(nested, wire::Frame::kAddressFieldNumber, frame->address);
    }
  }
}

void encode(pbf_writer& out, const Note& note) {
  put(out, wire::Note::kKindFieldNumber, +note.kind);
  if (note.code != wire::Note::OTHER_CAUSE) put(out, wire::Note::kCodeFieldNumber, +note.code);
  put(out, wire::Note::kTextFieldNumber, note.text);
}

void encode(pbf_writer& out, const Rejection& rejection) {
  using Message = wire::Rejection;
  put(out, Message::kConfigurationFieldNumber, rejection.configuration);
  put(out, Message::kCountFieldNumber, rejection.count);
  put(out, Message::kErrorFieldNumber, rejection.error);
  put(out, Message::kMaxDynamicSharedBytesFieldNumber, rejection.max_dynamic_shared_bytes);
}

void encode(pbf_writer& out, const KernelSamples& samples) {
  using Message = wire::KernelSamples;
  put(out, Message::kMangledNameFieldNumber, samples.mangled_name);
  put(out, Message::kTimeNsFieldNumber, samples.time_ns);
  put(out, Message::kNotIssuedFieldNumber, samples.not_issued);
  std::map<binary::SourceFile, uint64_t> files;
  const auto number_of_file = [&](const SourceLine& line) -> uint64_t {
    if (line.number == 0) return 0;
    const auto [file, is_new] = files.try_emplace(line.file, files.size() + 1);
    if (is_new) {
      pbf_writer nested(out, Message::kFilesFieldNumber);
      put(nested, wire::SourceFile::kPathFieldNumber, line.file.path);
      put(nested, wire::SourceFile::kBytesFieldNumber, line.file.bytes);
      put(nested, wire::SourceFile::kModifiedSFieldNumber, line.file.modified_s);
    }
    return file->second;
  };
  std::map<int, std::vector<uint64_t>> columns;
  for (const auto& [place, count] : samples.counts) {
    columns[Message::kCountFieldNumber].push_back(count);
    columns[Message::kStallFieldNumber].push_back(place.stall);
    columns[Message::kInstructionFieldNumber].push_back(place.instruction);
    columns[Message::kFileFieldNumber].push_back(number_of_file(place.line));
    columns[Message::kLineFieldNumber].push_back(place.line.number);
    columns[Message::kAwaitedFileFieldNumber].push_back(number_of_file(place.awaited));
    columns[Message::kAwaitedLineFieldNumber].push_back(place.awaited.number);
  }
  for (const auto& [field, column] : columns) out.add_packed_uint64(field, column.begin(), column.end());
}

void encode(pbf_writer& out, const ProcessFacts& process) {
  using Message = wire::Process;
  put(out, Message::kPidFieldNumber, process.pid);
  put(out, Message::kHostFieldNumber, process.host);
  put(out, Message::kProgramFieldNumber, process.program);
  put(out, Message::kModeFieldNumber, static_cast<int>(process.light ? wire::MODE_LIGHT : wire::MODE_FULL));
  put(out, Message::kWarpwiseVersionFieldNumber, std::string(WARPWISE_VERSION));
  put(out, Message::kDriverVersionFieldNumber, process.driver_version);
  put(out, Message::kRankFieldNumber, process.rank);
  put(out, Message::kJobFieldNumber, process.job);
  put(out, Message::kStartsLateFieldNumber, process.starts_late);
  put(out, Message::kStopsEarlyFieldNumber, process.stops_early);
  put(out, Message::kIsCutByClockFieldNumber, process.is_cut_by_clock);
  put(out, Message::kFlushedNsFieldNumber, process.flushed_ns);
  put(out, Message::kHasWholePythonPathsFieldNumber, true);
}

void encode(pbf_writer& out, const GraphLaunch& graph) {
  using Message = wire::GraphLaunch;
  put(out, Message::kGraphFieldNumber, graph.graph);
  put(out, Message::kKernelsFieldNumber, graph.kernels);
  put(out, Message::kStartNsFieldNumber, graph.start_ns);
  if (!graph.is(wire::LAUNCH_UNTIMED)) put(out, Message::kDurationNsFieldNumber, graph.duration_ns);
  put(out, Message::kWeightFieldNumber, graph.weight);
  if (graph.device == 0) return;
  put(out, Message::kDeviceFieldNumber, graph.device);
  put(out, Message::kStreamFieldNumber, graph.stream);
  put(out, Message::kRangeFieldNumber, graph.range);
  put(out, Message::kThreadFieldNumber, graph.thread);
  put(out, Message::kSiteFieldNumber, graph.site);
  put(out, Message::kCallNsFieldNumber, graph.call_ns);
  put(out, Message::kHostNsFieldNumber, graph.host_ns);
}

}  // namespace

template <typename Message>
void BatchEncoder::add_message(int field, const Message& message) {
  {
    pbf_writer out(batch_);
    pbf_writer nested(out, field);
    encode(nested, message);
  }
  if (batch_.size() >= kEmitAtBytes) flush();
}

void BatchEncoder::add(const ProcessFacts& process) { add_message(Batch::kProcessFieldNumber, process); }

void BatchEncoder::add(const Catalog::Definitions& definitions) {
  const auto add_all = [this](int field, const auto& entries) {
    for (const auto* entry : entries) add_message(field, *entry);
  };
  add_all(Batch::kDevicesFieldNumber, definitions.devices);
  add_all(Batch::kKernelsFieldNumber, definitions.kernels);
  add_all(Batch::kConfigurationsFieldNumber, definitions.configurations);
  add_all(Batch::kRangesFieldNumber, definitions.ranges);
  add_all(Batch::kSitesFieldNumber, definitions.sites);
  add_all(Batch::kCallStacksFieldNumber, definitions.call_stacks);
  add_all(Batch::kNotesFieldNumber, definitions.notes);
}

void BatchEncoder::add(const PendingEvents& pending) {
  for (const Measurement& measurement : pending.measurements) {
    pbf_writer out(batch_);
    measurement.write(out);
    if (batch_.size() >= kEmitAtBytes) flush();
  }
  for (const KernelSamples& samples : pending.kernel_samples)
    add_message(Batch::kKernelSamplesFieldNumber, samples);
  for (const Rejection& rejection : pending.rejections) add_message(Batch::kRejectionsFieldNumber, rejection);
  proto::for_each_table([&]<typename Row>() { totals_.of<Row>() += pending.lost.of<Row>(); });
  has_losses_ = pending.lost != Totals();
  // Each batch gets a share of every lane, so that a reader finds the rows of one time near each other.
  for (size_t first = 0;; first += kRowsPerBatch) {
    bool has_more = false;
    const auto add_share = [&](const auto& lane) {
      for (size_t index = first; index < std::min(lane.size(), first + kRowsPerBatch); ++index)
        with_row(lane[index], [this](const auto& row) { this->add_row(row); });
      has_more = has_more || lane.size() > first + kRowsPerBatch;
    };
    std::apply([&](const auto&... lane) { (add_share(lane), ...); }, pending.lanes);
    if (!has_more) return;
    flush();
  }
}

template <typename Row>
void BatchEncoder::add_row(const Row& row) {
  tables_.of<Row>().append(row);
  ++totals_.of<Row>();
}

void BatchEncoder::add_row(const GraphLaunch& graph) { add_message(Batch::kGraphLaunchesFieldNumber, graph); }

void BatchEncoder::add_process_end() {
  pbf_writer out(batch_);
  put(out, Batch::kProcessEndFieldNumber, true);
}

void BatchEncoder::add_trace_end(bool process_continues) {
  pbf_writer out(batch_);
  if (process_continues) put(out, Batch::kProcessContinuesFieldNumber, true);
  put(out, Batch::kTraceEndFieldNumber, true);
}

void BatchEncoder::flush() {
  if (batch_.empty() && tables_.empty() && !has_losses_) return;
  pbf_writer out(batch_);
  out.add_fixed64(Batch::kProcessIdFieldNumber, process_id_);
  tables_.write(out, totals_, std::exchange(earlier_, {}));
  emit_(batch_, totals_);
  batch_.clear();
  tables_.clear();
  has_losses_ = false;
}

}  // namespace warpwise::inject
