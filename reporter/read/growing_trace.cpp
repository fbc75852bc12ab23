#include "reporter/read/growing_trace.h"

#include <sys/stat.h>

#include <cstring>

#include "reporter/read/input.h"

namespace warpwise::reporter {
namespace {

constexpr size_t kPieceBytes = size_t{1} << 20;
constexpr size_t kStartBytes = 256;
// So much is read at first, to have some seconds to show.
constexpr uint64_t kLeastTailBytes = uint64_t{4} << 20;

std::string bytes_at(std::ifstream& file, uint64_t offset, size_t most) {
  std::string bytes(most, '\0');
  file.clear();
  file.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes));
  bytes.resize(file.gcount());
  return bytes;
}

// Where the processes were last introduced again, before `end`. 0 if they never were.
uint64_t last_restatement(std::ifstream& file, uint64_t end) {
  const std::string mark = ingest::restatement_mark();
  while (end > 0) {
    const uint64_t offset = end - std::min<uint64_t>(end, kPieceBytes);
    const size_t found = bytes_at(file, offset, end - offset + mark.size()).find(mark);
    if (found != std::string::npos) return offset + found;
    end = offset;
  }
  return 0;
}

}  // namespace

GrowingTrace::Reader& GrowingTrace::current_reader() {
  struct stat status {};
  if (stat(path_.c_str(), &status) != 0) {
    // A collector is between two files.
    if (reader_) return *reader_;
    throw InputError(std::strerror(errno));
  }
  if (!S_ISREG(status.st_mode)) throw InputError("it is not a file that can be followed");
  const auto size = static_cast<uint64_t>(status.st_size);
  if (reader_ && reader_->inode == status.st_ino && reader_->offset <= size && !reader_->start.empty() &&
      bytes_at(reader_->file, 0, reader_->start.size()) == reader_->start)
    return *reader_;
  Reader& reader = reader_.emplace(Reader{
      std::ifstream(path_, std::ios::binary), status.st_ino, 0, "", {}, ingest::RecentBatches(span_ns_)});
  if (!reader.file) throw InputError(std::strerror(errno));
  reader.start = bytes_at(reader.file, 0, kStartBytes);
  reader.offset = std::min(reader.start.size(), proto::kHeaderBytes);
  reader.decoder.append(std::string_view(reader.start).substr(0, reader.offset));
  reader.decoder.next();
  reader.offset =
      std::max(reader.offset, last_restatement(reader.file, size - std::min(size, kLeastTailBytes)));
  return reader;
}

std::string GrowingTrace::recent_trace() {
  try {
    Reader& reader = current_reader();
    proto::Batch batch;
    for (size_t size = kPieceBytes; size == kPieceBytes; reader.offset += size) {
      const std::string piece = bytes_at(reader.file, reader.offset, kPieceBytes);
      size = piece.size();
      reader.decoder.append(piece);
      while (const auto frame = reader.decoder.next()) {
        proto::parse_batch(frame->batch, batch);
        reader.batches.add(batch, frame->framed);
      }
    }
    return reader.batches.trace(span_ns_);
  } catch (const InputError& error) {
    refuse_input(path_, error.what());
  }
}

}  // namespace warpwise::reporter
