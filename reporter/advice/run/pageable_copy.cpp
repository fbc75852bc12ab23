#include <fmt/core.h>

#include "reporter/advice/run/run_rules.h"

namespace warpwise::reporter::advice {

std::optional<Finding> pageable_copy(const RunSubject& subject) {
  const auto lines = subject.in_window(
      [&](const LineCost& line) {
        // Faster than this, the host's memory is coherent with the GPU's, or is managed.
        constexpr uint64_t kFastBytesPerNs = 25;
        // A directive has no way to pin memory.
        return !subject.is_directive(line) && line.operation.is_host_copy() && !line.operation.is_pinned &&
               line.operation.is_large &&
               line.all.bytes / kFastBytesPerNs < line.all.gpu_ns + line.all.in_call_ns + line.all.queued_ns;
      },
      copying_ns);
  if (!lines) return std::nullopt;
  const bool is_upload = lines->first->operation.kind == Operation::kToDevice;
  return subject.finding(
      *lines, fmt::format("Pageable memory slows {}", copies_text(*lines)),
      {"Allocate the host's side with cudaMallocHost, or pin it once with cudaHostRegister",
       is_upload ? "Copy from pinned memory, as with DataLoader(pin_memory=True), and pass non_blocking=True"
                 : "Copy into a tensor that was made once with pin_memory=True, as in out.copy_(x)",
       is_upload ? "Keep the host's array in memory from cupyx.empty_pinned"
                 : "Pass out= an array that was made once with cupyx.empty_pinned"},
      lines->first->all.count < 3
          ? "Pinning takes time too, so a buffer that is copied only once gains much less"
          : "");
}

}  // namespace warpwise::reporter::advice
