#include "inject/output/trace_output.h"

#include <unistd.h>

#include <random>
#include <system_error>
#include <utility>

#include "inject/platform/driver.h"
#include "inject/platform/warn.h"
#include "os/job.h"
#include "os/output_file.h"

namespace warpwise::inject {
namespace {

// Leaves time to write the rest into a file before the exit handler stops waiting.
constexpr uint64_t kExitStallNs = 2 * kSecond;
constexpr uint64_t kLongestPauseNs = 64 * kSecond;

uint64_t new_process_id() {
  std::random_device random;
  return uint64_t{random()} << 32 | random() | 1;
}

}  // namespace

TraceOutput::TraceOutput(const Settings& settings, const Catalog& catalog, std::function<bool()> is_exiting)
    : settings_(settings),
      catalog_(catalog),
      is_exiting_(std::move(is_exiting)),
      path_(os::expand_path(settings.output_pattern)),
      process_id_(new_process_id()) {}

void TraceOutput::abandon() noexcept {
  collector_.close();
  file_.close();
}

ProcessFacts TraceOutput::facts() const {
  const bool has_delay = settings_.from_ns > 0;
  const bool has_duration = settings_.until_ns < UINT64_MAX;
  return {static_cast<uint32_t>(getpid()),
          os::host_name(),
          program_path(),
          light_,
          static_cast<uint32_t>(driver_version()),
          settings_.rank,
          job_,
          settings_.capture_range || has_delay,
          settings_.capture_range || has_duration,
          has_delay || has_duration};
}

void TraceOutput::write(const PendingEvents& pending, State state) {
  // This reads files, which only the writer thread may.
  if (job_.empty()) job_ = os::job_id(os::job_name(settings_.output_pattern));
  const bool mode_has_changed = std::exchange(light_, state.light) != state.light;
  if (!state.last) return_to_collector();
  BatchEncoder encoder(process_id_, totals_,
                       [this](std::string_view batch, const BatchEncoder::Totals& totals) {
                         if (deliver(frames_.encode(batch))) delivered_ = totals;
                         totals_ = totals;
                       });
  if (!collector_.is_open() && !file_.is_open()) {
    deliver("");
  } else if (mode_has_changed) {
    encoder.add(facts());
  }
  encoder.add(catalog_.definitions_since(cursor_));
  encoder.add(pending);
  if (state.is_flush) {
    ProcessFacts flushed = facts();
    flushed.flushed_ns = now_ns() + kMicrosecond;  // past the rounding of a time that is given as text
    encoder.add(flushed);
  }
  if (state.last) encoder.add_process_end();
  encoder.flush();
  if (!state.last) return;
  collector_.close();
  end_file(false);
  // An exec can fail. What follows is then another process to a reader, since this one has ended.
  process_id_ = new_process_id();
  totals_ = delivered_ = {};
  connect_from_ns_ = 0;
  has_ended_once_ = true;
}

bool TraceOutput::deliver(std::string_view framed) {
  return (collector_.is_open() && deliver_to_collector(framed)) ||
         (!file_.is_open() && may_connect() && deliver_to_collector(framed)) || deliver_to_file(framed);
}

bool TraceOutput::may_connect() const { return !settings_.collector.empty() && now_ns() >= connect_from_ns_; }

// The collector ignores a frame that is cut, so one that fails here can go elsewhere whole.
bool TraceOutput::deliver_to_collector(std::string_view framed) {
  try {
    if (!collector_.is_open()) connect();
    collector_.write(framed);
    return true;
  } catch (const std::system_error& error) {
    collector_.close();
    why_no_collector_ = error.code().message();
    // The application has closed the descriptor, and nothing is wrong with the collector.
    if (error.code() == std::errc::bad_file_descriptor) connect_from_ns_ = 0;
    if (error.code() == std::errc::timed_out) connect_from_ns_ = UINT64_MAX;
    return false;
  }
}

void TraceOutput::connect() {
  collector_.connect(settings_.collector,
                     [this](uint64_t stalled_ns) { return stalled_ns < kExitStallNs || !is_exiting_(); });
  // A collector that takes each connection only to drop it must not cause a flood of files.
  connect_from_ns_ = now_ns() + connect_pause_ns_;
  connect_pause_ns_ = std::min(2 * connect_pause_ns_, kLongestPauseNs);
  introduce(collector_);
  has_failed_ = false;
}

void TraceOutput::return_to_collector() {
  if (file_.is_open() && may_connect() && deliver_to_collector("")) end_file(true);
}

bool TraceOutput::deliver_to_file(std::string_view framed) {
  if (has_failed_) return false;
  try {
    if (!file_.is_open()) create_file();
    file_.write(framed);
    return true;
  } catch (const std::system_error& error) {
    file_.close();
    has_failed_ = true;
    warn("cannot write " + path_ + " (" + error.code().message() + "), so the application runs on unrecorded",
         settings_.collector.empty() ? "" : " until it can reach the collector");
    return false;
  }
}

void TraceOutput::create_file() {
  // A name with the process id comes up again after an exec, or when the id is used again.
  const bool may_replace = !has_ended_once_ && settings_.collector.empty() &&
                           settings_.output_pattern.find("%p") == std::string::npos;
  const ClaimedFile claimed = may_replace ? claim_trace_of_job(path_, job_, start_ns_) : claim_unused(path_);
  file_.open(claimed);
  const std::string& taken = claimed.path;
  if (!claimed.moved_to.empty())
    warn("the trace of an earlier process of this job is now ", claimed.moved_to);
  if (!settings_.collector.empty()) {
    warn("cannot reach the collector (" + why_no_collector_ + "), so this process records into ", taken);
  } else if (settings_.announces_trace || taken != path_) {
    warn("recording into ", taken);
  }
  introduce(file_);
}

// Tells a new target all that it needs to stand alone.
void TraceOutput::introduce(Descriptor& target) {
  target.write(proto::stream_header());
  BatchEncoder encoder(process_id_, delivered_, [&](std::string_view batch, const BatchEncoder::Totals&) {
    target.write(frames_.encode(batch));
  });
  Catalog::Cursor cursor;
  encoder.add_earlier();
  encoder.add(facts());
  encoder.add(catalog_.definitions_since(cursor));
  encoder.flush();
  cursor_ = cursor;
}

void TraceOutput::end_file(bool continues) {
  if (!file_.is_open()) return;
  BatchEncoder encoder(process_id_, totals_, [this](std::string_view batch, const BatchEncoder::Totals&) {
    deliver_to_file(frames_.encode(batch));
  });
  encoder.add_trace_end(continues);
  encoder.flush();
  file_.close();
}

}  // namespace warpwise::inject
