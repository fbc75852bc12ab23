#include <unistd.h>

#include <iostream>

#include "cli/destination.h"
#include "cli/policy_option.h"
#include "cli/screen.h"
#include "collector/ask.h"
#include "os/output_file.h"
#include "reporter/read/growing_trace.h"
#include "reporter/read/latest.h"
#include "reporter/view/top.h"
#include "text/input_error.h"

namespace warpwise::cli {
namespace {

constexpr uint64_t kUsualSpanNs = 5'000'000'000;
constexpr std::chrono::milliseconds kRedrawEvery{2000};

Syntax top_syntax() {
  return {
      "top",
      "TRACE | --socket PATH",
      "Shows the last seconds of a recording that is still running: each process's step, busy and idle time "
      "and\nmemory, the costliest kernels and lines, and stragglers. In a terminal it redraws until you "
      "press q.",
      "  warpwise top app.wwtrace\n"
      "  warpwise top --socket /run/warpwise/socket --once\n",
      {{"socket", "PATH", "the socket of `warpwise collect`, in place of a trace"},
       {"last", "TIME", "how far to look back (default 5s, at most 60s)"},
       {"once", nullptr, "print one screen and end, as into a pipe"},
       kCollectivesOption}};
}

}  // namespace

int top_command(const Words& words) {
  const auto arguments = Arguments::parse(top_syntax(), words);
  if (!arguments) return 0;
  const auto socket = arguments->text("socket");
  if (arguments->operands().size() != (socket ? 0 : 1))
    arguments->misuse("name one trace, or a collector's socket with --socket");
  const uint64_t span_ns = arguments->duration_ns("last").value_or(kUsualSpanNs);
  if (span_ns == 0 || span_ns > ingest::RecentBatches::kLongestNs)
    arguments->refuse("last", "a time above 0 and up to 60s");
  const std::vector<reporter::Pattern> collectives = policy_of(*arguments).collectives;
  const std::string source = socket ? *socket : arguments->operands().front();
  reporter::GrowingTrace file(source, span_ns);
  const auto look = [&] {
    const std::string trace = socket ? collector::ask_for_recent_trace(source, span_ns) : file.recent_trace();
    std::optional<uint64_t> now_ns;
    if (socket || os::is_claimed(source))
      now_ns = std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
    return terminal_at(STDOUT_FILENO)
        .draw(reporter::top_view(reporter::read_latest(trace, span_ns, collectives), source, now_ns));
  };
  std::string text = look();
  if (arguments->has("once") || isatty(STDOUT_FILENO) == 0) {
    std::cout << text;
    return 0;
  }
  Screen screen;
  for (Screen::draw(text); screen.wait(kRedrawEvery); Screen::draw(text)) {
    // A collector may be restarting.
    try {
      text = look();
    } catch (const InputError& error) {
      text = terminal_at(STDOUT_FILENO).paragraph("", error.what(), reporter::Style::kYellow);
    }
  }
  return 0;
}

}  // namespace warpwise::cli
