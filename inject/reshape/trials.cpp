#include "inject/reshape/trials.h"

#include <algorithm>

#include "inject/handles.h"
#include "inject/output/warn.h"
#include "inject/own_work.h"
#include "inject/reshape/reach.h"
#include "inject/reshape/replay.h"
#include "proto/input_error.h"

namespace warpwise::inject::reshape {
namespace {

namespace tuning = proto::tuning;
using Status = tuning::Answer::Status;
using Kind = tuning::Order::Kind;

constexpr const char* kBusy = "other work on the GPU did not end, and may be waiting for it";

tuning::Description describe(CUfunction handle, const Provenance& provenance) {
  const auto attribute = [function = function_of(handle)](CUfunction_attribute id) {
    return function_attribute(function, id).value_or(0);
  };
  const auto of_gpu = [](CUdevice_attribute id) { return static_cast<uint32_t>(device_attribute(id)); };
  const binary::LoadedCode& code = provenance.code();
  tuning::Description description{.code = code.code_hash(kernel_name(handle)),
                                  .why_no_ptx = code.why_no_ptx(),
                                  .max_threads_per_block = attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                                  .registers = attribute(CU_FUNC_ATTRIBUTE_NUM_REGS),
                                  .static_shared_bytes = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
                                  .capability = 10 * of_gpu(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                                                of_gpu(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
                                  .sms = of_gpu(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)};
  for (const binary::PtxUnit& unit : code.ptx().units()) description.ptx.push_back(unit.text);
  return description;
}

}  // namespace

Trials::Trials(std::string socket_path, bool has_other_ranks, Modules& modules)
    : socket_path_(std::move(socket_path)), modules_(modules) {
  auto tuner = tuning::Channel::connect(socket_path_);
  tuner.send(tuning::Offer{WARPWISE_VERSION, has_other_ranks});
  const std::vector<std::string> names = tuner.receive<tuning::Order>().value_or(tuning::Order()).kernels;
  wanted_ = {names.begin(), names.end()};
}

void Trials::meet_context() {
  CUcontext context = current_context();
  const std::lock_guard lock(mutex_);
  if (context != nullptr) contexts_.insert(context);
}

bool Trials::meet(CUfunction function) {
  const Key key{current_context(), function};
  std::unique_lock lock(mutex_);
  if (const auto known = kernels_.find(key); known != kernels_.end())
    return wanted_.contains(known->second.name);
  contexts_.insert(key.first);
  lock.unlock();
  Kernel kernel{kernel_name(function), modules_.provenance_of(function)};
  lock.lock();
  return wanted_.contains(kernels_.emplace(key, std::move(kernel)).first->second.name);
}

void Trials::forget_module(const void* handle) {
  memory.forget_variables();
  const std::lock_guard lock(mutex_);
  std::erase_if(kernels_, [&](const auto& entry) {
    const Provenance& provenance = entry.second.provenance;
    return !provenance.module || provenance.handle == handle || provenance.module->library() == handle;
  });
}

void Trials::forget_contexts() {
  memory.forget_variables();
  const std::lock_guard lock(mutex_);
  kernels_.clear();
  contexts_.clear();
}

std::optional<tuning::Offer> Trials::offer_if_due(const Launch& launch) {
  const Shape& shape = launch.call.shape;
  const std::lock_guard lock(mutex_);
  Kernel& kernel = kernels_.at({current_context(), launch.call.function});
  Turn& turn = kernel.turns[shape];
  if (++turn.launches <= turn.passes || !talking_.try_lock()) return std::nullopt;
  return tuning::Offer{.kernel = kernel.name,
                       .original = {shape.grid, shape.block},
                       .dynamic_shared_bytes = shape.dynamic_shared_bytes,
                       .launches = std::exchange(turn.launches, 0)};
}

bool Trials::offer(const Launch& launch, const Prepare& prepare) {
  std::optional<tuning::Offer> offer = meet(launch.call.function) ? offer_if_due(launch) : std::nullopt;
  if (!offer) return false;
  const std::lock_guard talking(talking_, std::adopt_lock);
  bool has_launched = false;
  uint64_t passes = UINT64_MAX;
  {
    Replay replay(launch);
    as_own_work([&] {
      offer->gpu = gpu_name();
      if (!is_plain(launch)) offer->why_not = "it is a cooperative, cluster or dependent launch";
      auto tuner = tuning::Channel::connect(socket_path_);
      tuner.send(*offer);
      passes = obey(tuner, launch, replay, prepare);
    });
    has_launched = replay.has_launched();
  }
  gate.open();
  const std::lock_guard lock(mutex_);
  const auto kernel = kernels_.find({current_context(), launch.call.function});
  if (kernel != kernels_.end()) as_own_work([&] { kernel->second.turns[launch.call.shape].passes = passes; });
  return has_launched;
}

uint64_t Trials::obey(tuning::Channel& tuner, const Launch& launch, Replay& replay, const Prepare& prepare) {
  bool has_faulted = false;
  while (const auto order = tuner.receive<tuning::Order>()) {
    if (order->kind == Kind::kPass) return order->count;
    Answer answer;
    try {
      const auto& [grid, block, carve_out_percent] = order->candidate;
      if (order->kind == Kind::kDescribe)
        answer.description = describe(launch.call.function, provenance_of(launch));
      if (order->kind == Kind::kBegin) answer = begin(launch, replay, order->count, prepare);
      if (order->kind == Kind::kTry) answer = replay.run({grid, block, carve_out_percent}, order->count);
    } catch (const InputError& error) {
      answer = {Status::kNotThisKernel, error.what()};
    } catch (const std::exception& error) {
      answer = {Status::kNotThisKernel, std::string("it could not be replayed: ") + error.what()};
    }
    has_faulted = answer.status == Status::kFaulted;
    tuner.send(std::move(answer));
  }
  // The tuner ends a process whose trial has faulted. If it has gone, a wrong result must still not get out.
  if (has_faulted) {
    warn("a trial has faulted and left the GPU's memory wrong, so the program cannot go on");
    std::_Exit(125);
  }
  return UINT64_MAX;
}

Provenance Trials::provenance_of(const Launch& launch) {
  const Key key{current_context(), launch.call.function};
  const std::lock_guard lock(mutex_);
  return kernels_.at(key).provenance;
}

// One module's kernel can hand another's the address of its variable.
std::string Trials::map_all_variables(const Launch& launch) {
  std::map<CUmodule, Provenance> others;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [key, kernel] : kernels_) {
      if (key.first == current_context()) others.emplace(kernel.provenance.handle, kernel.provenance);
    }
  }
  for (const auto& entry : others) as_own_work([&] { map_variables(entry.second, memory); });
  return map_variables(provenance_of(launch), memory);
}

Trials::Answer Trials::begin(const Launch& launch, Replay& replay, uint64_t patience_ns,
                             const Prepare& prepare) {
  if (!gate.close(std::chrono::nanoseconds(patience_ns)))
    return {Status::kNotThisKernel,
            "another thread's call of CUDA did not return, so that thread could not be held off"};
  if (process_state.captures > 0) return {Status::kNotThisLaunch, "a stream was being captured"};
  const std::string hidden = map_all_variables(launch);
  if (!hidden.empty())
    return {Status::kNotThisKernel, "its module's variable " + hidden + " cannot be saved"};
  if (const char* hazard = memory.hazard()) return {Status::kNotThisKernel, hazard};

  // A graph's launch follows its earlier ones on any stream, which its parts would not.
  if (prepare && !becomes_idle(patience_ns)) return {Status::kNotThisKernel, kBusy};
  if (prepare) prepare(patience_ns);
  if (!becomes_idle(patience_ns)) return {Status::kNotThisKernel, kBusy};
  return replay.begin(memory.territory());
}

bool Trials::becomes_idle(uint64_t patience_ns) {
  meet_context();
  std::unique_lock lock(mutex_);
  const std::set<CUcontext> contexts = contexts_;
  lock.unlock();
  return std::ranges::all_of(contexts, [&](CUcontext context) {
    const CUresult state = wait_until_idle(context, patience_ns);
    if (state != CUDA_ERROR_NOT_READY) check(state);
    return state == CUDA_SUCCESS;
  });
}

}  // namespace warpwise::inject::reshape
