#pragma once

#include "cli/arguments.h"
#include "reporter/analysis/window.h"

namespace warpwise::cli {

inline constexpr Option kFromOption = {
    "from", "TIME", "leave out what starts before TIME, counted from each run's first launch"};
inline constexpr Option kToOption = {"to", "TIME", "leave out what starts from TIME on"};

inline reporter::Window window_of(const Arguments& arguments) {
  const reporter::Window window{arguments.duration_ns("from").value_or(0),
                                arguments.duration_ns("to").value_or(UINT64_MAX)};
  if (window.from_ns >= window.to_ns) arguments.misuse("--to must be later than --from");
  return window;
}

}  // namespace warpwise::cli
