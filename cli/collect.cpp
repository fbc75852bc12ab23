#include <grp.h>
#include <sys/resource.h>

#include <csignal>

#include "cli/destination.h"
#include "cli/policy_option.h"
#include "collector/collector.h"
#include "collector/metrics.h"
#include "collector/metrics_server.h"
#include "collector/recent_sink.h"
#include "collector/rotating_trace.h"
#include "collector/time_metrics.h"
#include "os/output_file.h"
#include "os/variables.h"
#include "reporter/model/units.h"
#include "text/parse.h"

namespace warpwise::cli {
namespace {

constexpr uint64_t kMebibyte = uint64_t{1} << 20;
constexpr uint64_t kSmallestFileBytes = 4096;

Syntax collect_syntax() {
  return {
      "collect",
      "--socket PATH",
      "Collects from every program on this node that has the library and WARPWISE_COLLECTOR=PATH, until\n"
      "SIGTERM or Ctrl-C. A full trace is renamed NAME.part-000001.wwtrace and so on, and each can be read "
      "alone.",
      "  warpwise collect --socket /run/warpwise/socket -o /var/log/warpwise/%h.wwtrace --group gpu\n"
      "  warpwise collect --socket /tmp/w.socket -o /dev/null --prometheus 127.0.0.1:9464\n",
      {{"socket", "PATH", "the Unix socket to listen on"},
       {"output,o", "FILE", "the trace being written (default warpwise.%h.wwtrace); %h is the host"},
       kForceOption,
       {"file-size", "SIZE", "start a new file at this size (default 256M)"},
       {"total-size", "SIZE", "remove the oldest files to stay within this size (default 4G)"},
       {"group", "GROUP", "let this group's members connect, and read the traces"},
       {"prometheus", "ADDRESS:PORT", "serve metrics at /metrics"},
       {"max-kernels", "N", "kernels with metrics of their own (default 500); the rest are \"(other)\""},
       kCollectivesOption}};
}

std::optional<uint64_t> bytes_of(const Arguments& arguments, const std::string& name) {
  const auto text = arguments.text(name);
  if (!text) return std::nullopt;
  const uint64_t size = reporter::parse_size(*text).value_or(0);
  if (size < kSmallestFileBytes) arguments.refuse(name, "a size from 4K, such as 500M or 20G");
  return size;
}

std::optional<gid_t> group_of(const Arguments& arguments) {
  const auto name = arguments.text("group");
  if (!name) return std::nullopt;
  if (const group* found = getgrnam(name->c_str())) return found->gr_gid;
  const auto number = parse_number<gid_t>(*name);
  if (!number) arguments.refuse("group", "a group's name or number");
  return number;
}

collector::Rotation rotation_of(const Arguments& arguments) {
  const auto file_bytes = bytes_of(arguments, "file-size");
  const uint64_t total_bytes =
      bytes_of(arguments, "total-size").value_or(std::max(4096 * kMebibyte, 2 * file_bytes.value_or(0)));
  collector::Rotation rotation{os::expand_path(arguments.text("output").value_or("warpwise.%h.wwtrace")),
                               file_bytes.value_or(std::min(256 * kMebibyte, total_bytes / 4)), total_bytes,
                               group_of(arguments)};
  if (rotation.path == "-") arguments.misuse("-o needs a file");
  // With less, a file would be removed as soon as it was finished.
  if (total_bytes < 2 * rotation.file_bytes)
    arguments.misuse("--total-size must be at least twice --file-size");
  rotation.replaces_other_kind = arguments.has("force");
  if (!rotation.replaces_other_kind) check_replaceable(rotation.path, trace_kind());
  return rotation;
}

// Before any thread starts, so that all of them leave these to sigwait.
sigset_t block_signals() {
  sigset_t ending;
  sigemptyset(&ending);
  sigaddset(&ending, SIGTERM);
  sigaddset(&ending, SIGINT);
  pthread_sigmask(SIG_BLOCK, &ending, nullptr);
  // A closed stderr or a full quota is no reason to die.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  return ending;
}

void allow_many_connections() {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace

int collect_command(const Words& words) {
  const auto arguments = Arguments::parse(collect_syntax(), words);
  if (!arguments) return 0;
  const auto socket = arguments->text("socket");
  if (!socket || !arguments->operands().empty())
    arguments->misuse("collect takes --socket PATH, and no operands");
  const collector::Rotation rotation = rotation_of(*arguments);
  collector::Metrics metrics(arguments->number("max-kernels", 1, 100'000).value_or(500));
  collector::TimeMetrics times(policy_of(*arguments).collectives);
  collector::RecentSink recent;
  const sigset_t ending = block_signals();
  allow_many_connections();

  collector::RotatingTrace trace(rotation, tell);
  std::optional<collector::MetricsServer> server;
  if (const auto address = arguments->text("prometheus"))
    server.emplace(*address, [&] { return metrics.scrape(trace.unwritten_launches()) + times.scrape(); });
  // The metrics come first, so that a batch that contradicts itself never reaches the trace that all share.
  std::vector<collector::Sink*> sinks{&metrics, &trace, &recent};
  if (server) sinks.push_back(&times);
  collector::Collector collector(sinks, *socket, rotation.group);
  trace.begin();
  collector.start();
  if (server) tell("metrics are at " + server->url());
  tell("collecting into " + rotation.path.string() + " from programs with " + os::variables::kCollector +
       "=" + std::filesystem::absolute(*socket).string());

  int signal = 0;
  sigwait(&ending, &signal);
  collector.finish({});
  return trace.finish() ? 0 : kOwnFailure;
}

}  // namespace warpwise::cli
