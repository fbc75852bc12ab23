#pragma once

#include <istream>

#include "proto/batch_stream.h"

namespace warpwise::formats {

// Of a name in lower case, such as "memcpyhtodasync".
wire::TransferKind transfer_kind_in(std::string_view name);

struct LogFacts {
  bool has_start_times = true;
};

// Hands over a CUDA_PROFILE log as the batches of a trace of one process. A damaged row becomes a note with
// `name` and its line number. Throws InputError if the text is no such log.
LogFacts read_profile_log(std::istream& stream, uint64_t process_id, const std::string& name,
                          const proto::BatchHandler& handle);

}  // namespace warpwise::formats
