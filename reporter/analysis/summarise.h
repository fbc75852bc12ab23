#pragma once

#include "reporter/analysis/options.h"
#include "reporter/analysis/recording.h"

namespace warpwise::reporter {

// The summary of all that was read, costliest configuration first, with no advice yet.
Summary summarise(const Recording& recording, const ReadOptions& options);

// The figures of one entry, without its call site, origin and reasons.
Configuration figures_of(const Recording::Entry& entry);

std::string_view transfer_kind_name(wire::TransferKind kind);

}  // namespace warpwise::reporter
