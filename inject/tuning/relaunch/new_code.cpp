#include "inject/tuning/relaunch/new_code.h"

#include "inject/record/handles.h"
#include "inject/tuning/relaunch/arguments.h"

namespace warpwise::inject {
namespace {

std::string_view bytes_of(const uint64_t& word) {
  return {reinterpret_cast<const char*>(&word), sizeof word};
}

}  // namespace

std::vector<uint64_t> variable_addresses(const Code& code, const KernelModule& loaded) {
  std::vector<uint64_t> addresses;
  for (const std::string& name : code.variables) {
    const auto variable = loaded.variable(name);
    if (!variable) check(CUDA_ERROR_NOT_FOUND);
    addresses.push_back(variable->address);
  }
  return addresses;
}

NewCode::NewCode(const Code& code, const std::string& kernel, std::span<const uint64_t> variable_addresses)
    : code_(code) {
  // In the image, since a copy to the GPU would have to be ordered with the program's streams and captures.
  std::string cubin = code.cubin;
  for (size_t index = 0; const uint64_t address : variable_addresses) {
    const uint64_t placeholder = Code::placeholder(index++);
    for (size_t at = 0; (at = cubin.find(bytes_of(placeholder), at)) != std::string::npos;
         at += sizeof address)
      cubin.replace(at, sizeof address, bytes_of(address));
  }
  check(tuning_driver().module_load_data(module_.out(), cubin.c_str()));
  check(tuning_driver().module_get_function(&function_, module_.get(), kernel.c_str()));
}

std::optional<uint64_t> NewCode::address_of(const char* variable) const {
  CUdeviceptr address = 0;
  const CUresult result = driver().module_get_global(&address, nullptr, module_.get(), variable);
  if (result == CUDA_ERROR_NOT_FOUND) return std::nullopt;
  check(result);
  return address;
}

void NewCode::stand_in_for(CUfunction original) const {
  const Parameters parameters = parameters_of(function_);
  if (parameters != parameters_of(original) || !fits(code_.made_for, parameters))
    check(CUDA_ERROR_INVALID_IMAGE);
  for (const CUfunction_attribute attribute : {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                               CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT}) {
    const auto value = function_attribute(function_of(original), attribute);
    if (value && value != function_attribute(function_, attribute))
      check(tuning_driver().func_set_attribute(function_, attribute, static_cast<int>(*value)));
  }
}

}  // namespace warpwise::inject
