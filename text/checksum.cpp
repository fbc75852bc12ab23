#include "text/checksum.h"

#include <boost/crc.hpp>

#include "text/plain_text.h"

namespace warpwise {

std::string hash_text(std::string_view bytes) {
  boost::crc_optimal<64, 0x42f0e1eba9ea3693, UINT64_MAX, UINT64_MAX, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return hexadecimal(crc.checksum());
}

}  // namespace warpwise
