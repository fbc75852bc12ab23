#pragma once

#include <cuda.h>

#include <cstdint>

// Puts a process's recording together with CUPTI, the outputs and the writer thread, and ends it.
namespace warpwise::inject {

// Only the first call counts. `init_result` is cuInit's.
void start_session(CUresult init_result) noexcept;
// These three take no lock, and wait a few seconds at most.
void end_session() noexcept;     // sends all that is recorded, and ends the recording
void pause_session() noexcept;   // sends all that is recorded, before an exec
void resume_session() noexcept;  // goes on after an exec that failed
// Called before CUDA starts, by an interposer that will see the launches.
void note_interposer();
// The application is about to use CUPTI itself, which has room for one client.
void yield_cupti() noexcept;

// Whether CUDA has started without a session, so that there can be none.
bool has_missed_cuda() noexcept;
// As cudaProfilerStart, but also before CUDA has started.
void begin_part() noexcept;
// As cudaProfilerStop. It then waits until the part's launches have ended and are written, or for a minute.
// Returns the time at which it stopped waiting, or 0 if nothing records.
uint64_t end_part() noexcept;

// Python is about to start an extension module. That is a moment at which its start-up can begin to be
// sampled.
void before_python_extension() noexcept;

}  // namespace warpwise::inject
