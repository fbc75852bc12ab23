#include "inject/cupti/buffer_pool.h"

#include <cstdlib>

namespace warpwise::inject::cupti {

uint8_t* BufferPool::lend() {
  uint8_t* buffer = nullptr;
  if (++lent_ <= most_) {
    for (std::atomic<uint8_t*>& spare : spare_) {
      if (spare != nullptr && (buffer = spare.exchange(nullptr)) != nullptr) return buffer;
    }
    buffer = static_cast<uint8_t*>(std::malloc(kBufferBytes));
  }
  if (buffer == nullptr) --lent_;
  return buffer;
}

void BufferPool::take_back(uint8_t* buffer) {
  for (std::atomic<uint8_t*>& spare : spare_) {
    if (uint8_t* none = nullptr; spare.compare_exchange_strong(none, buffer)) {
      buffer = nullptr;
      break;
    }
  }
  std::free(buffer);
  ++returns_;
  --lent_;
}

}  // namespace warpwise::inject::cupti
