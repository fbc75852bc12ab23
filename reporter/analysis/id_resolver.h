#pragma once

#include "ingest/early_starts.h"
#include "reporter/analysis/recording.h"

namespace warpwise::reporter {

// One process in one file.
struct Source {
  struct Configuration {
    const Entry* entry = nullptr;
    uint32_t gpu = 0;  // its ordinal
    uint32_t kernel = 0;
    uint32_t place = 0;  // It counts the definitions, so that an analysis can keep shortcuts in a vector.
    bool communicates = false;
  };

  Process* process = nullptr;
  ingest::Definitions<Configuration> ids;
  ingest::EarlyStarts early_starts;
  uint32_t places = 0;
  uint64_t origin_ns = 0;  // from which a window counts
  bool has_xla_ranges = false;
  bool may_autotune = false;  // one of its sites may be an autotuner's
};

// Follows the definitions in one file, and so knows what its rows' ids stand for in a recording.
class IdResolver {
 public:
  explicit IdResolver(size_t first_run = 0) : run_(first_run) {}

  // Takes each batch in turn. Returns null if it is about no process. Throws InputError.
  Source* define(const wire::Batch& records, Recording& recording);
  // The run of the last batch.
  [[nodiscard]] size_t run() const { return run_; }

 private:
  size_t run_;
  bool has_seen_run_ = false;
  std::map<std::pair<size_t, uint64_t>, Source> sources_;  // by run and process
};

}  // namespace warpwise::reporter
