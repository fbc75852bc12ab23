#include "reporter/import/profile.h"

#include "proto/call_kind.h"
#include "text/plain_text.h"

namespace warpwise::reporter::import {

uint32_t Names::id_of(std::string_view text) {
  if (const auto known = ids_.find(text); known != ids_.end()) return known->second;
  texts_.emplace_back(text);
  return ids_[texts_.back()] = static_cast<uint32_t>(texts_.size());
}

Profile::HostEvent call_event(std::string_view function) {
  using Event = Profile::HostEvent;
  const std::string_view name = proto::bare_call_name(function);
  if (name.starts_with("LaunchKernel") || name == "LaunchCooperativeKernel") return {.kind = Event::kLaunch};
  if (name == "GraphLaunch") return {.kind = Event::kGraphLaunch};
  if (name.starts_with("StreamBeginCapture")) return {.kind = Event::kBeginCapture};
  if (name == "StreamEndCapture") return {.kind = Event::kEndCapture};
  return {.call_kind = static_cast<uint8_t>(proto::call_kind_of(function))};
}

wire::TransferKind transfer_kind_in(std::string_view name) {
  const auto is = [&](std::string_view route) { return name.find(route) != std::string_view::npos; };
  if (is("memset")) return wire::TRANSFER_MEMSET;
  if (is("ptop")) return wire::TRANSFER_PEER_TO_PEER;
  if (is("htod") || is("htoa")) return wire::TRANSFER_HOST_TO_DEVICE;
  if (is("dtoh") || is("atoh")) return wire::TRANSFER_DEVICE_TO_HOST;
  if (is("dtod") || is("dtoa") || is("atod") || is("atoa")) return wire::TRANSFER_DEVICE_TO_DEVICE;
  return wire::TRANSFER_OTHER_COPY;
}

Profile::Work transfer_named(std::string_view name) {
  const std::string lower = lower_case(name);
  const wire::TransferKind kind = transfer_kind_in(lower);
  const bool is_with_host = kind == wire::TRANSFER_HOST_TO_DEVICE || kind == wire::TRANSFER_DEVICE_TO_HOST;
  uint8_t flags = is_with_host && lower.find("pageable") == std::string::npos ? wire::TRANSFER_MAYBE_PINNED
                                                                              : wire::TRANSFER_PLAIN;
  if (is_with_host && lower.find("pinned") != std::string::npos) flags = wire::TRANSFER_PINNED;
  return {.flags = flags, .kind = static_cast<uint8_t>(kind)};
}

}  // namespace warpwise::reporter::import
