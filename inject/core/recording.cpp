#include "inject/core/recording.h"

#include "inject/core/warn.h"

namespace warpwise::inject {

Recording::Recording(Settings given, std::function<void()> wake_writer)
    : settings(std::move(given)),
      window(settings),
      handles(catalog),
      // CUPTI's buffers get the other half.
      queue(settings.buffer_bytes / 16 * 7, settings.buffer_bytes / 16, std::move(wake_writer)),
      sampler(catalog, queue, settings.writes_log),
      launch_caches(queue, window) {}

void Recording::fall_back(const std::string& reason) {
  catalog.note(Note::kGeneral, (is_light_.exchange(true) ? "recorded in the light mode, because "
                                                         : "went on in the light mode, because ") +
                                   reason);
}

void Recording::note_failure(const char* what) noexcept {
  try {
    catalog.note(Note::kIncomplete, std::string("the library failed, and launches may be missing: ") + what);
  } catch (const std::exception&) {
    warn("out of memory, so launches may be missing");
  }
}

}  // namespace warpwise::inject
