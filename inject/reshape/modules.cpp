#include "inject/reshape/modules.h"

#include "inject/handles.h"
#include "inject/reshape/reshaping_driver.h"
#include "proto/input_error.h"

namespace warpwise::inject::reshape {

Module::Module(const void* image, CUlibrary library) : library_(library), image_(binary::image_at(image)) {
  if (!image_.is_in_program) image_.bytes = copy_ = image_.bytes;
}

const binary::LoadedCode& Module::code(binary::Versions versions) {
  const std::lock_guard lock(mutex_);
  return codes_.try_emplace(versions, image_, versions).first->second;
}

const binary::LoadedCode& Provenance::code() const {
  if (!module) throw InputError("its module was loaded in a way that warpwise does not see");
  return module->code(versions);
}

void Modules::loaded(const void* handle, const void* image, CUlibrary library) {
  unloaded(handle);
  auto module = std::make_shared<Module>(image, library);
  const std::lock_guard lock(mutex_);
  modules_[handle] = std::move(module);
}

void Modules::belongs_to(CUmodule module, CUlibrary library) {
  const std::lock_guard lock(mutex_);
  modules_.erase(module);  // one of a context that has gone may have had this address
  libraries_[module] = library;
}

void Modules::unloaded(const void* handle) {
  const std::lock_guard lock(mutex_);
  modules_.erase(handle);
  std::erase_if(libraries_,
                [&](const auto& entry) { return entry.first == handle || entry.second == handle; });
}

Provenance Modules::provenance_of(CUfunction handle) {
  CUfunction function = function_of(handle);
  Provenance provenance{
      .versions = {function_attribute(function, CU_FUNC_ATTRIBUTE_PTX_VERSION).value_or(0),
                   function_attribute(function, CU_FUNC_ATTRIBUTE_BINARY_VERSION).value_or(0)}};
  check(cuda().func_get_module(&provenance.handle, function));
  CUlibrary library = nullptr;
  if (function != handle) check(cuda().kernel_get_library(&library, reinterpret_cast<CUkernel>(handle)));

  const std::lock_guard lock(mutex_);
  if (library == nullptr && libraries_.contains(provenance.handle)) library = libraries_[provenance.handle];
  const auto found = library == nullptr ? modules_.find(provenance.handle) : modules_.find(library);
  if (found != modules_.end()) provenance.module = found->second;
  return provenance;
}

}  // namespace warpwise::inject::reshape
