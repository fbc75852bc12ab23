#pragma once

#include <map>
#include <span>
#include <string>

#include "inject/platform/dynamic_symbols.h"
#include "proto/call_tree.h"

namespace warpwise::inject {

// Knows PyTorch's operators and autograd nodes by the functions that libtorch_cpu.so exports for them.
class TorchOperators {
 public:
  // `of_cuda` are the functions of libtorch_cuda.so, which name the operators that exist only there.
  TorchOperators(std::span<const ExportedFunction> of_cpu, std::span<const ExportedFunction> of_cuda);

  // As torch.profiler has it, such as "aten::add" or "MulBackward0". Empty for any other code.
  [[nodiscard]] std::string_view name_at(uint64_t address) const;

 private:
  std::map<uint64_t, std::pair<uint64_t, std::string>> by_end_;  // the start of each, and its name
};

// A frame for each operator among native frames, in their order.
std::vector<proto::Frame> operators_among(std::span<const proto::Frame> native);

}  // namespace warpwise::inject
