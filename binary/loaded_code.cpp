#include "binary/loaded_code.h"

#include <algorithm>

#include "binary/bytes.h"
#include "binary/elf_file.h"

namespace warpwise::binary {
namespace {

using Kind = FatbinEntry::Kind;

// What nvcc's host code registers, as fatbinary_section.h lays it out.
struct Wrapper {
  uint32_t magic;
  uint32_t version;
  const char* fatbin;
  const char* const* linked;  // in version 2, a list that ends with null
};
constexpr std::string_view kWrapperMagic = "\xb1\x43\x62\x46";

std::string_view fatbin_at(const char* address) {
  return is_fatbin({address, 4}) ? std::string_view(address, fatbin_size_at(address)) : std::string_view();
}

std::vector<FatbinEntry> entries_of(std::string_view fatbin) {
  std::vector<Fatbin> fatbins = fatbins_in(fatbin);
  return fatbins.empty() ? std::vector<FatbinEntry>() : std::move(fatbins.front().entries);
}

std::set<char> suffixes_of(const std::vector<FatbinEntry>& entries, Kind kind, uint32_t number) {
  std::set<char> suffixes;
  for (const FatbinEntry& entry : entries) {
    if (entry.kind == kind && entry.architecture.number == number) suffixes.insert(entry.architecture.suffix);
  }
  return suffixes;
}

}  // namespace

Image image_at(const void* address) {
  const auto* start = static_cast<const char*>(address);
  const std::string_view magic(start, 4);
  if (is_elf(magic)) return {{start, elf_size_at(start)}};
  if (is_fatbin(magic)) return {fatbin_at(start)};
  if (magic != kWrapperMagic) return {is_ptx(start) ? start : ""};

  const auto wrapper = read_at<Wrapper>({start, sizeof(Wrapper)}, 0, "a fatbin's wrapper");
  Image image{.bytes = fatbin_at(wrapper.fatbin), .is_in_program = true};
  if (wrapper.version != 2 || wrapper.linked == nullptr) return image;
  for (const char* const* part = wrapper.linked; *part != nullptr; ++part)
    image.linked.push_back(fatbin_at(*part));
  return image;
}

LoadedCode::LoadedCode(const Image& image, Versions versions) : image_(image.bytes) {
  if (is_fatbin(image.bytes)) {
    read_fatbin(image, versions);
  } else if (is_elf(image.bytes)) {
    read_cubin(image.bytes);
  } else if (is_ptx(image.bytes)) {
    read_ptx(std::string(image.bytes), versions.ptx);
  } else {
    throw InputError("its module is in a form that warpwise does not know");
  }
  if (ptx_.units().empty() && why_no_ptx_.empty())
    why_no_ptx_ =
        "its module lacks the PTX that it was compiled from, for " + to_string(Architecture{versions.ptx});
}

void LoadedCode::read_fatbin(const Image& image, Versions versions) {
  std::vector<FatbinEntry> entries = entries_of(image.bytes);
  // A cubin runs on later minor versions too, and a variable too many does no harm.
  for (const FatbinEntry& entry : entries) {
    const uint32_t number = entry.architecture.number;
    if (entry.kind == Kind::kCubin && number / 10 == versions.binary / 10 && number <= versions.binary)
      read_cubin(entry.unpacked());
  }
  // sm_90 and sm_90a report the same versions, and may be compiled from different branches.
  std::set<char> suffixes = suffixes_of(entries, Kind::kCubin, versions.binary);
  if (!image.linked.empty()) entries.clear();
  for (const std::string_view part : image.linked)
    std::ranges::copy(entries_of(part), std::back_inserter(entries));
  if (suffixes.empty()) suffixes = suffixes_of(entries, Kind::kPtx, versions.ptx);
  if (suffixes.size() > 1)
    why_no_ptx_ = "its module has several variants for this GPU, and which one runs is unknown";
  for (const FatbinEntry& entry : entries) {
    const bool may_run =
        entry.architecture.number == versions.ptx && suffixes.contains(entry.architecture.suffix);
    if (entry.kind == Kind::kPtx && may_run) read_ptx(entry.unpacked(), versions.ptx);
  }
}

void LoadedCode::read_cubin(std::string_view cubin) {
  const CubinSymbols symbols = symbols_of(cubin);
  for (const std::string_view name : symbols.variables) variables_.emplace(name);
  uses_heap_ = uses_heap_ || symbols.uses_heap;
}

void LoadedCode::read_ptx(std::string text, uint32_t version) {
  ptx_.add(std::move(text));
  const PtxUnit& unit = ptx_.units().back();
  for (const std::string_view name : unit.variables) variables_.emplace(name);
  uses_heap_ = uses_heap_ || unit.uses_heap;
  if (unit.target.number != version) {
    why_no_ptx_ = "its PTX is for " + to_string(unit.target) +
                  ", but the running code was compiled from PTX for " + to_string(Architecture{version});
  }
}

std::string LoadedCode::code_hash(std::string_view kernel) const {
  const PtxFunction* function = why_no_ptx_.empty() ? ptx_.kernel(kernel) : nullptr;
  return function == nullptr ? hash_text(image_) : ptx_.code_hash(*function);
}

}  // namespace warpwise::binary
