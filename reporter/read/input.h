#pragma once

#include <istream>

#include "reporter/import/profile.h"
#include "reporter/read/file_buffer.h"
#include "reporter/read/file_kind.h"

namespace warpwise::reporter {

[[noreturn]] void refuse_input(const std::string& path, std::string_view why);

// A file that the user named, known by its content. Every failure is an InputError that names the file.
class Input {
 public:
  explicit Input(std::string path);
  [[nodiscard]] FileKind kind() const { return kind_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  std::istream& stream() { return stream_; }

  // For any but a JSON report. `number` tells the logs of one run apart.
  import::FileFacts read_batches(size_t number, const proto::BatchHandler& handle);

 private:
  import::FileFacts read_any(size_t number, const proto::BatchHandler& handle);

  std::string path_;
  std::optional<FileBuffer> buffer_;
  std::istream stream_{nullptr};
  FileKind kind_ = FileKind::kLog;
};

}  // namespace warpwise::reporter
