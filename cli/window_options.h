#pragma once

#include "cli/arguments.h"
#include "reporter/analysis/window.h"
#include "text/parse.h"

namespace warpwise::cli {

inline constexpr Option kFromOption = {
    "from", "TIME",
    "leave out what starts before TIME, counted from each run's first launch; @TIME is a Unix time"};
inline constexpr Option kToOption = {"to", "TIME", "leave out what starts from TIME on"};

inline reporter::Window window_of(const Arguments& arguments) {
  const auto is_unix_time = [&](const char* name) {
    return arguments.text(name).value_or("").starts_with('@');
  };
  const auto time_of = [&](const char* name) {
    if (!is_unix_time(name)) return arguments.duration_ns(name);
    const auto seconds = parse_number<double>(arguments.text(name).value_or("@").substr(1));
    if (!seconds || !(*seconds >= 0 && *seconds < 9e9))
      arguments.refuse(name, "@ and the seconds since 1970");
    return std::optional(static_cast<uint64_t>(seconds.value_or(0) * 1e9));
  };
  if (arguments.has("from") && arguments.has("to") && is_unix_time("from") != is_unix_time("to"))
    arguments.misuse("--from and --to must both be Unix times, or neither");
  const reporter::Window window{time_of("from").value_or(0), time_of("to").value_or(UINT64_MAX),
                                is_unix_time("from") || is_unix_time("to")};
  if (window.from_ns >= window.to_ns) arguments.misuse("--to must be later than --from");
  return window;
}

}  // namespace warpwise::cli
