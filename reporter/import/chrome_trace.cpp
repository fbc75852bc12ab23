#include "reporter/import/chrome_trace.h"

#include <fmt/core.h>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <utility>
#include <vector>

#include "text/input_error.h"
#include "text/plain_text.h"

namespace warpwise::reporter::import {
namespace {

constexpr int kMaxNesting = 64;
constexpr size_t kPieceBytes = size_t{1} << 16;
constexpr size_t kMaxValueBytes = size_t{64} << 20;
constexpr Member kIgnored = Member::kCount;

// NOLINTBEGIN(readability-identifier-naming): RapidJSON calls these by name.
class JsonSource {
 public:
  using Ch = char;

  explicit JsonSource(std::istream& stream) : source_(*stream.rdbuf()) {
    refill();
    at_ = without_byte_order_mark({at_, end_}).data();
  }
  [[nodiscard]] char Peek() const { return *at_; }
  char Take() {
    const char taken = *at_;
    if (++at_ >= end_) [[unlikely]]
      refill();
    return taken;
  }
  [[nodiscard]] size_t Tell() const { return offset_ - (end_ - at_); }
  [[nodiscard]] bool is_at_end() const { return at_ == end_; }
  // Only for parsing in place.
  static char* PutBegin() { return nullptr; }
  static void Put(char /*letter*/) {}
  static size_t PutEnd(char* /*begin*/) { return 0; }

  bool has_new_value = true;

 private:
  [[gnu::noinline]] void refill() {
    if (std::exchange(has_new_value, false)) last_value_at_ = offset_;
    if (offset_ - last_value_at_ > kMaxValueBytes)
      throw InputError("it has a value over the limit of 64 MiB");
    const std::streamsize size = source_.sgetn(piece_.data(), kPieceBytes);
    piece_[size] = '\0';
    at_ = piece_.data();
    end_ = at_ + size;
    offset_ += size;
  }

  std::streambuf& source_;
  std::vector<char> piece_ = std::vector<char>(kPieceBytes + 1);
  const char* at_ = nullptr;
  const char* end_ = nullptr;
  size_t offset_ = 0;
  size_t last_value_at_ = 0;
};

Member member_among(std::string_view key,
                    std::initializer_list<std::pair<std::string_view, Member>> members) {
  for (const auto& [name, member] : members) {
    if (name.size() == key.size() && name == key) return member;
  }
  return kIgnored;
}

class TraceHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, TraceHandler> {
 public:
  using Add = std::function<void(const TraceObject&)>;
  TraceHandler(JsonSource& source, const Add& add_event, const Add& add_device)
      : source_(source), add_event_(add_event), add_device_(add_device) {}

  bool StartObject() {
    if (++depth_ == item_depth_) item_.clear();
    member_ = kIgnored;
    return depth_ <= kMaxNesting;
  }
  bool EndObject(rapidjson::SizeType /*members*/) {
    if (depth_-- == item_depth_ && section_ <= Section::kDevices)
      (section_ == Section::kEvents ? add_event_ : add_device_)(item_);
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
    using enum Member;
    const std::string_view key(text, size);
    member_ = kIgnored;
    if (depth_ == 1) {
      enter_section(key);
    } else if (section_ == Section::kEvents && depth_ == item_depth_) {
      is_in_arguments_ = key == "args";
      member_ = member_among(key, {{"ph", kPhase},
                                   {"cat", kCategory},
                                   {"name", kName},
                                   {"pid", kPid},
                                   {"tid", kTid},
                                   {"ts", kStart},
                                   {"dur", kDuration}});
    } else if (section_ == Section::kEvents && depth_ == item_depth_ + 1 && is_in_arguments_) {
      member_ = member_among(key, {{"device", kDevice},
                                   {"stream", kStream},
                                   {"correlation", kCorrelation},
                                   {"registers per thread", kRegisters},
                                   {"shared memory", kSharedBytes},
                                   {"grid", kGrid},
                                   {"block", kBlock},
                                   {"bytes", kBytes}});
    } else if (section_ == Section::kDevices && depth_ == item_depth_) {
      member_ = member_among(key, {{"id", kId},
                                   {"name", kName},
                                   {"computeMajor", kMajor},
                                   {"major", kMajor},
                                   {"computeMinor", kMinor},
                                   {"minor", kMinor},
                                   {"numSms", kSms},
                                   {"multiProcessorCount", kSms}});
    } else if (section_ == Section::kJob && depth_ == 2 && key == "rank") {
      member_ = kRank;
    }
    return Default();
  }

  // Also each number.
  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    if (member_ == Member::kGrid || member_ == Member::kBlock) {
      if (item_[member_].size() < 100) item_.at(member_).append(text, size).push_back(',');
    } else if (member_ != kIgnored) {
      (section_ <= Section::kDevices ? item_ : top).at(member_).assign(text, size);
    }
    return Default();
  }
  bool RawNumber(const char* text, rapidjson::SizeType size, bool copy) { return String(text, size, copy); }
  bool Default() { return source_.has_new_value = true; }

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

  JsonSource& source_;
  const Add& add_event_;
  const Add& add_device_;
  TraceObject item_;
  Section section_ = Section::kOther;
  Member member_ = kIgnored;
  int depth_ = 0;
  int item_depth_ = 3;
  bool is_in_arguments_ = false;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

ChromeTrace read_chrome_trace(std::istream& stream, const std::function<void(const TraceObject&)>& add_event,
                              const std::function<void(const TraceObject&)>& add_device) {
  constexpr unsigned kFlags = rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag |
                              rapidjson::kParseTrailingCommasFlag;
  JsonSource source(stream);
  TraceHandler handler(source, add_event, add_device);
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(source, handler);
  if (result.Code() == rapidjson::kParseErrorTermination)
    throw InputError("it is nested deeper than the limit of 64");
  ChromeTrace trace{std::move(handler.top)};
  if (result.IsError()) {
    const std::string_view reason = rapidjson::GetParseError_En(result.Code());
    trace.why_cut = source.is_at_end() ? "it ends in the middle of its JSON"
                                       : fmt::format("its JSON is damaged at byte {}: {}", result.Offset(),
                                                     reason.substr(0, reason.size() - 1));
  }
  return trace;
}

}  // namespace warpwise::reporter::import
