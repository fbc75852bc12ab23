#pragma once

#include "inject/record/recording.h"

// From where the calling thread's CUDA call is made.
namespace warpwise::inject {

struct Caller {
  uint32_t site = 0;         // 0 if unknown
  uint32_t outer_range = 0;  // in a backward pass, the range of the thread that called backward()
};
// `anchor` is an address in the same frame at every call, on the stack on which the application called.
// `kernel` is the handle that the call launches, or null.
Caller find_caller(Recording& recording, uintptr_t anchor, const void* kernel, SiteUse use = SiteUse::kCall);

// What `classify` makes of the innermost frames outside CUDA, from the one that has called it. It is asked
// once for each stack, and so must be the same function at every call.
uint32_t classify_callers(uintptr_t anchor, uint32_t (*classify)(std::span<const proto::Frame>));

// Adds the stack to the catalog, if it is the first for this kernel and block.
void capture_call_stack(Recording& recording, Configuration& configuration);

}  // namespace warpwise::inject
