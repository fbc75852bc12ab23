#include "tests/fake_cuda/c10.h"

#include "tests/fake_cuda/fake.h"

namespace {

unsigned report_count = 0;

}  // namespace

void c10::reportMemoryUsageToProfiler(void* /*address*/, int64_t /*bytes*/, size_t /*allocated*/,
                                      size_t /*reserved*/, Device /*device*/) {
  ++report_count;
}

void c10::reportOutOfMemoryToProfiler(int64_t /*bytes*/, size_t /*allocated*/, size_t /*reserved*/,
                                      Device /*device*/) {
  ++report_count;
}

uint64_t c10::allocate_in_plugin(size_t bytes) {
  CUdeviceptr address = 0;
  return cuMemAlloc(&address, bytes) == CUDA_SUCCESS ? address : 0;
}

unsigned c10::reports() { return report_count; }
