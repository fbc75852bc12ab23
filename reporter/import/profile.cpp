#include "reporter/import/profile.h"

#include <algorithm>

#include "formats/profile_log_reader.h"
#include "text/plain_text.h"

namespace warpwise::reporter::import {

uint32_t Names::id_of(std::string_view text) {
  if (const auto known = ids_.find(text); known != ids_.end()) return known->second;
  texts_.emplace_back(text);
  return ids_[texts_.back()] = static_cast<uint32_t>(texts_.size());
}

Profile::HostEvent call_event(std::string_view function) {
  using enum wire::CallKind;
  constexpr std::pair<std::string_view, wire::CallKind> kStarts[] = {
      {"Malloc", CALL_ALLOCATE},        {"MemAlloc", CALL_ALLOCATE},
      {"HostAlloc", CALL_ALLOCATE},     {"HostRegister", CALL_ALLOCATE},
      {"MemHostAlloc", CALL_ALLOCATE},  {"MemHostRegister", CALL_ALLOCATE},
      {"MemCreate", CALL_ALLOCATE},     {"MemMap", CALL_ALLOCATE},
      {"MemSetAccess", CALL_ALLOCATE},  {"Free", CALL_FREE},
      {"MemFree", CALL_FREE},           {"HostUnregister", CALL_FREE},
      {"MemHostUnregister", CALL_FREE}, {"MemUnmap", CALL_FREE},
      {"MemRelease", CALL_FREE},        {"ModuleLoad", CALL_LOAD},
      {"LibraryLoad", CALL_LOAD},       {"Link", CALL_LOAD},
      {"GraphInstantiate", CALL_LOAD}};
  function = function.substr(0, function.find('_'));
  function.remove_prefix(function.starts_with("cuda") ? 4 : function.starts_with("cu") ? 2 : 0);
  if (function == "GraphLaunch") return {.kind = Profile::HostEvent::kGraphLaunch};
  if (function.ends_with("Synchronize")) return {.call_kind = CALL_WAIT};
  const auto* found =
      std::ranges::find_if(kStarts, [&](const auto& start) { return function.starts_with(start.first); });
  return {.call_kind = static_cast<uint8_t>(found == std::end(kStarts) ? CALL_OTHER : found->second)};
}

Profile::Work transfer_named(std::string_view name) {
  const std::string lower = lower_case(name);
  const wire::TransferKind kind = formats::transfer_kind_in(lower);
  const bool is_with_host = kind == wire::TRANSFER_HOST_TO_DEVICE || kind == wire::TRANSFER_DEVICE_TO_HOST;
  uint8_t flags = is_with_host && lower.find("pageable") == std::string::npos ? wire::TRANSFER_MAYBE_PINNED
                                                                              : wire::TRANSFER_PLAIN;
  if (is_with_host && lower.find("pinned") != std::string::npos) flags = wire::TRANSFER_PINNED;
  return {.flags = flags, .kind = static_cast<uint8_t>(kind)};
}

}  // namespace warpwise::reporter::import
