// An export also holds its process's environment and output. So no table is read but those named here, and of
// the strings only those that their rows refer to.

#include <algorithm>

#include "reporter/import/database.h"
#include "reporter/import/readers.h"
#include "reporter/model/units.h"

namespace warpwise::reporter::import {
namespace {

using Row = Database::Row;

Profile::Size size_at(const Row& row, int column) {
  const int64_t value = row[column].value_or(-1);
  return value >= 0 && value <= UINT32_MAX ? Profile::Size(value) : std::nullopt;
}

std::optional<Dim3> extent_at(const Row& row, int column) {
  const Dim3 extent{size_at(row, column).value_or(0), size_at(row, column + 1).value_or(0),
                    size_at(row, column + 2).value_or(0)};
  return std::min({extent.x, extent.y, extent.z}) > 0 ? std::optional(extent) : std::nullopt;
}

// Of the first two columns.
template <typename Event>
bool take_times(const Row& row, Event& event) {
  const int64_t start_ns = row[0].value_or(kMaxTimeNs);
  const int64_t end_ns = row[1].value_or(kMaxTimeNs);
  if (start_ns <= -kMaxTimeNs || end_ns >= kMaxTimeNs || end_ns < start_ns) return false;
  event.start_ns = start_ns;
  event.duration_ns = end_ns - start_ns;
  return true;
}

class ExportReader {
 public:
  explicit ExportReader(std::string_view bytes) : database_(bytes) {}

  Profile read() {
    if (!database_.has("StringIds"))
      throw InputError("it is an SQLite file, but no export of Nsight Systems");
    database_.for_each_row("TARGET_INFO_SESSION_START_TIME", {"utcEpochNs"}, [&](const Row& row) {
      profile_.origin_ns = std::clamp<int64_t>(row[0].value_or(0), 0, kMaxTimeNs);
    });
    read_devices();
    read_kernels();
    read_graphs();
    read_transfers();
    if (profile_.processes.empty() && !database_.damage)
      throw InputError(
          "it is an export of Nsight Systems with no GPU work. Record with nsys profile --trace=cuda,nvtx");
    read_calls();
    read_ranges();
    database_.for_each_row("PROCESSES", {"globalPid", "name"}, [&](const Row& row) {
      if (Profile::Process* process = known_process(row[0]))
        process->facts.set_program(std::string(row.text(1)));
    });
    profile_.why_cut = database_.damage;
    return std::move(profile_);
  }

 private:
  // A global id is the machine, the pid and the thread, the last two in 24 bits each.
  static constexpr int kThreadBits = 24;
  static constexpr uint32_t kIdMask = (1U << kThreadBits) - 1;

  static uint64_t process_key(std::optional<int64_t> global_id) {
    return static_cast<uint64_t>(global_id.value_or(0)) >> kThreadBits;
  }
  Profile::Process* known_process(std::optional<int64_t> global_id) {
    const auto found = profile_.processes.find(process_key(global_id));
    return found == profile_.processes.end() ? nullptr : &found->second;
  }

  uint32_t name_of(std::optional<int64_t> string_id) {
    if (!string_id) return profile_.names.id_of("");
    const auto [known, added] = names_.try_emplace(*string_id);
    if (added) known->second = profile_.names.id_of(database_.text_by_id("StringIds", "value", *string_id));
    return known->second;
  }

  void read_devices() {
    const auto add = [&](const Row& row) {
      Profile::Device& device = profile_.devices[size_at(row, 0).value_or(0)];
      if (!row.text(1).empty()) device.name = row.text(1);
      device.sms = size_at(row, 2).value_or(device.sms);
      if (!row[3]) return;
      const auto stated = [&](int column) { return size_at(row, column).value_or(0); };
      device.limits = {10 * stated(3) + stated(4), stated(5), stated(6), stated(7), stated(8)};
    };
    database_.for_each_row("TARGET_INFO_CUDA_GPU",
                           {"cudaId", "name", "numMultiprocessors", "computeMajor", "computeMinor",
                            "maxWarpsPerSm", "maxBlocksPerSm", "maxRegistersPerSm", "maxShmemPerSm"},
                           add);
    database_.for_each_row("TARGET_INFO_GPU",
                           {"id", "name", "smCount", "computeMajor", "computeMinor", "maxWarpsPerSm",
                            "maxBlocksPerSm", "maxRegistersPerSm", "maxShmemPerSm"},
                           add);
    database_.for_each_row("TARGET_INFO_CUDA_DEVICE", {"pid", "cudaId", "gpuId"}, [&](const Row& row) {
      if (const Profile::Size gpu = size_at(row, 2); gpu && profile_.devices.contains(*gpu))
        gpus_[{size_at(row, 0).value_or(0), size_at(row, 1).value_or(0)}] = *gpu;
    });
  }

  // Work has the number that its process gives the GPU, which need not be the one in the table of GPUs.
  [[nodiscard]] uint32_t gpu_of(const Row& row) const {
    const uint32_t own = size_at(row, 3).value_or(0);
    const auto found = gpus_.find({process_key(row[2]) & kIdMask, own});
    return found == gpus_.end() ? own : found->second;
  }

  // The first six columns are start, end, globalPid, deviceId, streamId and correlationId.
  void add_work(const Row& row, Profile::Work work) {
    if (!take_times(row, work) || gpu_of(row) > kMaxDevice)
      return profile_.leave_out("one with an impossible time or device");
    work.device = static_cast<uint16_t>(gpu_of(row));
    work.stream = size_at(row, 4).value_or(0);
    work.correlation = size_at(row, 5).value_or(0);
    Profile::Process& process = profile_.processes[process_key(row[2])];
    process.facts.set_pid(process_key(row[2]) & kIdMask);
    process.work.push_back(work);
  }

  void read_kernels() {
    database_.for_each_row(
        "CUPTI_ACTIVITY_KIND_KERNEL",
        {"start",
         "end",
         "globalPid",
         "deviceId",
         "streamId",
         "correlationId",
         "mangledName",
         "demangledName",
         "registersPerThread",
         "staticSharedMemory",
         "dynamicSharedMemory",
         "graphNodeId",
         "gridX",
         "gridY",
         "gridZ",
         "blockX",
         "blockY",
         "blockZ",
         "clusterX",
         "clusterY",
         "clusterZ"},
        [&](const Row& row) {
          const uint32_t configuration = profile_.id_of(
              {name_of(row[6] ? row[6] : row[7]), gpu_of(row), extent_at(row, 12), extent_at(row, 15),
               extent_at(row, 18), size_at(row, 8), size_at(row, 9), size_at(row, 10)});
          add_work(row,
                   {.configuration = configuration,
                    .flags = static_cast<uint8_t>(row[11] > 0 ? wire::LAUNCH_IN_GRAPH : wire::LAUNCH_PLAIN)});
        });
  }

  void read_graphs() {
    size_t count = 0;
    database_.for_each_row(
        "CUPTI_ACTIVITY_KIND_GRAPH_TRACE",
        {"start", "end", "globalPid", "deviceId", "streamId", "correlationId", "graphId"},
        [&](const Row& row) {
          const uint32_t name = profile_.names.id_of("CUDA graph " + std::to_string(row[6].value_or(0)));
          add_work(row,
                   {.configuration = profile_.id_of({name, gpu_of(row)}), .flags = wire::LAUNCH_IN_GRAPH});
          ++count;
        });
    if (count > 0)
      profile_.notes.push_back(counted(count, "launch of a graph is", "launches of graphs are") +
                               " timed whole, each as one kernel. For their kernels, record with nsys "
                               "profile --cuda-graph-trace=node");
  }

  void read_transfers() {
    // As CUPTI numbers the kinds of copy. Those after them are migrations of managed memory.
    constexpr const char* kRoutes[] = {"",     "HtoD", "DtoH", "HtoA", "AtoH", "AtoA",
                                       "AtoD", "DtoA", "DtoD", "",     "PtoP"};
    constexpr int64_t kPageable = 0;
    size_t migrations = 0;
    const auto add = [&](const Row& row, Profile::Work work) {
      work.bytes = std::max<int64_t>(row[6].value_or(0), 0);
      if (!row[6]) work.flags |= wire::TRANSFER_UNSIZED;
      add_work(row, work);
    };
    database_.for_each_row("CUPTI_ACTIVITY_KIND_MEMCPY",
                           {"start", "end", "globalPid", "deviceId", "streamId", "correlationId", "bytes",
                            "copyKind", "srcKind", "dstKind", "copyCount"},
                           [&](const Row& row) {
                             const uint32_t kind = size_at(row, 7).value_or(0);
                             if (kind >= std::size(kRoutes)) return void(++migrations);
                             const char* memory = row[8] == kPageable || row[9] == kPageable ? " pageable"
                                                  : row[8] && row[9]                         ? " pinned"
                                                                                             : "";
                             Profile::Work copy = transfer_named(std::string(kRoutes[kind]) + memory);
                             copy.more_copies = std::max(size_at(row, 10).value_or(1), 1U) - 1;
                             add(row, copy);
                           });
    database_.for_each_row("CUPTI_ACTIVITY_KIND_MEMSET",
                           {"start", "end", "globalPid", "deviceId", "streamId", "correlationId", "bytes"},
                           [&](const Row& row) { add(row, {.kind = wire::TRANSFER_MEMSET}); });
    if (migrations > 0)
      profile_.notes.push_back(
          counted(migrations, "migration of managed memory is", "migrations of managed memory are") +
          " not counted as copies");
  }

  // The first three columns are start, end and globalTid.
  void add_host_event(const Row& row, Profile::HostEvent event) {
    Profile::Process* process = known_process(row[2]);
    event.thread = std::max(static_cast<uint32_t>(row[2].value_or(0)) & kIdMask, 1U);
    if (process != nullptr && take_times(row, event)) process->host.push_back(event);
  }

  void read_calls() {
    database_.for_each_row("CUPTI_ACTIVITY_KIND_RUNTIME",
                           {"start", "end", "globalTid", "correlationId", "nameId"}, [&](const Row& row) {
                             Profile::HostEvent event = call_event(profile_.names[name_of(row[4])]);
                             event.correlation = size_at(row, 3).value_or(0);
                             add_host_event(row, event);
                           });
  }

  // Marks, names of threads and ranges that never ended have no end.
  void read_ranges() {
    database_.for_each_row(
        "NVTX_EVENTS", {"start", "end", "globalTid", "text", "textId"}, [&](const Row& row) {
          if (!row[1]) return;
          const uint32_t name = row.text(3).empty() ? name_of(row[4]) : profile_.names.id_of(row.text(3));
          if (!profile_.names[name].empty())
            add_host_event(row, {.name = name, .kind = Profile::HostEvent::kRange});
        });
  }

  Database database_;
  Profile profile_{"Nsight Systems",
                   "It has no lines, and its own cost counts as host code. `warpwise run` would add your "
                   "lines, measured occupancy and start-up"};
  std::unordered_map<int64_t, uint32_t> names_;             // by the export's id
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> gpus_;  // by the pid and its number for the GPU
};

}  // namespace

Profile read_nsight_systems(std::string_view database) { return ExportReader(database).read(); }

}  // namespace warpwise::reporter::import
