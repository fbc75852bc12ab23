#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>

#include "proto/events.pb.h"

// The tables of events.proto, each described once: its row, which the library, the importers and the readers
// all use, and its place on the wire. All that queues, encodes, checks, rotates or counts rows loops over
// these.
namespace warpwise::proto {

inline constexpr int kRequestedCacheShift = 4;
inline constexpr int kExecutedCacheShift = 6;
inline constexpr uint32_t kCacheMask = 3;
// Two CUDA events add some microseconds to what they time, so shorter samples are only a bound.
inline constexpr uint64_t kShortestSampleNs = 20'000;

enum class Coding : uint8_t {
  kPlain,
  kAfterLastEnd,   // a time, as its distance from the end of the row before
  kAfterLastCall,  // a time, as its distance from the last that had a thread; 0 in a row with no thread
};

template <typename Member>
struct Column {
  Member member;
  int field;
  Coding coding = Coding::kPlain;
  int message = 0;  // the field of the nested message that holds the column, if any
};
template <typename Member, typename... Rest>
Column(Member, Rest...) -> Column<Member>;

struct TableFields {
  int rows;     // in Batch
  int count;    // in Batch
  int earlier;  // in Totals
};

// Has kFields and kColumns. The first column is never left out, so it gives the number of rows.
template <typename Row>
struct Table;

inline constexpr int kSubmissions = wire::Launches::kSubmissionsFieldNumber;
static_assert(kSubmissions == wire::Transfers::kSubmissionsFieldNumber);

struct Launch {
  uint32_t configuration = 0;
  uint64_t start_ns = 0;
  uint64_t duration_ns = 0;
  uint64_t stream = 0;
  uint32_t flags = 0;
  uint32_t range = 0;
  uint64_t host_ns = 0;
  uint64_t weight = 0;
  // These three are of the call that submitted it. The thread is 0 if that call is unknown.
  uint32_t thread = 0;
  uint32_t site = 0;
  uint64_t call_ns = 0;
  uint32_t captured_site = 0;

  [[nodiscard]] bool is(wire::LaunchFlag flag) const { return (flags & flag) != 0; }
  // Whether launches like it are timed only in samples.
  [[nodiscard]] bool is_sampled() const {
    return is(wire::LAUNCH_LIGHT) || is(wire::LAUNCH_IN_SAMPLED_GRAPH);
  }
  // The number of launches that its duration stands for.
  [[nodiscard]] uint64_t stands_for() const { return is_sampled() ? std::max<uint64_t>(weight, 1) : 1; }
};

template <>
struct Table<Launch> {
  using Wire = wire::Launches;
  static constexpr TableFields kFields{wire::Batch::kLaunchesFieldNumber,
                                       wire::Batch::kLaunchCountFieldNumber,
                                       wire::Totals::kLaunchesFieldNumber};
  static constexpr std::tuple kColumns{
      Column{&Launch::configuration, Wire::kConfigurationFieldNumber},
      Column{&Launch::start_ns, Wire::kStartGapNsFieldNumber, Coding::kAfterLastEnd},
      Column{&Launch::duration_ns, Wire::kDurationNsFieldNumber},
      Column{&Launch::stream, Wire::kStreamFieldNumber},
      Column{&Launch::flags, Wire::kFlagsFieldNumber},
      Column{&Launch::range, Wire::kRangeFieldNumber},
      Column{&Launch::host_ns, Wire::kHostNsFieldNumber},
      Column{&Launch::weight, Wire::kWeightFieldNumber},
      Column{&Launch::captured_site, Wire::kCapturedSiteFieldNumber},
      Column{&Launch::thread, wire::Submissions::kThreadFieldNumber, Coding::kPlain, kSubmissions},
      Column{&Launch::site, wire::Submissions::kSiteFieldNumber, Coding::kPlain, kSubmissions},
      Column{&Launch::call_ns, wire::Submissions::kStartGapNsFieldNumber, Coding::kAfterLastCall,
             kSubmissions}};
};

struct Transfer {
  uint32_t device = 0;
  uint32_t range = 0;
  uint64_t start_ns = 0;
  uint64_t duration_ns = 0;
  uint64_t stream = 0;
  uint32_t flags = 0;
  wire::TransferKind kind = wire::TRANSFER_OTHER_COPY;
  uint64_t host_ns = 0;
  uint64_t bytes = 0;
  uint32_t thread = 0;
  uint32_t site = 0;
  uint64_t call_ns = 0;
  uint32_t more_copies = 0;

  [[nodiscard]] bool is(wire::TransferFlag flag) const { return (flags & flag) != 0; }
  [[nodiscard]] uint64_t copies() const { return uint64_t{1} + more_copies; }
};

template <>
struct Table<Transfer> {
  using Wire = wire::Transfers;
  static constexpr TableFields kFields{wire::Batch::kTransfersFieldNumber,
                                       wire::Batch::kTransferCountFieldNumber,
                                       wire::Totals::kTransfersFieldNumber};
  static constexpr std::tuple kColumns{
      Column{&Transfer::device, Wire::kDeviceFieldNumber},
      Column{&Transfer::start_ns, Wire::kStartGapNsFieldNumber, Coding::kAfterLastEnd},
      Column{&Transfer::duration_ns, Wire::kDurationNsFieldNumber},
      Column{&Transfer::stream, Wire::kStreamFieldNumber},
      Column{&Transfer::flags, Wire::kFlagsFieldNumber},
      Column{&Transfer::kind, Wire::kKindFieldNumber},
      Column{&Transfer::host_ns, Wire::kHostNsFieldNumber},
      Column{&Transfer::bytes, Wire::kBytesFieldNumber},
      Column{&Transfer::range, Wire::kRangeFieldNumber},
      Column{&Transfer::more_copies, Wire::kMoreCopiesFieldNumber},
      Column{&Transfer::thread, wire::Submissions::kThreadFieldNumber, Coding::kPlain, kSubmissions},
      Column{&Transfer::site, wire::Submissions::kSiteFieldNumber, Coding::kPlain, kSubmissions},
      Column{&Transfer::call_ns, wire::Submissions::kStartGapNsFieldNumber, Coding::kAfterLastCall,
             kSubmissions}};
};

struct Span {
  uint64_t start_ns = 0;
  uint64_t duration_ns = 0;
  uint32_t range = 0;
  uint32_t thread = 0;
  uint32_t name_bytes = 0;
};

template <>
struct Table<Span> {
  using Wire = wire::Spans;
  static constexpr TableFields kFields{wire::Batch::kSpansFieldNumber, wire::Batch::kSpanCountFieldNumber,
                                       wire::Totals::kSpansFieldNumber};
  static constexpr std::tuple kColumns{
      Column{&Span::range, Wire::kRangeFieldNumber},
      Column{&Span::start_ns, Wire::kStartGapNsFieldNumber, Coding::kAfterLastEnd},
      Column{&Span::duration_ns, Wire::kDurationNsFieldNumber},
      Column{&Span::thread, Wire::kThreadFieldNumber},
      Column{&Span::name_bytes, Wire::kNameBytesFieldNumber}};
};

struct Call {
  uint64_t start_ns = 0;
  uint64_t duration_ns = 0;
  uint32_t thread = 0;
  wire::CallKind kind = wire::CALL_OTHER;
  uint32_t site = 0;
};

template <>
struct Table<Call> {
  using Wire = wire::Calls;
  static constexpr TableFields kFields{wire::Batch::kCallsFieldNumber, wire::Batch::kCallCountFieldNumber,
                                       wire::Totals::kCallsFieldNumber};
  static constexpr std::tuple kColumns{
      Column{&Call::thread, Wire::kThreadFieldNumber},
      Column{&Call::start_ns, Wire::kStartGapNsFieldNumber, Coding::kAfterLastEnd},
      Column{&Call::duration_ns, Wire::kDurationNsFieldNumber}, Column{&Call::kind, Wire::kKindFieldNumber},
      Column{&Call::site, Wire::kSiteFieldNumber}};
};

struct HostSample {
  uint64_t start_ns = 0;
  uint64_t duration_ns = 0;
  uint32_t thread = 0;
  uint32_t count = 0;
  uint32_t period_us = 0;
  wire::HostState state = wire::HOST_UNKNOWN;
  uint32_t site = 0;
  uint32_t gil_holder = 0;
};

template <>
struct Table<HostSample> {
  using Wire = wire::HostSamples;
  static constexpr TableFields kFields{wire::Batch::kHostSamplesFieldNumber,
                                       wire::Batch::kHostSampleCountFieldNumber,
                                       wire::Totals::kHostSamplesFieldNumber};
  static constexpr std::tuple kColumns{
      Column{&HostSample::thread, Wire::kThreadFieldNumber},
      Column{&HostSample::start_ns, Wire::kStartGapNsFieldNumber, Coding::kAfterLastEnd},
      Column{&HostSample::duration_ns, Wire::kDurationNsFieldNumber},
      Column{&HostSample::count, Wire::kCountFieldNumber},
      Column{&HostSample::period_us, Wire::kPeriodUsFieldNumber},
      Column{&HostSample::state, Wire::kStateFieldNumber},
      Column{&HostSample::site, Wire::kSiteFieldNumber},
      Column{&HostSample::gil_holder, Wire::kGilHolderFieldNumber}};
};

struct MemoryEvent {
  static constexpr uint64_t kGrainNs = 16384;
  static constexpr uint64_t duration_ns = 0;  // NOLINT(readability-identifier-naming): as in other rows

  uint64_t start_ns = 0;
  wire::MemoryAction action = wire::MEMORY_OTHER;
  uint32_t device = 0;
  wire::MemoryKind kind = wire::MEMORY_PLAIN;
  uint32_t site = 0;
  uint64_t bytes = 0;
  uint64_t count = 0;

  [[nodiscard]] bool has_device() const {
    return action != wire::MEMORY_OTHER && action != wire::MEMORY_STATED && action != wire::MEMORY_STOP;
  }
};

template <>
struct Table<MemoryEvent> {
  using Wire = wire::MemoryEvents;
  static constexpr TableFields kFields{wire::Batch::kMemoryEventsFieldNumber,
                                       wire::Batch::kMemoryEventCountFieldNumber,
                                       wire::Totals::kMemoryEventsFieldNumber};
  static constexpr std::tuple kColumns{
      Column{&MemoryEvent::action, Wire::kActionFieldNumber},
      Column{&MemoryEvent::start_ns, Wire::kStartGapNsFieldNumber, Coding::kAfterLastEnd},
      Column{&MemoryEvent::device, Wire::kDeviceFieldNumber},
      Column{&MemoryEvent::kind, Wire::kKindFieldNumber},
      Column{&MemoryEvent::site, Wire::kSiteFieldNumber},
      Column{&MemoryEvent::bytes, Wire::kBytesFieldNumber},
      Column{&MemoryEvent::count, Wire::kCountFieldNumber}};
};

// An enumerator from a later release is read as 0.
constexpr bool is_known(wire::TransferKind /*type*/, uint64_t value) {
  return value <= wire::TransferKind_MAX;
}
constexpr bool is_known(wire::CallKind /*type*/, uint64_t value) { return value <= wire::CallKind_MAX; }
constexpr bool is_known(wire::HostState /*type*/, uint64_t value) { return value <= wire::HostState_MAX; }
constexpr bool is_known(wire::MemoryKind /*type*/, uint64_t value) { return value <= wire::MemoryKind_MAX; }
constexpr bool is_known(wire::MemoryAction /*type*/, uint64_t value) {
  return value <= wire::MemoryAction_MAX;
}

// Readers take the tables of a batch in this order, so of rows that start together the host's come first.
template <template <typename> typename Of>
using OnePerTable = std::tuple<Of<MemoryEvent>, Of<HostSample>, Of<Span>, Of<Call>, Of<Transfer>, Of<Launch>>;

// Calls a lambda that has a template parameter with each type of row.
template <typename Visit>
void for_each_table(Visit visit) {
  std::apply([&]<typename... Row>(Table<Row>...) { (visit.template operator()<Row>(), ...); },
             OnePerTable<Table>());
}

template <typename Value>
class ByTable {
 public:
  template <typename Row>
  [[nodiscard]] Value& of() {
    return std::get<Slot<Row>>(slots_).value;
  }
  template <typename Row>
  [[nodiscard]] const Value& of() const {
    return std::get<Slot<Row>>(slots_).value;
  }
  bool operator==(const ByTable&) const = default;

 private:
  template <typename Row>
  struct Slot {
    Value value{};
    bool operator==(const Slot&) const = default;
  };
  OnePerTable<Slot> slots_;
};

using RowCounts = ByTable<uint64_t>;

}  // namespace warpwise::proto
