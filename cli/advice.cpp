#include "cli/advice.h"

#include <filesystem>
#include <map>

#include "os/mapped_file.h"
#include "reporter/advice/advise.h"
#include "tuner/inspection.h"

namespace warpwise::cli {
namespace {

// A report must not wait for long. Past this size a file is a framework's.
constexpr uintmax_t kLargestProvedBytes = uintmax_t{128} << 20;

using Configurations = std::multimap<std::string, reporter::Configuration*>;  // by mangled name

// Returns whether it has added any proof.
bool prove_in(const std::string& path, const Configurations& wanted) {
  std::error_code ignored;
  if (std::filesystem::file_size(path, ignored) > kLargestProvedBytes) return false;
  tuner::Inspection inspection;
  try {
    inspection = tuner::prove(os::MappedFile(path).bytes(),
                              [&](const std::string& name) { return wanted.contains(name); });
  } catch (const std::runtime_error&) {
    return false;  // The advice then says that the code must be checked.
  }
  for (const auto& kernel : inspection.kernels) {
    const auto proof = std::make_shared<reporter::ShapeProof>(
        reporter::ShapeProof{kernel.verdict.free_axes, kernel.verdict.reason});
    for (auto [entry, end] = wanted.equal_range(kernel.mangled_name); entry != end; ++entry)
      entry->second->proof = proof;
  }
  return !inspection.kernels.empty();
}

}  // namespace

reporter::Summary with_proved_advice(reporter::Summary summary) {
  reporter::advise(summary);
  // A kernel is usually in the file that launches it.
  std::map<std::string, Configurations> by_file;
  for (reporter::Configuration& entry : summary.configurations) {
    if (entry.call_site && entry.origin.framework.empty() &&
        std::ranges::any_of(entry.findings,
                            [](const reporter::Finding& finding) { return finding.shape.has_value(); }))
      by_file[entry.call_site->module].emplace(entry.name->mangled, &entry);
  }
  bool has_proofs = false;
  for (const auto& [path, wanted] : by_file) has_proofs = prove_in(path, wanted) || has_proofs;
  if (has_proofs) reporter::advise(summary);
  return summary;
}

}  // namespace warpwise::cli
