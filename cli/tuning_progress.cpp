#include "cli/tuning_progress.h"

#include <fmt/core.h>

#include <iostream>

#include "cli/destination.h"
#include "cli/tuning_text.h"
#include "os/output_file.h"

namespace warpwise::cli {

std::FILE* TuningProgress::open_log(const std::string& path) {
  constexpr const char* kHeading = "The program's output in the runs of warpwise tune.\n";
  if (!is_terminal_ || !os::is_empty_or_starts_with(path, kHeading)) return nullptr;
  const int descriptor = os::claim_file(path);
  if (descriptor < 0) return nullptr;
  log_.reset(fdopen(descriptor, "a"));
  if (!log_ || !os::clear_file(descriptor) || !os::write_all(descriptor, kHeading)) log_.reset();
  if (log_) tell("the program's output in the next runs goes to " + path);
  return log_.get();
}

void TuningProgress::show(const std::string& text) {
  shown_ = tuner::Clock::now();
  const std::string line = fmt::format("run {}: {}", run_, text);
  if (!log_) return tell(line);
  const reporter::Terminal terminal = terminal_at(STDERR_FILENO);
  std::cerr << "\r\33[K" + terminal.styled(reporter::Style::kDim, fitted(line, terminal.width - 1)) + "\r";
}

void TuningProgress::show_run(size_t number, const std::string& purpose) {
  run_ = number;
  show(purpose);
}

void TuningProgress::show_trial(const tuner::TargetSearch& search, std::chrono::nanoseconds budget_left) {
  const size_t tried = search.shapes_tried() + search.variants_run();
  if (tuner::Clock::now() - shown_ < std::chrono::milliseconds(log_ ? 100 : 5000) || tried == 0) return;
  show(fmt::format("{}: {} tried, {} of the budget left", target_text(search.target()),
                   reporter::counted(tried, "variant"),
                   reporter::duration_text(std::max(0.0, static_cast<double>(budget_left.count())))));
}

void TuningProgress::clear() const {
  if (log_) std::cerr << "\r\33[K";
}

}  // namespace warpwise::cli
