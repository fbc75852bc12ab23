#pragma once

#include "binary/elf_file.h"
#include "inject/samples/instructions.h"
#include "tests/support/command.h"

namespace warpwise::tests {

// A test with the kernels of the GPU suite's hot_line_kernels.cuh, as k.cu and compiled to k.cubin.
class SampledKernels : public Command {
 protected:
  std::string compile(const std::string& options = "-lineinfo -arch=sm_90") {
    output_of(
        "cp -p " SOURCE_FOLDER
        "/tests/gpu/programs/hot_line_kernels.cuh k.cu && PATH=$PATH:/usr/local/cuda/bin nvcc -w -cubin " +
        options + " k.cu");
    return cubin_ = read("k.cubin");
  }

  // The line that ends in this comment.
  [[nodiscard]] uint32_t line_of(const std::string& comment) const {
    const std::string source = read("k.cu");
    return static_cast<uint32_t>(
        std::ranges::count(source.substr(0, source.find("// " + comment + "\n")), '\n') + 1);
  }

  [[nodiscard]] std::string_view code_of(const std::string& kernel) const {
    const std::vector<binary::Section> sections = binary::sections_of(cubin_);
    return std::ranges::find(sections, ".text." + kernel, &binary::Section::name)->contents;
  }

  // The offsets of a kernel's instructions that pass a test.
  template <typename Check>
  [[nodiscard]] std::vector<uint64_t> offsets_in(const std::string& kernel, Check check) const {
    const std::string_view code = code_of(kernel);
    std::vector<uint64_t> offsets;
    for (uint64_t offset = 0; offset < code.size(); offset += inject::Instructions::kBytes) {
      if (check(inject::Instructions(code), offset)) offsets.push_back(offset);
    }
    return offsets;
  }
  [[nodiscard]] std::vector<uint64_t> offsets_of(const std::string& kernel, wire::Instruction kind) const {
    return offsets_in(kernel, [&](const inject::Instructions& code, uint64_t offset) {
      return code.kind_at(offset) == kind;
    });
  }
  [[nodiscard]] std::vector<uint64_t> waits_for_memory(const std::string& kernel) const {
    return offsets_in(kernel, [](const inject::Instructions& code, uint64_t offset) {
      return code.awaited_by(offset, wire::STALL_LONG_SCOREBOARD).has_value();
    });
  }

 private:
  std::string cubin_;
};

}  // namespace warpwise::tests
