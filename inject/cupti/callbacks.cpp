#include "inject/cupti/callbacks.h"

#include "inject/call_stack.h"
#include "inject/interposer/light.h"

namespace warpwise::inject::cupti {
namespace {

using Role = Callbacks::Role;

// cuDNN and cuBLAS map host memory for themselves, and none of their kernels waits on it.
void note_mapped_memory(Counters& counters, const std::string& through) {
  if (counters.is_on() && !is_called_from("libcudnn") && !is_called_from("libcublas")) {
    counters.hazard("lets the GPU watch memory that the host writes (" + through + ")");
  }
}

// By name, because each function has several ids: one for each version and its _ptsz twin.
Role role_of(std::string_view name) {
  name = name.substr(0, name.find('_'));
  constexpr std::pair<std::string_view, Role> kExact[] = {
      {"cuLaunchKernel", Role::kLaunch},
      {"cuLaunchCooperativeKernel", Role::kLaunchCooperative},
      {"cuLaunchKernelEx", Role::kLaunchEx},
      {"cuGraphLaunch", Role::kGraphLaunch},
      {"cuStreamEndCapture", Role::kEndCapture},
      {"cuProfilerStart", Role::kProfilerStart},
      {"cuProfilerStop", Role::kProfilerStop},
      {"cuModuleUnload", Role::kUnload},
      {"cuLibraryUnload", Role::kUnload},
      {"cuStreamDestroy", Role::kStreamDestroy},
      {"cuGreenCtxDestroy", Role::kStreamDestroy},
      {"cuCtxEnablePeerAccess", Role::kSharing},
      {"cuMemHostGetDevicePointer", Role::kWaiting}};
  constexpr std::pair<std::string_view, Role> kPrefixes[] = {{"cuGraphInstantiate", Role::kGraphInstantiate},
                                                             {"cuMemcpy", Role::kTransfer},
                                                             {"cuMemset", Role::kTransfer},
                                                             {"cuStreamBeginCapture", Role::kBeginCapture},
                                                             {"cuIpc", Role::kSharing},
                                                             {"cuMemExportTo", Role::kSharing},
                                                             {"cuMemImportFrom", Role::kSharing},
                                                             {"cuMemPoolExport", Role::kSharing},
                                                             {"cuMemPoolImport", Role::kSharing},
                                                             {"cuMulticastCreate", Role::kSharing},
                                                             {"cuStreamWaitValue", Role::kWaiting},
                                                             {"cuStreamWriteValue", Role::kWaiting},
                                                             {"cuStreamBatchMemOp", Role::kWaiting}};
  for (const auto& [known, role] : kExact) {
    if (name == known) return role;
  }
  for (const auto& [prefix, role] : kPrefixes) {
    if (name.starts_with(prefix)) return role;
  }
  return Role::kNone;
}

bool submits(Role role) {
  return role == Role::kLaunch || role == Role::kLaunchCooperative || role == Role::kLaunchEx ||
         role == Role::kGraphLaunch || role == Role::kTransfer;
}

template <typename Parameters>
const Parameters& parameters_of(const CUpti_CallbackData& data) {
  return *static_cast<const Parameters*>(data.functionParams);
}

template <typename Parameters>
LaunchCall plain_call(const CUpti_CallbackData& data, bool per_thread, bool cooperative) {
  const auto& parameters = parameters_of<Parameters>(data);
  LaunchCall call{parameters.f, shape_of(parameters), explicit_stream(parameters.hStream, per_thread)};
  call.shape.cooperative = cooperative;
  return call;
}

std::optional<LaunchCall> launch_call(Role role, bool per_thread, const CUpti_CallbackData& data) {
  if (role == Role::kLaunch) return plain_call<cuLaunchKernel_params>(data, per_thread, false);
  if (role == Role::kLaunchCooperative)
    return plain_call<cuLaunchCooperativeKernel_params>(data, per_thread, true);
  if (role != Role::kLaunchEx) return std::nullopt;
  const auto& parameters = parameters_of<cuLaunchKernelEx_params>(data);
  return parameters.config == nullptr ? std::nullopt
                                      : std::optional(call_of(*parameters.config, parameters.f, per_thread));
}

// The call between its two callbacks. It has no destructor, since launches go on while a thread exits.
struct OpenCall {
  uint32_t depth = 0;  // the driver may make calls of its own inside
  std::optional<LaunchCall> launch;
  Submission submission;
  LightCall* light = nullptr;
  bool is_claimed = false;
  bool is_gated = false;
  bool is_measured = false;
};
constinit thread_local OpenCall open_call;

// The context that a stream was found to have while `current` was the thread's.
struct KnownStream {
  uint64_t epoch = 0;
  CUstream stream = nullptr;
  CUcontext current = nullptr;
  CUcontext context = nullptr;
};
constinit thread_local std::array<KnownStream, 16> known_streams;

}  // namespace

void Callbacks::subscribe() {
  api_.check(api_.subscribe(&subscriber_, on_callback, this), "subscribe");
  for (uint32_t id = 1; id < functions_.size(); ++id) {
    const char* name = nullptr;
    if (api_.get_callback_name(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS || name == nullptr)
      continue;
    functions_[id] = {role_of(name), std::string_view(name).ends_with("_ptsz")};
    if (functions_[id].role == Role::kNone) continue;
    api_.check(api_.enable_callback(1, subscriber_, CUPTI_CB_DOMAIN_DRIVER_API, id), "enable a callback");
  }
  api_.check(api_.enable_callback(1, subscriber_, CUPTI_CB_DOMAIN_RESOURCE,
                                  CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING),
             "enable a callback");
  // The runtime asks the driver to map all pinned memory, so only its own call shows what the application
  // meant.
  api_.check(api_.enable_callback(1, subscriber_, CUPTI_CB_DOMAIN_RUNTIME_API,
                                  CUPTI_RUNTIME_TRACE_CBID_cudaHostAlloc_v3020),
             "enable a callback");
}

void Callbacks::unsubscribe() {
  if (subscriber_ != nullptr) api_.unsubscribe(std::exchange(subscriber_, nullptr));
}

bool Callbacks::is_subscribed() const {
  uint32_t enabled = 0;
  api_.get_callback_state(&enabled, subscriber_, CUPTI_CB_DOMAIN_RESOURCE,
                          CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
  return enabled != 0;
}

void Callbacks::on_callback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  auto& callbacks = *static_cast<Callbacks*>(self);
  // A call that was begun must be ended, or the gate would stay closed.
  if (thread_state.in_library || (Session::active() == nullptr && open_call.depth == 0)) return;
  shielded(callbacks.session_, [&] {
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
      callbacks.on_resource(id, *static_cast<const CUpti_ResourceData*>(data));
    } else if (const auto& call = *static_cast<const CUpti_CallbackData*>(data);
               domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
      if (call.callbackSite == CUPTI_API_ENTER &&
          (parameters_of<cudaHostAlloc_v3020_params>(call).flags & cudaHostAllocMapped) != 0) {
        note_mapped_memory(callbacks.counters_, "cudaHostAllocMapped");
      }
    } else if (call.callbackSite == CUPTI_API_ENTER) {
      callbacks.on_enter(callbacks.functions_.at(id), call);
    } else {
      callbacks.on_exit(callbacks.functions_.at(id), call);
    }
  });
}

void Callbacks::on_resource(CUpti_CallbackId id, const CUpti_ResourceData& data) {
  if (id != CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) return;
  counters_.release(data.context);
  session_.sampler.release(data.context);
  session_.handles.forget_context(data.context);
}

void Callbacks::on_enter(Function function, const CUpti_CallbackData& data) {
  if (submits(function.role)) {
    if (open_call.depth++ == 0) enter_submission(function, data);
    return;
  }

  switch (function.role) {
    case Role::kBeginCapture: counters_.gate().enter(); break;
    case Role::kProfilerStart: session_.window.profiler_started(true); break;
    case Role::kProfilerStop: session_.window.profiler_started(false); break;
    case Role::kUnload: session_.handles.forget_functions(); break;
    case Role::kStreamDestroy: ++process_state.epoch; break;
    case Role::kSharing:
      counters_.hazard(std::string("shares memory with another process or GPU (") + data.functionName + ")");
      break;
    case Role::kWaiting: note_mapped_memory(counters_, data.functionName); break;
    default: break;
  }
}

void Callbacks::on_exit(Function function, const CUpti_CallbackData& data) {
  const CUresult result = *static_cast<const CUresult*>(data.functionReturnValue);
  if (submits(function.role)) {
    if (open_call.depth > 0 && --open_call.depth == 0) exit_submission(data, result);
  } else if (function.role == Role::kBeginCapture) {
    if (result == CUDA_SUCCESS) counters_.gate().capture_began();
    counters_.gate().leave();
  } else if (function.role == Role::kEndCapture) {
    if (ends_capture(result)) counters_.gate().capture_ended();
  } else if (function.role == Role::kGraphInstantiate && result == CUDA_SUCCESS && !thread_state.in_hook) {
    // Every version starts with these two parameters.
    const auto& parameters = parameters_of<cuGraphInstantiateWithFlags_params>(data);
    session_.graphs.instantiated(*parameters.phGraphExec, parameters.hGraph);
  }
}

// Each question to the driver passes through CUPTI, so a launch asks none while no stream is being captured.
Submission Callbacks::observe_known_stream(CUstream stream, CUcontext current) {
  const uint64_t epoch = process_state.epoch.load(std::memory_order_acquire);
  KnownStream& known = known_streams[hash_of(nullptr, stream, {}) % known_streams.size()];
  if (known.epoch == epoch && known.stream == stream && known.current == current &&
      !counters_.gate().has_captures()) [[likely]] {
    return {.stream = stream, .context = known.context, .executes = true};
  }
  const Submission submission = observe_stream(session_, stream, counters_.gate().has_captures());
  if (submission.context != nullptr) known = {epoch, stream, current, submission.context};
  return submission;
}

void Callbacks::enter_submission(Function function, const CUpti_CallbackData& data) {
  OpenCall& call = open_call;
  call = {.depth = 1, .launch = launch_call(function.role, function.per_thread, data)};
  const auto* graph =
      function.role == Role::kGraphLaunch ? &parameters_of<cuGraphLaunch_params>(data) : nullptr;
  CUstream graph_stream = graph == nullptr ? nullptr : explicit_stream(graph->hStream, function.per_thread);

  if (session_.is_light()) {
    // Tracing may still be on for a moment, and the launch must not count twice.
    activity_.calls().put(data.correlationId, {});
    if (thread_state.in_hook) return;
    if (call.launch) call.light = new LightCall(session_, *call.launch, true);
    if (graph != nullptr) call.light = new LightCall(session_, graph->hGraph, graph_stream, true);
    return;
  }

  thread_state.claimed = true;
  activity_.calls().prefetch(data.correlationId);
  activity_.name_context(data.contextUid, data.context);
  if (call.launch) {
    call.submission = observe_known_stream(call.launch->stream, data.context);
    observe_kernel(session_, *call.launch, call.submission);
  } else if (graph != nullptr) {
    call.submission = observe_graph_launch(session_, graph_stream);
  } else {
    const uint64_t call_ns = now_ns();
    call.submission = {.executes = true, .in_window = session_.window.is_open(call_ns), .call_ns = call_ns};
  }
  call.is_claimed = true;
  if (call.launch && call.submission.executes) activity_.expect_launch();
  const bool is_wanted = counters_.wants(call.submission);
  call.is_measured = is_wanted && counters_.begin(call.submission);
  call.is_gated = !call.is_measured && counters_.is_on();
  const bool is_held = call.is_gated && !counters_.gate().try_enter();
  if (is_held) counters_.gate().enter();
  if (is_wanted || is_held) call.submission.call_ns = now_ns();
  activity_.calls().put(data.correlationId, {.configuration = call.submission.configuration,
                                             .call_ns = call.submission.call_ns,
                                             .range = call.submission.range,
                                             .is_recorded = call.submission.is_recorded(),
                                             .is_serialised = call.is_measured});
}

void Callbacks::exit_submission(const CUpti_CallbackData& data, CUresult result) {
  const OpenCall& call = open_call;
  if (call.light != nullptr) std::unique_ptr<LightCall>(call.light)->finish(result);
  if (!call.is_claimed) return;
  activity_.calls().returned(data.correlationId, ns_since(call.submission.call_ns));
  if (call.is_measured) counters_.end(call.submission);
  if (call.is_gated) counters_.gate().leave();
  if (call.launch && result != CUDA_SUCCESS) {
    if (call.submission.executes) activity_.retract_launch();
    record_rejection(session_, *call.launch, call.submission, result);
  }
}

}  // namespace warpwise::inject::cupti
