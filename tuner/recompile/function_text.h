#pragma once

#include "tuner/recompile/operands.h"

// Whole functions as C++. Each may throw Untranslatable.
namespace warpwise::tuner::recompile {

struct FunctionText {
  std::string head;  // empty for the kernel
  std::string body;  // without braces. It finds its thread's position in `here`
};

// `number` is a place in the kernel's functions.
FunctionText function_text(Context& context, size_t number);

}  // namespace warpwise::tuner::recompile
