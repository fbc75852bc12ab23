#pragma once

#include <fstream>

#include "ingest/recent_batches.h"

namespace warpwise::reporter {

// Follows the end of a trace while it is written, also into the next file when a collector starts one.
class GrowingTrace {
 public:
  GrowingTrace(std::string path, uint64_t span_ns) : path_(std::move(path)), span_ns_(span_ns) {}

  // Reads what has been added, and gives ingest::RecentBatches's trace. Throws InputError.
  std::string recent_trace();

 private:
  struct Reader {
    std::ifstream file;
    uint64_t inode = 0;
    uint64_t offset = 0;
    std::string start;  // of the file, by which another recording in its place shows
    proto::FrameDecoder decoder;
    ingest::RecentBatches batches;
  };

  Reader& current_reader();

  std::string path_;
  uint64_t span_ns_;
  std::optional<Reader> reader_;
};

}  // namespace warpwise::reporter
