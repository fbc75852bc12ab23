#include "reporter/import/batches.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <set>

#include "proto/call_kind.h"
#include "reporter/import/batch_writer.h"
#include "reporter/import/host_context.h"
#include "reporter/import/mend_times.h"
#include "reporter/import/missing_kernels.h"
#include "reporter/model/units.h"

namespace warpwise::reporter::import {
namespace {

constexpr int kMaxFrames = 256;

using Placed = HostContext::Placed;
using Correlated = std::pair<uint32_t, const Placed*>;

void set_limits(wire::Limits& target, const occupancy::Limits& limits) {
  target.set_capability(limits.capability);
  target.set_max_threads_per_block(limits.max_threads_per_block);
  target.set_max_warps_per_sm(limits.max_warps_per_sm);
  target.set_max_blocks_per_sm(limits.max_blocks_per_sm);
  target.set_registers_per_sm(limits.registers_per_sm);
  target.set_max_registers_per_block(limits.max_registers_per_block);
  target.set_max_registers_per_thread(limits.max_registers_per_thread);
  target.set_register_unit(limits.register_unit);
  target.set_warp_granularity(limits.warp_granularity);
  target.set_shared_bytes_per_sm(limits.shared_bytes_per_sm);
  target.set_max_shared_bytes_per_block(limits.max_shared_bytes_per_block);
  target.set_shared_unit_bytes(limits.shared_unit_bytes);
  target.set_reserved_shared_bytes(limits.reserved_shared_bytes);
}

// Equal for a copy of the file, which must not count twice.
uint64_t key_of(uint64_t key, const Profile::Process& process) {
  size_t hash = key;
  boost::hash_combine(hash, std::array{process.facts.pid(), process.facts.rank()});
  for (const Profile::Work& work : process.work)
    boost::hash_combine(hash, std::array{static_cast<uint64_t>(work.start_ns), work.duration_ns});
  return hash << 1 | 1;
}

bool lacks_limits(const occupancy::StatedLimits& stated) {
  return stated.capability >= occupancy::all_limits().front().capability && !occupancy::whole_limits(stated);
}

// The file's own figure or, for a GPU whose limits are not all known, what follows from those that are.
std::optional<double> stated_occupancy(const Profile& profile, const Profile::Configuration& given) {
  if (given.theoretical_occupancy) return given.theoretical_occupancy;
  const auto device = profile.devices.find(given.device);
  if (device == profile.devices.end() || !lacks_limits(device->second.limits) || !given.block ||
      given.block->volume() > UINT32_MAX || !given.registers ||
      !(given.static_shared_bytes || given.unsplit_shared_bytes))
    return std::nullopt;
  return occupancy::stated_fraction(
      device->second.limits,
      {static_cast<uint32_t>(given.block->volume()), *given.registers,
       uint64_t{given.static_shared_bytes.value_or(0)} + given.dynamic_shared_bytes.value_or(0) +
           given.unsplit_shared_bytes.value_or(0)});
}

using ConfigurationsById = std::vector<const Profile::Configuration*>;

class ProcessSender {
 public:
  ProcessSender(Profile& profile, const ConfigurationsById& configurations, Profile::Process& process,
                uint64_t key, const proto::BatchHandler& handle)
      : profile_(profile),
        configurations_(configurations),
        process_(process),
        context_(process.host, profile.names),
        writer_(key, handle) {}

  void send() {
    *records_.mutable_process() = process_.facts;
    records_.mutable_process()->set_mode(wire::MODE_IMPORTED);
    records_.mutable_process()->set_tool(profile_.tool);
    writer_.batch.add_note(wire::Note::NO_COUNTERS, "the file has no measurement");
    define_context();
    for (const Placed& placed : context_.events) {
      if (placed.event->correlation != 0) calls_.emplace_back(placed.event->correlation, &placed);
    }
    std::ranges::sort(calls_);

    auto host = context_.events.begin();
    for (const Profile::Work& work : process_.work) {
      for (; host != context_.events.end() && host->event->start_ns <= work.start_ns; ++host) add(*host);
      add(work);
    }
    for (; host != context_.events.end(); ++host) add(*host);
    writer_.batch.measurements = std::move(process_.measurements);
    writer_.finish();
  }

 private:
  [[nodiscard]] uint64_t time_of(int64_t time_ns) const { return profile_.origin_ns + time_ns; }

  void define_context() {
    for (size_t index = 0; index < context_.paths.size(); ++index, writer_.count_item()) {
      wire::Range& range = *records_.add_ranges();
      range.set_id(static_cast<uint32_t>(index + 1));
      range.set_path(context_.paths[index]);
    }
    for (const HostContext::Node& node : context_.nodes) {
      if (node.site != 0) define_site(node);
    }
  }

  void define_site(const HostContext::Node& innermost) {
    wire::CallStack& stack = *records_.add_sites();
    stack.set_site(innermost.site);
    const HostContext::Node* node = &innermost;
    for (; node->name != 0 && stack.frames_size() < kMaxFrames; node = &context_.nodes[node->parent]) {
      wire::Frame& frame = *stack.add_frames();
      if (node->is_range) {
        frame.set_is_range(true);
        frame.set_function(profile_.names[node->name]);
      } else {
        frame = profile_.frames.at(node->name);
      }
    }
    if (node->name != 0)
      writer_.batch.add_note(wire::Note::GENERAL, "call paths of over 256 frames lack their outermost ones");
    writer_.count_item(stack.frames_size());
  }

  uint32_t device_id(uint32_t ordinal) {
    if (!devices_.insert(ordinal).second) return ordinal + 1;
    wire::Device& device = *records_.add_devices();
    device.set_id(ordinal + 1);
    device.set_ordinal(ordinal);
    if (const auto known = profile_.devices.find(ordinal); known != profile_.devices.end()) {
      device.set_name(known->second.name);
      device.set_sms(known->second.sms);
      const occupancy::StatedLimits& stated = known->second.limits;
      if (const auto limits = occupancy::whole_limits(stated)) {
        set_limits(*device.mutable_limits(), *limits);
      } else if (lacks_limits(stated)) {
        device.set_capability(stated.capability);
        writer_.batch.add_note(wire::Note::GENERAL,
                               fmt::format("compute capability {} is new to warpwise, so occupancy is shown "
                                           "only where the file's own figures settle it",
                                           occupancy::capability_name(stated.capability)));
      }
    }
    return device.id();
  }

  void define_configuration(uint32_t id, uint32_t site) {
    Profile::Configuration given = *configurations_[id];
    given.theoretical_occupancy = stated_occupancy(profile_, given);
    writer_.define(id, given, profile_.names, device_id(given.device));
    if (site == 0) return;
    wire::CallStack& stack = *records_.add_call_stacks();
    stack.set_configuration(id);
    stack.set_site(site);
  }

  void add(const Placed& placed) {
    const Profile::HostEvent& event = *placed.event;
    const auto kind = static_cast<wire::CallKind>(event.call_kind);
    if (event.kind == Profile::HostEvent::kRange) {
      writer_.batch.append(proto::Span{time_of(event.start_ns), event.duration_ns, placed.range, event.thread,
                                       static_cast<uint32_t>(profile_.names[event.name].size())});
    } else if (kind != wire::CALL_OTHER && !proto::is_only_look_up(kind, event.duration_ns)) {
      writer_.batch.append(
          proto::Call{time_of(event.start_ns), event.duration_ns, event.thread, kind, placed.site});
    }
    writer_.count_item();
  }

  void add(const Profile::Work& work) {
    const auto found = std::ranges::lower_bound(calls_, work.correlation, {}, &Correlated::first);
    const Profile::HostEvent none;
    const Placed call =
        found != calls_.end() && found->first == work.correlation ? *found->second : Placed{&none};
    const Profile::HostEvent& event = *call.event;
    if (work.configuration == 0) {
      writer_.batch.append(proto::Transfer{
          device_id(work.device), call.range, time_of(work.start_ns), work.duration_ns, work.stream,
          work.flags, static_cast<wire::TransferKind>(work.kind), event.duration_ns, work.bytes, event.thread,
          call.site, time_of(event.start_ns), work.more_copies});
    } else {
      if (defined_.insert(work.configuration).second) define_configuration(work.configuration, call.site);
      const uint32_t in_graph =
          event.kind == Profile::HostEvent::kGraphLaunch ? wire::LAUNCH_IN_GRAPH : wire::LAUNCH_PLAIN;
      writer_.batch.append(proto::Launch{work.configuration, time_of(work.start_ns), work.duration_ns,
                                         work.stream, work.flags | in_graph, call.range, event.duration_ns, 0,
                                         event.thread, call.site, time_of(event.start_ns)});
    }
    writer_.count_item();
  }

  const Profile& profile_;
  const ConfigurationsById& configurations_;
  Profile::Process& process_;
  HostContext context_;
  BatchWriter writer_;
  wire::Batch& records_ = writer_.batch.records;
  std::vector<Correlated> calls_;  // sorted
  std::set<uint32_t> devices_;
  std::set<uint32_t> defined_;
};

// A profile's times can lie before its origin.
void keep_times_positive(Profile& profile) {
  for (const auto& [key, process] : profile.processes) {
    for (const Profile::Work& work : process.work)
      profile.origin_ns = std::max(profile.origin_ns, -work.start_ns);
    for (const Profile::HostEvent& event : process.host)
      profile.origin_ns = std::max(profile.origin_ns, -event.start_ns);
  }
}

}  // namespace

FileFacts send_batches(Profile profile, const std::string& name, const proto::BatchHandler& handle) {
  mend_times(profile);
  const MissingKernels missing = mark_missing_kernels(profile);
  keep_times_positive(profile);
  ConfigurationsById configurations(profile.configurations.size() + 1);
  for (const auto& [configuration, id] : profile.configurations) configurations[id] = &configuration;
  // Those that never used the GPU, such as a data loader's workers, say nothing.
  std::erase_if(profile.processes, [](const auto& entry) { return entry.second.work.empty(); });
  if (profile.processes.empty()) profile.processes[0];
  for (auto& [key, process] : profile.processes)
    ProcessSender(profile, configurations, process, key_of(key, process), handle).send();

  proto::Batch last;
  last.add_note(wire::Note::GENERAL,
                fmt::format("this is a recording of {}. {}", profile.tool, profile.what_it_lacks));
  for (const std::string& note : profile.notes) last.add_note(wire::Note::GENERAL, note);
  if (missing.inside > 0) {
    last.add_note(wire::Note::INCOMPLETE,
                  fmt::format("{} has no kernel for {}", name,
                              counted(missing.inside + missing.at_edges, "launch call")));
  } else if (missing.at_edges > 0) {
    last.add_note(wire::Note::GENERAL, fmt::format("{} has no kernel for {} at its start or end", name,
                                                   counted(missing.at_edges, "launch call")));
  }
  if (profile.damaged_count > 0) {
    last.add_note(wire::Note::INCOMPLETE, fmt::format("{} has {} left out, first {}", name,
                                                      counted(profile.damaged_count, "damaged record that is",
                                                              "damaged records that are"),
                                                      profile.first_damage));
  }
  handle(last);
  return {profile.why_cut, profile.has_start_times};
}

}  // namespace warpwise::reporter::import
