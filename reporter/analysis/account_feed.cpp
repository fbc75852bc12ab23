#include "reporter/analysis/account_feed.h"

#include "reporter/analysis/autotuning.h"
#include "reporter/model/end_of.h"

namespace warpwise::reporter {
namespace {

using account::Event;

constexpr uint32_t kLongestPeriodUs = 1'000'000;

uint32_t key_of(uint64_t what, uint64_t where) {
  return static_cast<uint32_t>(((what * 0x9e3779b97f4a7c15 ^ where) * 0xff51afd7ed558ccd) >> 32);
}

// A loop repeats its lines. It need not repeat a whole path, with its ranges and the instances of its
// modules.
uint32_t key_of_line(const CallPath* path) {
  if (path == nullptr || path->user_frames.empty()) return 0;
  const CallSite& line = path->user_frames.front();
  // A native function gets its name only later, from the collector.
  const std::vector<const proto::Frame*> frames = path->node->frames();
  const auto native =
      std::ranges::find_if(frames, [](const proto::Frame* frame) { return frame->address != 0; });
  const std::string called = native == frames.end() ? line.called : std::to_string((*native)->address);
  return key_of(std::hash<std::string>()(line.file + '\n' + line.function + '\n' + called), line.line);
}

Operation operation_of(const proto::Transfer& transfer) {
  if (transfer.kind != wire::TRANSFER_HOST_TO_DEVICE && transfer.kind != wire::TRANSFER_DEVICE_TO_HOST)
    return {Operation::kOtherCopy};
  return {transfer.kind == wire::TRANSFER_HOST_TO_DEVICE ? Operation::kToDevice : Operation::kToHost,
          (transfer.flags & wire::TRANSFER_PINNED) != 0, transfer.bytes >= Operation::kLargeBytes};
}

}  // namespace

account::Account AccountFeed::completed(account::Account finished) const {
  finished.coverage = coverage_;
  for (const auto& [anchor, loop] : finished.loops) {
    if (!loop.drawn().slices) continue;
    for (const account::StepSlices::Slice& slice : loop.drawn().slices->slices) {
      if (slice.part != TimePart::kKernel) continue;
      finished.kernel_names[slice.detail] =
          slice.detail == account::StepSlices::kWholeGraph
              ? "a graph"
              : source_->ids.configurations.at(static_cast<uint32_t>(slice.detail)).entry->launch.name->brief;
    }
  }
  return finished;
}

uint32_t AccountFeed::site_cost_of(uint32_t site, Operation operation, const KernelName* kernel) {
  const uint32_t place = account_.site_costs().place_of(site, operation);
  if (place < site_cost_count_) [[likely]]
    return place;
  ++site_cost_count_;
  const CallPath* path = source_->process->site(site).path;
  const bool has_python_line = path != nullptr && path->has_python && !path->user_frames.empty() &&
                               !path->user_frames.front().is_operator();
  if (source_->process->facts.mode() == wire::MODE_IMPORTED || has_python_line)
    account_.site_costs().set_key(place, key_of_line(path));
  if (path != nullptr) {
    account_.site_costs()[place].is_python = path->has_python;
    account_.site_costs()[place].works_for_python = path->is_of_xla_thread;
    source_->process->note_kernel(site, kernel);
  }
  return place;
}

uint32_t AccountFeed::range_of(uint32_t id) {
  if (id == last_range_.first) return last_range_.second;
  const auto [known, added] = ranges_.try_emplace(id);
  if (added && id != 0) known->second = account_.spans().range_of(*source_->ids.range(id));
  last_range_ = *known;
  return known->second;
}

void AccountFeed::add_untimed(const Event& work, uint64_t call_ns) {
  account_.site_costs().add(work.site_cost, &Cost::count, work.count());
  account_.add({.start_ns = call_ns, .device = work.device, .kind = Event::Kind::kUntimedWork});
}

template <typename Row>
[[gnu::always_inline]] inline void AccountFeed::add_work(const Row& row, Event event, bool is_timed) {
  if (row.thread != 0) coverage_.has_host_side = true;
  if (!is_timed) [[unlikely]]
    return add_untimed(event, row.start_ns);
  event.start_ns = row.start_ns;
  event.end_ns = end_of(row.start_ns, row.duration_ns);
  event.thread = row.thread;
  event.call_ns = event.thread == 0 ? 0 : row.call_ns;
  event.call_end_ns = end_of(event.call_ns, row.host_ns);
  event.range = range_of(row.range);
  account_.add(event);
}

void AccountFeed::add_replay(const proto::Launch& launch, uint32_t graph_launch, const KernelName* kernel) {
  const uint32_t capture = site_cost_of(launch.captured_site, {Operation::kCapture});
  account::SiteCosts& costs = account_.site_costs();
  if (costs[capture].replayed_launches == 0) source_->process->note_kernel(launch.captured_site, kernel);
  for (const uint32_t place : {graph_launch, capture}) {
    ++costs[place].replayed_launches;
    costs[place].replayed_ns += launch.is(wire::LAUNCH_UNTIMED) ? 0 : launch.duration_ns;
  }
}

void AccountFeed::add(const proto::Launch& launch) {
  if ((launch.flags & wire::LAUNCH_LIGHT) != 0) {
    coverage_.has_all_times = false;
    return;
  }
  const Source::Configuration& configuration = source_->ids.configurations.at(launch.configuration);
  if (launch.is(wire::LAUNCH_IN_SAMPLED_GRAPH)) {
    if (configuration.communicates) coverage_.knows_communication = false;
    return source_->process->note_kernel(launch.captured_site, configuration.entry->launch.name.get());
  }
  const bool is_in_graph = (launch.flags & wire::LAUNCH_IN_GRAPH) != 0;
  const uint32_t place =
      site_cost_of(launch.site, {is_in_graph ? Operation::kGraphLaunch : Operation::kLaunch},
                   configuration.entry->launch.name.get());
  const bool autotunes = std::exchange(expects_candidate_, clears_cache_for_candidate(*source_, launch)) ||
                         is_autotuning(*source_, launch);
  if (autotunes) account_.site_costs()[place].is_autotuning = true;
  if (launch.captured_site != 0) add_replay(launch, place, configuration.entry->launch.name.get());
  add_work(launch,
           {.bytes = launch.configuration,
            .site_cost = place,
            .key = key_of(configuration.kernel, account_.site_costs()[place].key),
            .device = configuration.gpu,
            .is_in_graph = is_in_graph,
            .is_autotuning = autotunes,
            .communicates = configuration.communicates},
           (launch.flags & wire::LAUNCH_UNTIMED) == 0);
}

void AccountFeed::add(const wire::GraphLaunch& graph) {
  if (graph.device() == 0) return;
  add_work(proto::Launch{.start_ns = graph.start_ns(),
                         .duration_ns = graph.duration_ns(),
                         .range = graph.range(),
                         .host_ns = graph.host_ns(),
                         .thread = graph.thread(),
                         .call_ns = graph.call_ns()},
           {.bytes = graph.kernels(),
            .site_cost = site_cost_of(graph.site(), {Operation::kGraphLaunch}),
            .key = key_of(graph.graph(), graph.site()),
            .device = source_->ids.devices.at(graph.device()).ordinal,
            .kind = Event::Kind::kGraph,
            .is_in_graph = true},
           graph.has_duration_ns());
}

void AccountFeed::add(const proto::Transfer& transfer) {
  if (transfer.is(wire::TRANSFER_MAYBE_PINNED)) coverage_.knows_pinned_memory = false;
  if ((transfer.flags & wire::TRANSFER_IN_SAMPLED_GRAPH) != 0) return;
  const uint32_t place = site_cost_of(transfer.site, operation_of(transfer));
  const uint32_t code = account_.site_costs()[place].key;
  add_work(transfer,
           {.bytes = transfer.bytes,
            .site_cost = place,
            .key = key_of(~static_cast<uint64_t>(transfer.kind), code != 0 ? code : transfer.bytes),
            .device = source_->ids.devices.at(transfer.device).ordinal,
            .kind = Event::Kind::kCopy,
            .is_repeated = (transfer.flags & wire::TRANSFER_REPEATED) != 0,
            .more_copies = std::min(transfer.more_copies, Event::kMostMoreCopies) & Event::kMostMoreCopies},
           (transfer.flags & wire::TRANSFER_UNTIMED) == 0);
}

void AccountFeed::add(const proto::Call& call) {
  Event event{.start_ns = call.start_ns,
              .end_ns = end_of(call.start_ns, call.duration_ns),
              .thread = call.thread,
              .kind = Event::Kind::kCall};
  switch (call.kind) {
    case wire::CALL_WAIT: event.site_cost = site_cost_of(call.site, {Operation::kWait}); break;
    case wire::CALL_ALLOCATE:
    case wire::CALL_FREE: event.site_cost = site_cost_of(call.site, {Operation::kAllocation}); break;
    case wire::CALL_LOAD: event.site_cost = site_cost_of(call.site, {Operation::kLoad}); break;
    case wire::CALL_CAPTURED: event.site_cost = site_cost_of(call.site, {Operation::kCapture}); break;
    case wire::CALL_HOST_FUNCTION:
      event.site_cost = site_cost_of(call.site, {Operation::kHostFunction});
      break;
    case wire::CALL_HELD: event.kind = Event::Kind::kHeld; break;
    // A kind from a later release explains nothing here.
    default: event.kind = Event::Kind::kUnrecorded;
  }
  account_.add(event);
}

void AccountFeed::add(const proto::HostSample& sample) {
  const Event event = Event::of(sample);
  account_.add(event);
  const CallPath* path = source_->process->site(sample.site).path;
  if (path == nullptr || !path->waits_for_gpu) return;
  const uint64_t duration_ns = uint64_t{sample.count} * std::min(sample.period_us, kLongestPeriodUs) * 1000;
  account_.add({.start_ns = event.end_ns - std::min(event.end_ns, duration_ns),
                .end_ns = event.end_ns,
                .thread = sample.thread,
                .site_cost = site_cost_of(sample.site, {Operation::kSampledWait}),
                .kind = Event::Kind::kCall});
}

void AccountFeed::add(const proto::Span& span) {
  account_.add({.start_ns = span.start_ns,
                .end_ns = end_of(span.start_ns, span.duration_ns),
                .thread = span.thread,
                .range = range_of(span.range),
                .kind = Event::Kind::kSpan});
}

}  // namespace warpwise::reporter
