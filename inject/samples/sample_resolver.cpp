#include "inject/samples/sample_resolver.h"

#include <algorithm>
#include <utility>

#include "text/input_error.h"

namespace warpwise::inject {
namespace {

// Of the program's memory, for cubins without and with lines. The first only tell kinds of instruction apart,
// and libraries load hundreds of megabytes of them.
constexpr std::array<size_t, 2> kMostKeptBytes = {size_t{16} << 20, size_t{256} << 20};
constexpr size_t kLargestWithoutLines = size_t{2} << 20;

// A function that is not inlined is named $KERNEL$FUNCTION.
std::string_view kernel_of(std::string_view function) {
  const size_t end = function.find('$', 1);
  return function.starts_with('$') && end != std::string_view::npos ? function.substr(1, end - 1) : function;
}

}  // namespace

void SampleResolver::loaded(uint32_t module, std::string_view cubin) {
  bool has_lines = false;
  try {
    has_lines = std::ranges::count(binary::sections_of(cubin), ".debug_line", &binary::Section::name) > 0;
  } catch (const InputError&) {
    return;  // its samples then have only their stalls
  }
  std::atomic<size_t>& kept = kept_bytes_.at(has_lines ? 1 : 0);
  if (!has_lines && (cubin.size() > kLargestWithoutLines || kept + cubin.size() > kMostKeptBytes[0])) return;
  if (kept + cubin.size() > kMostKeptBytes[1])
    return recording_.catalog.note(wire::Note::GENERAL,
                                   "kernels lack their lines beyond the first 256 MiB of code that has any");
  std::list<Module> copy(1);
  copy.front() = {module, cubin.size(), has_lines, std::string(cubin)};
  kept += cubin.size();
  const std::lock_guard lock(mutex_);
  new_modules_.splice(new_modules_.end(), copy);
}

void SampleResolver::unloaded(uint32_t module) {
  const std::lock_guard lock(mutex_);
  unloaded_.push_back(module);
}

void SampleResolver::add(std::vector<InstructionSamples> samples) {
  const std::lock_guard lock(mutex_);
  new_samples_.insert(new_samples_.end(), samples.begin(), samples.end());
}

Cubin* SampleResolver::cubin_of(uint64_t checksum) {
  for (Module& module : modules_) {
    if (!module.checksum) module.checksum = checksum_(module.bytes);
    if (module.checksum != checksum) continue;
    try {
      if (!module.bytes.empty()) module.cubin = std::make_unique<Cubin>(std::exchange(module.bytes, {}));
    } catch (const InputError& error) {
      recording_.catalog.note(wire::Note::GENERAL,
                              std::string("some kernels lack their lines, because ") + error.what());
    }
    return module.cubin.get();
  }
  return nullptr;
}

void SampleResolver::resolve(bool is_sampling) {
  std::unique_lock lock(mutex_);
  modules_.splice(modules_.end(), new_modules_);
  const std::vector<InstructionSamples> taken = std::exchange(new_samples_, {});
  const std::vector<uint32_t> forgotten =
      is_sampling ? std::vector<uint32_t>() : std::exchange(unloaded_, {});
  lock.unlock();

  std::map<uint64_t, Cubin*> cubins;
  for (const InstructionSamples& samples : taken) {
    const auto [cubin, is_new] = cubins.try_emplace(samples.cubin);
    if (is_new) cubin->second = cubin_of(samples.cubin);
    const std::string_view name = kernel_of(samples.function);
    auto kernel = resolved_.find(name);
    if (kernel == resolved_.end())
      kernel = resolved_.emplace(name, KernelSamples{std::string(name), now_ns()}).first;
    kernel->second.not_issued += samples.not_issued;
    kernel->second.counts[cubin->second == nullptr ? SamplePlace{.stall = samples.stall}
                                                   : cubin->second->place_of(samples.function, samples.offset,
                                                                             samples.stall)] += samples.count;
    totals_[kernel->first] += samples.count;
  }
  for (const uint32_t id : forgotten) {
    const auto module = std::ranges::find(modules_, id, &Module::id);
    if (module == modules_.end()) continue;
    kept_bytes_.at(module->has_lines ? 1 : 0) -= module->size;
    modules_.erase(module);
  }
}

void SampleResolver::queue() {
  for (auto& [name, samples] : std::exchange(resolved_, {})) recording_.queue.push(std::move(samples));
}

uint64_t SampleResolver::samples_of(const std::string& kernel) const {
  const auto found = totals_.find(kernel);
  return found == totals_.end() ? 0 : found->second;
}

}  // namespace warpwise::inject
