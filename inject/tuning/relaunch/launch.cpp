#include "inject/tuning/relaunch/launch.h"

#include <algorithm>

#include "inject/platform/thread_state.h"
#include "inject/record/handles.h"
#include "inject/tuning/relaunch/tuning_driver.h"

namespace warpwise::inject {
namespace {

bool is_harmless(const CUlaunchAttribute& attribute) {
  switch (attribute.id) {
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: return true;
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE: return attribute.value.cooperative == 0;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
      return attribute.value.programmaticStreamSerializationAllowed == 0;
    default: return false;
  }
}

}  // namespace

bool is_plain(const Launch& launch) {
  const Shape& shape = launch.call.shape;
  return !shape.cooperative && shape.cluster.volume() == 0 &&
         std::ranges::all_of(launch.attributes, is_harmless);
}

std::optional<CUlaunchAttribute> attribute_for(const Variant& variant) {
  if (!variant.carve_out_percent) return std::nullopt;
  CUlaunchAttribute attribute{.id = CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT};
  attribute.value.sharedMemCarveout = *variant.carve_out_percent;
  return attribute;
}

CUresult launch_as(const Launch& launch, const Variant& variant, CUstream stream, CUfunction function) {
  std::array<CUlaunchAttribute, 8> attributes;
  CUlaunchConfig config{.sharedMemBytes = launch.call.shape.dynamic_shared_bytes,
                        .hStream = stream,
                        .attrs = attributes.data()};
  if (launch.attributes.size() >= attributes.size()) return CUDA_ERROR_INVALID_VALUE;
  const auto added = attribute_for(variant);
  for (const CUlaunchAttribute& attribute : launch.attributes) {
    if (!added || attribute.id != added->id) attributes[config.numAttrs++] = attribute;
  }
  if (added) attributes[config.numAttrs++] = *added;
  set_shape(config, variant.grid, variant.block);
  return tuning_driver().launch_kernel_ex(&config, function == nullptr ? launch.call.function : function,
                                          launch.parameters, launch.extra);
}

CUcontext context_of(CUstream stream) {
  CUcontext context = nullptr;
  check(driver().stream_get_ctx(stream, &context));
  return context;
}

CUdevice current_device() {
  CUdevice device = 0;
  check(driver().ctx_get_device(&device));
  return device;
}

std::string kernel_name(CUfunction handle) {
  const char* name = nullptr;
  check(driver().func_get_name(&name, function_of(handle)));
  return name;
}

std::string gpu_name() {
  char name[256] = {};
  check(driver().device_get_name(name, sizeof name - 1, current_device()));
  return name;
}

int device_attribute(CUdevice_attribute attribute) {
  int value = 0;
  check(driver().device_get_attribute(&value, attribute, current_device()));
  return value;
}

}  // namespace warpwise::inject
