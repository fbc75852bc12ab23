#include "reporter/analysis/memory_summary.h"

#include "reporter/names/memory_holder.h"

namespace warpwise::reporter {
namespace {

using GpuHistory = MemoryHistory::Gpu;
using Reading = MemoryHistory::Reading;

// Less fills 80 GB only after a million steps, as a list of losses would.
constexpr uint64_t kLeastLeakPerStep = uint64_t{64} << 10;
constexpr uint64_t kLeakOfAnyRate = uint64_t{256} << 20;
// A pool rounds a request up to this, and the driver keeps some memory for itself.
constexpr uint64_t kRequestSlackBytes = uint64_t{32} << 20;
// The GPU's figure is a little above the sum of its processes'.
constexpr uint64_t kLeastOfOtherProcess = uint64_t{128} << 20;

class MemorySummary {
 public:
  MemorySummary(const ProcessMemory& source, uint32_t ordinal) : source_(source), ordinal_(ordinal) {
    for (const MemoryHistory* file : source.files) {
      const auto gpu = file->gpus().find(ordinal);
      if (gpu == file->gpus().end()) continue;
      gpus_.push_back(&gpu->second);
      if (!first_reading_) first_reading_ = gpu->second.first_reading;
      if (const auto last = file->ledger().gpus().find(ordinal); last != file->ledger().gpus().end())
        last_ = last->second;
    }
  }

  Memory make() {
    const Process& process = source_.process;
    const auto name = process.gpu_names.find(ordinal_);
    Memory memory{process.run,
                  process.facts.pid(),
                  process.facts.has_rank() ? std::optional(process.facts.rank()) : std::nullopt,
                  process.label(),
                  name == process.gpu_names.end() ? "" : name->second,
                  ordinal_,
                  last_.figure(wire::MEMORY_OF_DEVICE),
                  source_.why_unknown()};
    add_failures(memory);
    const GpuHistory* highest = source_.with_peak(ordinal_);
    if (!memory.why_unknown.empty() || highest == nullptr) return memory;
    MemoryPeak& peak = memory.peak.emplace(peak_of(*highest));
    for (const GpuHistory* gpu : gpus_) {
      memory.allocations += gpu->allocations;
      memory.tensors += gpu->tensors;
      peak.reserved_bytes = std::max(peak.reserved_bytes, gpu->most_reserved);
      peak.tensor_bytes = std::max(peak.tensor_bytes, gpu->most_tensors);
      peak.pinned_bytes = std::max(peak.pinned_bytes, gpu->most_pinned);
      for (const MemoryHistory::Span& span : gpu->spans) {
        memory.points.push_back({since_origin_ns(span.start_ns), span.fullest});
        const bool is_followed =
            &span != &gpu->spans.back() && (&span + 1)->start_ns == span.start_ns + gpu->span_ns;
        if (!is_followed) memory.points.push_back({since_origin_ns(span.start_ns + gpu->span_ns), span.last});
      }
    }
    add_growth(memory, peak);
    return memory;
  }

 private:
  [[nodiscard]] int64_t since_origin_ns(uint64_t time_ns) const {
    const uint64_t first_launch_ns = source_.run->first_launch_ns;
    return static_cast<int64_t>(
        time_ns - (first_launch_ns == UINT64_MAX ? source_.files.front()->first_ns() : first_launch_ns));
  }

  [[nodiscard]] MemoryHolder holder_of(const MemoryHistory::Key& key) const {
    const auto [kind, site] = key;
    return holder_at(source_.process.site(site).path, kind);
  }

  static auto key_of(const MemoryHolder& holder) {
    return std::tuple(holder.place(), holder.module, holder.operation, holder.role, holder.kind);
  }

  [[nodiscard]] std::vector<MemoryHolder> holders_of(const MemoryHistory::Moment& moment,
                                                     bool is_of_host = false) const {
    std::map<decltype(key_of({})), MemoryHolder> sums;
    for (const auto& [place, holding] : moment.live) {
      if (is_of_host ? holding.kind != wire::MEMORY_PINNED : !is_live_data(holding.kind)) continue;
      const MemoryHolder holder = holder_of({holding.kind, holding.site});
      MemoryHolder& sum = sums.try_emplace(key_of(holder), holder).first->second;
      sum.count += holding.count;
      sum.bytes += holding.bytes;
    }
    std::vector<MemoryHolder> holders;
    holders.reserve(sums.size());
    for (auto& [key, sum] : sums) holders.push_back(std::move(sum));
    std::ranges::stable_sort(holders, std::greater(), &MemoryHolder::bytes);
    return holders;
  }

  [[nodiscard]] MemoryAccount account_of(const MemoryHistory::Moment& moment,
                                         std::optional<Reading> reading) const {
    if (!reading || !first_reading_) return {moment.gpu.parts()};
    const uint64_t context = std::min(first_reading_->unexplained, reading->unexplained);
    return {moment.gpu.parts(reading->of_driver_pool), context, reading->unexplained - context};
  }

  [[nodiscard]] std::string stage_at(uint64_t time_ns) const {
    const Steps* steps = source_.steps;
    if (steps == nullptr || steps->first_call_ns == 0) return "";
    // A step allocates before its first launch.
    if (time_ns + steps->median_ns < steps->first_call_ns) return "before the steps";
    if (time_ns < steps->steady_call_ns) return steps->warm_up > 0 ? "in the warm-up" : "before the steps";
    if (time_ns <= steps->last_call_ns + steps->median_ns) return "in the steps";
    // Nothing marks the end of the last step, which may be a slow one.
    constexpr uint64_t kLongestInSteps = 10;
    return time_ns > steps->last_call_ns + kLongestInSteps * steps->median_ns ? "after the steps" : "";
  }

  [[nodiscard]] MemoryPeak peak_of(const GpuHistory& gpu) const {
    MemoryPeak peak{account_of(gpu.peak, gpu.at_peak ? gpu.at_peak : gpu.last_reading),
                    since_origin_ns(gpu.peak.time_ns), stage_at(gpu.peak.time_ns), std::nullopt,
                    holders_of(gpu.peak)};
    if (gpu.reached_peak && is_live_data(std::get<0>(*gpu.reached_peak)))
      peak.last = holder_of(*gpu.reached_peak);
    peak.reserved_bytes = peak.account.reserved();
    return peak;
  }

  // Each site's marks in all files, as far as their allocations were still live at the last launch.
  [[nodiscard]] std::map<MemoryHistory::Key, std::vector<HighWater::Level>> lasting_levels() const {
    std::map<MemoryHistory::Key, uint64_t> lasting;
    std::map<MemoryHistory::Key, uint64_t> highest;
    std::map<MemoryHistory::Key, std::vector<HighWater::Level>> levels;
    const uint64_t end_ns =
        source_.last_launch_ns / proto::MemoryEvent::kGrainNs * proto::MemoryEvent::kGrainNs;
    const auto for_each_mark = [&](const MemoryHistory& file, auto visit) {
      for (size_t place = 0; place < file.marks().size(); ++place) {
        const MemoryHistory::Holding& holding = file.ledger().holdings()[place];
        if (holding.ordinal == ordinal_ && holding.kind != wire::MEMORY_SEGMENT)
          visit(MemoryHistory::Key{holding.kind, holding.site}, file.marks()[place]);
      }
    };
    const MemoryHistory* last = source_.files.front();
    for (const MemoryHistory* file : source_.files) last = file->first_ns() <= end_ns ? file : last;
    for_each_mark(*last,
                  [&](const auto& key, const HighWater& mark) { lasting[key] = mark.count_at(end_ns); });
    for (const MemoryHistory* file : source_.files) {
      for_each_mark(*file, [&](const auto& key, const HighWater& mark) {
        highest[key] = mark.append_levels(highest[key], lasting[key], levels[key]);
      });
    }
    return levels;
  }

  void add_growth(Memory& memory, const MemoryPeak& peak) const {
    const Steps* steps = source_.steps;
    if (steps == nullptr || steps->steady_call_ns == 0 || steps->last_call_ns <= steps->steady_call_ns ||
        steps->count <= steps->warm_up + SteadySteps::kFewest ||
        std::ranges::any_of(source_.files, &MemoryHistory::has_gaps))
      return;
    const SteadySteps steady{steps->steady_call_ns, steps->last_call_ns, steps->count - steps->warm_up - 1,
                             steps->median_ns, steps->late_call_ns};
    std::map<decltype(key_of({})), MemoryLeak> leaks;
    for (const auto& [key, levels] : lasting_levels()) {
      const std::optional<Growth> growth = growth_of(levels, steady);
      if (!growth) continue;
      const MemoryHolder holder = holder_of(key);
      MemoryLeak& leak = leaks.try_emplace(key_of(holder), MemoryLeak{holder}).first->second;
      leak.count += growth->count;
      leak.bytes += growth->bytes;
      leak.bytes_per_step += growth->bytes_per_step;
    }
    uint64_t on_gpu = 0;
    MemoryLeak all;
    for (const auto& [key, leak] : leaks) {
      on_gpu += is_live_data(leak.kind) ? leak.bytes_per_step : 0;
      all.bytes += leak.bytes;
      all.bytes_per_step += leak.bytes_per_step;
    }
    memory.growth_bytes_per_step = on_gpu;
    if (all.bytes_per_step < kLeastLeakPerStep && all.bytes < kLeakOfAnyRate) return;
    for (const auto& [key, leak] : leaks) memory.leaks.push_back(leak);
    std::ranges::stable_sort(memory.leaks, std::greater(), &MemoryLeak::bytes_per_step);
    if (on_gpu == 0 || !memory.device_bytes) return;
    const uint64_t taken =
        peak.account.live() + peak.account.context.value_or(0) + peak.account.rest.value_or(0);
    memory.steps_until_full = (*memory.device_bytes - std::min(*memory.device_bytes, taken)) / on_gpu;
  }

  void explain(MemoryFailure& failure, const GpuHistory& gpu) const {
    const bool is_of_host = failure.request.kind == wire::MEMORY_PINNED;
    const bool knows_live =
        gpu.at_failure.is_taken && source_.process.progress.lost<proto::MemoryEvent>() == 0;
    if (knows_live) failure.live = holders_of(gpu.at_failure, is_of_host);
    if (is_of_host) return;
    if (knows_live) failure.account = account_of(gpu.at_failure, gpu.reading_at_failure);
    const auto all = gpu.at_failure.gpu.figure(wire::MEMORY_OF_DEVICE);
    const auto in_use = gpu.at_failure.gpu.figure(wire::MEMORY_IN_USE);
    if (!all || !in_use || !failure.account) return;
    const MemoryAccount& account = *failure.account;
    const uint64_t free_bytes = *all - std::min(*all, *in_use);
    failure.free_bytes = free_bytes;
    // Without the driver's figure for the process, its context is taken to be no larger than this.
    constexpr uint64_t kLargestContext = uint64_t{2} << 30;
    const uint64_t own = account.held().value_or(account.reserved() + kLargestContext);
    const uint64_t of_others = *in_use > own + kLeastOfOtherProcess ? *in_use - own : 0;
    if (account.held()) failure.other_processes_bytes = of_others;
    const uint64_t wanted = failure.request.bytes;
    const auto has_room = [&](uint64_t bytes) {
      return bytes >= kRequestSlackBytes && bytes - kRequestSlackBytes >= wanted;
    };
    failure.cause = has_room(free_bytes)                                ? MemoryFailure::kLimit
                    : has_room(free_bytes + account.cached)             ? MemoryFailure::kFragmentation
                    : has_room(free_bytes + account.cached + of_others) ? MemoryFailure::kOtherProcess
                                                                        : MemoryFailure::kLiveData;
  }

  // A program that ignores the failure may still launch, and fail at once.
  [[nodiscard]] bool is_fatal(uint64_t time_ns) const {
    constexpr uint64_t kLongestEndNs = 100'000'000;
    uint64_t last_ns = source_.last_launch_ns;
    for (const GpuHistory* gpu : gpus_) last_ns = std::max(last_ns, gpu->last_allocation_ns);
    const std::optional<int> status = source_.run->run.exit_status;
    if (status) return *status != 0 && last_ns <= time_ns + kLongestEndNs;
    const ingest::Progress& progress = source_.process.progress;
    return last_ns <= time_ns && (progress.has_ended() || !progress.is_complete());
  }

  void add_failures(Memory& memory) const {
    std::map<MemoryHistory::Key, MemoryHistory::Failure> sums;
    const GpuHistory* last = nullptr;
    for (const GpuHistory* gpu : gpus_) {
      for (const auto& [key, failure] : gpu->failures)
        sums[key] = {failure.time_ns, sums[key].count + failure.count, failure.bytes};
      if (gpu->last_failure) last = gpu;
    }
    if (last == nullptr) return;
    std::vector<std::pair<MemoryHistory::Key, MemoryHistory::Failure>> failures(sums.begin(), sums.end());
    std::ranges::stable_sort(failures, {}, [&](const auto& entry) {
      return std::pair(entry.first == last->last_failure, entry.second.time_ns);
    });
    for (const auto& [key, failure] : failures) {
      MemoryHolder& request = memory.failures.emplace_back(MemoryFailure{holder_of(key)}).request;
      request.count = failure.count;
      request.bytes = failure.bytes;
    }
    memory.failures.back().is_fatal = is_fatal(failures.back().second.time_ns);
    explain(memory.failures.back(), *last);
  }

  const ProcessMemory& source_;
  uint32_t ordinal_;
  std::vector<const GpuHistory*> gpus_;
  std::optional<Reading> first_reading_;
  ingest::MemoryLedger::Gpu last_;
};

}  // namespace

std::set<uint32_t> ProcessMemory::ordinals() const {
  std::set<uint32_t> ordinals;
  for (const MemoryHistory* file : files) {
    for (const auto& [ordinal, gpu] : file->gpus()) {
      if (gpu.peak.is_taken || gpu.last_failure || !why_unknown().empty()) ordinals.insert(ordinal);
    }
  }
  return ordinals;
}

std::string ProcessMemory::why_unknown() const {
  if (process.progress.lost<proto::MemoryEvent>() > 0) return "some of its allocations and frees were lost";
  if (std::ranges::any_of(files, &MemoryHistory::has_stopped))
    return "its allocations were seen for only a part of its run";
  if (std::ranges::none_of(files, [](const MemoryHistory* file) { return file->ledger().is_known(); }))
    return "what was live when these files begin is in another one";
  return "";
}

const MemoryHistory::Gpu* ProcessMemory::with_peak(uint32_t ordinal) const {
  const GpuHistory* highest = nullptr;
  for (const MemoryHistory* file : files) {
    const auto gpu = file->gpus().find(ordinal);
    if (gpu != file->gpus().end() && gpu->second.peak.is_taken &&
        (highest == nullptr || gpu->second.peak.gpu.parts().live() > highest->peak.gpu.parts().live()))
      highest = &gpu->second;
  }
  return highest;
}

Memory ProcessMemory::summary(uint32_t ordinal) const { return MemorySummary(*this, ordinal).make(); }

}  // namespace warpwise::reporter
