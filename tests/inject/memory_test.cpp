// From what a program does to its memory, through the rows of a trace, to what a reader takes to be live.

#include <set>

#include "ingest/memory_ledger.h"
#include "inject/memory/live_allocations.h"
#include "tests/support/property.h"

namespace warpwise::inject {
namespace {

using tests::any;

// The library's side and a reader's.
struct Followed {
  Followed() { state_to(ledger); }

  void apply(MemoryChange::Type type, uint64_t address, uint64_t handle = 0, uint64_t bytes = 0,
             wire::MemoryKind kind = wire::MEMORY_PLAIN, uint32_t site = 1) {
    LiveAllocations::Rows rows;
    live.apply({type, true, address, handle, {.device = 1, .kind = kind, .site = site, .bytes = bytes}},
               rows);
    for (const proto::MemoryEvent& row : rows) ledger.add(row, 0);
  }
  void state_to(ingest::MemoryLedger& reader) const {
    LiveAllocations::Rows rows;
    live.state(0, rows);
    for (const proto::MemoryEvent& row : rows) reader.add(row, 0);
  }

  LiveAllocations live;
  ingest::MemoryLedger ledger;
};

ingest::MemoryParts parts_in(const ingest::MemoryLedger& ledger) {
  return ledger.gpus().empty() ? ingest::MemoryParts() : ledger.gpus().at(0).parts();
}

uint64_t sum_of(const std::map<uint64_t, uint64_t>& sizes) {
  uint64_t sum = 0;
  for (const auto& [address, bytes] : sizes) sum += bytes;
  return sum;
}

TEST(LiveAllocations, AReaderKnowsWhatIsLiveFromTheRowsOrFromAStatement) {
  tests::expect_always([] {
    Followed memory;
    std::array<std::map<uint64_t, uint64_t>, 2> sizes;  // of plain allocations, and of tensors
    for (int step = any(0, 60); step > 0; --step) {
      const bool is_tensor = any(0, 1) == 1;
      const uint64_t address = any(1, 8);
      auto& live = sizes[is_tensor ? 1 : 0];
      if (any(0, 2) > 0) {
        memory.apply(is_tensor ? MemoryChange::kAllocateTensor : MemoryChange::kAllocate, address, 0,
                     live[address] = any(1, 1000), is_tensor ? wire::MEMORY_TENSOR : wire::MEMORY_PLAIN,
                     any(1, 3));
      } else {
        memory.apply(is_tensor ? MemoryChange::kFreeTensor : MemoryChange::kFree, address);
        live.erase(address);
      }
      const ingest::MemoryParts expected{.tensors = sum_of(sizes[1]), .others = sum_of(sizes[0])};
      RC_ASSERT(memory.ledger.is_known() && parts_in(memory.ledger) == expected);
      ingest::MemoryLedger late;
      memory.state_to(late);
      RC_ASSERT(late.is_known() && parts_in(late) == expected);
      ingest::MemoryLedger of_next_file;
      for (const proto::MemoryEvent& row : memory.ledger.statement()) of_next_file.add(row, 0);
      RC_ASSERT(of_next_file.is_known() && parts_in(of_next_file) == expected);
    }
  });
}

TEST(LiveAllocations, VirtualMemoryLastsUntilItIsBothReleasedAndUnmapped) {
  tests::expect_always([] {
    constexpr uint64_t kHandle = 7;
    constexpr uint64_t kBytes = 100;
    Followed memory;
    memory.apply(MemoryChange::kCreate, 0, kHandle, kBytes, wire::MEMORY_VIRTUAL);
    int handles = 1;
    std::set<uint64_t> mapped;
    for (int step = 0; step < 40 && (handles > 0 || !mapped.empty()); ++step) {
      const uint64_t address = kBytes * any(1, 3);
      const uint32_t choice = any(0, 4);
      if (choice == 0 && handles > 0 && mapped.insert(address).second) {
        memory.apply(MemoryChange::kMap, address, kHandle, kBytes);
      } else if (choice == 1 && !mapped.empty()) {
        memory.apply(MemoryChange::kRetain, 0, kHandle);
        ++handles;
      } else if (choice == 2 && handles > 0) {
        memory.apply(MemoryChange::kRelease, 0, kHandle);
        --handles;
      } else if (choice == 3) {
        memory.apply(MemoryChange::kUnmap, address, 0, 2 * kBytes);
        mapped.erase(address);
        mapped.erase(address + kBytes);
      }
      RC_ASSERT(parts_in(memory.ledger).others == (handles > 0 || !mapped.empty() ? kBytes : 0));
    }
  });
}

TEST(MemoryLedger, KnowsNothingAfterAFreeOfWhatWasNotLiveOrAStatementThatLacksARow) {
  Followed memory;
  memory.ledger.add({.action = wire::MEMORY_FREE, .device = 1, .bytes = 8}, 0);
  EXPECT_FALSE(memory.ledger.is_known());
  memory.ledger.add({.action = wire::MEMORY_STATED, .count = 1}, 0);
  EXPECT_FALSE(memory.ledger.is_known());
  memory.state_to(memory.ledger);
  EXPECT_TRUE(memory.ledger.is_known());
}

}  // namespace
}  // namespace warpwise::inject
