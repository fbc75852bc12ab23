#include "tests/fake_cuda/c10.h"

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

unsigned c10::reports() { return report_count; }
