#include "reporter/view/memory_holders.h"

#include <fmt/core.h>

#include "reporter/names/memory_holder.h"
#include "text/plain_text.h"

namespace warpwise::reporter {
namespace {

std::string what_it_is(const MemoryHolder& holder) {
  constexpr std::array<const char*, wire::MemoryKind_ARRAYSIZE> kWords = {
      "", "stream-ordered", "managed", "virtual", "array", "graphs", "pinned", "", "segment", "a pool"};
  if (holder.kind == wire::MEMORY_PLAIN && holder.site && holder.site->is_python) return "a library";
  return holder.role == MemoryRole::kNone ? kWords[holder.kind]
                                          : std::string(kMemoryRoleNames[static_cast<size_t>(holder.role)]);
}

}  // namespace

std::string role_text(MemoryRole role) {
  constexpr std::array kWords = {"", "the set-up of a module", "the forward pass", "the backward pass",
                                 "the optimiser"};
  return kWords[static_cast<size_t>(role)];
}

std::string whose_text(const Summary& summary, const Memory& memory) {
  if (std::ranges::count(summary.memory, memory.run, &Memory::run) == 1) return "";
  return fmt::format(
      "{} on GPU {}: ",
      memory.rank ? fmt::format("Rank {}", *memory.rank) : fmt::format("Process {}", memory.pid),
      memory.ordinal);
}

void add_holders(Section& section, const char* title, std::span<const MemoryHolder> holders, size_t shown,
                 const ViewOptions& options) {
  if (holders.empty()) return;
  uint64_t all = 0;
  for (const MemoryHolder& holder : holders) all += holder.bytes;
  Table table{{{title},
               {"Module", Table::kWide},
               {"Operator", Table::kWide},
               {"For", Table::kWide},
               {"Size"},
               {"Share"},
               {"Count", Table::kWider}},
              1};
  uint64_t rest = all;
  for (const MemoryHolder& holder : holders.first(std::min(shown, holders.size()))) {
    rest -= holder.bytes;
    table.rows.push_back(
        {{Cell::name(fitted(line_text(holder), options.width(32)),
                     holder.site ? call_site_text(*holder.site) : ""),
          Cell::name(holder.module),
          Cell::name(fitted(holder.operation, options.width(34)), holder.operation),
          {what_it_is(holder)},
          size_cell(holder.bytes),
          Cell::share(static_cast<double>(holder.bytes) / static_cast<double>(std::max<uint64_t>(all, 1))),
          Cell::count(holder.count)}});
  }
  section.blocks.emplace_back(std::move(table));
  if (shown < holders.size())
    section.say(options.and_more(
                    fmt::format("{} more with {}", count_text(holders.size() - shown), bytes_text(rest))),
                Style::kDim);
}

}  // namespace warpwise::reporter
