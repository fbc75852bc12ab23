#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "proto/tables.h"

namespace warpwise::inject {

// One thing that the application has done to its memory.
struct MemoryChange {
  enum Type : uint8_t {
    kRow,  // changes nothing, and is recorded as it is unless it has no action
    kAllocate,
    kFree,
    // A tensor may have the address of its segment.
    kAllocateTensor,
    kFreeTensor,
    // Physical memory lasts while it has a handle or a mapping.
    kCreate,
    kRetain,
    kRelease,
    kMap,
    kUnmap,
    kSetGraphMemory,  // all of a device's
    kEndContext,
  };

  Type type = kRow;
  bool is_in_window = true;
  uint64_t address = 0;
  uint64_t handle = 0;
  proto::MemoryEvent row;  // The action follows from the type.
};

// Remembers each live allocation's size and site, so that a free can be recorded with them and a trace needs
// no address.
class LiveAllocations {
 public:
  using Rows = std::vector<proto::MemoryEvent>;

  // Appends the rows that it comes to. A change to memory that is not known comes to none.
  void apply(const MemoryChange& change, Rows& rows);
  // Appends the rows from which a reader knows all that is live, and the driver's last figures.
  void state(uint64_t time_ns, Rows& rows) const;

 private:
  struct Live {
    uint32_t device = 0;
    wire::MemoryKind kind = wire::MEMORY_PLAIN;
    uint32_t site = 0;
    uint32_t references = 1;
    uint64_t bytes = 0;
  };
  using Table = std::unordered_map<uint64_t, Live>;

  static void add(Table& table, uint64_t key, const proto::MemoryEvent& row, Rows& rows);
  static void release(Table& table, uint64_t key, uint64_t time_ns, Rows& rows);
  void end_context(const proto::MemoryEvent& row, Rows& rows);

  Table by_address_;
  Table tensors_;
  Table by_handle_;
  Table of_graphs_;                                                    // by the ordinal of their device
  std::map<uint64_t, uint64_t> mappings_;                              // from an address to a handle
  std::map<std::pair<wire::MemoryAction, uint32_t>, uint64_t> sizes_;  // that the driver gave for each device
};

}  // namespace warpwise::inject
