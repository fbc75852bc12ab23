#pragma once

#include <array>
#include <functional>
#include <istream>
#include <optional>
#include <string>
#include <string_view>

// Streams the JSON of a Chrome trace, and keeps of each object only the members that are asked for.
namespace warpwise::reporter::import {

enum class Member : uint8_t {
  kPhase,
  kCategory,
  kName,
  kPid,
  kTid,
  kStart,
  kDuration,  // of an event
  kDevice,
  kStream,
  kCorrelation,
  kRegisters,
  kSharedBytes,
  kGrid,
  kBlock,
  kBytes,
  kXlaCorrelation,
  kXlaDetails,
  kXlaDeviceOfCall,  // in its args
  kId,
  kMajor,
  kMinor,
  kThreadsPerSm,
  kRegistersPerSm,
  kSharedBytesPerSm,
  kSms,  // of a device, which also has a name
  kRank,
  kBaseTime,
  kCount
};

// Numbers are kept as text, since a time loses digits in a double. A list is its items, each with a comma
// after it.
class TraceObject {
 public:
  std::string_view operator[](Member member) const { return values_[static_cast<size_t>(member)]; }
  std::string& at(Member member) { return values_[static_cast<size_t>(member)]; }
  void clear() {
    for (std::string& value : values_) value.clear();
  }

 private:
  std::array<std::string, static_cast<size_t>(Member::kCount)> values_;
};

struct ChromeTrace {
  TraceObject top;  // the rank and the base time
  std::optional<std::string> why_cut;
};

struct TraceHandlers {
  using Handler = std::function<void(const TraceObject&)>;
  Handler add_event;
  Handler add_device;
  Handler lose_event;  // that is not valid JSON. It has the members before the damage.
};

// Throws InputError past a limit.
ChromeTrace read_chrome_trace(std::istream& stream, const TraceHandlers& handlers);

}  // namespace warpwise::reporter::import
