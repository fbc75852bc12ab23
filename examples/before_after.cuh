#pragma once

// The frame of a program that has named cases, each before and after a change.

#include <chrono>
#include <functional>
#include <map>
#include <string>

#include "examples/device_array.cuh"

using Cases = std::map<std::string, std::function<void()>>;

// Calls `launch` 5,000 times, or replays a graph of 100 such calls 50 times.
inline void launch_often(bool as_graph, const std::function<void(cudaStream_t)>& launch) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));
  const auto hundred = [&] {
    for (int round = 0; round < 100; ++round) launch(stream);
  };
  cudaGraphExec_t executable = nullptr;
  if (as_graph) {
    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    hundred();
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&executable, graph));
  }
  for (int round = 0; round < 50; ++round) as_graph ? check(cudaGraphLaunch(executable, stream)) : hundred();
}

// Runs the case that the command line names on two arrays of these sizes, prints its time, and returns the
// exit status.
inline int time_case(int count, char** words, Cases (&cases)(const float* in, float* out, bool after),
                     size_t in_size, size_t out_size) {
  const std::string when = count == 3 ? words[2] : "";
  const Cases known = cases(nullptr, nullptr, false);
  if ((when != "before" && when != "after") || known.count(words[1]) == 0) {
    std::fprintf(stderr, "usage: %s CASE before|after\ncases:", words[0]);
    for (const auto& entry : known) std::fprintf(stderr, " %s", entry.first.c_str());
    std::fprintf(stderr, "\n");
    return 2;
  }
  const auto launch = cases(device_array(in_size), device_array(out_size), when == "after").at(words[1]);
  launch();
  check(cudaDeviceSynchronize());

  constexpr int kRounds = 20;
  const auto start = std::chrono::steady_clock::now();
  for (int round = 0; round < kRounds; ++round) launch();
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
  std::printf("%.1f us a round\n", taken.count() / kRounds);
  return 0;
}
