#include "inject/cupti/api.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <filesystem>
#include <vector>

namespace warpwise::inject::cupti {
namespace {

namespace fs = std::filesystem;

// The releases whose activity records start with the fields of CUpti_ActivityKernel9.
constexpr int kOldestMajor = 12;
constexpr int kNewestMajor = 13;

std::string soname(int major) { return "libcupti.so." + std::to_string(major); }

// The application's own copy comes first: a framework that loads CUPTI later would be handed ours, which has
// the same soname, and may need a newer one. An empty path is the loader's own search.
std::vector<fs::path> folders_to_try() {
  std::vector<fs::path> folders;
  const std::vector<std::string> modules = loaded_modules();
  for (const std::string& module : modules) {
    if (module.find("/libcudart.so") == std::string::npos) continue;
    folders = {fs::path(module).parent_path(), fs::path(module).parent_path() / "../../cuda_cupti/lib"};
    break;
  }
  // JAX starts CUDA before it loads the runtime, and a package may have that linked in.
  for (const std::string& module : modules) {
    const size_t end = module.rfind("-packages/");
    if (end == std::string::npos) continue;
    for (const char* package : {"nvidia/cu13/lib", "nvidia/cuda_cupti/lib"}) {
      const fs::path folder = module.substr(0, module.find('/', end) + 1) + package;
      if (std::ranges::count(folders, folder) == 0) folders.push_back(folder);
    }
  }
  folders.emplace_back();
  const std::initializer_list<const char*> toolkits = {std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"),
                                                       "/usr/local/cuda"};
  for (const char* toolkit : toolkits) {
    if (toolkit == nullptr || *toolkit == '\0') continue;
    folders.push_back(fs::path(toolkit) / "lib64");
    folders.push_back(fs::path(toolkit) / "extras/CUPTI/lib64");
  }
  return folders;
}

void* open_best(int driver_major) {
  for (int major = kNewestMajor; major >= kOldestMajor; --major) {
    if (void* loaded = dlopen(soname(major).c_str(), RTLD_LAZY | RTLD_NOLOAD)) return loaded;
  }
  for (const fs::path& folder : folders_to_try()) {
    for (int major = std::min(driver_major, kNewestMajor); major >= kOldestMajor; --major) {
      if (void* library = dlopen((folder / soname(major)).c_str(), RTLD_LAZY)) return library;
    }
  }
  throw Unavailable("no " + soname(std::clamp(driver_major, kOldestMajor, kNewestMajor)) +
                        " was found (WARPWISE_CUPTI can name it)",
                    wire::Note::CUPTI_UNFIT);
}

}  // namespace

int Api::major() const {
  if (version >= 130000) return static_cast<int>(version / 10000);
  // CUDA 12.1 still says 18, as 11.8 does, whose records are the same.
  return version >= 18 ? 12 : 11;
}

std::string Api::path() const {
  Dl_info info{};
  return dladdr(get_version.address(), &info) == 0 ? "libcupti" : info.dli_fname;
}

std::string Api::name_of(CUptiResult result) const {
  const char* name = nullptr;
  return get_result_string(result, &name) == CUPTI_SUCCESS && name != nullptr
             ? name
             : "error " + std::to_string(result);
}

void Api::check(CUptiResult result, const char* step) const {
  if (result == CUPTI_SUCCESS) return;
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
    throw Unavailable("another tool in the application uses CUPTI", wire::Note::CUPTI_IN_USE);
  if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES) {
    throw Unavailable(
        "there is no permission to read the GPU's counters (run as root, or load the nvidia module "
        "with NVreg_RestrictProfilingToAdminUsers=0)",
        wire::Note::COUNTERS_DENIED);
  }
  if (result == CUPTI_ERROR_HARDWARE_BUSY)
    throw Unavailable("another process, such as DCGM or Nsight, holds the GPU's counters",
                      wire::Note::COUNTERS_IN_USE);
  throw Unavailable(std::string("CUPTI failed to ") + step + " (" + name_of(result) + ")");
}

void load_metric_libraries(const Api& api) {
  std::error_code ignored;
  const fs::path cupti = fs::canonical(api.path(), ignored);
  for (const char* helper : {"libnvperf_host.so", "libnvperf_target.so"}) {
    void* own = dlopen(fs::path(api.path()).replace_filename(helper).c_str(), RTLD_LAZY);
    if (own == nullptr) own = dlopen(fs::path(cupti).replace_filename(helper).c_str(), RTLD_LAZY);
    // CUPTI asks for it by this name, and so gets whichever was loaded first.
    void* given = dlopen(helper, RTLD_LAZY);
    if (link_map* other = nullptr;
        given != nullptr && given != own && dlinfo(given, RTLD_DI_LINKMAP, &other) == 0)
      throw Unavailable(api.path() + " would use " + other->l_name + ", which belongs to another CUPTI",
                        wire::Note::CUPTI_UNFIT);
  }
}

Api load_api(const std::string& path, int driver_version) {
  const int driver_major = driver_version / 1000;
  void* library = path.empty() ? open_best(driver_major) : dlopen(path.c_str(), RTLD_LAZY);
  if (library == nullptr)
    throw Unavailable(std::string("CUPTI cannot be loaded (") + dlerror() + ")", wire::Note::CUPTI_UNFIT);
  Api api{library};
  api.check(api.get_version(&api.version), "give its version");
  const int major = api.major();
  const std::string named = api.path() + " is from CUDA " + std::to_string(major);
  if (major > driver_major)
    throw Unavailable(named + ", and the driver is for CUDA " + std::to_string(driver_major),
                      wire::Note::CUPTI_UNFIT);
  if (major < kOldestMajor || major > kNewestMajor)
    throw Unavailable(named + ", whose records this warpwise cannot read", wire::Note::CUPTI_UNFIT);
  return api;
}

}  // namespace warpwise::inject::cupti
