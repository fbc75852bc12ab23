#include "inject/tuning/replay/trials.h"

#include <algorithm>

#include "inject/platform/clock.h"
#include "inject/platform/guard.h"
#include "inject/platform/symbols.h"
#include "inject/platform/warn.h"
#include "inject/record/handles.h"
#include "inject/tuning/replay/kernel_memory.h"
#include "inject/tuning/replay/replay.h"
#include "text/input_error.h"

namespace warpwise::inject {
namespace {

constexpr const char* kBusy = "other work on the GPU did not end, and may be waiting for it";

Description describe(CUfunction handle, const KernelModule& loaded) {
  const auto attribute = [function = function_of(handle)](CUfunction_attribute id) {
    return function_attribute(function, id).value_or(0);
  };
  const auto of_gpu = [](CUdevice_attribute id) { return static_cast<uint32_t>(device_attribute(id)); };
  const LoadedCode& code = loaded.code();
  Description description{.code = code.code_hash(kernel_name(handle)),
                          .why_no_ptx = code.why_no_ptx(),
                          .max_threads_per_block = attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                          .registers = attribute(CU_FUNC_ATTRIBUTE_NUM_REGS),
                          .static_shared_bytes = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
                          .capability = 10 * of_gpu(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                                        of_gpu(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
                          .sms = of_gpu(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                          .module_prints = code.prints(),
                          .driver_version = static_cast<uint32_t>(driver_version()),
                          .machine_code = loaded.machine_code(kernel_name(handle)),
                          .local_bytes = attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
                          .is_compiled_by_driver = loaded.module->is_compiled_by_driver(loaded.versions)};
  description.libraries = loaded_modules();
  description.libraries.front() = program_path();
  for (const ptx::Unit& unit : code.ptx().units()) description.ptx.push_back(unit.text);
  return description;
}

}  // namespace

Trials::Trials(std::string socket_path, bool has_other_ranks, Modules& modules, MemoryMap& memory_map,
               MemoryGate& memory_gate, Assemble assemble)
    : memory(memory_map),
      gate(memory_gate),
      socket_path_(std::move(socket_path)),
      assemble_(std::move(assemble)),
      modules_(modules) {
  wanted_ = TunerConnection(socket_path_).say_hello(has_other_ranks);
}

void Trials::note_context() {
  CUcontext context = current_context();
  const std::lock_guard lock(mutex_);
  if (context != nullptr) contexts_.insert(context);
}

bool Trials::note_launch(const Launch& launch) {
  if (is_survey()) {
    if (const auto seen_launch = survey_.look_at(launch)) TunerConnection(socket_path_).send(*seen_launch);
    return false;
  }
  CUfunction function = launch.call.function;
  const Key key{current_context(), function};
  std::unique_lock lock(mutex_);
  if (const auto known = kernels_.find(key); known != kernels_.end())
    return wanted_.kernels.contains(known->second.name);
  contexts_.insert(key.first);
  lock.unlock();
  TrackedKernel kernel{kernel_name(function), modules_.module_of(function)};
  lock.lock();
  return wanted_.kernels.contains(kernels_.emplace(key, std::move(kernel)).first->second.name);
}

void Trials::forget_module(const void* handle) {
  memory.forget_variables();
  survey_.forget_functions();
  const std::lock_guard lock(mutex_);
  std::erase_if(kernels_, [&](const auto& entry) {
    const KernelModule& loaded = entry.second.loaded;
    return !loaded.module || loaded.handle == handle || loaded.module->library() == handle;
  });
}

void Trials::forget_contexts() {
  memory.forget_variables();
  survey_.forget_functions();
  const std::lock_guard lock(mutex_);
  kernels_.clear();
  contexts_.clear();
}

std::optional<OfferedLaunch> Trials::offer_if_due(const Launch& launch) {
  const Shape& shape = launch.call.shape;
  const std::lock_guard lock(mutex_);
  TrackedKernel& kernel = kernels_.at({current_context(), launch.call.function});
  ShapeCounts& counts = kernel.counts[shape];
  if (++counts.launches <= counts.to_skip || !tuner_mutex_.try_lock()) return std::nullopt;
  return OfferedLaunch{.kernel = kernel.name,
                       .original = launch.original(),
                       .dynamic_shared_bytes = shape.dynamic_shared_bytes,
                       .launches = std::exchange(counts.launches, 0)};
}

bool Trials::offer(const Launch& launch, const Prepare& prepare) {
  std::optional<OfferedLaunch> offer = note_launch(launch) ? offer_if_due(launch) : std::nullopt;
  if (!offer) return false;
  const std::lock_guard one_exchange(tuner_mutex_, std::adopt_lock);
  bool has_launched = false;
  uint64_t to_skip = UINT64_MAX;
  {
    Replay replay(launch, memory);
    run_guarded([&] {
      offer->gpu = gpu_name();
      if (!is_plain(launch)) offer->why_not = "it is a cooperative, cluster or dependent launch";
      run_guarded([&] { offer->arguments = Arguments(launch, parameters_of(launch.call.function)).copy(); });
      offer->allocations = memory.allocations();
      TunerConnection tuner(socket_path_);
      tuner.send(*offer);
      to_skip = follow_orders(tuner, launch, replay, prepare);
    });
    has_launched = replay.has_launched();
  }
  gate.open();
  const std::lock_guard lock(mutex_);
  const auto kernel = kernels_.find({current_context(), launch.call.function});
  if (kernel != kernels_.end())
    run_guarded([&] { kernel->second.counts[launch.call.shape].to_skip = to_skip; });
  return has_launched;
}

uint64_t Trials::follow_orders(TunerConnection& tuner, const Launch& launch, Replay& replay,
                               const Prepare& prepare) {
  bool has_faulted = false;
  while (const auto order = tuner.receive_order()) {
    if (order->kind == wire::tuning::Order::FINISH) return order->count;
    Answer answer;
    try {
      if (order->kind == wire::tuning::Order::DESCRIBE)
        answer.description = describe(launch.call.function, module_of(launch));
      if (order->kind == wire::tuning::Order::ASSEMBLE) answer = assemble(launch, *order);
      if (order->kind == wire::tuning::Order::BEGIN) answer = begin(launch, replay, *order, prepare);
      if (order->kind == wire::tuning::Order::RUN)
        answer = replay.run(order->variant, order->count, module_of(launch));
    } catch (const InputError& error) {
      answer = not_this_kernel(error.what());
    } catch (const std::exception& error) {
      answer = not_this_kernel(std::string("it could not be replayed: ") + error.what());
    }
    has_faulted = answer.status == wire::tuning::Answer::FAULTED ||
                  answer.status == wire::tuning::Answer::HOST_MEMORY_CHANGED;
    tuner.send(answer);
  }
  // The tuner ends a process whose trial has faulted. If it has gone, a wrong result must still not get out.
  if (has_faulted) {
    warn("a trial has faulted and left the program's memory wrong, so the program cannot go on");
    std::_Exit(125);
  }
  return UINT64_MAX;
}

Answer Trials::assemble(const Launch& launch, const Order& order) {
  if (!gate.close(std::chrono::nanoseconds(order.count)) || !becomes_idle(order.count))
    return not_this_launch(kBusy);
  const std::string image = order.ptx.empty() ? std::string(module_of(launch).module->image()) : order.ptx;
  return {.cubin = assemble_(image, kernel_name(launch.call.function))};
}

KernelModule Trials::module_of(const Launch& launch) {
  const Key key{current_context(), launch.call.function};
  const std::lock_guard lock(mutex_);
  return kernels_.at(key).loaded;
}

// One module's kernel can hand another's the address of its variable.
std::string Trials::map_all_variables(const Launch& launch) {
  std::map<CUmodule, KernelModule> others;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [key, kernel] : kernels_) {
      if (key.first == current_context()) others.emplace(kernel.loaded.handle, kernel.loaded);
    }
  }
  for (const auto& entry : others) run_guarded([&] { map_variables(entry.second, memory); });
  return map_variables(module_of(launch), memory);
}

Answer Trials::begin(const Launch& launch, Replay& replay, const Order& order, const Prepare& prepare) {
  const uint64_t timeout_ns = order.count;
  if (!gate.close(std::chrono::nanoseconds(std::max(timeout_ns, 3 * kSecond))))
    return not_this_kernel(
        "another thread's call of CUDA did not return, so that thread could not be paused");
  if (has_captures()) return not_this_launch("a stream was being captured");
  const std::string hidden = map_all_variables(launch);
  if (!hidden.empty()) return not_this_kernel("its module's variable " + hidden + " cannot be saved");
  if (const char* hazard = memory.hazard()) return not_this_kernel(hazard);

  // A graph's launch follows its earlier ones on any stream, which its parts would not.
  if (prepare && !becomes_idle(timeout_ns)) return not_this_kernel(kBusy);
  if (prepare) prepare(timeout_ns);
  if (!becomes_idle(timeout_ns)) return not_this_kernel(kBusy);
  return replay.begin(order);
}

bool Trials::becomes_idle(uint64_t timeout_ns) {
  note_context();
  std::unique_lock lock(mutex_);
  const std::set<CUcontext> contexts = contexts_;
  lock.unlock();
  return std::ranges::all_of(contexts, [&](CUcontext context) {
    const CUresult state = wait_until_idle(context, timeout_ns);
    if (state != CUDA_ERROR_NOT_READY) check(state);
    return state == CUDA_SUCCESS;
  });
}

}  // namespace warpwise::inject
