// Allocates in steps such as "plain=100 free", whose numbers are MiB unless a step says otherwise.

#include <unistd.h>

#include <cudaProfiler.h>

#include <csignal>
#include <deque>
#include <fstream>
#include <thread>
#include <utility>

#include "tests/fake_cuda/c10.h"
#include "tests/fake_cuda/fake.h"

namespace {

constexpr size_t kMib = size_t{1} << 20;

CUfunc_st first{.name = "first"};
CUfunc_st second{.name = "second"};
std::vector<CUdeviceptr> allocations;
std::vector<uint64_t> tensors;
int slow_step = -1;

void launch(CUfunc_st& kernel) {
  cuLaunchKernel(&kernel, 4096, 1, 1, 256, 1, 1, 0, nullptr, nullptr, nullptr);
}

// Forty steps, each with a tensor of its own and one of `kept_mib`, of which the latest `most_kept` stay.
void train(size_t kept_mib, size_t most_kept) {
  static std::deque<uint64_t> kept;
  for (int step = 0; step < 40; ++step) {
    const uint64_t scratch = c10::allocate(64 * kMib);  // scratch
    launch(first);
    if (kept_mib > 0) kept.push_back(c10::allocate(kept_mib * kMib));  // kept
    launch(second);
    c10::release(scratch);
    for (; kept.size() > most_kept; kept.pop_front()) c10::release(kept.front());
    std::this_thread::sleep_for(std::chrono::milliseconds(step == slow_step ? 200 : 2));
  }
  for (const uint64_t tensor : std::exchange(kept, {})) c10::release(tensor);
}

void take_step(const std::string& name, size_t number) {
  const size_t bytes = number * kMib;
  CUdeviceptr address = 0;
  size_t pitch = 0;
  void* on_host = nullptr;
  if (name == "plain") cuMemAlloc(&allocations.emplace_back(), bytes);  // plain
  if (name == "pitched") cuMemAllocPitch(&address, &pitch, 1000, bytes / 1024, 4);
  if (name == "managed") cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL);
  if (name == "pinned") cuMemHostAlloc(&on_host, bytes, 0);
  if (name == "async") cuMemAllocAsync(&allocations.emplace_back(), bytes, nullptr);
  if (name == "tensor") tensors.push_back(c10::allocate(bytes));  // tensor
  if (name == "free" || name == "free-async") {
    name == "free" ? cuMemFree(allocations.back()) : cuMemFreeAsync(allocations.back(), nullptr);
    allocations.pop_back();
  }
  if (name == "drop") {
    c10::release(tensors.back());
    tensors.pop_back();
  }
  for (size_t count = 0; name == "churn" && count < number; ++count)
    c10::release(c10::allocate(kMib + count % 7 * 512));
  for (size_t count = 0; name == "small-tensors" && count < number; ++count) c10::allocate(512);
  if (name == "slow-step") slow_step = static_cast<int>(number);
  if (name == "leak") train(number, SIZE_MAX);
  if (name == "cache") train(8, number);
  if (name == "launch") launch(first);
  if (name == "code") fake::load_code(bytes);
  if (name == "reset") cuDevicePrimaryCtxReset(0);
  if (name == "start") cuProfilerStart();
  if (name == "stop") cuProfilerStop();
  if (name == "reports") std::printf("%u\n", c10::reports());
  if (name == "sleep") std::this_thread::sleep_for(std::chrono::milliseconds(number));
  if (name == "meet") {
    std::ofstream("at." + std::to_string(number)).flush();
    while (access(("go." + std::to_string(number)).c_str(), F_OK) != 0)
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  if (name == "kill") kill(getpid(), SIGKILL);
  if (name == "exit") std::exit(static_cast<int>(number));
}

}  // namespace

int main(int count, char** words) {
  CUcontext context = nullptr;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  // A real context takes long enough for the library to load NVML meanwhile.
  std::this_thread::sleep_for(std::chrono::milliseconds(150));
  for (int index = 1; index < count; ++index) {
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxSetCurrent(context);
    const std::string word = words[index];
    const size_t equals = word.find('=');
    take_step(word.substr(0, equals), equals == std::string::npos ? 0 : std::stoul(word.substr(equals + 1)));
  }
}
