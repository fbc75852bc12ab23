// The two findings on memory, which lead a report: that it ran out, and a leak.

#include <fmt/core.h>

#include "reporter/names/memory_holder.h"
#include "reporter/view/memory_holders.h"

namespace warpwise::reporter {
namespace {

constexpr size_t kScreenHoldersAtFailure = 5;
constexpr size_t kScreenLeaks = 3;

// "4.10 GiB in tensors, 1.20 GiB cached and 600 MiB for its context and the rest".
std::string held_text(const MemoryAccount& account) {
  std::vector<std::string> parts;
  for (const auto& [bytes, words] :
       {std::pair(account.tensors, "in tensors"),
        {account.pools, "in a framework's pool"},
        {account.others + account.managed,
         account.tensors + account.pools > 0 ? "in other allocations" : "in allocations"},
        {account.cached, "cached"},
        {account.context.value_or(0) + account.rest.value_or(0), "for its context, code and the rest"}}) {
    if (bytes > 0) parts.push_back(bytes_text(bytes) + ' ' + words);
  }
  return parts.empty() ? "nothing" : joined(parts, ", ");
}

std::string remedy_for_live_data(const MemoryFailure& failure, const Memory& memory) {
  if (failure.request.bytes > memory.device_bytes.value_or(UINT64_MAX))
    return fmt::format("The request alone is larger than the GPU's {}. Check how its size is computed.",
                       bytes_text(memory.device_bytes.value_or(0)));
  uint64_t of_forward = 0;
  uint64_t leaked = 0;
  for (const MemoryHolder& holder : failure.live)
    of_forward += holder.role == MemoryRole::kForward ? holder.bytes : 0;
  for (const MemoryLeak& leak : memory.leaks) leaked += leak.bytes;
  const uint64_t live = failure.account.value_or(MemoryAccount{}).live();
  if (leaked > live / 4) return fmt::format("{} of it has leaked, so mend that first.", bytes_text(leaked));
  if (of_forward > live / 2)
    return "Most is from the forward pass. Use a smaller batch or shorter sequences, checkpoint activations, "
           "or run under torch.no_grad() "
           "if no gradient is needed.";
  return "Free what these lines hold earlier, or work on less at a time.";
}

std::string cause_text(const MemoryFailure& failure, const Memory& memory) {
  const std::string free = bytes_text(failure.free_bytes.value_or(0));
  const bool is_tensor = failure.request.kind == wire::MEMORY_TENSOR;
  switch (failure.cause) {
    case MemoryFailure::kLimit:
      return fmt::format(
          "a limit. The GPU had {} free. Look for {}.", free,
          is_tensor ? "torch.cuda.set_per_process_memory_fraction or PYTORCH_CUDA_ALLOC_CONF"
                    : "a pool's largest size, a limit of MPS, or one on the process's address space");
    case MemoryFailure::kFragmentation:
      return fmt::format(
          "fragmentation. The GPU had {} free, and the cached memory would have made up the rest. {}.", free,
          is_tensor ? "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True. If that is set, look for CUDA "
                      "graphs, whose pools stay cached while they live"
                    : "Release it first, with torch.cuda.empty_cache() or cudaMemPoolTrimTo");
    case MemoryFailure::kOtherProcess:
      return fmt::format(
          "another process. The GPU had {} free, and other processes held {}. nvidia-smi lists them.", free,
          failure.other_processes_bytes ? bytes_text(*failure.other_processes_bytes)
                                        : "enough to make up the rest");
    case MemoryFailure::kLiveData:
      return fmt::format("live data. The GPU had {} free. {}", free, remedy_for_live_data(failure, memory));
    default:
      return failure.request.kind == wire::MEMORY_PINNED ? "the host's memory, or its limit on locked memory."
                                                         : "unknown.";
  }
}

std::string leak_text(const MemoryLeak& leak) {
  return fmt::format("{} keeps {}{} more in each step: {} in {} so far.", holder_text(leak),
                     bytes_text(leak.bytes_per_step),
                     leak.kind == wire::MEMORY_PINNED ? " of pinned host memory" : "", bytes_text(leak.bytes),
                     counted(leak.count, "allocation"));
}

}  // namespace

Section out_of_memory_section(const Summary& summary, const ViewOptions& options) {
  Section section{.id = "out-of-memory", .title = "Out of memory", .style = Style::kRed};
  const auto memory = std::ranges::find_if(summary.memory, &Memory::fatal_failure);
  if (memory == summary.memory.end()) return section;
  const MemoryFailure& failure = memory->failures.back();
  const MemoryHolder& request = failure.request;
  section.say(fmt::format("{}{} asked for {}{}{}.{}", whose_text(summary, *memory), holder_text(request),
                          bytes_text(request.bytes),
                          request.kind == wire::MEMORY_PINNED ? " of pinned host memory" : "",
                          request.role == MemoryRole::kNone ? "" : ", in " + role_text(request.role),
                          failure.account ? " The process held " + held_text(*failure.account) + '.' : ""));
  section.say(cause_text(failure, *memory), Style::kPlain, "Cause: ");
  add_holders(section, "Live then", failure.live, options.shown(failure.live.size(), kScreenHoldersAtFailure),
              options);
  if (const auto count = std::ranges::count_if(summary.memory, &Memory::fatal_failure); count > 1)
    section.say(
        fmt::format("It ran out in {} other processes or runs too; --format json lists all.", count - 1),
        Style::kDim);
  return section;
}

Section leak_section(const Summary& summary, const ViewOptions& options) {
  Section section{.id = "leak", .title = "Memory leak", .style = Style::kRed};
  const auto memory = std::ranges::max_element(summary.memory, {}, [](const Memory& each) {
    return each.leaks.empty() ? 0 : each.leaks.front().bytes_per_step + 1;
  });
  if (memory == summary.memory.end() || memory->leaks.empty()) return section;
  const size_t shown = options.shown(memory->leaks.size(), kScreenLeaks);
  for (const MemoryLeak& leak : std::span(memory->leaks).first(shown))
    section.say(whose_text(summary, *memory) + leak_text(leak));
  if (shown < memory->leaks.size())
    section.say(options.and_more(fmt::format("{} more, for {} a step in all", memory->leaks.size() - shown,
                                             bytes_text(memory->growth_bytes_per_step.value_or(0)))),
                Style::kDim);
  const bool is_of_python = memory->leaks.front().site.value_or(CallSite{}).is_python;
  section.say((memory->steps_until_full && memory->fatal_failure() == nullptr
                   ? fmt::format("At that rate the GPU is full in about {}. ",
                                 counted(*memory->steps_until_full, "more step"))
                   : "") +
              (!is_of_python ? "Free it in each step, or allocate it once before the loop."
                             : "Look for a list, a dict or a running sum that keeps what that line makes, or "
                               "anything computed from it. "
                               "Keep .item() or .detach().cpu() of it instead."));
  return section;
}

}  // namespace warpwise::reporter
