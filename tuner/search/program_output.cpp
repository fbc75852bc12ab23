#include "tuner/search/program_output.h"

#include <re2/re2.h>

#include <algorithm>

namespace warpwise::tuner {
namespace {

// Binary output has no lines to speak of.
constexpr size_t kMaxLineBytes = 1 << 16;

size_t line_hash(std::string line) {
  static const RE2 timing(
      R"((?i)time|timing|elapsed|took|duration|latency|speed|bandwidth|throughput|flop|perf|)"
      R"((\b|\d)([mun\x{b5}]?s|[mun]?secs?|(milli|micro|nano)?seconds?)\b|/s(ec)?\b)");
  static const RE2 number(R"([-+]?[0-9.,]+(e[-+]?[0-9]+)?|\s+)");
  if (line.size() < kMaxLineBytes && RE2::PartialMatch(line, timing)) RE2::GlobalReplace(&line, number, "");
  return std::hash<std::string>()(line);
}

}  // namespace

void ProgramOutput::add(std::string_view bytes) {
  for (const char byte : bytes) {
    line_ += byte;
    if (byte != '\n' && line_.size() < kMaxLineBytes) continue;
    hashes_.push_back(line_hash(std::move(line_)));
    line_.clear();
  }
}

size_t ProgramOutput::hash_of_line(size_t index) const {
  return index < hashes_.size() ? hashes_[index] : line_hash(line_);
}

bool ProgramOutput::are_comparable(std::span<const ProgramOutput> plain_runs) {
  return std::ranges::all_of(plain_runs,
                             [&](const ProgramOutput& run) { return run.size() == plain_runs[0].size(); });
}

std::optional<size_t> ProgramOutput::first_difference(std::span<const ProgramOutput> plain_runs) const {
  if (plain_runs.empty() || !are_comparable(plain_runs)) return std::nullopt;
  const ProgramOutput& first = plain_runs[0];
  for (size_t index = 0; index < std::min(size(), first.size()); ++index) {
    const auto agrees = [&](const ProgramOutput& run) {
      return run.hash_of_line(index) == first.hash_of_line(index);
    };
    if (!agrees(*this) && std::ranges::all_of(plain_runs, agrees)) return index + 1;
  }
  return size() == first.size() ? std::nullopt : std::optional(std::min(size(), first.size()) + 1);
}

}  // namespace warpwise::tuner
