#include "inject/memory/live_allocations.h"

namespace warpwise::inject {

void LiveAllocations::add(Table& table, uint64_t key, const proto::MemoryEvent& row, Rows& rows) {
  // One function of the driver may call another.
  if (const auto known = table.find(key); known != table.end() && known->second.bytes == row.bytes) return;
  release(table, key, row.start_ns, rows);
  if (row.bytes == 0) return;
  table[key] = {row.device, row.kind, row.site, 1, row.bytes};
  rows.emplace_back(row).action = wire::MEMORY_ALLOCATE;
}

void LiveAllocations::release(Table& table, uint64_t key, uint64_t time_ns, Rows& rows) {
  const auto found = table.find(key);
  if (found == table.end() || --found->second.references > 0) return;
  const Live& live = found->second;
  rows.push_back({time_ns, wire::MEMORY_FREE, live.device, live.kind, live.site, live.bytes});
  table.erase(found);
}

// Memory from cuMemCreate belongs to no context.
void LiveAllocations::end_context(const proto::MemoryEvent& row, Rows& rows) {
  for (Table* table : {&tensors_, &by_address_, &of_graphs_}) {
    std::vector<uint64_t> keys;
    for (const auto& [key, live] : *table) {
      if (live.device == row.device) keys.push_back(key);
    }
    for (const uint64_t key : keys) release(*table, key, row.start_ns, rows);
  }
}

void LiveAllocations::apply(const MemoryChange& change, Rows& rows) {
  const auto& [type, is_in_window, address, handle, row] = change;
  switch (type) {
    case MemoryChange::kRow:
      if (row.action == wire::MEMORY_OF_DEVICE || row.action == wire::MEMORY_IN_USE)
        sizes_[{row.action, row.device}] = row.bytes;
      if (row.action != wire::MEMORY_OTHER) rows.push_back(row);
      break;
    case MemoryChange::kAllocate: return add(by_address_, address, row, rows);
    case MemoryChange::kFree: return release(by_address_, address, row.start_ns, rows);
    case MemoryChange::kAllocateTensor:
      // With PyTorch's cudaMallocAsync back end, the driver's allocation is the tensor.
      if (const auto own = by_address_.find(address);
          own == by_address_.end() || own->second.kind != row.kind)
        add(tensors_, address, row, rows);
      break;
    case MemoryChange::kFreeTensor: return release(tensors_, address, row.start_ns, rows);
    case MemoryChange::kCreate: return add(by_handle_, handle, row, rows);
    case MemoryChange::kMap:
    case MemoryChange::kRetain:
      if (const auto known = by_handle_.find(handle); known != by_handle_.end()) {
        ++known->second.references;
        if (type == MemoryChange::kMap) mappings_[address] = handle;
      }
      break;
    case MemoryChange::kRelease: return release(by_handle_, handle, row.start_ns, rows);
    case MemoryChange::kUnmap:
      for (auto mapping = mappings_.lower_bound(address);
           mapping != mappings_.end() && mapping->first - address < row.bytes;
           mapping = mappings_.erase(mapping))
        release(by_handle_, mapping->second, row.start_ns, rows);
      break;
    case MemoryChange::kSetGraphMemory: return add(of_graphs_, handle, row, rows);
    case MemoryChange::kEndContext: return end_context(row, rows);
  }
}

void LiveAllocations::state(uint64_t time_ns, Rows& rows) const {
  std::map<std::tuple<uint32_t, wire::MemoryKind, uint32_t>, proto::MemoryEvent> sums;
  for (const Table* table : {&by_address_, &tensors_, &by_handle_, &of_graphs_}) {
    for (const auto& [key, live] : *table) {
      proto::MemoryEvent& sum = sums[{live.device, live.kind, live.site}];
      sum = {time_ns,   wire::MEMORY_LIVE,      live.device,  live.kind,
             live.site, sum.bytes + live.bytes, sum.count + 1};
    }
  }
  for (const auto& [key, sum] : sums) rows.push_back(sum);
  rows.push_back({.start_ns = time_ns, .action = wire::MEMORY_STATED, .count = sums.size()});
  for (const auto& [key, bytes] : sizes_)
    rows.push_back({.start_ns = time_ns, .action = key.first, .device = key.second, .bytes = bytes});
}

}  // namespace warpwise::inject
