#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The little of 64-bit ELF that finding device code needs. It also runs inside the application, where libelf
// cannot go. Damage is an InputError.
namespace warpwise::binary {

struct Section {
  std::string_view name;
  std::string_view contents;
  uint32_t type = 0;
  uint32_t link = 0;
  uint64_t size = 0;  // also of one that has no contents
};

struct CubinFunction {
  std::string_view name;
  uint32_t section = 0;
  uint64_t offset = 0;
};

struct CubinSymbols {
  std::vector<CubinFunction> functions;  // the kernels too
  std::vector<std::string_view> kernels;
  std::vector<uint32_t> kernel_numbers;     // their places in the table of symbols
  std::vector<std::string_view> variables;  // in global or constant memory
  bool uses_heap = false;
  bool prints = false;
};

bool is_elf(std::string_view bytes);
bool is_cubin(std::string_view bytes);
std::vector<Section> sections_of(std::string_view elf);
CubinSymbols symbols_of(std::string_view cubin);
// The PTX that -lineinfo or -G keeps in a cubin, for each unit that was linked into it.
std::vector<std::string> debug_ptx_of(std::string_view cubin);

// The instructions and constants of a kernel, with those of any functions that are not part of a kernel.
// Empty if the cubin lacks it.
std::string machine_code_of(std::string_view cubin, std::string_view kernel);

// For an image that the driver was given by its address alone, and has accepted.
size_t elf_size_at(const char* elf);

}  // namespace warpwise::binary
