#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include <cstdlib>
#include <string>
#include <vector>

// Makes cubins as Python's packages do, through the real NVRTC and nvJitLink, whose functions they look up.
namespace fake {

class Library {
 public:
  explicit Library(const std::string& name)
      : prefix_(name),
        handle_(dlopen((TOOLKIT_LIBRARY_FOLDER "/lib" + name + ".so").c_str(), RTLD_NOW | RTLD_GLOBAL)) {}

  template <typename... Values>
  void call(const std::string& function, Values... values) const {
    const auto found = reinterpret_cast<int (*)(Values...)>(dlsym(handle_, (prefix_ + function).c_str()));
    if (found == nullptr || found(values...) != 0) std::_Exit(71);
  }

  std::string output(const std::string& function, void* job) const {
    size_t size = 0;
    call(function + "Size", job, &size);
    std::string bytes(size, '\0');
    call(function, job, bytes.data());
    return bytes;
  }

  // Their caches would start the driver.
  static std::vector<const char*> options(std::vector<const char*> given) {
    if (CUDA_VERSION >= 12090) given.push_back("-no-cache");
    return given;
  }

 private:
  std::string prefix_;
  void* handle_;
};

// `kind` is "CUBIN" or "LTOIR".
inline std::string compiled(const char* source, const std::string& kind) {
  const Library nvrtc("nvrtc");
  void* program = nullptr;
  nvrtc.call("CreateProgram", &program, source, "k.cu", 0, nullptr, nullptr);
  const auto options = Library::options({"-arch=sm_90", kind == "LTOIR" ? "-dlto" : "-w"});
  nvrtc.call("CompileProgram", program, static_cast<int>(options.size()), options.data());
  return nvrtc.output("Get" + kind, program);
}

inline std::string linked(const std::string& input, bool is_lto) {
  const Library linker("nvJitLink");
  void* job = nullptr;
  const auto options = Library::options({"-arch=sm_90", is_lto ? "-lto" : "-O3"});
  linker.call("Create", &job, static_cast<uint32_t>(options.size()), options.data());
  linker.call("AddData", job, is_lto ? 3 : 2, input.data(), input.size(), "k");
  linker.call("Complete", job);
  return linker.output("GetLinkedCubin", job);
}

}  // namespace fake
