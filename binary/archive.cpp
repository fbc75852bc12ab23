#include "binary/archive.h"

#include <ar.h>

#include "binary/bytes.h"
#include "text/parse.h"
#include "text/plain_text.h"

namespace warpwise::binary {

bool is_archive(std::string_view bytes) { return bytes.starts_with(ARMAG) || bytes.starts_with("!<thin>\n"); }

std::vector<std::string_view> members_of(std::string_view archive) {
  constexpr const char* kArchive = "the archive";
  if (!archive.starts_with(ARMAG))
    throw InputError("it is a thin archive, which only names its object files");
  std::vector<std::string_view> members;
  for (size_t offset = SARMAG; offset < archive.size();) {
    const auto header = read_at<ar_hdr>(archive, offset, kArchive);
    const auto size = parse_number<uint64_t>(trimmed({header.ar_size, sizeof header.ar_size}));
    if (!size) throw InputError("the header of an archive's member is damaged");
    members.push_back(slice(archive, offset + sizeof header, *size, kArchive));
    offset += sizeof header + *size + *size % 2;
  }
  return members;
}

}  // namespace warpwise::binary
