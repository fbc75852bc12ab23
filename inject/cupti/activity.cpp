#include "inject/cupti/activity.h"

#include <climits>
#include <cstring>

namespace warpwise::inject::cupti {
namespace {

constexpr CUpti_ActivityKind kKinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                         CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};

// CUPTI's buffer callbacks take no argument of ours.
constinit std::atomic<Activity*> receiver{nullptr};

wire::TransferKind kind_of(uint8_t copy_kind) {
  switch (copy_kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA: return wire::TRANSFER_HOST_TO_DEVICE;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH: return wire::TRANSFER_DEVICE_TO_HOST;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA: return wire::TRANSFER_DEVICE_TO_DEVICE;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP: return wire::TRANSFER_PEER_TO_PEER;
    default: return wire::TRANSFER_OTHER_COPY;
  }
}

// With batches of copies, CUDA 12.8 appended their number to the record.
uint32_t more_copies_in(const CUpti_ActivityMemcpy5& record, uint32_t version) {
  uint64_t count = 1;
  if (version >= kCupti128) std::memcpy(&count, &record + 1, sizeof count);
  return static_cast<uint32_t>(std::clamp<uint64_t>(count, 1, UINT32_MAX) - 1);
}

Shape record_shape(const CUpti_ActivityKernel9& record) {
  const auto extent = [](auto x, auto y, auto z) {
    return Dim3{static_cast<uint32_t>(x), static_cast<uint32_t>(y), static_cast<uint32_t>(z)};
  };
  const Dim3 cluster = extent(record.clusterX, record.clusterY, record.clusterZ);
  return {.grid = extent(record.gridX, record.gridY, record.gridZ),
          .block = extent(record.blockX, record.blockY, record.blockZ),
          .cluster = cluster.volume() == 0 ? kNoExtent : cluster,
          .dynamic_shared_bytes = static_cast<uint32_t>(record.dynamicSharedMemory),
          .cooperative = record.launchType == CUPTI_ACTIVITY_LAUNCH_TYPE_COOPERATIVE_SINGLE_DEVICE};
}

// A kernel that was launched from the device, or by the profiler, carries another launch's correlation id.
bool describes(const Configuration* configuration, const Shape& shape) {
  return configuration != nullptr && configuration->shape.block == shape.block &&
         (!configuration->has_grid || configuration->shape.grid == shape.grid);
}

std::string_view name_of(const CUpti_ActivityKernel9& record) {
  return record.name == nullptr ? "(unnamed)" : record.name;
}

bool describes(const Kernel& kernel, const CUpti_ActivityKernel9& record) {
  return kernel.registers == record.registersPerThread &&
         kernel.static_shared_bytes == static_cast<uint32_t>(record.staticSharedMemory) &&
         kernel.mangled_name == name_of(record);
}

}  // namespace

void Activity::enable() {
  receiver = this;
  api_.check(api_.activity_register_callbacks(lend_buffer, take_buffer), "take buffers");
  for (const CUpti_ActivityKind kind : kKinds) api_.check(api_.activity_enable(kind), "start tracing");
}

void Activity::disable() {
  for (const CUpti_ActivityKind kind : kKinds) api_.activity_disable(kind);
}

bool Activity::trace_graphs(GraphLevel level) {
  if (level == GraphLevel::kWhole)
    return api_.activity_enable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE) == CUPTI_SUCCESS;
  if (api_.activity_disable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE) == CUPTI_SUCCESS) return true;
  recording_.catalog.note(wire::Note::INCOMPLETE, "CUPTI would not go back to tracing the nodes of graphs");
  return false;
}

void Activity::flush(bool forced) {
  const CUptiResult result = api_.activity_flush_all(forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
  // Graphs' kernels and copies are not expected one by one, so nothing else would show that they are missing.
  if (forced && result != CUPTI_SUCCESS && buffers_.lent_bytes() > 0) {
    recording_.catalog.note(wire::Note::INCOMPLETE,
                            "CUPTI did not give its last records (" + api_.name_of(result) + ")");
  }
  count_dropped();
}

void Activity::count_dropped() {
  size_t dropped = 0;
  if (api_.activity_get_num_dropped_records(nullptr, 0, &dropped) != CUPTI_SUCCESS || dropped == 0) return;
  dropped_ += dropped;
  recording_.queue.count_lost_launches(dropped);
  recording_.catalog.note(wire::Note::GENERAL,
                          "CUPTI ran out of buffers; the lost launches include any copies that it dropped "
                          "(WARPWISE_BUFFER_MIB gives more room)");
}

uint64_t Activity::outstanding() const {
  const auto accounted = static_cast<int64_t>(received_ + dropped_);
  return std::max<int64_t>(expected_.sum() - accounted, 0);
}

void Activity::count_missing_as_lost() {
  if (!is_closed_.exchange(true)) recording_.queue.count_lost_launches(outstanding());
}

void Activity::lend_buffer(uint8_t** buffer, size_t* size, size_t* max_records) {
  const std::span<uint8_t> lent = receiver.load()->buffers_.lend();
  *buffer = lent.data();
  *size = lent.size();
  *max_records = 0;
}

void Activity::take_buffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t size,
                           size_t valid_size) {
  if (buffer == nullptr) return;
  Activity& self = *receiver.load();
  if (Recording::active() != nullptr && !self.is_closed_) {
    run_guarded(self.recording_, [&] { self.read_buffer(buffer, valid_size); });
  }
  self.buffers_.take_back({buffer, size}, valid_size, now_ns());
}

void Activity::read_buffer(uint8_t* buffer, size_t valid_size) {
  std::vector<GpuWork> events;
  events.reserve(valid_size / sizeof(CUpti_ActivityKernel9));
  CUptiResult status = CUPTI_SUCCESS;
  // Later versions of each record only add fields at the end.
  for (CUpti_Activity* record = nullptr;
       valid_size > 0 &&
       (status = api_.activity_get_next_record(buffer, valid_size, &record)) == CUPTI_SUCCESS;) {
    std::optional<GpuWork> event;
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      event = launch_of(*reinterpret_cast<CUpti_ActivityKernel9*>(record));
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      const auto& copy = *reinterpret_cast<CUpti_ActivityMemcpy5*>(record);
      const bool pinned = copy.srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED ||
                          copy.dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
      event = transfer_of(copy, kind_of(copy.copyKind), pinned);
      if (event) std::get<proto::Transfer>(*event).more_copies = more_copies_in(copy, api_.version);
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
      event = transfer_of(*reinterpret_cast<CUpti_ActivityMemcpyPtoP4*>(record), wire::TRANSFER_PEER_TO_PEER,
                          false);
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
      event = transfer_of(*reinterpret_cast<CUpti_ActivityMemset4*>(record), wire::TRANSFER_MEMSET, false);
    } else if (record->kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE) {
      add_graph(*reinterpret_cast<CUpti_ActivityGraphTrace2*>(record));
    }
    if (event) events.push_back(*event);
  }
  recording_.queue.push<GpuWork>(events);
  if (status != CUPTI_SUCCESS && status != CUPTI_ERROR_MAX_LIMIT_REACHED) {
    recording_.catalog.note(wire::Note::INCOMPLETE,
                            "some of CUPTI's records could not be read (" + api_.name_of(status) + ")");
  }
}

template <typename Row, typename Record>
std::optional<Row> Activity::row_of(const Record& record, const std::optional<PendingCalls::Call>& call) {
  const bool timed = record.start != 0 && record.end >= record.start;
  Row row{.start_ns = record.start,
          .duration_ns = timed ? record.end - record.start : 0,
          .stream = record.streamId,
          .flags = timed ? 0 : uint32_t{wire::LAUNCH_UNTIMED}};
  if (!timed) row.start_ns = call ? call->call_ns : now_ns();
  if (!call) return recording_.window.takes_record(row.start_ns) ? std::optional(row) : std::nullopt;
  row.range = call->range;
  row.host_ns = call->host_ns;
  row.call_ns = call->call_ns;
  row.thread = call->thread;
  row.site = call->site;
  row.flags |= call->flags;
  return call->is_recorded ? std::optional(row) : std::nullopt;
}

void Activity::add_graph(const CUpti_ActivityGraphTrace2& record) {
  const auto launch = row_of<proto::Launch>(record, calls_.find(record.correlationId));
  if (!launch) return;
  // A graph that starts with a host node names no GPU here.
  const Device* device = record.contextId == INT_MAX ? nullptr : device_of(record.contextId, record.deviceId);
  graph_records_.add(record.correlationId, GraphLaunch{*launch}, id_of(device));
}

Configuration* Activity::configuration_of(const CUpti_ActivityKernel9& record, const Shape& shape) {
  const Device* device = device_of(record.contextId, record.deviceId);
  // A kernel's records share one copy of its name.
  std::atomic<Configuration*>& recent = recent_[hash_of(nullptr, record.name, shape) % recent_.size()];
  Configuration* found = recent.load(std::memory_order_acquire);
  if (found != nullptr && found->device == device && found->shape == shape &&
      describes(*found->kernel, record))
    return found;
  const Kernel* kernel = recording_.catalog.intern_kernel(
      {.mangled_name = std::string(name_of(record)),
       .registers = record.registersPerThread,
       .static_shared_bytes = static_cast<uint32_t>(record.staticSharedMemory)});
  found = recording_.catalog.intern_configuration(kernel, device, shape);
  recent.store(found, std::memory_order_release);
  return found;
}

std::optional<GpuWork> Activity::launch_of(const CUpti_ActivityKernel9& record) {
  // The range profiler has a kernel of its own.
  if (counters_.has_measured() && record.name != nullptr && std::strcmp(record.name, "WaitNs") == 0)
    return std::nullopt;
  const auto call = calls_.find(record.correlationId);
  const bool in_graph = record.graphId != 0;
  auto launch = row_of<proto::Launch>(record, call);
  if (!launch) return std::nullopt;
  if (!in_graph) ++received_;

  const Shape shape = record_shape(record);
  Configuration* configuration = call && !in_graph ? call->configuration : nullptr;
  if (!describes(configuration, shape)) configuration = configuration_of(record, shape);
  launch->configuration = id_of(configuration);
  launch->flags |= (record.cacheConfig.config.requested & proto::kCacheMask) << proto::kRequestedCacheShift |
                   (record.cacheConfig.config.executed & proto::kCacheMask) << proto::kExecutedCacheShift;
  if (configuration != nullptr && counters_.is_on())
    counters_.budget().ran(configuration->counters, launch->duration_ns);
  if (!in_graph) return *launch;
  launch->flags |= wire::LAUNCH_IN_GRAPH;
  if (configuration != nullptr)
    launch->captured_site = captured_sites_.site_of(record.graphNodeId, *configuration->kernel);
  if (graph_records_.add(record.correlationId, *launch,
                         configuration == nullptr ? 0 : configuration->device->id))
    return std::nullopt;
  return *launch;
}

template <typename Record>
std::optional<GpuWork> Activity::transfer_of(const Record& record, wire::TransferKind kind, bool pinned) {
  auto transfer = row_of<proto::Transfer>(record, calls_.find(record.correlationId));
  if (!transfer) return std::nullopt;
  transfer->kind = kind;
  transfer->device = id_of(device_of(record.contextId, record.deviceId));
  transfer->bytes = record.bytes;
  if (pinned) transfer->flags |= wire::TRANSFER_PINNED;
  if (record.graphId != 0 && graph_records_.add(record.correlationId, *transfer, transfer->device))
    return std::nullopt;
  return *transfer;
}

void Activity::name_context(uint32_t uid, CUcontext context) {
  const Device* device = recording_.handles.device(context);
  const std::lock_guard lock(mutex_);
  if (device != nullptr) devices_.try_emplace(uid, device);
}

const Device* Activity::device_of(uint32_t context_uid, uint32_t ordinal) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = devices_.find(context_uid); known != devices_.end()) return known->second;
  }
  return recording_.handles.device_at(ordinal);
}

}  // namespace warpwise::inject::cupti
