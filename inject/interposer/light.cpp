#include "inject/interposer/light.h"

#include "inject/driver.h"

namespace warpwise::inject {

LightCall::LightCall(Session& session, const LaunchCall& call, bool may_sample)
    : session_(session), call_(call), submission_(observe_launch(session, call)) {
  if (may_sample && submission_.is_recorded() && submission_.configuration != nullptr) {
    // Lanes rely on the hooks to learn what has changed, and CUDA_PROFILE times every launch.
    if (thread_state.in_hook && !session.settings.log) lane_ = session.lanes.own();
    if (lane_ != nullptr) lane_->known().settle(KnownLaunches::key_of(call, lane_->context_for(*call_)));
    // A configuration lives for ever, so nothing needs to own its clock.
    sample_ = session.sampler.begin(submission_.context, submission_.stream,
                                    {std::shared_ptr<void>(), &submission_.configuration->sampling});
    if (sample_) submission_.call_ns = now_ns();
  }
}

LightCall::LightCall(Session& session, CUgraphExec executable, CUstream stream, bool may_sample)
    : session_(session),
      graph_(session.graphs.find(executable)),
      submission_(observe_graph_launch(session, stream)) {
  if (may_sample && submission_.is_recorded() && graph_) {
    sample_ = session.sampler.begin(submission_.context, submission_.stream, {graph_, &graph_->sampling});
  }
}

void LightCall::finish(CUresult result) {
  if (result != CUDA_SUCCESS) {
    if (sample_) session_.sampler.cancel(*sample_);
    if (call_) record_rejection(session_, *call_, submission_, result);
    return;
  }
  if (!submission_.is_recorded()) return;

  unsigned long long stream = 0;
  driver().stream_get_id(submission_.stream, &stream);
  const Event event{.flags = kLight | kUntimed,
                    .range = submission_.range,
                    .configuration = submission_.configuration,
                    .stream = stream,
                    .start_ns = submission_.call_ns,
                    .host_ns = ns_since(submission_.call_ns)};
  if (call_) {
    record(event);
    if (lane_ != nullptr && may_remember_)
      lane_->known().remember(*call_, lane_->context_for(*call_), submission_.configuration, stream, epoch_);
  } else {
    record_graph(event);
  }
}

void LightCall::record(const Event& event) {
  if (sample_) {
    session_.sampler.end(std::move(*sample_), submission_.stream, event);
  } else {
    session_.queue.push(event);
  }
}

void LightCall::record_graph(Event event) {
  if (!graph_) {
    session_.catalog.note(Note::kIncomplete,
                          "a graph was launched whose kernels are unknown, so they are missing");
    return;
  }
  if (graph_->has_conditionals) {
    session_.catalog.note(Note::kGeneral,
                          "a graph has conditional nodes, whose kernels the light mode cannot count; the "
                          "graph's time includes them");
  }
  std::vector<Event> kernels;
  kernels.reserve(graph_->kernels.size());
  for (const Graphs::Node& node : graph_->kernels) {
    if (!node.enabled) continue;
    kernels.push_back(event);
    kernels.back().flags |= kInGraph;
    kernels.back().configuration = node.configuration;
  }
  event.kind = Event::Kind::kGraph;
  event.graph = graph_->id;
  event.graph_kernels = static_cast<uint32_t>(kernels.size());
  record(event);
  session_.queue.push(kernels);
}

}  // namespace warpwise::inject
