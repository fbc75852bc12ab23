#include "collector/time_metrics.h"

#include "collector/prometheus_text.h"
#include "reporter/analysis/analyses.h"

namespace warpwise::collector {
namespace {

using reporter::TimePart;

constexpr size_t kMostEndedAccounts = 1024;

enum Family : uint8_t { kBusy, kIdle, kCommunication, kExposed, kSteps, kStepTime };
constexpr std::array<std::pair<const char*, const char*>, 6> kFamilies = {
    {{"busy_seconds_total", "Time for which a process's kernels ran, or only its copies."},
     {"idle_seconds_total", "Time between a process's GPU work, by its cause."},
     {"communication_seconds_total", "Time for which a kernel communicated."},
     {"exposed_communication_seconds_total", "Time for which a kernel communicated, and no other ran."},
     {"steps_total", "Steps of a process's main loop, after its warm-up."},
     {"step_seconds_total", "The time of those steps."}}};
// Of each family, the values by their labels.
using Figures = std::array<std::map<std::string, double>, kFamilies.size()>;

Figures figures_of(const reporter::Summary& summary) {
  Figures figures;
  for (const reporter::GpuTime& time : summary.times) {
    if (!time.parts) continue;
    const std::string labels = fmt::format(R"(pid="{}",rank="{}",gpu="{}")", time.pid,
                                           time.rank ? std::to_string(*time.rank) : "", time.ordinal);
    const auto seconds = [](uint64_t time_ns) { return static_cast<double>(time_ns) / 1e9; };
    for (const TimePart part : reporter::kTimeParts)
      figures[is_idle(part) ? kIdle : kBusy]
             [fmt::format(R"({},{}="{}")", labels, is_idle(part) ? "cause" : "work", part_name(part))] =
                 seconds((*time.parts)[part]);
    if (time.knows_communication) {
      figures[kCommunication][labels] = seconds(time.parts->communication.all_ns);
      figures[kExposed][labels] = seconds(time.parts->communication.exposed_ns);
    }
    if (!time.steps) continue;
    figures[kSteps][labels] = static_cast<double>(time.steps->steady_count);
    figures[kStepTime][labels] = seconds(time.steps->steady.own_ns());
  }
  return figures;
}

}  // namespace

class TimeMetrics::Account {
 public:
  explicit Account(const std::vector<reporter::Pattern>& collectives)
      : analyses_(std::in_place, std::make_shared<reporter::Shared>(collectives),
                  reporter::ReadOptions{.with_memory = false}) {}

  void add(const proto::Batch& batch) {
    const std::lock_guard lock(mutex_);
    analyses_.value().add(batch);
  }

  void end() {
    const std::lock_guard lock(mutex_);
    analyses_.value().end_file();
    update();
    analyses_.reset();
  }

  // Returns whether these were its last values.
  bool add_to(Figures& all) {
    const std::lock_guard lock(mutex_);
    if (analyses_) update();
    bool is_new = false;
    for (size_t family = 0; family < all.size(); ++family) {
      for (const auto& [labels, value] : totals_[family]) {
        // rate() counts only what a series gains after its first sample, so that sample is 0.
        const bool is_first = scraped_[family].insert(labels).second;
        // Two containers can each have a process with the same id.
        all[family][labels] += is_first ? 0 : value;
        is_new = is_new || is_first;
      }
    }
    return !analyses_ && !is_new;
  }

 private:
  // A counter must not fall, as these do when a late record turns idle time into a kernel's.
  void update() {
    const Figures figures = figures_of(analyses_.value().snapshot());
    for (size_t family = 0; family < figures.size(); ++family) {
      for (const auto& [labels, value] : figures[family])
        totals_[family][labels] = std::max(totals_[family][labels], value);
    }
  }

  std::mutex mutex_;
  std::optional<reporter::Analyses> analyses_;
  Figures totals_;
  std::array<std::set<std::string>, kFamilies.size()> scraped_;
};

void TimeMetrics::receive(StreamId id, const proto::Batch& batch, std::string_view /*framed*/) {
  std::unique_lock lock(mutex_);
  const auto [known, is_new] = accounts_.try_emplace(id);
  if (is_new) known->second = std::make_shared<Account>(collectives_);
  const std::shared_ptr<Account> account = known->second;
  lock.unlock();
  account->add(batch);
}

void TimeMetrics::end_stream(StreamId id, bool /*was_cut_off*/) {
  const std::lock_guard lock(mutex_);
  const auto found = accounts_.find(id);
  if (found == accounts_.end()) return;
  // It stays until its last values are scraped, unless nobody seems to scrape.
  if (ended_ == kMostEndedAccounts) return void(accounts_.erase(found));
  ++ended_;
  found->second->end();
}

std::string TimeMetrics::scrape() {
  std::unique_lock lock(mutex_);
  const auto accounts = accounts_;
  lock.unlock();
  Figures all;
  // Each takes some milliseconds, in which the other streams flow.
  for (const auto& [id, account] : accounts) {
    if (!account->add_to(all)) continue;
    const std::lock_guard erasing(mutex_);
    ended_ -= accounts_.erase(id);
  }
  std::string text;
  for (size_t index = 0; const auto& [name, help] : kFamilies) text += family(name, help, all[index++]);
  return text;
}

}  // namespace warpwise::collector
