#include "reporter/analysis/samples.h"

#include "reporter/analysis/analyses.h"
#include "reporter/model/units.h"

namespace warpwise::reporter {
namespace {

using SampleCounts = SampleAnalysis::Counts;

constexpr uint64_t kMostSamplesInRow = uint64_t{1} << 40;
constexpr double kLeastLineShare = 0.005;
constexpr double kMuchOutsideKernels = 0.05;

// Shared memory, special functions, conversions and the stores' registers all go through one queue.
Stall stall_in_queue(wire::Instruction instruction, bool has_shared_memory) {
  switch (instruction) {
    case wire::INSTRUCTION_SHARED: return Stall::kSharedMemory;
    case wire::INSTRUCTION_GLOBAL:
    case wire::INSTRUCTION_LOCAL:
    case wire::INSTRUCTION_CONSTANT:
    case wire::INSTRUCTION_ATOMIC: return Stall::kMemory;
    case wire::INSTRUCTION_OTHER: return Stall::kOther;
    case wire::INSTRUCTION_UNKNOWN: return has_shared_memory ? Stall::kOnChip : Stall::kOther;
    default: return Stall::kArithmetic;
  }
}

Stall stall_of(const SampleAnalysis::Key& key, bool has_shared_memory) {
  switch (key.stall) {
    case wire::STALL_SELECTED:
    case wire::STALL_NOT_SELECTED: return Stall::kIssue;
    case wire::STALL_LONG_SCOREBOARD:
    case wire::STALL_MEMORY_THROTTLE:
    case wire::STALL_MEMORY_FENCE:
    case wire::STALL_CONSTANT_MISS: return Stall::kMemory;
    case wire::STALL_SHORT_SCOREBOARD:
    case wire::STALL_MIO_THROTTLE: return stall_in_queue(key.instruction, has_shared_memory);
    case wire::STALL_WAIT:
    case wire::STALL_MATH_THROTTLE:
    case wire::STALL_WARP_GROUP: return Stall::kArithmetic;
    case wire::STALL_BARRIER: return Stall::kBarrier;
    case wire::STALL_BRANCH: return Stall::kDivergence;
    case wire::STALL_NO_INSTRUCTION: return Stall::kInstructionFetch;
    default: return Stall::kOther;
  }
}

template <typename Test>
double count_if(const SampleCounts& counts, Test test) {
  double sum = 0;
  for (const auto& [key, count] : counts) sum += test(key) ? static_cast<double>(count) : 0;
  return sum;
}

double count_of_all(const SampleCounts& counts) {
  return count_if(counts, [](const auto&) { return true; });
}

template <typename Value>
std::optional<Value> with_half(const std::map<Value, double>& counts, double all) {
  const auto found = std::ranges::find_if(counts, [&](const auto& entry) { return 2 * entry.second > all; });
  return found == counts.end() ? std::nullopt : std::optional(found->first);
}

MainStall main_stall_of(const SampleCounts& counts, bool has_shared_memory) {
  std::map<Stall, double> stalls;
  for (const auto& [key, count] : counts)
    stalls[stall_of(key, has_shared_memory)] += static_cast<double>(count);
  const auto [stall, most] =
      *std::ranges::max_element(stalls, {}, [](const auto& entry) { return entry.second; });
  std::map<wire::Instruction, double> instructions;
  std::map<SourcePlace, double> awaited;
  for (const auto& [key, count] : counts) {
    if (stall_of(key, has_shared_memory) != stall) continue;
    instructions[key.instruction] += static_cast<double>(count);
    if (key.awaited_file != nullptr)
      awaited[{*key.awaited_file, key.awaited_line}] += static_cast<double>(count);
  }
  return {stall, most / count_of_all(counts),
          with_half(instructions, most).value_or(wire::INSTRUCTION_UNKNOWN), with_half(awaited, most)};
}

double double_share_of(const SampleCounts& counts) {
  const auto is_issued = [](const SampleAnalysis::Key& key) { return key.stall == wire::STALL_SELECTED; };
  return count_if(
             counts,
             [&](const auto& key) { return is_issued(key) && key.instruction == wire::INSTRUCTION_DOUBLE; }) /
         std::max(count_if(counts, is_issued), 1.0);
}

}  // namespace

const std::string* SampleAnalysis::intern(const std::string& path, FileFacts facts) {
  return &files_.try_emplace(path, facts).first->first;
}

void SampleAnalysis::add(Source& /*source*/, Rows<wire::KernelSamples> records) {
  for (const wire::KernelSamples& record : records) {
    for (const int size : {record.stall_size(), record.instruction_size(), record.file_size(),
                           record.line_size(), record.awaited_file_size(), record.awaited_line_size()}) {
      if (size != record.count_size())
        throw InputError("a kernel's samples have columns of different lengths");
    }
    std::vector<const std::string*> files{nullptr};
    for (const wire::SourceFile& file : record.files())
      files.push_back(intern(file.path(), {file.bytes(), file.modified_s()}));
    OfKernel& kernel = kernels_[record.mangled_name()];
    kernel.time_ns = std::min(kernel.time_ns, record.time_ns());
    kernel.not_issued += record.not_issued();
    for (int row = 0; row < record.count_size(); ++row) {
      if (std::max(record.file(row), record.awaited_file(row)) >= files.size() ||
          record.count(row) > kMostSamplesInRow)
        throw InputError("a kernel has impossible samples");
      if (record.count(row) == 0) continue;
      // An enumerator from a later release is read as 0.
      const Key key{static_cast<wire::Stall>(record.stall(row) <= wire::Stall_MAX ? record.stall(row) : 0),
                    static_cast<wire::Instruction>(
                        record.instruction(row) <= wire::Instruction_MAX ? record.instruction(row) : 0),
                    files[record.awaited_file(row)], record.awaited_line(row)};
      kernel.lines[{files[record.file(row)], record.line(row)}][key] += record.count(row);
    }
  }
}

void SampleAnalysis::merge(SampleAnalysis& file, const Moves& /*moves*/) {
  const auto own = [&](const std::string* path) {
    return path == nullptr ? nullptr : intern(*path, file.files_.at(*path));
  };
  for (const auto& [name, given] : file.kernels_) {
    OfKernel& kernel = kernels_[name];
    kernel.time_ns = std::min(kernel.time_ns, given.time_ns);
    kernel.not_issued += given.not_issued;
    for (const auto& [place, counts] : given.lines) {
      Counts& sums = kernel.lines[{own(place.first), place.second}];
      for (const auto& [key, count] : counts)
        sums[{key.stall, key.instruction, own(key.awaited_file), key.awaited_line}] += count;
    }
  }
}

KernelSamples SampleAnalysis::samples_of(const OfKernel& kernel, bool has_shared_memory) const {
  Counts whole;
  for (const auto& [place, counts] : kernel.lines) {
    for (const auto& [key, count] : counts) whole[key] += count;
  }
  const double all = count_of_all(whole);
  KernelSamples samples{static_cast<uint64_t>(std::min(all, 1e18))};
  if (!samples.has_enough()) return samples;
  samples.time_ns = kernel.time_ns;
  for (size_t stall = 0; stall < samples.stalls.size(); ++stall)
    samples.stalls[stall] = count_if(whole,
                                     [&](const Key& key) {
                                       return stall_of(key, has_shared_memory) == static_cast<Stall>(stall);
                                     }) /
                            all;
  samples.main = main_stall_of(whole, has_shared_memory);
  samples.issue_rate = std::max(1 - static_cast<double>(kernel.not_issued) / all, 0.0);
  const auto share_of = [&](wire::Stall stall) {
    return count_if(whole, [&](const Key& key) { return key.stall == stall; }) / all;
  };
  const auto waits_for_special_unit = [](const Key& key) {
    return key.stall == wire::STALL_MIO_THROTTLE && key.instruction == wire::INSTRUCTION_SPECIAL;
  };
  samples.pipeline_waits = share_of(wire::STALL_MATH_THROTTLE) + share_of(wire::STALL_WARP_GROUP) +
                           count_if(whole, waits_for_special_unit) / all;
  samples.queue_waits = share_of(wire::STALL_MEMORY_THROTTLE);
  samples.uses_warp_groups = share_of(wire::STALL_WARP_GROUP) > 0;
  for (const auto& [place, counts] : kernel.lines) {
    const double share = count_of_all(counts) / all;
    if (place.first == nullptr || place.second == 0 || share < kLeastLineShare) continue;
    const FileFacts& file = files_.at(*place.first);
    samples.lines.push_back({{*place.first, place.second},
                             share,
                             main_stall_of(counts, has_shared_memory),
                             double_share_of(counts),
                             file.bytes,
                             file.modified_s});
  }
  std::ranges::sort(samples.lines, [](const HotLine& a, const HotLine& b) {
    return std::tie(b.share, a.file, a.line) < std::tie(a.share, b.file, b.line);
  });
  return samples;
}

void SampleAnalysis::snapshot(const Analyses& all, Summary& summary) const {
  for (const Process* process : all.recording.ordered_processes()) {
    if (summary.why_no_samples.empty()) summary.why_no_samples = process->why_no_samples;
  }
  if (kernels_.empty()) return;
  std::unordered_map<const OfKernel*, std::shared_ptr<const KernelSamples>> made;
  for (Configuration& entry : summary.configurations) {
    const auto kernel = kernels_.find(entry.name->mangled);
    if (kernel == kernels_.end()) continue;
    auto& samples = made[&kernel->second];
    if (!samples)
      samples = std::make_shared<KernelSamples>(samples_of(kernel->second, entry.shared_bytes() != 0U));
    entry.samples = samples;
  }
  double all_samples = 0;
  double outside = 0;
  for (const auto& [name, kernel] : kernels_) {
    for (const auto& [place, counts] : kernel.lines) {
      all_samples += count_of_all(counts);
      outside += made.contains(&kernel) ? 0 : count_of_all(counts);
    }
  }
  if (outside > kMuchOutsideKernels * all_samples && all.options.window.is_whole())
    summary.notes.push_back(
        percent_text(outside / all_samples) +
        " of the samples inside kernels are in functions that were not launched, and count for no kernel. "
        "That is so for device functions that are compiled apart, as with -rdc or -G");
}

}  // namespace warpwise::reporter
