#include <zlib.h>

#include <map>
#include <protozero/pbf_writer.hpp>

#include "reporter/render/calls.h"
#include "text/plain_text.h"

namespace warpwise::reporter {
namespace {

using protozero::pbf_writer;

// The fields of pprof's profile.proto.
namespace pprof {
enum Profile : uint8_t {
  kSampleType = 1,
  kSample = 2,
  kLocation = 4,
  kFunction = 5,
  kStringTable = 6,
  kComment = 13,
  kDefaultSampleType = 14
};
enum ValueType : uint8_t { kType = 1, kUnit = 2 };
enum Sample : uint8_t { kLocationIds = 1, kValues = 2 };
enum Location : uint8_t { kLocationId = 1, kLine = 4 };
enum Line : uint8_t { kLineFunction = 1, kLineNumber = 2 };
enum Function : uint8_t { kFunctionId = 1, kName = 2, kFileName = 4 };
}  // namespace pprof

class PprofWriter {
 public:
  PprofWriter() { text_id(""); }

  // Its place in the table of strings.
  uint64_t text_id(const std::string& text) {
    const auto [known, added] = texts_.try_emplace(text, texts_.size());
    if (added) out.add_string(pprof::kStringTable, printable(text));
    return known->second;
  }

  void add_sample_type(const char* type, const char* unit) {
    add_message(pprof::kSampleType, {{pprof::kType, text_id(type)}, {pprof::kUnit, text_id(unit)}});
  }

  uint64_t location_id(const CallFrame& frame) {
    const std::pair name_and_file(text_id(frame.name), text_id(frame.file));
    const auto [function, is_new_function] = functions_.try_emplace(name_and_file, functions_.size() + 1);
    if (is_new_function) {
      add_message(pprof::kFunction, {{pprof::kFunctionId, function->second},
                                     {pprof::kName, name_and_file.first},
                                     {pprof::kFileName, name_and_file.second}});
    }
    const auto [location, is_new] =
        locations_.try_emplace({function->second, frame.line}, locations_.size() + 1);
    if (is_new) {
      pbf_writer fields(out, pprof::kLocation);
      fields.add_uint64(pprof::kLocationId, location->second);
      pbf_writer line(fields, pprof::kLine);
      line.add_uint64(pprof::kLineFunction, function->second);
      line.add_uint64(pprof::kLineNumber, frame.line);
    }
    return location->second;
  }

  std::string bytes;
  pbf_writer out{bytes};

 private:
  void add_message(int field, std::initializer_list<std::pair<int, uint64_t>> numbers) {
    pbf_writer fields(out, field);
    for (const auto& [inner, number] : numbers) fields.add_uint64(inner, number);
  }

  std::map<std::string, uint64_t> texts_;
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> functions_;  // by name and file
  std::map<std::pair<uint64_t, uint32_t>, uint64_t> locations_;  // by function and line
};

// The header's comment tells a later `-o` whose file this is.
std::string gzipped(std::string bytes) {
  constexpr int kGzipWindowBits = 16 + MAX_WBITS;
  constexpr int kDefaultMemoryLevel = 8;
  std::string comment = "warpwise";
  gz_header header{.comment = reinterpret_cast<Bytef*>(comment.data())};
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindowBits, kDefaultMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  deflateSetHeader(&stream, &header);
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  const bool is_whole = deflate(&stream, Z_FINISH) == Z_STREAM_END && stream.total_in == bytes.size();
  deflateEnd(&stream);
  if (!is_whole) throw std::length_error("the profile is too large for pprof");
  return packed.erase(stream.total_out);
}

}  // namespace

std::string render_pprof(const CallProfile& profile) {
  PprofWriter writer;
  writer.add_sample_type("kernel_time", "nanoseconds");
  writer.add_sample_type("launches", "count");
  if (profile.has_idle_time) writer.add_sample_type("idle_time", "nanoseconds");
  if (profile.has_memory) writer.add_sample_type("peak_memory", "bytes");
  const uint64_t default_type = writer.text_id("kernel_time");
  writer.out.add_uint64(pprof::kDefaultSampleType, default_type);
  for (const std::string& caveat : profile.caveats) {
    const uint64_t text = writer.text_id(caveat);
    writer.out.add_uint64(pprof::kComment, text);
  }
  std::vector<uint64_t> path;
  for (const Call& call : profile.calls) {
    path.resize(call.depth);
    path.push_back(writer.location_id(call.frame));
    if (call.own.launches == 0 && call.own.weight_ns() == 0 && call.own.peak_bytes == 0) continue;
    std::vector values{call.own.timed_ns.value_or(0), call.own.launches};
    if (profile.has_idle_time) values.push_back(call.own.idle_ns);
    if (profile.has_memory) values.push_back(call.own.peak_bytes);
    pbf_writer sample(writer.out, pprof::kSample);
    sample.add_packed_uint64(pprof::kLocationIds, path.rbegin(), path.rend());
    sample.add_packed_uint64(pprof::kValues, values.begin(), values.end());
  }
  return gzipped(std::move(writer.bytes));
}

}  // namespace warpwise::reporter
