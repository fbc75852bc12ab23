// The peak of the GPU's memory: one line, or with --by memory and on the page, all that was live then.

#include <fmt/core.h>

#include "reporter/names/memory_holder.h"
#include "reporter/view/memory_holders.h"

namespace warpwise::reporter {
namespace {

constexpr size_t kScreenHolders = 14;
constexpr size_t kScreenProcesses = 8;
constexpr const char* kUnseenPool = "A framework's pool counts as live, since what is in it cannot be seen.";

// The last run's highest peak, or else any figures of that run.
const Memory* main_memory(const Summary& summary) {
  const auto found = std::ranges::max_element(
      summary.memory, {}, [](const Memory& memory) { return std::pair(memory.run, memory.peak_bytes()); });
  return found == summary.memory.end() ? nullptr : &*found;
}

std::string size_of_gpu_text(const Memory& memory) {
  return memory.device_bytes ? " of the GPU's " + bytes_text(*memory.device_bytes) : "";
}

std::string peak_line(const Memory& memory, const MemoryPeak& peak) {
  const MemoryAccount& account = peak.account;
  const std::vector<MemoryHolder> lines = holders_by_line(peak.live);
  std::string text = fmt::format("a peak of {}{}", bytes_text(account.live()), size_of_gpu_text(memory));
  if (2 * account.pools > account.live())
    return text + ", in a framework's pool, whose contents cannot be seen.";
  if (!lines.empty() && lines.front().site && account.live() > 0)
    text +=
        fmt::format(", {} from {}",
                    part_text(static_cast<double>(lines.front().bytes) / static_cast<double>(account.live())),
                    line_text(lines.front()));
  return text + "; --by memory shows more.";
}

std::string when_text(const MemoryPeak& peak) {
  std::vector<std::string> parts{fmt::format("{} {} the first launch",
                                             duration_text(std::abs(static_cast<double>(peak.time_ns))),
                                             peak.time_ns < 0 ? "before" : "after")};
  if (!peak.stage.empty()) parts.push_back(peak.stage);
  if (peak.last && peak.last->role != MemoryRole::kNone) parts.push_back("in " + role_text(peak.last->role));
  if (peak.last) parts.push_back("at " + holder_text(*peak.last));
  return joined(parts, ", ");
}

Table account_table(const MemoryPeak& peak) {
  const MemoryAccount& account = peak.account;
  const uint64_t all = account.held().value_or(account.reserved());
  Table table{{{"Memory at the peak"}, {"Size"}, {"Share"}, {"", Table::kWide}}, 3};
  const auto add = [&](std::string name, uint64_t bytes, const char* remark) {
    if (bytes > 0)
      table.rows.push_back({{Cell::name(std::move(name)),
                             size_cell(bytes),
                             Cell::share(static_cast<double>(bytes) / static_cast<double>(all)),
                             {remark}}});
  };
  std::map<MemoryRole, uint64_t> by_role;
  for (const MemoryHolder& holder : peak.live)
    by_role[holder.role] += holder.kind == wire::MEMORY_TENSOR ? holder.bytes : 0;
  add("Tensors of modules", by_role[MemoryRole::kParameters], "parameters and buffers");
  add("Tensors of the forward pass", by_role[MemoryRole::kForward], "activations");
  add("Tensors of the backward pass", by_role[MemoryRole::kBackward], "gradients");
  add("Tensors of the optimiser", by_role[MemoryRole::kOptimiser], "its state and temporaries");
  add(by_role[MemoryRole::kNone] == account.tensors ? "Tensors" : "Other tensors", by_role[MemoryRole::kNone],
      "");
  add("Cached", account.cached, "in a pool, and not in use");
  add("A framework's pool", account.pools, "");
  const bool has_framework = account.tensors + account.pools > 0;
  add(has_framework ? "Other allocations" : "Allocations", account.others,
      has_framework ? "of libraries and extensions" : "");
  add("Managed", account.managed, "which may be on the host");
  add("Context and code", account.context.value_or(0), "before the first allocation");
  add("The rest", account.rest.value_or(0), "later code, stacks, rounding and warpwise's buffers");
  add(account.held() ? "Held by the process" : "Allocated in all", all,
      !account.held()       ? "the driver gave no figure for the process"
      : account.managed > 0 ? "the driver's figure, and managed memory"
                            : "the driver's figure");
  if (!table.rows.empty()) table.rows.back().style = Style::kBold;
  return table;
}

void add_processes(Section& section, const Summary& summary, size_t run, const ViewOptions& options) {
  std::vector<const Memory*> all;
  for (const Memory& memory : summary.memory) {
    if (memory.run == run) all.push_back(&memory);
  }
  if (all.size() < 2) return;
  std::ranges::stable_sort(all, std::greater(), &Memory::peak_bytes);
  const size_t shown = options.shown(all.size(), kScreenProcesses);
  const auto size = [](std::optional<uint64_t> bytes) {
    return bytes ? size_cell(*bytes) : Cell::figure("-");
  };
  Table table{{{"Process"}, {"GPU"}, {"Peak"}, {"Growth a step"}}};
  for (const Memory* memory : std::span(all).first(shown))
    table.rows.push_back({{Cell::name(memory->process), Cell::count(memory->ordinal),
                           size(memory->peak_bytes()), size(memory->growth_bytes_per_step)}});
  section.say("");
  section.blocks.emplace_back(std::move(table));
  if (shown < all.size())
    section.say(options.and_more(count_text(all.size() - shown) + " more"), Style::kDim);
}

void add_details(Section& section, const Summary& summary, const Memory& memory, const MemoryPeak& peak,
                 const ViewOptions& options) {
  section.say(fmt::format("{}{}{} were live at the peak, {}.", whose_text(summary, memory),
                          bytes_text(peak.account.live()), size_of_gpu_text(memory), when_text(peak)));
  section.say("");
  section.blocks.emplace_back(account_table(peak));
  section.say("");
  add_holders(section, "Live at the peak", peak.live, options.shown(peak.live.size(), kScreenHolders),
              options);
  add_processes(section, summary, memory.run, options);
  section.say("");
  section.say(fmt::format("{}{} of the driver. At most {} were reserved{}.",
                          memory.tensors > 0 ? counted(memory.tensors, "tensor") + ", and " : "",
                          counted(memory.allocations, "allocation"), bytes_text(peak.reserved_bytes),
                          peak.pinned_bytes > 0 ? fmt::format(", and {} of the host's memory pinned",
                                                              bytes_text(peak.pinned_bytes))
                                                : ""));
  if (memory.leaks.empty())
    section.say(!memory.growth_bytes_per_step ? "There are too few steps to look for a leak."
                : memory.growth_bytes_per_step == 0U
                    ? "The steps leak nothing."
                    : fmt::format("The steps keep only {} each.", bytes_text(*memory.growth_bytes_per_step)));
  if (peak.account.pools > 0) section.say(kUnseenPool, Style::kDim);
}

void add_survived_failures(Section& section, const Summary& summary) {
  uint64_t count = 0;
  const MemoryHolder* largest = nullptr;
  for (const Memory& memory : summary.memory) {
    for (const MemoryFailure& failure : memory.failures) {
      if (failure.is_fatal) continue;
      count += failure.request.count;
      if (largest == nullptr || failure.request.bytes > largest->bytes) largest = &failure.request;
    }
  }
  if (largest != nullptr)
    section.say(
        fmt::format("{} found no room, and the program went on: {}{} at {}.", counted(count, "allocation"),
                    count > 1 ? "up to " : "", bytes_text(largest->bytes), holder_text(*largest)),
        Style::kDim);
}

}  // namespace

Section memory_section(const Summary& summary, const ViewOptions& options) {
  const bool shows_all = options.by == Grouping::kMemory || options.medium == Medium::kPage;
  Section section{.id = "memory", .title = shows_all ? "Memory" : "", .is_footnote = !shows_all};
  const Memory* memory = main_memory(summary);
  if (memory == nullptr && options.by == Grouping::kMemory)
    section.say(
        "The recording has no allocations. `warpwise run` records them, unless it has --light or "
        "--no-memory.");
  if (memory == nullptr) return section;
  const char* lead = shows_all ? "" : "Memory: ";
  if (!memory->peak) {
    section.say(fmt::format("{}, because {}.", shows_all ? "Its figures are unknown" : "unknown",
                            memory->why_unknown.empty() ? "nothing was allocated" : memory->why_unknown),
                Style::kPlain, lead);
  } else if (shows_all) {
    add_details(section, summary, *memory, *memory->peak, options);
  } else {
    section.say(whose_text(summary, *memory) + peak_line(*memory, *memory->peak), Style::kPlain, lead);
  }
  add_survived_failures(section, summary);
  return section;
}

}  // namespace warpwise::reporter
