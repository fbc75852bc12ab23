#include "reporter/import/chrome_trace.h"

#include <fmt/core.h>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>
#include <utility>

#include "text/input_error.h"
#include "text/plain_text.h"

namespace warpwise::reporter::import {
namespace {

constexpr int kMaxNesting = 64;
constexpr size_t kMaxValueBytes = size_t{2} << 20;
constexpr size_t kWindowBytes = 4 * kMaxValueBytes;
// After a damaged event one of these is written before the next, and the parser starts again.
constexpr std::string_view kStartOfTrace = R"({"traceEvents":[)";
constexpr std::string_view kStartOfList = "[";
constexpr Member kIgnored = Member::kCount;

// A window that slides over the text, so that RapidJSON can parse each value in place.
class JsonWindow {
 public:
  explicit JsonWindow(std::istream& stream) : source_(*stream.rdbuf()) {}

  [[nodiscard]] bool must_slide(const char* at) const { return at >= slide_at_; }
  // Returns where `at` then is. The longest value fits after it, and a NUL ends the window.
  [[gnu::noinline]] char* slide(const char* at) {
    const size_t kept = end_ - at;
    offset_ += at - bytes_;
    std::memmove(bytes_, at, kept);
    const size_t size =
        kept + source_.sgetn(bytes_ + kept, static_cast<std::streamsize>(kWindowBytes - kept));
    end_ = bytes_ + size;
    *end_ = '\0';
    is_last_ = size < kWindowBytes;
    slide_at_ = is_last_ ? end_ + 1 : end_ - kMaxValueBytes;
    return bytes_;
  }
  char* start() {
    slide(end_);
    return bytes_ + (end_ - bytes_ - without_byte_order_mark({bytes_, end_}).size());
  }
  // The brace of the next event, whose first member is its phase. Null if none follows soon.
  char* next_event(char* at) {
    char* const from = must_slide(at) ? slide(at) : at;
    for (char* phase = from; (phase = std::strstr(phase, R"("ph")")) != nullptr; ++phase) {
      const size_t before = std::string_view(from, phase).find_last_not_of(" \t\r\n");
      if (before != std::string_view::npos && from[before] == '{') return from + before;
    }
    return nullptr;
  }
  [[nodiscard]] size_t offset_of(const char* at) const { return offset_ + (at - bytes_); }
  [[nodiscard]] size_t end_offset() const { return offset_of(end_); }
  [[nodiscard]] bool is_last() const { return is_last_; }

 private:
  std::streambuf& source_;
  std::unique_ptr<char[]> room_ =
      std::make_unique_for_overwrite<char[]>(kStartOfTrace.size() + kWindowBytes + 1);
  char* bytes_ = room_.get() + kStartOfTrace.size();
  char* end_ = bytes_;
  const char* slide_at_ = nullptr;
  size_t offset_ = 0;
  bool is_last_ = false;
};

// NOLINTBEGIN(readability-identifier-naming): RapidJSON calls these by name.
struct JsonCursor : rapidjson::InsituStringStream {
  JsonWindow* window;
};

}  // namespace
}  // namespace warpwise::reporter::import

// It is small, so RapidJSON can keep a copy in registers.
template <>
struct rapidjson::StreamTraits<warpwise::reporter::import::JsonCursor> {
  static constexpr int copyOptimization = 1;
};

// RapidJSON calls this before each token.
template <>
[[gnu::always_inline]] inline void rapidjson::SkipWhitespace(warpwise::reporter::import::JsonCursor& is) {
  for (char* at = is.src_;; at = is.window->slide(at)) {
    while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t') ++at;
    is.src_ = at;
    if (!is.window->must_slide(at)) return;
  }
}

namespace warpwise::reporter::import {
namespace {

Member member_among(std::string_view key, std::span<const std::pair<std::string_view, Member>> members) {
  for (const auto& [name, member] : members) {
    if (name.size() == key.size() && std::ranges::equal(name, key, std::equal_to())) return member;
  }
  return kIgnored;
}

using Members = std::pair<std::string_view, Member>[];
constexpr Members kEventMembers = {
    {"ph", Member::kPhase}, {"cat", Member::kCategory}, {"name", Member::kName},   {"pid", Member::kPid},
    {"tid", Member::kTid},  {"ts", Member::kStart},     {"dur", Member::kDuration}};
constexpr Members kArgumentMembers = {{"device", Member::kDevice},
                                      {"stream", Member::kStream},
                                      {"correlation", Member::kCorrelation},
                                      {"registers per thread", Member::kRegisters},
                                      {"shared memory", Member::kSharedBytes},
                                      {"grid", Member::kGrid},
                                      {"block", Member::kBlock},
                                      {"bytes", Member::kBytes},
                                      {"correlation_id", Member::kXlaCorrelation},
                                      {"kernel_details", Member::kXlaDetails},
                                      {"memcpy_details", Member::kXlaDetails},
                                      {"memset_details", Member::kXlaDetails},
                                      {"device_id", Member::kXlaDeviceOfCall}};
constexpr Members kDeviceMembers = {{"id", Member::kId},
                                    {"name", Member::kName},
                                    {"computeMajor", Member::kMajor},
                                    {"major", Member::kMajor},
                                    {"computeMinor", Member::kMinor},
                                    {"minor", Member::kMinor},
                                    {"maxThreadsPerMultiprocessor", Member::kThreadsPerSm},
                                    {"regsPerMultiprocessor", Member::kRegistersPerSm},
                                    {"sharedMemPerMultiprocessor", Member::kSharedBytesPerSm},
                                    {"numSms", Member::kSms},
                                    {"multiProcessorCount", Member::kSms}};

class TraceHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, TraceHandler> {
 public:
  explicit TraceHandler(const TraceHandlers& handlers) : handlers_(handlers) {}

  // A bare quote and a brace in a name can end an event early, so the damage may show only after it.
  [[nodiscard]] bool is_in_events() const {
    return section_ == Section::kEvents && depth_ >= item_depth_ - 1;
  }
  // Returns the text after which the parser expects an event again.
  std::string_view abandon_event() {
    handlers_.lose_event(item_);
    item_.clear();
    depth_ = 0;
    member_ = kIgnored;
    return item_depth_ == 2 ? kStartOfList : kStartOfTrace;
  }

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): RapidJSON calls these through CRTP
  bool StartObject() {
    if (++depth_ == item_depth_) item_.clear();
    member_ = kIgnored;
    return depth_ <= kMaxNesting;
  }
  bool EndObject(rapidjson::SizeType /*members*/) {
    if (depth_-- == item_depth_ && section_ <= Section::kDevices)
      (section_ == Section::kEvents ? handlers_.add_event : handlers_.add_device)(item_);
    member_ = kIgnored;
    return true;
  }
  bool StartArray() {
    // A trace may be the bare list of its events.
    if (depth_ == 0) std::tie(section_, item_depth_) = std::pair(Section::kEvents, 2);
    if (member_ != Member::kGrid && member_ != Member::kBlock) member_ = kIgnored;
    return ++depth_ <= kMaxNesting;
  }
  bool EndArray(rapidjson::SizeType /*items*/) {
    --depth_;
    return true;
  }

  bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    const std::string_view key(text, size);
    member_ = kIgnored;
    if (depth_ == 1) {
      enter_section(key);
    } else if (section_ == Section::kEvents && !item_[Member::kPhase].empty() &&
               item_[Member::kPhase][0] != 'X') {
      // Only events that have a duration are of use.
    } else if (section_ == Section::kEvents && depth_ == item_depth_) {
      is_in_arguments_ = key == "args";
      member_ = member_among(key, kEventMembers);
    } else if (section_ == Section::kEvents && depth_ == item_depth_ + 1 && is_in_arguments_) {
      member_ = member_among(key, kArgumentMembers);
    } else if (section_ == Section::kDevices && depth_ == item_depth_) {
      member_ = member_among(key, kDeviceMembers);
    } else if (section_ == Section::kJob && depth_ == 2 && key == "rank") {
      member_ = Member::kRank;
    }
    return true;
  }

  // Also each number.
  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    if (member_ == Member::kGrid || member_ == Member::kBlock) {
      if (item_[member_].size() < 100) item_.at(member_).append(text, size).push_back(',');
    } else if (member_ != kIgnored) {
      (section_ <= Section::kDevices ? item_ : top).at(member_).assign(text, size);
    }
    return true;
  }
  bool RawNumber(const char* text, rapidjson::SizeType size, bool copy) { return String(text, size, copy); }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

  TraceObject top;

 private:
  enum class Section : uint8_t { kEvents, kDevices, kJob, kOther };

  void enter_section(std::string_view key) {
    section_ = key == "traceEvents"       ? Section::kEvents
               : key == "distributedInfo" ? Section::kJob
                                          : Section::kOther;
    if (key == "deviceProperties" || key == "computeProperties") section_ = Section::kDevices;
    if (key == "baseTimeNanoseconds") member_ = Member::kBaseTime;
  }

  const TraceHandlers& handlers_;
  TraceObject item_;
  Section section_ = Section::kOther;
  Member member_ = kIgnored;
  int depth_ = 0;
  int item_depth_ = 3;
  bool is_in_arguments_ = false;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

ChromeTrace read_chrome_trace(std::istream& stream, const TraceHandlers& handlers) {
  constexpr unsigned kFlags = rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag |
                              rapidjson::kParseNanAndInfFlag | rapidjson::kParseTrailingCommasFlag;
  JsonWindow window(stream);
  JsonCursor cursor{window.start(), &window};
  TraceHandler handler(handlers);
  rapidjson::ParseResult result;
  size_t offset = 0;
  for (;;) {
    result = rapidjson::Reader().Parse<kFlags>(cursor, handler);
    offset = window.offset_of(cursor.src_);
    if (result.IsError() && offset == window.end_offset() && !window.is_last())
      throw InputError("it has a value over the limit of 2 MiB");
    if (result.Code() == rapidjson::kParseErrorTermination)
      throw InputError("it is nested deeper than the limit of 64");
    // PyTorch writes names as they are, with any quotes, backslashes and control characters.
    char* const next = result.IsError() && handler.is_in_events() ? window.next_event(cursor.src_) : nullptr;
    if (next == nullptr) break;
    const std::string_view start = handler.abandon_event();
    cursor.src_ = next - start.size();
    std::ranges::copy(start, cursor.src_);
  }
  ChromeTrace trace{std::move(handler.top)};
  if (result.IsError()) {
    const std::string_view reason = rapidjson::GetParseError_En(result.Code());
    trace.why_cut = offset >= window.end_offset() ? "it ends in the middle of its JSON"
                                                  : fmt::format("its JSON is damaged at byte {}: {}", offset,
                                                                reason.substr(0, reason.size() - 1));
  }
  return trace;
}

}  // namespace warpwise::reporter::import
