#include "reporter/import/xla_event.h"

#include <fmt/core.h>

#include "text/parse.h"

namespace warpwise::reporter::import {
namespace {

// Details read "regs:16 static_shared:0 grid:8192,1,1".
std::string_view detail_in(std::string_view details, std::string_view key) {
  while (!details.empty()) {
    const std::string_view word = details.substr(0, details.find(' '));
    if (word.starts_with(key)) return word.substr(key.size());
    details.remove_prefix(std::min(word.size() + 1, details.size()));
  }
  return {};
}

}  // namespace

std::optional<TraceObject> from_xla_event(const TraceObject& event) {
  const std::string_view details = event[Member::kXlaDetails];
  const bool is_call = !event[Member::kXlaDeviceOfCall].empty();
  if (event[Member::kXlaCorrelation].empty() || (!is_call && details.empty())) return std::nullopt;
  TraceObject made = event;
  made.at(Member::kCorrelation) = event[Member::kXlaCorrelation];
  made.at(Member::kCategory) = "cuda_runtime";
  if (is_call) return made;
  // Each GPU is a process, numbered from 1, and each stream a thread.
  made.at(Member::kDevice) = std::to_string(parse_number<uint32_t>(event[Member::kPid]).value_or(1) - 1);
  made.at(Member::kStream) = event[Member::kTid];
  const auto detail = [&](std::string_view key) { return detail_in(details, key); };
  if (!detail("grid:").empty()) {
    made.at(Member::kCategory) = "kernel";
    made.at(Member::kGrid) = fmt::format("{},", detail("grid:"));
    made.at(Member::kBlock) = fmt::format("{},", detail("block:"));
    made.at(Member::kRegisters) = detail("regs:");
    const auto fixed = parse_number<uint32_t>(detail("static_shared:"));
    const auto dynamic = parse_number<uint32_t>(detail("dynamic_shared:"));
    if (fixed && dynamic) made.at(Member::kSharedBytes) = std::to_string(uint64_t{*fixed} + *dynamic);
    return made;
  }
  // "MemcpyH2D" becomes "MemcpyHtoD pinned device".
  std::string name(event[Member::kName]);
  if (const size_t digit = name.find('2'); digit != std::string::npos) name.replace(digit, 1, "to");
  made.at(Member::kCategory) = "gpu_memcpy";
  made.at(Member::kName) = fmt::format("{} {} {}", name, detail("kind_src:"), detail("kind_dst:"));
  made.at(Member::kBytes) = detail(detail("size:").empty() ? "num_bytes:" : "size:");
  return made;
}

}  // namespace warpwise::reporter::import
