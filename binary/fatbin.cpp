#include "binary/fatbin.h"

#include <lz4.h>
#include <zstd.h>

#include "binary/bytes.h"

namespace warpwise::binary {
namespace {

constexpr const char* kFatbin = "a fatbin";
constexpr std::string_view kMagic = "\x50\xed\x55\xba";
constexpr uint64_t kMaxUnpackedBytes = uint64_t{1} << 30;
constexpr uint64_t kMaxRatio = 1000;

struct Header {
  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t payload_bytes;
};

struct EntryHeader {
  uint16_t kind;
  uint16_t version;
  uint32_t header_bytes;
  uint64_t padded_bytes;
  uint32_t packed_bytes;
  uint32_t unread_options;
  uint32_t unread_code_version;
  uint32_t architecture;
  uint64_t unread_name;
  uint64_t flags;
  uint64_t unread_reserve;
  uint64_t unpacked_bytes;
};

constexpr uint16_t kPtxKind = 1;
constexpr uint16_t kCubinKind = 2;
constexpr uint16_t kLtoIrKind = 8;
constexpr uint64_t kOlderPackings = 0x5000;
constexpr uint64_t kLz4Flag = 0x2000;
constexpr uint64_t kZstdFlag = 0x8000;
constexpr uint64_t kArchitectureSpecificFlag = 0x100000;
constexpr uint64_t kFamilySpecificFlag = 0x200000;

FatbinEntry entry_of(const EntryHeader& header, std::string_view payload) {
  using Packing = FatbinEntry::Packing;
  FatbinEntry entry{.kind = header.kind == kPtxKind ? FatbinEntry::Kind::kPtx : FatbinEntry::Kind::kCubin,
                    .architecture = {header.architecture},
                    .stored = payload,
                    .unpacked_bytes = header.unpacked_bytes};
  if ((header.flags & kArchitectureSpecificFlag) != 0) entry.architecture.suffix = 'a';
  if ((header.flags & kFamilySpecificFlag) != 0) entry.architecture.suffix = 'f';
  if ((header.flags & kOlderPackings) != 0) entry.packing = Packing::kUnknown;
  if ((header.flags & kLz4Flag) != 0) entry.packing = Packing::kLz4;
  if ((header.flags & kZstdFlag) != 0) entry.packing = Packing::kZstd;
  if (entry.packing != Packing::kNone) entry.stored = slice(payload, 0, header.packed_bytes, kFatbin);
  return entry;
}

Fatbin first_fatbin(std::string_view bytes) {
  const auto header = read_at<Header>(bytes, 0, kFatbin);
  if (!is_fatbin(bytes) || header.header_bytes < sizeof header)
    throw InputError("a fatbin's header is damaged");
  std::string_view rest = slice(bytes, header.header_bytes, header.payload_bytes, kFatbin);
  Fatbin fatbin{bytes.substr(0, header.header_bytes + rest.size())};
  while (!rest.empty()) {
    const auto entry = read_at<EntryHeader>(rest, 0, kFatbin);
    if (entry.header_bytes < sizeof entry) throw InputError("the header of a fatbin's entry is damaged");
    const std::string_view payload = slice(rest, entry.header_bytes, entry.padded_bytes, kFatbin);
    if (entry.kind == kPtxKind || entry.kind == kCubinKind)
      fatbin.entries.push_back(entry_of(entry, payload));
    fatbin.has_lto_ir = fatbin.has_lto_ir || entry.kind == kLtoIrKind;
    rest.remove_prefix(entry.header_bytes + payload.size());
  }
  return fatbin;
}

}  // namespace

std::string to_string(Architecture architecture) {
  return "sm_" + std::to_string(architecture.number) +
         std::string(architecture.suffix == 0 ? 0 : 1, architecture.suffix);
}

std::string FatbinEntry::unpacked() const {
  if (packing == Packing::kNone) return std::string(stored);
  if (packing == Packing::kUnknown) throw InputError("a fatbin is compressed with neither zstd nor LZ4");
  if (unpacked_bytes > kMaxUnpackedBytes || stored.size() > kMaxUnpackedBytes ||
      unpacked_bytes > kMaxRatio * stored.size())
    throw InputError("a fatbin's entry would unpack to over the limit of 1 GiB, or of 1,000 times its size");
  std::string bytes(unpacked_bytes, '\0');
  const size_t size = packing == Packing::kZstd
                          ? ZSTD_decompress(bytes.data(), bytes.size(), stored.data(), stored.size())
                          : static_cast<size_t>(LZ4_decompress_safe(stored.data(), bytes.data(),
                                                                    static_cast<int>(stored.size()),
                                                                    static_cast<int>(bytes.size())));
  if (size != bytes.size()) throw InputError("a fatbin's compressed entry is damaged");
  return bytes;
}

bool is_fatbin(std::string_view bytes) { return bytes.starts_with(kMagic); }

std::vector<Fatbin> fatbins_in(std::string_view bytes) {
  std::vector<Fatbin> fatbins;
  for (size_t start = bytes.find_first_not_of('\0'); start != std::string_view::npos;) {
    fatbins.push_back(first_fatbin(bytes.substr(start)));
    start = bytes.find_first_not_of('\0', start + fatbins.back().bytes.size());
  }
  return fatbins;
}

std::vector<Fatbin> fatbins_among(std::string_view data) {
  // With version 1 and a header of 16 bytes, which no other data has by chance.
  const std::string start = std::string(kMagic).append("\x01\x00\x10\x00", 4);
  std::vector<Fatbin> fatbins;
  for (size_t at = 0; (at = data.find(start, at)) != std::string_view::npos;
       at += fatbins.back().bytes.size())
    fatbins.push_back(first_fatbin(data.substr(at)));
  return fatbins;
}

size_t fatbin_size_at(const char* fatbin) {
  const auto header = read_at<Header>({fatbin, sizeof(Header)}, 0, kFatbin);
  return header.header_bytes + header.payload_bytes;
}

}  // namespace warpwise::binary
