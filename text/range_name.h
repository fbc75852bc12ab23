#pragma once

#include <string>
#include <string_view>

namespace warpwise {

// What NVTX ranges that differ only in a number have in common: "step 12" gives "step *". It leaves out the
// seq, op_id and input_op_ids of PyTorch's emit_nvtx. Digits that a letter follows, as in "conv2d", stay.
std::string folded_range_name(std::string_view name);

}  // namespace warpwise
