#include "reporter/compare/compiled_code.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "ingest/kernel_name.h"
#include "reporter/compare/budgets.h"
#include "reporter/model/units.h"
#include "text/input_error.h"

namespace warpwise::reporter::compare {
namespace {

// A block, and its dynamic shared bytes.
using Blocks = std::set<std::pair<Dim3, uint32_t>>;

class SideMaker {
 public:
  SideMaker(const BlockSources& sources, std::vector<std::string>& objects)
      : default_threads_(sources.default_threads), objects_(objects) {
    if (!sources.trace) return;
    for (const Device& device : sources.trace->devices) {
      if (device.gpu.limits) gpus_.try_emplace(device.gpu.capability, std::make_shared<Gpu>(device.gpu));
    }
    for (const ConfigurationFigures& entry : sources.trace->configurations) {
      if (entry.block)
        traced_[stable_name(*entry.name)].emplace(*entry.block, entry.dynamic_shared_bytes.value_or(0));
    }
  }

  CompiledSide make(const binary::KernelBuilds& builds) {
    CompiledSide side;
    counts_ = {};
    for (const auto& [mangled, by_architecture] : builds.by_name) {
      auto& name = names_[mangled];
      if (!name) name = ingest::name_kernel(mangled);
      const auto traced = traced_.empty() ? traced_.end() : traced_.find(stable_name(*name));
      ++counts_[traced != traced_.end() ? 0 : by_architecture.begin()->second.max_threads ? 1 : 2];
      for (const auto& [architecture, build] : by_architecture) {
        objects_.push_back(build.object);
        const Blocks assumed{{Dim3{build.max_threads.value_or(default_threads_)}, 0}};
        for (const auto& [block, dynamic_bytes] : traced != traced_.end() ? traced->second : assumed)
          add(side[architecture],
              {name, gpu_for(architecture), std::nullopt, block, std::nullopt, build.registers,
               build.static_shared_bytes, dynamic_bytes, build.local_bytes, build.max_threads});
      }
    }
    return side;
  }

  // Of the last side.
  [[nodiscard]] std::string blocks_text() const {
    const std::string sources[] = {"the traced block", "the launch bounds",
                                   fmt::format("a block of {} (--block, --blocks-from)", default_threads_)};
    std::vector<std::string> parts;
    for (size_t index = 0; index < counts_.size(); ++index) {
      if (counts_[index] > 0)
        parts.push_back(fmt::format("{} at {}", counted(counts_[index], "kernel"), sources[index]));
    }
    return "occupancy is worked out for " + joined(parts, ", ");
  }

  [[nodiscard]] bool knows_limits(binary::Architecture architecture) {
    return gpu_for(architecture)->limits.has_value();
  }

 private:
  std::shared_ptr<const Gpu> gpu_for(binary::Architecture architecture) {
    auto& gpu = gpus_[architecture.number];
    if (!gpu) gpu = std::make_shared<Gpu>(Gpu{.limits = occupancy::find_limits(architecture.number)});
    return gpu;
  }

  void add(Side& side, const LaunchRequest& launch) const {
    side.runs.resize(1);
    ConfigurationFigures& added = side.configurations.emplace_back(ConfigurationFigures{launch});
    added.times_by_run.resize(1);
    added.copy = static_cast<uint32_t>(objects_.size() - 1);
    if (!launch.gpu->limits) return;
    const bool is_rejected = launch.demand().threads > launch.max_threads_per_block.value_or(UINT32_MAX);
    added.theoretical_occupancy =
        is_rejected ? 0 : occupancy::calculate(launch.gpu->limits.value(), launch.demand()).fraction();
  }

  uint32_t default_threads_;
  std::vector<std::string>& objects_;
  std::map<std::string, Blocks> traced_;
  std::unordered_map<std::string, std::shared_ptr<const KernelName>> names_;
  std::map<uint32_t, std::shared_ptr<const Gpu>> gpus_;
  std::array<size_t, 3> counts_{};
};

bool has_several_names(const Configurations& kernel) {
  return std::ranges::any_of(
      kernel, [&](const ConfigurationFigures* entry) { return entry->name != kernel.front()->name; });
}

// The kernels of an object file that both sides have are held against each other. All others are under "".
std::map<std::string, Match> by_object(const Match& match, const std::vector<std::string>& objects) {
  std::map<std::string, Match> parts;
  for (const auto side : {&Match::base, &Match::changed}) {
    for (const ConfigurationFigures* entry : match.*side)
      (parts[objects[entry->copy]].*side).push_back(entry);
  }
  Match& others = parts[""];
  for (auto& [object, part] : parts) {
    if (object.empty() || (!part.base.empty() && !part.changed.empty())) continue;
    for (const auto side : {&Match::base, &Match::changed})
      std::ranges::copy(std::exchange(part.*side, {}), std::back_inserter(others.*side));
  }
  std::erase_if(parts,
                [](const auto& entry) { return entry.second.base.empty() || entry.second.changed.empty(); });
  return parts;
}

Result judge_build(Match match, binary::Architecture architecture, const std::vector<std::string>& objects,
                   const Policy& policy) {
  Result result{
      .name = match.name(), .architecture = to_string(architecture), .timing = {.verdict = Verdict::kSame}};
  if (match.base.empty() || match.changed.empty())
    result.presence = match.base.empty() ? Result::Presence::kNew : Result::Presence::kGone;
  for (const auto& [object, part] : by_object(match, objects)) {
    // Several kernels are taken together, and the worst of them may be a new one.
    const bool is_ambiguous =
        match.is_ambiguous && (has_several_names(part.base) || has_several_names(part.changed));
    for (Change& change : exact_changes(part)) {
      if (policy.gates.contains(change.gate)) change.level = Change::Level::kFailure;
      if ((is_ambiguous || change.may_be_new_kernel) && change.level == Change::Level::kFailure)
        change.level = Change::Level::kUnsure;
      if (!object.empty() && part.changed.size() < match.changed.size()) change.text += " in " + object;
      result.changes.push_back(std::move(change));
    }
  }
  result.match = std::move(match);
  return result;
}

// Compiled code has no times.
Policy without_times(Policy policy) {
  policy.step = {};
  for (KernelPolicy& kernel : policy.kernels) kernel.max_time_ns = kernel.max_total_time_ns = std::nullopt;
  return policy;
}

}  // namespace

CompiledCode::CompiledCode(const std::vector<std::string>& base, const std::vector<std::string>& changed,
                           const BlockSources& blocks) {
  SideMaker maker(blocks, objects_);
  base_ = maker.make(read_builds(base));
  const binary::KernelBuilds builds = read_builds(changed);
  changed_ = maker.make(builds);
  notes_.push_back(maker.blocks_text());
  for (const auto& [architecture, summary] : changed_) {
    if (!maker.knows_limits(architecture))
      notes_.push_back(
          fmt::format("occupancy is not compared for {}, whose limits are new to warpwise. --blocks-from "
                      "takes them from a trace of that GPU",
                      to_string(architecture)));
  }
  if (builds.units_without_machine_code > 0)
    notes_.push_back(counted(builds.units_without_machine_code, "source file has", "source files have") +
                     " no machine code, and so no figures");
  for (const auto& [one, other, name] : {std::tuple(&base_, &changed_, "base"), {&changed_, &base_, "new"}}) {
    for (const auto& [architecture, summary] : *one) {
      if (!other->contains(architecture))
        notes_.push_back(fmt::format("only the {} side has code for {}", name, to_string(architecture)));
    }
  }
}

Comparison CompiledCode::compare(const Policy& policy) const {
  Comparison comparison{.precision = policy.precision, .notes = notes_};
  KernelMatcher matcher;
  const Policy budgets = without_times(policy);
  std::map<std::string, size_t> unchecked;  // in how many architectures
  bool has_any_in_common = false;
  for (const auto& [architecture, changed] : changed_) {
    const BudgetResult checked = check_budgets(changed, budgets);
    for (const std::string& text : checked.unchecked) ++unchecked[text];
    std::multimap<const KernelName*, std::string> breaches;
    for (const Breach& breach : checked.breaches) breaches.emplace(breach.name.get(), breach.text);

    const auto base = base_.find(architecture);
    const Side none;
    for (Match& match : matcher.match(base == base_.end() ? none : base->second, changed)) {
      has_any_in_common = has_any_in_common || (!match.base.empty() && !match.changed.empty());
      if (policy.ignores(*match.name())) {
        ++comparison.ignored;
        continue;
      }
      Result result = judge_build(std::move(match), architecture, objects_, policy);
      for (const ConfigurationFigures* entry : result.match.changed) {
        while (auto breach = breaches.extract(entry->name.get()))
          result.changes.push_back({"budget", breach.mapped(), Change::Level::kFailure});
      }
      result.weigh_changes();
      // The notes tell of a new architecture.
      if (base != base_.end() || !result.changes.empty()) comparison.kernels.push_back(std::move(result));
    }
  }
  if (!has_any_in_common)
    throw InputError(
        "the two sides have no kernel in common for any one architecture. Are they builds of the same "
        "program?");
  std::vector<std::string> unchecked_in_all;
  for (const auto& [text, architectures] : unchecked) {
    if (architectures == changed_.size()) unchecked_in_all.push_back(text);
  }
  comparison.add_unchecked_budgets(unchecked_in_all);
  comparison.conclude();
  return comparison;
}

}  // namespace warpwise::reporter::compare
