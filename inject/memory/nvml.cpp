#include "inject/memory/nvml.h"

#include <dlfcn.h>
#include <unistd.h>

#include "text/uuid.h"

namespace warpwise::inject {

Nvml::Nvml() : library_(dlopen("libnvidia-ml.so.1", RTLD_LAZY)) {}

void Nvml::load() {
  if (loaded_ == nullptr) loaded_ = new Nvml;
}

std::vector<Nvml::ProcessInfo> Nvml::list(const Device& device) const {
  if (!is_ready_) return {};
  void* handle = nullptr;
  const auto finds = [&](const char* prefix) {
    return handle_by_uuid_((prefix + uuid_text(device.uuid)).c_str(), &handle) == 0;
  };
  std::vector<ProcessInfo> processes(256);
  auto count = static_cast<unsigned>(processes.size());
  if ((!finds("GPU-") && !finds("MIG-")) || processes_(handle, &count, processes.data()) != 0) return {};
  processes.resize(count);
  return processes;
}

std::optional<uint64_t> Nvml::bytes_of_process(const Device& device) const {
  // The server of MPS holds the memory of all its clients.
  if (device.under_mps) return std::nullopt;
  const std::vector<ProcessInfo> processes = list(device);
  // In a container the list can have the host's process ids. The only process with a context is this one.
  const auto own = processes.size() == 1
                       ? processes.begin()
                       : std::ranges::find(processes, static_cast<unsigned>(getpid()), &ProcessInfo::pid);
  return own == processes.end() || own->used_bytes == UINT64_MAX ? std::nullopt
                                                                 : std::optional(own->used_bytes);
}

}  // namespace warpwise::inject
