#pragma once

#include "reporter/analysis/high_water.h"
#include "reporter/model/memory.h"

namespace warpwise::reporter {

// What is kept of one process's memory events in one file. Its size follows the live allocations.
class MemoryHistory {
 public:
  using Holding = ingest::MemoryLedger::Holding;
  using Key = std::tuple<wire::MemoryKind, uint32_t>;  // with a site

  // What was live at some moment. Taking it again costs only as much as has changed since.
  class Moment {
   public:
    void note_change(size_t place) { changed_.add(place); }
    void take(const ingest::MemoryLedger& ledger, uint32_t ordinal, uint64_t at_ns);

    bool is_taken = false;
    uint64_t time_ns = 0;
    ingest::MemoryLedger::Gpu gpu;
    std::map<size_t, Holding> live;  // by their places in the ledger

   private:
    ingest::PlaceSet changed_;
  };

  // The driver's figure for the process, against the events.
  struct Reading {
    uint64_t unexplained = 0;
    uint64_t of_driver_pool = 0;
  };
  struct Failure {
    uint64_t time_ns = 0;
    uint64_t count = 0;
    uint64_t bytes = 0;
  };
  // The fullest moment of a span of time, and how that span ended.
  struct Span {
    uint64_t start_ns = 0;
    MemoryParts fullest;
    MemoryParts last;
  };

  struct Gpu {
    Moment peak;
    std::optional<Key> reached_peak;
    std::optional<Reading> first_reading;
    std::optional<Reading> last_reading;
    std::optional<Reading> at_peak;  // the first from then on
    uint64_t most_reserved = 0;
    uint64_t most_tensors = 0;
    uint64_t most_pinned = 0;
    uint64_t allocations = 0;
    uint64_t tensors = 0;
    uint64_t last_allocation_ns = 0;

    std::map<Key, Failure> failures;
    std::optional<Key> last_failure;
    Moment at_failure;
    std::optional<Reading> reading_at_failure;

    std::vector<Span> spans;
    uint64_t span_ns = proto::MemoryEvent::kGrainNs;
  };

  explicit MemoryHistory(bool keeps_spans) : keeps_spans_(keeps_spans) {}

  // An event that is not `in_window` only changes what is live. Throws InputError.
  void add(const proto::MemoryEvent& event, uint32_t ordinal, bool in_window);

  [[nodiscard]] const ingest::MemoryLedger& ledger() const { return ledger_; }
  [[nodiscard]] const std::map<uint32_t, Gpu>& gpus() const { return gpus_; }  // by ordinal
  [[nodiscard]] const std::vector<HighWater>& marks() const {
    return marks_;
  }  // by their places in the ledger
  [[nodiscard]] uint64_t first_ns() const { return first_ns_; }
  // Whether what is live became unknown after it had been known.
  [[nodiscard]] bool has_stopped() const { return has_stopped_; }
  // Whether memory changed while the recording paused.
  [[nodiscard]] bool has_gaps() const { return has_gaps_; }

 private:
  void note_level(Gpu& gpu, uint32_t ordinal, uint64_t time_ns, std::optional<Key> allocated);
  void add_reading(Gpu& gpu, uint32_t ordinal, uint64_t bytes);
  void add_failure(Gpu& gpu, const proto::MemoryEvent& event, uint32_t ordinal);

  bool keeps_spans_;
  ingest::MemoryLedger ledger_;
  std::map<uint32_t, Gpu> gpus_;
  std::vector<HighWater> marks_;
  uint64_t first_ns_ = 0;
  bool has_been_known_ = false;
  bool has_been_in_window_ = false;
  bool has_stopped_ = false;
  bool has_gaps_ = false;
};

}  // namespace warpwise::reporter
