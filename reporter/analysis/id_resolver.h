#pragma once

#include "reporter/analysis/id_table.h"
#include "reporter/analysis/recording.h"

namespace warpwise::reporter {

// Follows the definitions in one file, and so knows what its rows' ids stand for in a recording.
class IdResolver {
 public:
  struct Kernel {
    wire::Kernel facts;
    std::shared_ptr<const KernelName> name;
  };
  struct Device {
    std::shared_ptr<const Gpu> gpu;
    Recording::Track* track = nullptr;
  };
  struct Configuration {
    Recording::Entry* entry = nullptr;
    Subtotal* subtotal = nullptr;
    Device* device = nullptr;
    uint32_t kernel = 0;
    // Kept here by one launch, to spare the next a search.
    LaunchTotals* totals = nullptr;
    std::pair<const std::string*, Subtotal*> last_range;
  };
  struct Ids {
    Recording::Process* process = nullptr;
    uint64_t batches = 0;
    IdTable<Device> devices;
    IdTable<Kernel> kernels;
    IdTable<Configuration> configurations;
    IdTable<const std::string*> ranges;

    // Null outside every range.
    const std::string* range(uint32_t id) { return id == 0 ? nullptr : ranges.at(id); }
  };

  IdResolver(Recording& recording, size_t first_run);

  // Takes each batch in turn, and returns its process's ids; null if it is about no process. Throws
  // InputError.
  Ids* define(const wire::Batch& batch);
  // That of the last batch.
  [[nodiscard]] size_t run() const { return run_; }

 private:
  void define(Ids& ids, const wire::Device& device);
  void define(Ids& ids, const wire::Configuration& configuration);

  Recording& recording_;
  size_t run_;
  bool has_seen_run_ = false;
  std::map<std::pair<size_t, uint64_t>, Ids> ids_;  // by run and process
};

}  // namespace warpwise::reporter
