// The entry points that CUDA, NVTX, Python and sanitizers call. The hooks are in hooks.cpp and dlsym.cpp.

#include "inject/nvtx/nvtx.h"
#include "inject/session.h"

// The driver calls this from cuInit, for the library in CUDA_INJECTION64_PATH.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  warpwise::inject::start_session(CUDA_SUCCESS);
  return 1;
}

// Each copy of NVTX calls this at its first use, for the library in NVTX_INJECTION64_PATH.
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(
    const void* (*get_export_table)(uint32_t)) {
  try {
    return warpwise::inject::attach_nvtx(get_export_table) ? 1 : 0;
  } catch (const std::exception&) {
    return 0;
  }
}

// And this at its first use of an extension, which comes after the call above.
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtxExtension(
    const warpwise::inject::NvtxExtension* extension) {
  return warpwise::inject::attach_nvtx_extension(*extension) ? 1 : 0;
}

// These three are for the Python package.
extern "C" [[gnu::visibility("default")]] bool warpwise_is_too_late() {
  return warpwise::inject::has_missed_cuda();
}

extern "C" [[gnu::visibility("default")]] void warpwise_begin_part() { warpwise::inject::begin_part(); }

extern "C" [[gnu::visibility("default")]] uint64_t warpwise_end_part() {
  return warpwise::inject::end_part();
}

// GCC's AddressSanitizer stops a program if any library is loaded before its own, unless it is told this.
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}
