#pragma once

#include <cuda.h>

#include <map>
#include <memory>
#include <mutex>

#include "binary/loaded_code.h"

namespace warpwise::inject::reshape {

// The image of one module or library.
class Module {
 public:
  // Copies it, unless it is part of the program.
  Module(const void* image, CUlibrary library);

  // Read at the first use. Throws InputError.
  const binary::LoadedCode& code(binary::Versions versions);
  // Null for a plain module.
  [[nodiscard]] CUlibrary library() const { return library_; }

 private:
  CUlibrary library_;
  binary::Image image_;
  std::string copy_;
  std::mutex mutex_;
  std::map<binary::Versions, binary::LoadedCode> codes_;
};

// Where a kernel comes from, as it runs in one context.
struct Provenance {
  std::shared_ptr<Module> module;  // null if its loading was not seen
  CUmodule handle = nullptr;
  binary::Versions versions;

  // Throws InputError.
  [[nodiscard]] const binary::LoadedCode& code() const;
};

// The images that the application has given to the driver, which has no call to get them back.
class Modules {
 public:
  // `handle` is a CUmodule, or `library` again.
  void loaded(const void* handle, const void* image, CUlibrary library);
  void unloaded(const void* handle);

  // Of a CUfunction or a CUkernel, in the current context.
  Provenance provenance_of(CUfunction handle);

 private:
  CUlibrary library_of(CUfunction function);

  std::mutex mutex_;
  std::map<const void*, std::shared_ptr<Module>> modules_;
};

}  // namespace warpwise::inject::reshape
