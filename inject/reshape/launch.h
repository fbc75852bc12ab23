#pragma once

#include <optional>

#include "inject/launch_call.h"

namespace warpwise::inject::reshape {

// A launch with all that it takes to make it again.
struct Launch {
  LaunchCall call;
  void** parameters = nullptr;
  void** extra = nullptr;
  std::span<const CUlaunchAttribute> attributes;
};

struct NewShape {
  Dim3 grid;
  Dim3 block;
  std::optional<uint32_t> carve_out_percent;
};

// Whether its blocks owe nothing to each other or to another launch: no cluster, cooperation or dependent
// launch, and no attribute that is unknown here.
bool is_plain(const Launch& launch);

// Straight to the driver, past any other interposer.
CUresult launch_as(const Launch& launch, const NewShape& shape, CUstream stream);

// For the structures that have the fields of cuLaunchKernel's parameters.
template <typename Parameters>
void set_shape(Parameters& parameters, Dim3 grid, Dim3 block) {
  parameters.gridDimX = grid.x;
  parameters.gridDimY = grid.y;
  parameters.gridDimZ = grid.z;
  parameters.blockDimX = block.x;
  parameters.blockDimY = block.y;
  parameters.blockDimZ = block.z;
}

bool is_capturing(CUstream stream);

// The context in which work on this stream runs.
CUcontext context_of(CUstream stream);

// These are of the current context.
CUdevice current_device();
std::string kernel_name(CUfunction handle);
std::string gpu_name();
int device_attribute(CUdevice_attribute attribute);

}  // namespace warpwise::inject::reshape
