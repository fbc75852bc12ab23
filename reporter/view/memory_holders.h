#pragma once

#include "reporter/model/memory.h"
#include "reporter/view/report.h"

// What the sections on memory share.
namespace warpwise::reporter {

inline Cell size_cell(uint64_t bytes) { return Cell::figure(bytes_text(bytes), bytes); }

// "the forward pass". Empty for no role.
std::string role_text(MemoryRole role);
// "rank 3 on GPU 1: ", or nothing where the run has only one process and GPU.
std::string whose_text(const Summary& summary, const Memory& memory);
// Adds a table of the first holders, and says how many more there are.
void add_holders(Section& section, const char* title, std::span<const MemoryHolder> holders, size_t shown,
                 const ViewOptions& options);

}  // namespace warpwise::reporter
