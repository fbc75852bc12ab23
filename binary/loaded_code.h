#pragma once

#include <optional>

#include "binary/ptx_module.h"

namespace warpwise::binary {

// What was given to the driver to make a module.
struct Image {
  std::string_view bytes;  // a fatbin, a cubin or PTX
  // With -rdc, the fatbins that were linked into `bytes`. Only they have the PTX.
  std::vector<std::string_view> linked;
  bool is_in_program = false;  // nvcc embedded it, so it lasts as long as the module
};

// Finds the extent of an image that the driver has accepted. Its `bytes` are empty if its form is unknown.
Image image_at(const void* address);

// What the driver reports of a function.
struct Versions {
  uint32_t ptx = 0;
  uint32_t binary = 0;

  auto operator<=>(const Versions&) const = default;
};

// The part of an image that runs on one GPU.
class LoadedCode {
 public:
  // The image must outlive it. Throws InputError.
  LoadedCode(const Image& image, Versions versions);

  // The PTX that the running code was compiled from, or else why there is none.
  [[nodiscard]] const PtxModule& ptx() const { return ptx_; }
  [[nodiscard]] const std::string& why_no_ptx() const { return why_no_ptx_; }

  // Of the kernel's PTX or, where it has none, of the whole image.
  [[nodiscard]] std::string code_hash(std::string_view kernel) const;
  [[nodiscard]] const std::set<std::string>& variables() const { return variables_; }
  [[nodiscard]] bool uses_heap() const { return uses_heap_; }

 private:
  void read_fatbin(const Image& image, Versions versions);
  void read_cubin(std::string_view cubin);
  void read_ptx(std::string text, uint32_t version);

  PtxModule ptx_;
  std::string why_no_ptx_;
  std::string_view image_;
  std::set<std::string> variables_;
  bool uses_heap_ = false;
};

inline constexpr const char* kHowToEmbedPtx =
    "To embed PTX for a GPU such as sm_90, build with nvcc -arch=sm_90, add -gencode "
    "arch=compute_90,code=compute_90, or drop -real from CMAKE_CUDA_ARCHITECTURES.";

}  // namespace warpwise::binary
