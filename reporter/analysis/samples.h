#pragma once

#include "reporter/analysis/analysis.h"

namespace warpwise::reporter {

// The samples inside each kernel, by line and by stall.
class SampleAnalysis {
 public:
  explicit SampleAnalysis(const ReadOptions& /*options*/) {}
  static bool is_wanted(const ReadOptions& /*options*/) { return true; }
  // Throws InputError.
  void add(Source& source, Rows<wire::KernelSamples> records);
  void merge(SampleAnalysis& file, const Moves& moves);
  void snapshot(const Analyses& all, Summary& summary) const;

  struct Key {
    wire::Stall stall = wire::STALL_OTHER;
    wire::Instruction instruction = wire::INSTRUCTION_UNKNOWN;
    const std::string* awaited_file = nullptr;
    uint32_t awaited_line = 0;

    auto operator<=>(const Key&) const = default;
  };
  using Counts = std::map<Key, uint64_t>;

 private:
  struct OfKernel {
    uint64_t time_ns = UINT64_MAX;
    uint64_t not_issued = 0;
    std::map<std::pair<const std::string*, uint32_t>, Counts>
        lines;  // by file and number, which are 0 if unknown
  };
  struct FileFacts {
    uint64_t bytes = 0;
    uint64_t modified_s = 0;
  };

  const std::string* intern(const std::string& path, FileFacts facts);
  [[nodiscard]] KernelSamples samples_of(const OfKernel& kernel, bool has_shared_memory) const;

  std::map<std::string, FileFacts> files_;
  std::unordered_map<std::string, OfKernel> kernels_;  // by mangled name
};

}  // namespace warpwise::reporter
