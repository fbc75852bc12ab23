#include "inject/relaunch/modules.h"

#include "inject/core/handles.h"
#include "inject/relaunch/launch.h"
#include "inject/relaunch/tuning_driver.h"
#include "text/input_error.h"

namespace warpwise::inject {

Module::Module(const void* image, CUlibrary library) : library_(library), image_(binary::image_at(image)) {
  if (!image_.is_in_program) image_.bytes = copy_ = image_.bytes;
}

const LoadedCode& Module::code(CodeVersions versions) {
  const std::lock_guard lock(mutex_);
  return codes_.try_emplace(versions, image_, versions).first->second;
}

const LoadedCode& KernelModule::code() const {
  if (!module) throw InputError("its module was loaded in a way that warpwise does not see");
  return module->code(versions);
}

std::optional<MemoryRange> KernelModule::variable(const std::string& name) const {
  CUdeviceptr address = 0;
  size_t bytes = 0;
  CUlibrary library = module ? module->library() : nullptr;
  const bool is_found = driver().module_get_global(&address, &bytes, handle, name.c_str()) == CUDA_SUCCESS ||
                        (library != nullptr && tuning_driver().library_get_managed(
                                                   &address, &bytes, library, name.c_str()) == CUDA_SUCCESS);
  return is_found ? std::optional(MemoryRange{address, bytes}) : std::nullopt;
}

void Modules::loaded(const void* handle, const void* image, CUlibrary library) {
  unloaded(handle);
  auto module = std::make_shared<Module>(image, library);
  const std::lock_guard lock(mutex_);
  modules_[handle] = std::move(module);
}

void Modules::unloaded(const void* handle) {
  const std::lock_guard lock(mutex_);
  modules_.erase(handle);
}

// The driver has no way back from a function to its library, and a graph's node holds only the function.
CUlibrary Modules::library_of(CUfunction function) {
  std::vector<CUlibrary> libraries;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& entry : modules_) {
      if (entry.second->library() != nullptr) libraries.push_back(entry.second->library());
    }
  }
  const std::string name = kernel_name(function);
  for (CUlibrary library : libraries) {
    CUkernel kernel = nullptr;
    if (tuning_driver().library_get_kernel(&kernel, library, name.c_str()) == CUDA_SUCCESS &&
        function_of(reinterpret_cast<CUfunction>(kernel)) == function)
      return library;
  }
  return nullptr;
}

KernelModule Modules::module_of(CUfunction handle) {
  CUfunction function = function_of(handle);
  KernelModule result{
      .versions = {function_attribute(function, CU_FUNC_ATTRIBUTE_PTX_VERSION).value_or(0),
                   function_attribute(function, CU_FUNC_ATTRIBUTE_BINARY_VERSION).value_or(0)}};
  check(driver().func_get_module(&result.handle, function));
  CUlibrary library = nullptr;
  if (function == handle) {
    library = library_of(function);
  } else {
    check(tuning_driver().kernel_get_library(&library, reinterpret_cast<CUkernel>(handle)));
  }

  const std::lock_guard lock(mutex_);
  const auto found = library == nullptr ? modules_.find(result.handle) : modules_.find(library);
  if (found != modules_.end()) result.module = found->second;
  return result;
}

}  // namespace warpwise::inject
