// Loads a cubin, and does steps with one of its kernels, which takes a millisecond unless a step says
// otherwise. Arguments: the cubin's file, the kernel, and steps such as "launch=100 unload".

#include <unistd.h>

#include <fstream>
#include <sstream>
#include <thread>

#include "tests/fake_cuda/cupti_client.h"
#include "tests/fake_cuda/fake.h"

// The fake driver has its first version.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end);

namespace {

CUfunc_st kernel{.duration_ns = 1'000'000};
CUfunc_st other{.name = "other", .duration_ns = 1'000'000};
CUstream_st own_stream{30};
CUgraphExec executable = nullptr;

void launch(CUfunc_st& function, int count, CUstream stream = nullptr) {
  for (; count > 0; --count) cuLaunchKernel(&function, 4096, 1, 1, 256, 1, 1, 0, stream, nullptr, nullptr);
}

// The thread launches until the process ends.
void start_server(CUcontext context) {
  std::thread([context] {
    cuCtxSetCurrent(context);
    while (true) {
      launch(kernel, 1);
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }).detach();
}

void become_profiler(int /*unused*/) {
  if (!fake::subscribe_to_cupti()) fake::crash("CUPTI was not free");
}

// Sleeps until so long after `run` started the program.
void sleep_until(int milliseconds) {
  const std::chrono::duration<double> origin(std::stod(std::getenv("WARPWISE_ORIGIN")));
  std::this_thread::sleep_until(std::chrono::system_clock::time_point() + origin +
                                std::chrono::milliseconds(milliseconds));
}

void replay(int count) {
  for (; count > 0; --count) cuGraphLaunch(executable, &own_stream);
}

void launch_graph(int count) {
  CUgraph graph = nullptr;
  cuStreamBeginCapture(&own_stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  launch(kernel, 1, &own_stream);
  cuStreamEndCapture(&own_stream, &graph);
  cuGraphInstantiateWithFlags(&executable, graph, 0);
  replay(count);
}

}  // namespace

int main(int count, char** words) {
  std::ostringstream file;
  file << std::ifstream(words[1]).rdbuf();
  kernel.name = words[2];
  CUcontext context = nullptr;
  CUevent event = nullptr;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
  cuEventCreate(&event, 0);
  fake::load_cubin(file.str());
  const std::map<std::string, std::function<void(int)>> steps = {
      {"launch", [](int times) { launch(kernel, times); }},
      {"other", [](int times) { launch(other, times); }},
      {"one-thread", [](int) { cuLaunchKernel(&kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr); }},
      {"graph", launch_graph},
      {"replay", replay},
      {"read-time",
       [&](int) {
         float milliseconds = 0;
         cuEventElapsedTime(&milliseconds, event, event);
       }},
      {"microseconds", [](int each) { kernel.duration_ns = each * uint64_t{1000}; }},
      {"sleep",
       [](int milliseconds) { std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds)); }},
      {"event", [&](int) { cuEventRecord(event, nullptr); }},
      {"stuck", [](int) { kernel.waits = true; }},
      {"unload", [](int) { fake::unload_cubin(); }},
      {"reset", [](int) { cuDevicePrimaryCtxReset(0); }},
      {"at", sleep_until},
      {"server", [&](int) { start_server(context); }},
      {"profiler", become_profiler},
      {"quit", [](int) { _exit(0); }},
      {"neighbour", [](int) { fake::has_neighbour() = true; }},
      {"neighbour-faults", [](int) { fake::fault_in_neighbour(); }},
      {"rival", [](int) { fake::has_rival() = !fake::is_hardware_taken(); }},
      {"hardware", [](int) { std::puts(fake::is_hardware_taken() ? "taken" : "free"); }}};
  for (int index = 3; index < count; ++index) {
    const std::string word = words[index];
    const size_t equals = word.find('=');
    steps.at(word.substr(0, equals))(equals == std::string::npos ? 0 : std::stoi(word.substr(equals + 1)));
  }
}
