#pragma once

#include <fstream>
#include <string>
#include <vector>

#include "proto/batch_stream.h"
#include "reporter/analysis/options.h"
#include "reporter/analysis/recording.h"
#include "reporter/read/duplicates.h"

namespace warpwise::reporter {

// A file that the user named, known by its content. Every failure is an InputError that names the file.
class Input {
 public:
  enum class Kind : uint8_t { kTrace, kLog, kJson };

  explicit Input(std::string path);
  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  std::istream& stream() { return stream_; }

  struct Facts {
    std::optional<std::string> why_cut;
    bool has_start_times = true;
  };
  // For a trace or a log. `number` tells the logs of one run apart.
  Facts read_batches(size_t number, const proto::BatchHandler& handle);

 private:
  std::string path_;
  std::ifstream stream_;
  Kind kind_ = Kind::kLog;
};

// Reads traces and CUDA_PROFILE logs, several at once, and merges them in the order given. So the result does
// not depend on how many are read at once.
Recording read_recording(const std::vector<std::string>& paths, const ReadOptions& options);

// Reads and summarises. The summary has no advice yet.
Summary read_summary(const std::vector<std::string>& paths, const ReadOptions& options);
// The same for one file that is open already, as a pipe can be opened only once.
Summary read_summary(Input& input, const ReadOptions& options, DuplicateCheck& duplicates);

}  // namespace warpwise::reporter
