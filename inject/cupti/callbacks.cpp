#include "inject/cupti/callbacks.h"

#include <cstring>

#include "inject/calls/bookkeeping.h"
#include "inject/calls/light_call.h"
#include "inject/platform/id_cache.h"
#include "inject/platform/per_thread.h"
#include "inject/stacks/cudnn_search.h"

namespace warpwise::inject::cupti {
namespace {

bool submits(Role role) {
  return role == Role::kLaunch || role == Role::kLaunchCooperative || role == Role::kLaunchEx ||
         role == Role::kGraphLaunch || role == Role::kTransfer;
}

// Of the calls that are not recorded as work.
bool is_gated(Role role) {
  return role == Role::kOtherWork || role == Role::kStreamWait || role == Role::kBeginCapture;
}

bool is_of_module(CUpti_CallbackId resource) {
  return resource == CUPTI_CBID_RESOURCE_MODULE_LOADED ||
         resource == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING;
}

template <typename Parameters>
void read_plain_launch(const CUpti_CallbackData& data, bool per_thread, bool cooperative, LaunchCall& call) {
  const auto& parameters = parameters_of<Parameters>(data);
  call.function = parameters.f;
  call.shape = shape_of(parameters);
  call.shape.cooperative = cooperative;
  call.stream = explicit_stream(parameters.hStream, per_thread);
}

// Returns whether the call launches a kernel.
bool read_launch(Role role, bool per_thread, const CUpti_CallbackData& data, LaunchCall& call) {
  if (role == Role::kLaunch) {
    read_plain_launch<cuLaunchKernel_params>(data, per_thread, false, call);
  } else if (role == Role::kLaunchCooperative) {
    read_plain_launch<cuLaunchCooperativeKernel_params>(data, per_thread, true, call);
  } else if (role == Role::kLaunchEx && parameters_of<cuLaunchKernelEx_params>(data).config != nullptr) {
    const auto& parameters = parameters_of<cuLaunchKernelEx_params>(data);
    call = call_of(*parameters.config, parameters.f, per_thread);
  } else {
    return false;
  }
  return true;
}

CUstream graph_stream(bool per_thread, const CUpti_CallbackData& data) {
  return explicit_stream(parameters_of<cuGraphLaunch_params>(data).hStream, per_thread);
}

}  // namespace

struct Callbacks::Thread {
  // The context that a stream was found to have while `current` was the thread's.
  struct KnownStream {
    uint64_t epoch = 0;
    CUstream stream = nullptr;
    CUcontext current = nullptr;
    CUcontext context = nullptr;
  };

  uint32_t number = 0;
  uint32_t named_context = 0;
  // The call between its two callbacks.
  uint32_t depth = 0;  // the driver may make calls of its own inside
  bool is_launch = false;
  bool is_claimed = false;
  bool is_gated = false;
  bool is_other_call_gated = false;
  LightCall* light = nullptr;
  LaunchCall launch;
  Submission submission;

  CudnnSearch cudnn_search;
  std::array<KnownStream, 16> streams{};
  // The call that is being timed and submits no work.
  uint32_t timed_depth = 0;
  uint64_t timed_from_ns = 0;
  Role timed_role = Role::kNone;
  // A hash of the addresses of the last copy, by site.
  std::array<uint64_t, 4096> copies{};

  bool repeats_copy(uint32_t site, const CUpti_CallbackData& data) {
    if (data.functionParams == nullptr) return false;
    std::array<uint64_t, 2> addresses{};
    std::memcpy(addresses.data(), data.functionParams, sizeof addresses);
    const uint64_t hash = mixed(mixed(site, addresses[0]), addresses[1]);
    return std::exchange(copies[site % copies.size()], hash) == hash;
  }
};

void Callbacks::subscribe() {
  api_.check(api_.subscribe(&subscriber_, on_callback, this), "subscribe");
  for (uint32_t id = 1; id < functions_.size(); ++id) {
    const char* name = nullptr;
    if (api_.get_callback_name(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS || name == nullptr)
      continue;
    functions_[id] = driver_function(name);
    if (!functions_[id].is_wanted() ||
        (functions_[id].role == Role::kGraphChange && !recording_.settings.samples_graphs) ||
        (functions_[id].is_only_for_counters() && !counters_.is_on()))
      continue;
    api_.check(api_.enable_callback(1, subscriber_, CUPTI_CB_DOMAIN_DRIVER_API, id), "enable a callback");
  }
  for (const CUpti_CallbackId id :
       {CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
        CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, CUPTI_CBID_RESOURCE_MODULE_LOADED,
        CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING}) {
    if (is_of_module(id) && !counters_.sampler().is_on()) continue;
    api_.check(api_.enable_callback(1, subscriber_, CUPTI_CB_DOMAIN_RESOURCE, id), "enable a callback");
  }
}

// CUPTI does not let the calls that read and set a callback's state overlap.
template <typename Work>
bool Callbacks::try_alone(Work work) {
  if (is_busy_.test_and_set()) return false;
  work();
  is_busy_.clear();
  return true;
}

void Callbacks::unsubscribe() {
  const auto end = [this] {
    if (subscriber_ != nullptr) api_.unsubscribe(std::exchange(subscriber_, nullptr));
  };
  wait_for(kSecond, [&] { return try_alone(end); });
}

bool Callbacks::is_subscribed() {
  uint32_t enabled = 1;
  try_alone([&] {
    enabled = 0;
    api_.get_callback_state(&enabled, subscriber_, CUPTI_CB_DOMAIN_RESOURCE,
                            CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
  });
  if (enabled != 0) switch_look_ups();  // in case a thread could not
  return enabled != 0;
}

[[gnu::hot]] void Callbacks::on_callback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                         const void* data) {
  auto& callbacks = *static_cast<Callbacks*>(self);
  const Thread* thread = PerThread<Thread>::find();
  // A call that was begun must be ended, or the gate would stay closed.
  const bool is_in_call = thread != nullptr && (thread->depth > 0 || thread->is_other_call_gated);
  // The library instantiates graphs too, for sampling and for a plan, and asking about a kernel loads it.
  const bool concerns_library =
      domain == CUPTI_CB_DOMAIN_RESOURCE && (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED || is_of_module(id));
  if ((thread_state.in_library && !concerns_library) || (!is_in_call && Recording::active() == nullptr))
    return;
  const auto anchor = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  run_guarded(callbacks.recording_, [&] {
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API) [[likely]] {
      callbacks.on_driver_call(callbacks.functions_.at(id), *static_cast<const CUpti_CallbackData*>(data),
                               anchor);
    } else if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
      callbacks.on_resource(id, *static_cast<const CUpti_ResourceData*>(data));
    }
  });
}

[[gnu::always_inline]] inline void Callbacks::on_driver_call(Function function,
                                                             const CUpti_CallbackData& data,
                                                             uintptr_t anchor) {
  const bool enters = data.callbackSite == CUPTI_API_ENTER;
  if (!submits(function.role)) [[unlikely]]
    return on_other_call(function, data, anchor);
  Thread& thread = PerThread<Thread>::own();
  if (!enters) {
    if (thread.depth > 0 && --thread.depth == 0) exit_submission(thread, data);
    if (function.role == Role::kGraphLaunch) memory_calls_.after_graph_launch(data.context, anchor);
  } else if (thread.depth++ == 0) {
    thread.is_claimed = false;
    thread.is_launch = read_launch(function.role, function.per_thread, data, thread.launch);
    if (recording_.is_light()) [[unlikely]]
      return enter_light(thread, function, data);
    thread_state.claimed = true;
    enter_submission(thread, function, data, anchor);
  }
}

void Callbacks::on_other_call(Function function, const CUpti_CallbackData& data, uintptr_t anchor) {
  Thread& thread = PerThread<Thread>::own();
  const bool is_timed = function.timed_as != wire::CALL_OTHER && thread.depth == 0;
  if (data.callbackSite == CUPTI_API_ENTER) {
    on_enter(thread, function, data);
    memory_calls_.enter(function.memory, data);
    // The end of a look-up goes unseen if another thread turns its callback off meanwhile.
    if (is_timed && thread.timed_role == Role::kLookUp) thread.timed_depth = 0;
    if (is_timed && thread.timed_depth++ == 0) {
      thread.timed_from_ns = now_ns();
      thread.timed_role = function.role;
    }
    return;
  }
  if (is_timed && thread.timed_depth > 0 && --thread.timed_depth == 0) {
    const uint64_t end_ns = now_ns();
    const bool is_look_up = proto::is_only_look_up(function.timed_as, end_ns - thread.timed_from_ns);
    if (function.timed_as == wire::CALL_LOAD) follow_look_ups(is_look_up);
    if (!is_look_up && !recording_.is_light() && recording_.window.is_open(end_ns)) {
      thread_state.site = find_caller(recording_, anchor, nullptr).site;
      recording_.record_call(function.timed_as, thread.timed_from_ns, end_ns);
    }
  }
  memory_calls_.exit(function.memory, function.per_thread, data, anchor);
  if (function.role == Role::kElapsedTime && !recording_.is_light())
    thread.cudnn_search.elapsed_time_read(recording_.catalog, find_caller(recording_, anchor, nullptr).site);
  on_exit(thread, function, data);
}

// cuDNN and cuBLAS ask for a kernel's function before each launch, which loads it the first time. A callback
// for each would add to every step, so after many that load nothing there is none until something else is
// loaded.
void Callbacks::follow_look_ups(bool is_quick) {
  if (is_quick) ++quick_look_ups_;
  if (!is_quick) quick_look_ups_ = 0;
  switch_look_ups();
}

void Callbacks::switch_look_ups() {
  constexpr uint32_t kMaxQuickLookUps = 2000;
  const bool are_wanted = quick_look_ups_ < kMaxQuickLookUps;
  if (are_wanted == has_look_ups_) return;
  try_alone([&] {
    if (subscriber_ == nullptr) return;
    api_.enable_callback(are_wanted ? 1 : 0, subscriber_, CUPTI_CB_DOMAIN_DRIVER_API,
                         CUPTI_DRIVER_TRACE_CBID_cuKernelGetFunction);
    has_look_ups_ = are_wanted;
  });
}

void Callbacks::on_resource(CUpti_CallbackId id, const CUpti_ResourceData& data) {
  if (is_of_module(id)) {
    const auto& module = *static_cast<const CUpti_ModuleResourceData*>(data.resourceDescriptor);
    SampleResolver& resolver = counters_.sampler().resolver();
    if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) return resolver.unloaded(module.moduleId);
    if (module.pCubin != nullptr && counters_.sampler().is_on())
      resolver.loaded(module.moduleId, {module.pCubin, module.cubinSize});
    return;
  }
  if (id != CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
    return on_graph_node(id, *static_cast<const CUpti_GraphData*>(data.resourceDescriptor));
  counters_.release(data.context);
  memory_calls_.before_context_destroy(data.context);
  before_context_destroy(features_, data.context);
}

// A captured launch creates its node between its own two callbacks.
void Callbacks::on_graph_node(CUpti_CallbackId id, const CUpti_GraphData& data) {
  const auto id_of_node = [this](CUgraphNode node) {
    uint64_t node_id = 0;
    return api_.get_graph_node_id(node, &node_id) == CUPTI_SUCCESS ? node_id : 0;
  };
  if (data.nodeType == CU_GRAPH_NODE_TYPE_MEM_ALLOC) memory_calls_.expect_graph_memory();
  if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED)
    return activity_.captured_sites().add_copy(id_of_node(data.originalNode), id_of_node(data.node));
  const Thread& thread = PerThread<Thread>::own();
  const Configuration* configuration = thread.submission.configuration;
  if (thread.depth == 0 || !thread.is_claimed || configuration == nullptr) return;
  if (const uint64_t node = id_of_node(data.node); node != 0)
    activity_.captured_sites().add(node, thread_state.site, configuration->kernel);
}

void Callbacks::on_enter(Thread& thread, Function function, const CUpti_CallbackData& data) {
  if (function.role == Role::kGraphInstantiate && thread.depth == 0) counters_.before_graph(data.context);
  if (is_gated(function.role) && counters_.is_on() && thread.depth == 0 && !thread.is_other_call_gated) {
    const Submission work{.executes = function.role != Role::kStreamWait, .call_ns = now_ns()};
    thread.is_other_call_gated = true;
    if (counters_.enter(work, 0).was_held) recording_.record_hold(work.call_ns);
  }
  switch (function.role) {
    case Role::kBeginCapture:
      if (!thread_state.in_hook) before_capture();
      break;
    case Role::kProfilerStart:
      recording_.start_capture_range();
      if (features_.memory.has_seen_allocations()) features_.memory.note({});
      break;
    case Role::kProfilerStop: recording_.stop_capture_range(); break;
    case Role::kGraphInstantiate:
    case Role::kGraphChange:
      if (!thread_state.in_graph_sampler) features_.graph_sampler.note_bypass();
      break;
    case Role::kUnload: before_module_unload(recording_); break;
    case Role::kStreamDestroy: before_stream_destroy(); break;
    case Role::kContextCreate: counters_.before_context(); break;
    // Every version starts with the event.
    case Role::kEventRecord:
      if (thread.depth == 0 && !thread.is_other_call_gated)
        counters_.before_event(parameters_of<cuEventRecord_params>(data).hEvent, data.context);
      break;
    case Role::kEventDestroy:
      thread.cudnn_search.event_destroyed();
      counters_.timers().destroyed(parameters_of<cuEventDestroy_v2_params>(data).hEvent);
      break;
    default: break;
  }
}

void Callbacks::on_exit(Thread& thread, Function function, const CUpti_CallbackData& data) {
  const CUresult result = result_of(data);
  if (is_gated(function.role) && std::exchange(thread.is_other_call_gated, false)) counters_.gate().leave();
  if (function.role == Role::kContextCreate) counters_.after_context();
  if (function.role == Role::kEventCreate && result == CUDA_SUCCESS) {
    const auto& parameters = parameters_of<cuEventCreate_params>(data);
    counters_.timers().created(*parameters.phEvent, parameters.Flags);
  }
  if (function.role == Role::kElapsedTime && result == CUDA_SUCCESS) counters_.timers().elapsed_time_read();
  if (function.timed_as == wire::CALL_WAIT) counters_.timers().synchronised();
  const bool may_have_waited = function.timed_as == wire::CALL_WAIT || function.timed_as == wire::CALL_FREE ||
                               function.role == Role::kElapsedTime;
  if (may_have_waited && thread.depth == 0) counters_.after_wait();
  if (thread_state.in_hook) return;  // The hook does this bookkeeping itself.
  if (function.role == Role::kBeginCapture) after_capture_begin(result);
  if (function.role == Role::kEndCapture) after_capture_end(result);
  if (function.role == Role::kGraphInstantiate && result == CUDA_SUCCESS) {
    // Every version starts with these two parameters.
    const auto& parameters = parameters_of<cuGraphInstantiateWithFlags_params>(data);
    after_graph_instantiate(recording_, *parameters.phGraphExec);
    Graph graph = read_graph(parameters.hGraph);
    for (GraphKernel& kernel : graph.kernels) define_configuration(recording_, kernel);
    executable_graphs().add(*parameters.phGraphExec, std::move(graph));
  }
}

void Callbacks::enter_light(Thread& thread, Function function, const CUpti_CallbackData& data) {
  // Tracing may still be on for a moment, and the launch must not count twice.
  activity_.calls().put(data.correlationId, {});
  if (thread_state.in_hook) return;
  if (thread.is_launch) thread.light = new LightCall(features_, thread.launch, true);
  if (function.role == Role::kGraphLaunch) {
    thread.light = new LightCall(features_, parameters_of<cuGraphLaunch_params>(data).hGraph,
                                 graph_stream(function.per_thread, data), true);
  }
}

// CUPTI slows every driver call, so a stream's context is cached. While any stream is being captured, each
// launch must still ask whether its own is.
[[gnu::always_inline]] inline void Callbacks::observe_known_stream(Thread& thread, CUcontext current) {
  CUstream stream = thread.launch.stream;
  const uint64_t epoch = process_state.epoch.load(std::memory_order_acquire);
  Thread::KnownStream& known = thread.streams[hash_of(nullptr, stream, {}) % thread.streams.size()];
  if (known.epoch == epoch && known.stream == stream && known.current == current && !has_captures())
      [[likely]] {
    thread.submission = {.stream = stream, .context = known.context, .executes = true};
    return;
  }
  thread.submission = observe_stream(recording_, stream);
  if (thread.submission.context != nullptr) known = {epoch, stream, current, thread.submission.context};
}

[[gnu::always_inline]] inline void Callbacks::observe(Thread& thread, Function function,
                                                      const CUpti_CallbackData& data) {
  if (thread.named_context != data.contextUid && data.context != nullptr) {
    thread.named_context = data.contextUid;
    activity_.name_context(data.contextUid, data.context);
  }
  if (thread.is_launch) {
    observe_known_stream(thread, data.context);
    observe_kernel(recording_, thread.launch, thread.submission);
  } else if (function.role == Role::kGraphLaunch) {
    if (!thread_state.in_graph_sampler) features_.graph_sampler.note_bypass();
    thread.submission = observe_graph_launch(recording_, graph_stream(function.per_thread, data));
    if (thread.submission.is_recorded()) features_.graph_sampler.record_launch(data.correlationId);
  } else {
    thread.submission = {.executes = true};
    stamp(recording_, thread.submission);
  }
}

[[gnu::always_inline]] inline void Callbacks::enter_submission(Thread& thread, Function function,
                                                               const CUpti_CallbackData& data,
                                                               uintptr_t anchor) {
  activity_.calls().prefetch(data.correlationId);
  if (thread.number == 0) [[unlikely]] {
    thread.number = ++threads_;
    // PyTorch's backward pass has a thread of its own, which takes turns with the first.
    if (thread.number > 2) counters_.note_many_threads();
  }
  Caller caller = find_caller(recording_, anchor, thread.is_launch ? thread.launch.function : nullptr);
  thread_state.site = caller.site = thread.cudnn_search.site_of_work(recording_.catalog, caller.site);
  observe(thread, function, data);
  Submission& submission = thread.submission;
  if (caller.outer_range != 0)
    submission.range = current_range_within(recording_.catalog, caller.outer_range);
  if (function.is_blocking_copy && parameters_of<cuMemcpyDtoH_v2_params>(data).ByteCount > 0 &&
      counters_.wait_as_program_will(data.context)) [[unlikely]] {
    const uint64_t start_ns = std::exchange(submission.call_ns, now_ns());
    recording_.record_call(wire::CALL_WAIT, start_ns, submission.call_ns);
  }
  thread.is_gated = counters_.is_on();
  const Counters::Entry entry =
      thread.is_gated ? counters_.enter(submission, thread.number) : Counters::Entry();
  thread.is_claimed = true;
  if (thread.is_launch && submission.is_recorded()) activity_.expect_launch(thread.number);
  if (entry.was_held) submission.call_ns = recording_.record_hold(submission.call_ns);
  uint8_t flags = entry.is_measured ? wire::LAUNCH_SERIALISED : 0;
  if (function.has_two_addresses && thread.repeats_copy(caller.site, data)) flags = wire::TRANSFER_REPEATED;
  activity_.calls().put(data.correlationId, {.configuration = submission.configuration,
                                             .call_ns = submission.call_ns,
                                             .range = submission.range,
                                             .thread = thread_id(),
                                             .site = caller.site,
                                             .flags = flags,
                                             .is_recorded = submission.is_recorded()});
}

[[gnu::always_inline]] inline void Callbacks::exit_submission(Thread& thread,
                                                              const CUpti_CallbackData& data) {
  const CUresult result = result_of(data);
  if (thread.light != nullptr)
    std::unique_ptr<LightCall>(std::exchange(thread.light, nullptr))->finish(result);
  if (!thread.is_claimed) return;
  const uint64_t call_ns = thread.submission.call_ns;
  const uint64_t host_ns = ns_since(call_ns);
  activity_.calls().returned(data.correlationId, host_ns);
  if (!thread.submission.executes) recording_.record_call(wire::CALL_CAPTURED, call_ns, call_ns + host_ns);
  constexpr uint64_t kSlowLaunchNs = 200 * kMicrosecond;
  if (host_ns > kSlowLaunchNs && thread.is_launch) [[unlikely]]
    counters_.sampler().record_hold_of_launch(call_ns, call_ns + host_ns);
  if (thread.is_gated) counters_.gate().leave(thread.number);
  if (thread.is_launch && result != CUDA_SUCCESS) {
    if (thread.submission.is_recorded()) activity_.retract_launch(thread.number);
    record_rejection(recording_, thread.launch, thread.submission, result);
  }
}

}  // namespace warpwise::inject::cupti
