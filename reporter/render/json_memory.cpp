#include "reporter/render/json_memory.h"

#include <fmt/core.h>

#include "reporter/render/json_time.h"
#include "text/plain_text.h"

namespace warpwise::reporter {
namespace {

constexpr size_t kListedHolders = 50;

Json owner_json(const MemoryHolder& holder) {
  return {{"call_site", site_json(holder.site)},
          {"module", json_of(holder.module)},
          {"operator", json_of(holder.operation)},
          {"role", json_of(std::string(kMemoryRoleNames[static_cast<size_t>(holder.role)]))},
          {"kind", kMemoryKindNames[holder.kind]}};
}

Json holder_json(const MemoryHolder& holder) {
  Json json = owner_json(holder);
  json.update({{"bytes", holder.bytes}, {"count", holder.count}});
  return json;
}

Json holders_json(std::span<const MemoryHolder> holders, bool in_full) {
  return list_of(holders.first(in_full ? holders.size() : std::min(holders.size(), kListedHolders)),
                 holder_json);
}

Json account_json(const MemoryAccount& account) {
  return {{"tensor_bytes", account.tensors},     {"cached_bytes", account.cached},
          {"pool_bytes", account.pools},         {"other_bytes", account.others},
          {"managed_bytes", account.managed},    {"context_bytes", json_of(account.context)},
          {"rest_bytes", json_of(account.rest)}, {"held_bytes", json_of(account.held())}};
}

Json failure_json(const MemoryFailure& failure, bool in_full) {
  Json json = {{"requested_bytes", failure.request.bytes}};
  json.update(owner_json(failure.request));
  json.update({{"count", failure.request.count},
               {"fatal", failure.is_fatal},
               {"cause", json_of(std::string(MemoryFailure::kCauseNames[failure.cause]))},
               {"free_bytes", json_of(failure.free_bytes)},
               {"other_processes_bytes", json_of(failure.other_processes_bytes)},
               {"account", failure.account ? account_json(*failure.account) : Json()},
               {"live", holders_json(failure.live, in_full)}});
  return json;
}

}  // namespace

Json memory_json(const Memory& memory, bool in_full) {
  const MemoryPeak peak = memory.peak.value_or(MemoryPeak{});
  const auto if_known = [&](const Json& value) { return memory.peak ? value : Json(); };
  return {{"run", memory.run},
          {"pid", memory.pid},
          {"rank", json_of(memory.rank)},
          {"device", json_of(memory.device)},
          {"ordinal", memory.ordinal},
          {"device_bytes", json_of(memory.device_bytes)},
          {"why_unknown", json_of(memory.why_unknown)},
          {"peak_bytes", json_of(memory.peak_bytes())},
          {"peak_reserved_bytes", if_known(peak.reserved_bytes)},
          {"peak_tensor_bytes", if_known(peak.tensor_bytes)},
          {"peak_pinned_bytes", if_known(peak.pinned_bytes)},
          {"allocations", if_known(memory.allocations)},
          {"tensors", if_known(memory.tensors)},
          {"peak_time_ns", if_known(peak.time_ns)},
          {"peak_stage", json_of(peak.stage)},
          {"peak_reached_by", peak.last ? owner_json(*peak.last) : Json()},
          {"account", if_known(account_json(peak.account))},
          {"at_peak", holders_json(peak.live, in_full)},
          {"growth_bytes_per_step", json_of(memory.growth_bytes_per_step)},
          {"steps_until_full", json_of(memory.steps_until_full)},
          {"leaks", list_of(memory.leaks,
                            [](const MemoryLeak& leak) {
                              Json json = holder_json(leak);
                              json["bytes_per_step"] = leak.bytes_per_step;
                              return json;
                            })},
          {"failures", list_of(memory.failures, [&](const MemoryFailure& failure) {
             return failure_json(failure, in_full);
           })}};
}

std::string memory_csv(const Summary& summary) {
  std::string text = "run,pid,ordinal,file,line,function,module,operator,role,kind,bytes,count\n";
  for (const Memory& memory : summary.memory) {
    for (const MemoryHolder& holder :
         memory.peak ? std::span(memory.peak->live) : std::span<const MemoryHolder>()) {
      const CallSite site = holder.site.value_or(CallSite{});
      text += fmt::format("{},{},{},{},{},{},{},{},{},{},{},{}\n", memory.run, memory.pid, memory.ordinal,
                          csv_field(site.file), site.line == 0 ? "" : std::to_string(site.line),
                          csv_field(site.function), csv_field(holder.module), csv_field(holder.operation),
                          kMemoryRoleNames[static_cast<size_t>(holder.role)], kMemoryKindNames[holder.kind],
                          holder.bytes, holder.count);
    }
  }
  return text;
}

}  // namespace warpwise::reporter
