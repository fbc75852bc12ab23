#include "tuner/search/code_search.h"

#include <fmt/core.h>

#include "binary/elf_file.h"
#include "binary/kernel_builds.h"
#include "occupancy/dim3.h"
#include "text/checksum.h"
#include "tuner/recompile/prelude.h"
#include "tuner/recompile/translation.h"

namespace warpwise::tuner {
namespace {

// An assumption must gain this much to stay.
constexpr double kLeastGainOfAssumption = 1.02;
constexpr int kMaxClimbingSteps = 4;

bool has_time(const CodeSearch::Trials& trials) { return Clock::now() < trials.deadline; }

template <typename Value>
void add_with_each(std::vector<Specialisation>& wishes, Specialisation base, Value Specialisation::*member,
                   const auto& values) {
  for (const auto& value : values) {
    base.*member = value;
    wishes.push_back(base);
  }
}

}  // namespace

Recompilable::Recompilable(std::shared_ptr<const ptx::Module> whole, const ptx::Function& kernel)
    : module(std::move(whole)), code(*module, kernel), accesses(find_accesses(code)) {
  translate(code, accesses);
}

std::shared_ptr<const Code> print_probe(const Recompilable& kernel, uint32_t max_threads,
                                        const recompile::Compiler& compiler) {
  const Specialisation made_for{.any_block_up_to = max_threads};
  recompile::Translation translation = translate(kernel.code, kernel.accesses, std::nullopt, made_for);
  const std::string source = fmt::format("{0}__device__ u32 {1};\n#define vprintf(...) ({1} = 1)\n{2}",
                                         recompile::kPrelude, Code::kPrintFlag, translation.text);
  std::string cubin = std::move(compiler(std::array{source}, [] {}).front().bytes);
  if (cubin.empty()) return nullptr;
  return std::make_shared<const Code>(Code{made_for, std::move(cubin), std::move(translation.variables)});
}

// Blocks that wait for each other deadlock unless all of them are resident.
bool CodeSearch::must_stay_resident() const { return kernel_->accesses.polls || kernel_->accesses.has_fence; }

bool CodeSearch::fits(const std::string& cubin) const {
  // The driver keeps this much for each thread. For more it first waits for all kernels, which may be waiting
  // too.
  constexpr uint32_t kReservedLocalBytes = 1024;
  constexpr uint32_t kRegistersAtATime = 8;
  const Description& original = facts_.kernel;
  const auto builds = binary::kernel_builds_in(cubin, [](std::string_view /*part*/) {}).by_name;
  const auto found = builds.find(std::string(kernel_->code.kernel().body.function->name));
  if (found == builds.end()) return false;
  const binary::KernelBuild& build = found->second.begin()->second;
  return build.local_bytes <= std::max(original.local_bytes(), kReservedLocalBytes) &&
         (!must_stay_resident() || (build.registers <= round_up(original.registers(), kRegistersAtATime) &&
                                    build.static_shared_bytes <= original.static_shared_bytes()));
}

std::optional<Specialisation> CodeSearch::made_valid(Specialisation wish, const OfferedLaunch& launch) {
  const recompile::Accesses& accesses = kernel_->accesses;
  wish.any_block_up_to = facts_.any_block_up_to;
  if (wish.remapping == Remapping{launch.original.block}) wish.remapping.reset();
  if ((wish.grid && !facts_.has_one_grid) || !wish.new_grid(launch.original.grid, launch.original.block) ||
      (wish.remapping && wish.remapping->items > 1 && accesses.exits_in_callee))
    return std::nullopt;
  const Dim3 block = wish.new_block(largest_block(launch));
  wish.min_blocks = std::min(wish.min_blocks, min_blocks_for(block, facts_.kernel).back());
  if (must_stay_resident())
    wish.min_blocks = std::max(wish.min_blocks, blocks_in_registers(block, facts_.kernel));
  std::set<formats::ArgumentPlace> wanted;
  for (const formats::PointerArgument& pointer : wish.pointers) {
    if (pointer.is_restrict) wanted.insert(pointer.place);
  }
  pointer_facts_.value().restrict_pointers(wish, wanted);
  return wish;
}

void CodeSearch::compile(const std::vector<Specialisation>& batch, const Trials& trials) {
  const Variant& original = trials.launch.original;
  std::vector<Code> codes;
  std::vector<std::string> sources;
  for (const Specialisation& made_for : batch) {
    recompile::Translation translation =
        translate(kernel_->code, kernel_->accesses, original.block, made_for);
    sources.push_back(recompile::kPrelude + translation.text);
    codes.push_back({made_for, "", std::move(translation.variables), kernel_->code.may_round_differently(),
                     sources.back(), hash_text(facts_.kernel.machine_code())});
  }
  for (size_t index = 0; recompile::Compiled & compiled : compiler_(sources, trials.meanwhile)) {
    const Specialisation& made_for = batch[index];
    Code& code = codes[index++];
    code.cubin = std::move(compiled.bytes);
    if (compile_error_.empty()) compile_error_ = compiled.why_not;
    Variant& variant = entries_[made_for].variant;
    if (code.cubin.empty() || (binary::is_elf(code.cubin) && !fits(code.cubin))) continue;
    variant.code = std::make_shared<const Code>(std::move(code));
  }
}

std::vector<CodeSearch::Tried> CodeSearch::try_all(const std::vector<Specialisation>& wishes,
                                                   const Trials& trials) {
  const Variant& original = trials.launch.original;
  std::vector<std::optional<Specialisation>> valid;
  std::vector<Specialisation> batch;
  for (const Specialisation& wish : wishes) {
    const auto& made_for = valid.emplace_back(made_valid(wish, trials.launch));
    if (made_for && !entries_.contains(*made_for) && std::ranges::count(batch, *made_for) == 0)
      batch.push_back(*made_for);
  }
  compile(batch, trials);
  std::vector<Tried> tried;
  for (const std::optional<Specialisation>& made_for : valid) {
    auto* entry = made_for ? &*entries_.find(*made_for) : nullptr;
    // The first of a batch is run in any case, since compiling it may have taken all of the time.
    if (entry != nullptr && entry->second.variant.code && (tried.empty() || has_time(trials)) &&
        !std::exchange(entry->second.has_run, true)) {
      entry->second.variant.grid = *made_for->new_grid(original.grid, original.block);
      entry->second.variant.block = made_for->new_block(original.block);
      entry->second.duration_ns = trials.measure(entry->second.variant);
    }
    tried.push_back(entry != nullptr && entry->second.duration_ns ? entry : nullptr);
  }
  return tried;
}

template <typename Filter>
CodeSearch::Tried CodeSearch::fastest(Filter filter) const {
  Tried best = nullptr;
  for (const auto& entry : entries_) {
    const auto& duration_ns = entry.second.duration_ns;
    if (duration_ns && filter(entry.first) && (best == nullptr || duration_ns < best->second.duration_ns))
      best = &entry;
  }
  return best;
}

// One fact may help only beside another. So the search starts from all of them, and takes out what does not
// pay.
void CodeSearch::explore(const Trials& trials) {
  const OfferedLaunch& launch = trials.launch;
  Specialisation constants{constant_arguments(kernel_->accesses, launch, facts_.surveyed)};
  if (facts_.has_one_grid) constants.grid = launch.original.grid;
  Specialisation pointers;
  for (const auto& entry : kernel_->accesses.addresses)
    pointers.pointers.push_back({.place = entry.first, .is_restrict = true});
  Specialisation all = constants;
  all.pointers = pointers.pointers;

  std::vector<Specialisation> wishes;
  add_with_each(wishes, all, &Specialisation::min_blocks,
                min_blocks_for(largest_block(launch), facts_.kernel));
  const size_t with_all = wishes.size();
  for (const Specialisation& part : {constants, pointers, Specialisation()})
    add_with_each(wishes, part, &Specialisation::min_blocks, std::array{0U, 1U});
  const std::vector<Tried> tried = try_all(wishes, trials);
  const Tried centre = fastest([&](const Specialisation& one) {
    return std::ranges::any_of(std::span(tried).first(with_all),
                               [&](Tried other) { return other != nullptr && other->first == one; });
  });
  if (facts_.works_alone && facts_.any_block_up_to == 0 && centre != nullptr)
    explore_remappings(centre->first, trials);
}

void CodeSearch::explore_remappings(Specialisation centre, const Trials& trials) {
  const Variant& original = trials.launch.original;
  std::vector<Remapping> remappings = first_remappings(original, facts_.kernel);
  // A cap on registers is made for one size of block.
  centre.min_blocks = std::min(centre.min_blocks, 1U);
  for (int step = 0; step <= kMaxClimbingSteps && has_time(trials); ++step) {
    std::vector<Specialisation> wishes;
    add_with_each(wishes, centre, &Specialisation::remapping, remappings);
    if (centre.remapping) add_with_each(wishes, centre, &Specialisation::min_blocks, std::array{0U, 1U});
    try_all(wishes, trials);
    const Tried best = fastest([](const Specialisation& one) { return one.remapping.has_value(); });
    if (best == nullptr || best->first == centre) return;
    centre = best->first;
    remappings = remappings_near(*centre.remapping, original);
  }
}

CodeSearch::Tried CodeSearch::without_harmless(Tried winner, const std::vector<Removal>& removals,
                                               double limit_ns, const Trials& trials) {
  if (!has_time(trials)) return winner;
  const auto is_harmless = [&](Tried one) {
    return one != nullptr && static_cast<double>(*one->second.duration_ns) <= limit_ns;
  };
  std::vector<Specialisation> wishes(removals.size(), winner->first);
  for (size_t index = 0; index < removals.size(); ++index) removals[index](wishes[index]);
  const std::vector<Tried> singly = try_all(wishes, trials);

  // Two may each be harmless and yet not both, so they are also taken out one after another.
  wishes.clear();
  for (size_t index = 0; index < removals.size(); ++index) {
    if (is_harmless(singly[index]))
      removals[index](wishes.emplace_back(wishes.empty() ? winner->first : Specialisation(wishes.back())));
  }
  if (wishes.empty()) return winner;
  if (const Tried all = try_all({wishes.back()}, trials).front(); is_harmless(all)) return all;
  for (const Tried fewer : try_all(wishes, trials)) winner = is_harmless(fewer) ? fewer : winner;
  return winner;
}

CodeSearch::Tried CodeSearch::simplified(Tried winner, const Trials& trials) {
  const double limit_ns = static_cast<double>(*winner->second.duration_ns) * kLeastGainOfAssumption;
  for (const auto removals_of : {removals_of_kinds, removals_of_arguments}) {
    for (Tried before = nullptr; before != winner;) {
      before = winner;
      winner = without_harmless(winner, removals_of(winner->first), limit_ns, trials);
    }
  }
  return winner;
}

std::vector<Variant> CodeSearch::search(const Trials& trials) {
  pointer_facts_.emplace(kernel_->code, kernel_->accesses, trials.launch, facts_.surveyed,
                         facts_.has_one_grid, facts_.any_block_up_to);
  // Half of the time is kept for taking out what does not pay.
  Trials exploring = trials;
  exploring.deadline -= (trials.deadline - Clock::now()) / 2;
  explore(exploring);
  const Tried any = fastest([](const Specialisation& /*one*/) { return true; });
  if (any == nullptr) return {};
  const auto is_gain = [&](Tried one) {
    return one != nullptr && static_cast<double>(*one->second.duration_ns) * kLeastGain <=
                                 static_cast<double>(trials.original_ns);
  };
  if (!is_gain(any)) return {};
  const Tried best = simplified(any, trials);
  std::vector<Variant> finalists = {best->second.variant};
  if (!best->first.needs_constants()) return finalists;
  Specialisation general = any->first;
  general.constants.clear();
  general.grid.reset();
  general.bounds.clear();
  general.bounded_grid.reset();
  if (has_time(trials)) try_all({general}, trials);
  const Tried second = fastest([](const Specialisation& one) { return !one.needs_constants(); });
  if (is_gain(second)) finalists.push_back(simplified(second, trials)->second.variant);
  return finalists;
}

void CodeSearch::forget_times() {
  for (auto& [made_for, entry] : entries_) {
    if (std::exchange(entry.duration_ns, std::nullopt)) entry.has_run = false;
  }
}

size_t CodeSearch::variants_run() const {
  return std::ranges::count_if(entries_, [](const auto& entry) { return entry.second.has_run; });
}

}  // namespace warpwise::tuner
