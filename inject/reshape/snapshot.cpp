#include "inject/reshape/snapshot.h"

#include <algorithm>

#include "occupancy/dim3.h"

namespace warpwise::inject::reshape {
namespace {

constexpr uint64_t kPieceBytes = uint64_t{64} << 10;
// For the kernel's local memory and the driver's own needs.
constexpr uint64_t kSpareBytes = uint64_t{64} << 20;

// `kept` is an offset, until the memory for it is there. Returns how much that needs.
uint64_t lay_out(Piece& piece, uint64_t offset) {
  piece.kept = offset;
  return offset + round_up(piece.bytes, kPieceAlignment);
}

// Only a span's last few bytes make a piece that is not aligned, unless its start is not.
std::vector<Piece> pieces_of(const std::vector<Span>& spans) {
  std::vector<Piece> pieces;
  for (const Span& span : spans) {
    for (uint64_t at = span.address; at < span.end(); at += pieces.back().bytes) {
      const uint64_t bytes = std::min(span.end() - at, kPieceBytes);
      pieces.push_back({at, 0, bytes < kPieceAlignment ? bytes : bytes - bytes % kPieceAlignment});
    }
  }
  return pieces;
}

void allocate(Owned<CUdeviceptr>& memory, uint64_t bytes, uint64_t also_needed) {
  size_t free_bytes = 0;
  size_t all_bytes = 0;
  check(cuda().mem_get_info(&free_bytes, &all_bytes));
  const uint64_t needed = bytes + also_needed + kSpareBytes;
  if (needed <= free_bytes && cuda().mem_alloc(memory.place(), std::max<uint64_t>(bytes, 1)) == CUDA_SUCCESS)
    return;
  throw NoRoom("saving the program's memory needs " + std::to_string(needed >> 20) +
               " MiB more on the GPU, and " + std::to_string(free_bytes >> 20) + " are free");
}

bool is_nan(uint32_t half) {
  return half == 0x7fffffff || half == 0x7fc00000 || half == 0xffc00000 || half == 0x7fff7fff;
}

}  // namespace

bool became_nan(uint64_t before, uint64_t after) {
  const uint64_t magnitude = after & INT64_MAX;
  if (magnitude == 0x7ff8000000000000 || after == INT64_MAX) return true;
  return std::ranges::all_of(std::array{0, 32}, [&](int shift) {
    const auto half = static_cast<uint32_t>(after >> shift);
    return half == static_cast<uint32_t>(before >> shift) || is_nan(half);
  });
}

Snapshot::Snapshot(const Workbench& bench, const Territory& territory)
    : bench_(bench), before_(pieces_of(territory.own)) {
  uint64_t bytes = 0;
  for (Piece& piece : before_) bytes = lay_out(piece, bytes);
  const uint64_t table_bytes = before_.size() * sizeof(Piece);
  allocate(before_memory_, bytes + 3 * table_bytes + before_.size(), territory.managed_bytes);
  for (Piece& piece : before_) piece.kept += before_memory_.get();

  all_ = bench_.upload(before_memory_.get() + bytes, before_);
  changed_.address = all_.address + table_bytes;
  spare_table_ = changed_.address + table_bytes;
  flags_ = spare_table_ + table_bytes;
  bench_.keep(all_);
  bench_.wait();
}

const char* Snapshot::find_foreign_address(const Territory& territory) const {
  if (territory.foreign.empty()) return nullptr;
  for (const size_t place : bench_.find_addresses(all_, flags_, territory.foreign.front().address,
                                                  territory.foreign.back().end())) {
    const Piece& piece = before_[place];
    const uint64_t lead = std::min(round_up(piece.live, sizeof(uint64_t)) - piece.live, piece.bytes);
    for (const uint64_t word : bench_.download(piece.kept + lead, piece.bytes - lead)) {
      if (const char* what = territory.foreign_at(word)) return what;
    }
  }
  return nullptr;
}

void Snapshot::learn_result() {
  changed_places_ = bench_.find_different(all_, flags_);
  after_ = before_;
  uint64_t bytes = 0;
  for (const size_t place : changed_places_) bytes = lay_out(after_[place], bytes);
  allocate(after_memory_, bytes, 0);

  std::vector<Piece> old_pieces;
  std::vector<Piece> new_pieces;
  for (const size_t place : changed_places_) {
    after_[place].kept += after_memory_.get();
    old_pieces.push_back(before_[place]);
    new_pieces.push_back(after_[place]);
  }
  bench_.keep(bench_.upload(spare_table_, new_pieces));
  changed_ = bench_.upload(changed_.address, old_pieces);
  all_ = bench_.upload(all_.address, after_);
}

bool Snapshot::has_only_nans() const {
  return std::ranges::all_of(changed_places_, [&](size_t place) {
    return std::ranges::equal(bench_.download(before_[place].kept, before_[place].bytes),
                              bench_.download(after_[place].kept, after_[place].bytes), became_nan);
  });
}

bool Snapshot::settle() const {
  std::vector<Piece> wrong;
  for (const size_t place : bench_.find_different(all_, flags_)) wrong.push_back(after_[place]);
  if (wrong.empty()) return true;
  bench_.put_back(bench_.upload(spare_table_, wrong));
  bench_.wait();
  return false;
}

}  // namespace warpwise::inject::reshape
