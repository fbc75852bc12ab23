#include "proto/frame.h"

#include <zstd.h>

#include <bit>
#include <cstring>

#include "text/input_error.h"

namespace warpwise::proto {
namespace {

static_assert(std::endian::native == std::endian::little);
constexpr size_t kLengthBytes = sizeof(uint32_t);

uint32_t load_u32(std::string_view bytes) {
  uint32_t value = 0;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

}  // namespace

std::string stream_header() {
  std::string header(kMagic);
  header.append(reinterpret_cast<const char*>(&kFormatVersion), sizeof kFormatVersion);
  return header;
}

FrameEncoder::FrameEncoder() : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (!context_) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
}

std::string FrameEncoder::encode(std::string_view batch) {
  std::string framed(kLengthBytes + ZSTD_compressBound(batch.size()), '\0');
  const size_t size = ZSTD_compress2(context_.get(), framed.data() + kLengthBytes,
                                     framed.size() - kLengthBytes, batch.data(), batch.size());
  if (ZSTD_isError(size) != 0) throw std::runtime_error(ZSTD_getErrorName(size));
  const auto length = static_cast<uint32_t>(size);
  std::memcpy(framed.data(), &length, kLengthBytes);
  framed.resize(kLengthBytes + size);
  return framed;
}

FrameDecoder::FrameDecoder() : context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  if (!context_) throw std::bad_alloc();
}

void FrameDecoder::append(std::string_view bytes) {
  pending_.erase(0, position_);
  position_ = 0;
  pending_ += bytes;
}

bool FrameDecoder::read_header() {
  const std::string_view start = std::string_view(pending_).substr(0, kMagic.size());
  if (!kMagic.starts_with(start)) throw InputError("it is not a warpwise trace");
  if (pending_.size() < kHeaderBytes) return false;
  const uint32_t version = load_u32(std::string_view(pending_).substr(kMagic.size()));
  if (version == 0) throw InputError("its header is damaged");
  if (version > kFormatVersion) {
    throw InputError("it has trace format " + std::to_string(version) +
                     ", and this warpwise reads formats up to " + std::to_string(kFormatVersion) +
                     ". Read it with a newer warpwise");
  }
  position_ = kHeaderBytes;
  has_header_ = true;
  return true;
}

std::optional<FrameDecoder::Frame> FrameDecoder::next() {
  if (!has_header_ && !read_header()) return std::nullopt;
  const std::string_view rest = std::string_view(pending_).substr(position_);
  if (rest.size() < kLengthBytes) return std::nullopt;
  const size_t length = load_u32(rest);
  if (length > kMaxBatchBytes) throw InputError("a batch claims more than the limit of 16 MiB");
  if (rest.size() < kLengthBytes + length) return std::nullopt;

  const std::string_view compressed = rest.substr(kLengthBytes, length);
  const auto size = ZSTD_getFrameContentSize(compressed.data(), compressed.size());
  if (size == ZSTD_CONTENTSIZE_ERROR || size == ZSTD_CONTENTSIZE_UNKNOWN)
    throw InputError("a batch is damaged");
  if (size > kMaxBatchBytes) throw InputError("a batch unpacks to more than the limit of 16 MiB");
  batch_.resize(size);
  if (ZSTD_decompressDCtx(context_.get(), batch_.data(), size, compressed.data(), compressed.size()) !=
      size) {
    throw InputError("a batch fails its checksum");
  }
  position_ += kLengthBytes + length;
  return Frame{rest.substr(0, kLengthBytes + length), batch_};
}

}  // namespace warpwise::proto
