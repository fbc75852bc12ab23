#include "reporter/read/file_buffer.h"

#include <cstring>

#include "text/input_error.h"

namespace warpwise::reporter {
namespace {

constexpr unsigned kFilePieceBytes = 1 << 20;
// Real traces shrink to between a tenth and a fiftieth.
constexpr uint64_t kMaxUnpackingRatio = 500;
constexpr uint64_t kFreelyUnpackedBytes = uint64_t{64} << 20;

}  // namespace

FileBuffer::FileBuffer(const std::string& path)
    : file_(gzopen(path.c_str(), "rbe"), gzclose), piece_(kFilePieceBytes, '\0') {
  if (!file_) throw InputError(std::strerror(errno));
  refill();
  if (start().empty()) throw InputError(failure_.value_or("it is empty"));
}

void FileBuffer::refill() {
  const int size = failure_ ? 0 : std::max(gzread(file_.get(), piece_.data(), kFilePieceBytes), 0);
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status != Z_OK && !failure_)
    failure_ = status == Z_ERRNO ? std::strerror(errno) : "its gzip stream is cut or damaged";
  setg(piece_.data(), piece_.data(), piece_.data() + size);
  total_bytes_ += size;
  // A pipe has no offset.
  const int64_t packed_bytes = total_bytes_ > kFreelyUnpackedBytes ? gzoffset(file_.get()) : -1;
  if (packed_bytes > 0 && total_bytes_ / kMaxUnpackingRatio > static_cast<uint64_t>(packed_bytes))
    throw InputError("it unpacks to over the limit of 500 times its size");
}

FileBuffer::int_type FileBuffer::underflow() {
  if (gptr() == egptr()) refill();
  return gptr() == egptr() ? traits_type::eof() : traits_type::to_int_type(*gptr());
}

}  // namespace warpwise::reporter
