#include "reporter/read/input.h"

#include <fmt/core.h>

#include <filesystem>

#include "formats/profile_log_reader.h"
#include "os/mapped_file.h"
#include "reporter/import/batches.h"
#include "reporter/import/readers.h"

namespace warpwise::reporter {

void refuse_input(const std::string& path, std::string_view why) {
  throw InputError(fmt::format("cannot read {}: {}", path, why));
}

Input::Input(std::string path) : path_(std::move(path)) {
  try {
    std::error_code ignored;
    if (std::filesystem::is_directory(path_, ignored)) throw InputError("it is a folder");
    kind_ = kind_of_file(buffer_.emplace(path_).start(), path_);
  } catch (const InputError& error) {
    refuse_input(path_, error.what());
  }
  stream_.rdbuf(&*buffer_);
  stream_.exceptions(std::ios::badbit);
}

import::Profile Input::read_database(){constexpr size_t kMaxUnmappedBytes = size_t{2} << 30;
if (std::filesystem::is_regular_file(path_) && !buffer_.value().is_gzipped())
  return import::read_nsight_systems(os::MappedFile(path_).bytes());
std::string bytes;
for (std::istreambuf_iterator<char> at(stream_), end; at != end; ++at) {
  if ((bytes += *at).size() > kMaxUnmappedBytes)
    throw InputError("it is over the limit of 2 GiB for a piped or gzipped database; name the plain file");
}
return import::read_nsight_systems(bytes);
}  // namespace warpwise::reporter

Input::Facts Input::read_any(size_t number, const proto::BatchHandler& handle) {
  const auto send = [&](import::Profile profile) {
    Facts facts{profile.why_cut, profile.has_start_times};
    import::send_batches(std::move(profile), path_, handle);
    return facts;
  };
  switch (kind_) {
    case FileKind::kTrace: return {.why_cut = proto::read_trace(stream_, handle)};
    // The library's own process ids are odd.
    case FileKind::kLog:
      return {.has_start_times =
                  formats::read_profile_log(stream_, 2 * (number + 1), path_, handle).has_start_times};
    case FileKind::kTorchProfiler: return send(import::read_torch_profiler(stream_));
    case FileKind::kNsightSystems: return send(read_database());
    case FileKind::kNsightCompute: return send(import::read_nsight_compute(stream_));
    case FileKind::kNvprof: return send(import::read_nvprof(stream_));
    default:
      throw InputError(
          "it is JSON, and not a trace of torch.profiler, which has 'traceEvents'. Only `compare` takes a "
          "JSON report");
  }
}

Input::Facts Input::read_batches(size_t number, const proto::BatchHandler& handle) {
  try {
    Facts facts = read_any(number, handle);
    if (const auto& failure = buffer_.value().failure()) facts.why_cut = failure;
    return facts;
  } catch (const InputError& error) {
    refuse_input(path_, error.what());
  }
}

}  // namespace warpwise::reporter
