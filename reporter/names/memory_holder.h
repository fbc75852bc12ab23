#pragma once

#include "reporter/model/memory.h"
#include "reporter/names/call_site.h"

namespace warpwise::reporter {

// With no count and no size. `path` is that of the allocation, and may be null.
MemoryHolder holder_at(const CallPath* path, wire::MemoryKind kind);

// "train.py:27", or what stands in where there is no line.
std::string line_text(const MemoryHolder& holder);
// "train.py:27 (Linear, aten::linear)".
std::string holder_text(const MemoryHolder& holder);

}  // namespace warpwise::reporter
