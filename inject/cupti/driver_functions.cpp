#include "inject/cupti/driver_functions.h"

#include <algorithm>

namespace warpwise::inject::cupti {
namespace {

Role role_of(std::string_view name) {
  constexpr std::pair<std::string_view, Role> kExact[] = {
      {"cuLaunchKernel", Role::kLaunch},         {"cuLaunchCooperativeKernel", Role::kLaunchCooperative},
      {"cuLaunchKernelEx", Role::kLaunchEx},     {"cuGraphLaunch", Role::kGraphLaunch},
      {"cuProfilerStart", Role::kProfilerStart}, {"cuProfilerStop", Role::kProfilerStop},
      {"cuModuleUnload", Role::kUnload},         {"cuLibraryUnload", Role::kUnload},
      {"cuStreamDestroy", Role::kStreamDestroy}, {"cuGreenCtxDestroy", Role::kStreamDestroy},
      {"cuKernelGetFunction", Role::kLookUp},    {"cuDevicePrimaryCtxRetain", Role::kContextCreate},
      {"cuCtxCreate", Role::kContextCreate},     {"cuEventCreate", Role::kEventCreate},
      {"cuEventDestroy", Role::kEventDestroy},   {"cuEventElapsedTime", Role::kElapsedTime},
      {"cuStreamWaitEvent", Role::kStreamWait}};
  constexpr std::pair<std::string_view, Role> kPrefixes[] = {{"cuGraphInstantiate", Role::kGraphInstantiate},
                                                             {"cuMemcpy", Role::kTransfer},
                                                             {"cuMemset", Role::kTransfer},
                                                             {"cuStreamBegin", Role::kBeginCapture},
                                                             {"cuStreamEndCapture", Role::kEndCapture},
                                                             {"cuEventRecord", Role::kEventRecord},
                                                             {"cuLaunch", Role::kOtherWork},
                                                             {"cuStreamAddCallback", Role::kOtherWork},
                                                             {"cuStreamWait", Role::kOtherWork},
                                                             {"cuStreamWrite", Role::kOtherWork},
                                                             {"cuStreamBatch", Role::kOtherWork},
                                                             {"cuCtxWait", Role::kOtherWork},
                                                             {"cuGreenCtxWait", Role::kOtherWork},
                                                             {"cuWaitExternal", Role::kOtherWork},
                                                             {"cuMemPrefetch", Role::kOtherWork},
                                                             {"cuMemDiscard", Role::kOtherWork},
                                                             {"cuMemBatch", Role::kOtherWork},
                                                             {"cuGraphUpload", Role::kOtherWork}};
  // Also those that a later driver brings, and that no hook repeats on a second executable.
  if ((name.starts_with("cuGraphExec") && name.find("Get") == std::string_view::npos) ||
      name == "cuGraphNodeSetEnabled")
    return Role::kGraphChange;
  for (const auto& [known, role] : kExact) {
    if (name == known) return role;
  }
  for (const auto& [prefix, role] : kPrefixes) {
    if (name.starts_with(prefix)) return role;
  }
  return Role::kNone;
}

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

}  // namespace

bool DriverFunction::is_only_for_counters() const {
  constexpr Role kRoles[] = {Role::kOtherWork, Role::kStreamWait, Role::kEventCreate, Role::kEventRecord};
  return std::ranges::count(kRoles, role) > 0;
}

DriverFunction driver_function(std::string_view name) {
  const std::string_view plain = name.substr(0, name.find('_'));
  // The first versions of the copies with a direction took 32-bit addresses.
  const bool has_two_addresses =
      is_among(plain, {"cuMemcpy", "cuMemcpyAsync"}) ||
      (is_among(plain, {"cuMemcpyHtoD", "cuMemcpyHtoDAsync", "cuMemcpyDtoH", "cuMemcpyDtoHAsync"}) &&
       name.substr(plain.size()).starts_with("_v2"));
  return {role_of(plain),    proto::call_kind_of(plain), name.ends_with("_ptsz"),
          has_two_addresses, name == "cuMemcpyDtoH_v2",  memory_call_named(name)};
}

}  // namespace warpwise::inject::cupti
