#include "os/framework_module.h"

#include <algorithm>

namespace warpwise::os {

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_cuda_module(std::string_view path) {
  const std::string_view name = file_name(path);
  return name.starts_with("libcuda.") || name.starts_with("libcudart") || name.starts_with("libcupti");
}

bool is_runtime_module(std::string_view path) {
  const std::string_view name = file_name(path);
  return name.starts_with("libc.so") || name.starts_with("libpthread") || name.starts_with("libstdc++");
}

bool is_library_source(std::string_view path) {
  constexpr std::string_view kParts[] = {"/site-packages/",
                                         "/dist-packages/",
                                         "/usr/include/",
                                         "-linux/include/",
                                         "/include/cccl/",
                                         "/include/thrust/",
                                         "/include/cub/",
                                         "/include/cuda/",
                                         "/include/crt/",
                                         "/include/c++/",
                                         "/include/sm_",
                                         "/include/cuda_",
                                         "/include/device_",
                                         "/include/cooperative_groups",
                                         "/include/cuComplex.h",
                                         "/include/curand_",
                                         "/include/mma.h",
                                         "/include/texture_",
                                         "/Kokkos_",
                                         "/include/RAJA/",
                                         "/lib/clang/",
                                         "__nv_nvrtc_builtin_header.h"};
  return std::ranges::any_of(kParts, [&](auto part) { return path.find(part) != std::string_view::npos; });
}

bool is_framework_module(std::string_view path) {
  constexpr std::string_view kFolders[] = {"/site-packages/", "/dist-packages/", "/lib-dynload/",
                                           "/.triton/"};
  constexpr std::string_view kPrefixes[] = {
      "libcublas",   "libcudnn",  "libcufft",   "libcurand",  "libcusolver", "libcusparse",
      "libcutensor", "libnccl",   "libnvshmem", "libnvinfer", "libnpp",      "libtorch",
      "libc10",      "libkokkos", "libacc",     "libnvomp",   "libgomp",     "libomp",
      "libpython",   "python",    "libffi",     "ld-linux",   "libasan",     "libwarpwise"};
  const std::string_view name = file_name(path);
  return is_cuda_module(path) || is_runtime_module(path) ||
         std::ranges::any_of(kFolders,
                             [&](auto folder) { return path.find(folder) != std::string_view::npos; }) ||
         std::ranges::any_of(kPrefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

}  // namespace warpwise::os
