#pragma once

#include "inject/memory/memory_recorder.h"

// The allocators of frameworks, which take memory from the driver and hand it out in pieces.
namespace warpwise::inject {

enum class Allocator : uint8_t { kNone, kPyTorch, kOtherFramework };

// The one whose code has made the driver call that is under way. `anchor` is as for find_caller.
Allocator calling_allocator(uintptr_t anchor);

// Has PyTorch's allocator tell the recorder of each tensor from now on. False for a PyTorch that lacks the
// functions for that. It must come before the first tensor, and may come again.
bool watch_tensors(MemoryRecorder& recorder);

}  // namespace warpwise::inject
