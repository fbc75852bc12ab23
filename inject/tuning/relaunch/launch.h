#pragma once

#include <optional>

#include "formats/variant.h"
#include "inject/graphs/graph.h"

namespace warpwise::inject {

// A launch with its arguments and attributes, so that it can be made again.
struct Launch {
  LaunchCall call;
  void** parameters = nullptr;
  void** extra = nullptr;
  std::span<const CUlaunchAttribute> attributes;

  [[nodiscard]] Variant original() const { return {call.shape.grid, call.shape.block}; }
};

// Whether its blocks are independent of each other and of other launches: it has no cluster, cooperation or
// dependent launch, and no attribute that is unknown here.
bool is_plain(const Launch& launch);

// The launch attribute that a variant needs beside its shape, if any.
std::optional<CUlaunchAttribute> attribute_for(const Variant& variant);

// Calls the driver directly, bypassing any other interposer. `function` is the variant's code, if it has any.
CUresult launch_as(const Launch& launch, const Variant& variant, CUstream stream,
                   CUfunction function = nullptr);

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

// The context in which work on this stream runs.
CUcontext context_of(CUstream stream);

// These are of the current context.
CUdevice current_device();
std::string kernel_name(CUfunction handle);
std::string gpu_name();
int device_attribute(CUdevice_attribute attribute);

}  // namespace warpwise::inject
