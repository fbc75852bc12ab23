#include "reporter/view/source_text.h"

#include <re2/re2.h>
#include <sys/stat.h>

#include <fstream>

#include "text/plain_text.h"

namespace warpwise::reporter {
namespace {

constexpr uint64_t kLargestSourceBytes = uint64_t{16} << 20;

}  // namespace

SourceText source_of(const HotLine& line, uint64_t sampled_at_ns) {
  // A trace from elsewhere could name any file, and a page is made to be passed on.
  static const RE2 source_name(
      R"((?i)\.(cuh?|cuf|c|cc|[ch](pp|xx|\+\+)|h|hh|in[cl]|[it]pp|py|jl|rs|f|f\d\d)$)");
  struct stat status {};
  if (!RE2::PartialMatch(line.file, source_name) || stat(line.file.c_str(), &status) != 0 ||
      !S_ISREG(status.st_mode))
    return {.why_none = "is not a source file on this machine"};
  const auto bytes = static_cast<uint64_t>(status.st_size);
  const auto modified_s = static_cast<uint64_t>(status.st_mtime);
  if (bytes > kLargestSourceBytes) return {.why_none = "is over the limit of 16 MiB"};
  if (line.file_modified_s != 0 && (bytes != line.file_bytes || modified_s != line.file_modified_s))
    return {.why_none = "has another size or time than when it was compiled"};
  if (line.file_modified_s == 0 && modified_s > sampled_at_ns / 1'000'000'000)
    return {.why_none = "has changed since the run"};

  SourceText source;
  std::ifstream stream(line.file);
  if (!stream) return {.why_none = "cannot be read"};
  static const RE2 tab("\t");
  for (std::string text; std::getline(stream, text);) {
    if (text.ends_with('\r')) text.pop_back();
    RE2::GlobalReplace(&text, tab, "    ");
    source.lines.emplace_back(source.lines.empty() ? without_byte_order_mark(text) : text);
  }
  return source;
}

}  // namespace warpwise::reporter
