#pragma once

#include <zlib.h>

#include <memory>
#include <optional>
#include <streambuf>
#include <string>
#include <string_view>

namespace warpwise::reporter {

// Reads a file or a pipe once, unpacking it if it is gzipped.
class FileBuffer : public std::streambuf {
 public:
  // Throws InputError, as reading does past the limit on unpacking.
  explicit FileBuffer(const std::string& path);

  // Before anything has been read: the first MiB.
  [[nodiscard]] std::string_view start() const { return {gptr(), egptr()}; }
  [[nodiscard]] bool is_gzipped() const { return gzdirect(file_.get()) == 0; }
  // Why it ended early.
  [[nodiscard]] const std::optional<std::string>& failure() const { return failure_; }

 protected:
  int_type underflow() override;

 private:
  void refill();

  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::string piece_;
  uint64_t total_bytes_ = 0;
  std::optional<std::string> failure_;
};

}  // namespace warpwise::reporter
