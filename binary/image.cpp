#include "binary/image.h"

#include "binary/bytes.h"
#include "binary/elf_file.h"
#include "binary/fatbin.h"

namespace warpwise::binary {
namespace {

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

}  // namespace

Image image_at(const void* address) {
  const auto* start = static_cast<const char*>(address);
  const std::string_view magic(start, 4);
  if (is_elf(magic)) return {{start, elf_size_at(start)}};
  if (is_fatbin(magic)) return {fatbin_at(start)};
  if (magic != kWrapperMagic) return {start};

  const auto wrapper = read_at<Wrapper>({start, sizeof(Wrapper)}, 0, "a fatbin's wrapper");
  Image image{.bytes = fatbin_at(wrapper.fatbin), .is_in_program = true};
  if (wrapper.version != 2 || wrapper.linked == nullptr) return image;
  for (const char* const* part = wrapper.linked; *part != nullptr; ++part)
    image.linked.push_back(fatbin_at(*part));
  return image;
}

}  // namespace warpwise::binary
