#pragma once

#include <array>
#include <map>
#include <span>
#include <unordered_map>

#include "ingest/place_set.h"
#include "proto/batch.h"

namespace warpwise::ingest {

// What a process holds on one GPU, in parts that do not overlap.
struct MemoryParts {
  uint64_t tensors = 0;
  uint64_t pools = 0;    // of frameworks whose contents are not recorded
  uint64_t others = 0;   // the driver's allocations for anything else
  uint64_t managed = 0;  // which may be on the host at any moment
  uint64_t cached = 0;   // in PyTorch's pool and the driver's, and not in use
  uint64_t pinned = 0;   // of the host, and so in neither sum

  [[nodiscard]] uint64_t live() const { return tensors + pools + others + managed; }
  [[nodiscard]] uint64_t reserved() const { return live() + cached; }
  bool operator==(const MemoryParts&) const = default;
};

// Follows one process's memory events, and so knows what is live. Its size follows the sites, not the events.
class MemoryLedger {
 public:
  struct Gpu {
    uint32_t ordinal = 0;
    uint32_t device = 0;  // the first id that was seen for it
    std::array<uint64_t, wire::MemoryKind_ARRAYSIZE> bytes_by_kind{};
    std::map<wire::MemoryAction, uint64_t> figures;  // the driver's last
    uint64_t failures = 0;

    [[nodiscard]] std::optional<uint64_t> figure(wire::MemoryAction action) const;
    // `of_driver_pool` is what the driver's pool for stream-ordered allocations has reserved.
    [[nodiscard]] MemoryParts parts(uint64_t of_driver_pool) const;
    [[nodiscard]] MemoryParts parts() const { return parts(figure(wire::MEMORY_OF_POOL).value_or(0)); }
  };
  // The live allocations of one kind from one site.
  struct Holding {
    uint32_t ordinal = 0;
    wire::MemoryKind kind = wire::MEMORY_PLAIN;
    uint32_t site = 0;
    uint64_t count = 0;
    uint64_t bytes = 0;
  };

  // `ordinal` is that of the event's device, if it has one. Returns the places in holdings() that it has
  // changed. Throws InputError at an impossible size.
  std::span<const size_t> add(const proto::MemoryEvent& event, uint32_t ordinal);
  // A stream's batches, in order, with any loss between them.
  void add(const proto::Batch& batch);
  // The events from which another reader learns all that this one knows.
  [[nodiscard]] std::vector<proto::MemoryEvent> statement() const;

  // False until the process has stated what is live, and again from a loss to its next statement.
  [[nodiscard]] bool is_known() const { return is_known_; }
  [[nodiscard]] const std::vector<Holding>& holdings() const { return holdings_; }
  [[nodiscard]] const std::map<uint32_t, Gpu>& gpus() const { return gpus_; }  // by ordinal

 private:
  size_t place_of(const proto::MemoryEvent& event, uint32_t ordinal);
  void set(size_t place, uint64_t count, uint64_t bytes);
  void end_statement(uint64_t count);

  bool is_known_ = false;
  uint64_t time_ns_ = 0;
  uint64_t events_ = 0;                    // the process's running count
  std::map<uint32_t, uint32_t> ordinals_;  // by the ids of the devices in the batches
  std::map<uint32_t, Gpu> gpus_;
  std::vector<Holding> holdings_;
  std::map<uint32_t, std::unordered_map<uint64_t, size_t>> places_;  // by ordinal, and then by kind and site
  PlaceSet maybe_live_;
  std::map<size_t, std::pair<uint64_t, uint64_t>> stated_;  // the count and the bytes of each place
  uint64_t stated_events_ = 0;
  std::vector<size_t> changed_;
};

}  // namespace warpwise::ingest
