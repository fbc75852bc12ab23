#pragma once

#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "ingest/definitions.h"
#include "ingest/progress.h"
#include "reporter/names/call_site.h"
#include "reporter/names/origin.h"

namespace warpwise::reporter {

// A distinct configuration, whichever processes and files have it.
struct Entry {
  LaunchRequest launch;
  std::optional<double> logged_occupancy;
  ingest::Residency residency;
};

struct Process {
  struct Site {
    const CallPath* path = nullptr;
    const KernelName* kernel = nullptr;  // that it launches

    void merge(const Site& other);
  };

  wire::Process facts;
  std::string file;  // the first that has it
  size_t run = 0;
  ingest::Progress progress;
  uint64_t first_launch_count = 0;  // its running total in the file's first batch with launches
  bool has_start_times = true;
  bool is_running = false;  // or killed, in a job that still runs
  uint64_t early_ns = 0;    // for which its kernels had started, and waited for the one before
  // The bits that any and all of its launches' stream ids have, which differ if it used several streams.
  uint64_t any_stream_bits = 0;
  uint64_t all_stream_bits = UINT64_MAX;
  std::string why_no_counters;
  std::string why_no_samples;
  std::map<uint32_t, std::string> gpu_names;  // by ordinal
  std::unordered_map<uint32_t, Site> sites;

  // It has no path if it is unknown.
  [[nodiscard]] Site site(uint32_t id) const;
  // That a known site launches this kernel, unless it has one already.
  void note_kernel(uint32_t id, const KernelName* kernel);
  [[nodiscard]] std::optional<CallSite> call_site(uint32_t id) const;
  // "train (rank 3, pid 4711 on node7)", or the name of a log.
  [[nodiscard]] std::string label() const;
  // "GPU 0, NVIDIA H100".
  [[nodiscard]] std::string gpu_label(uint32_t ordinal) const;
  // Ranks in their order, and then the rest. Process ids are random, so they give no order that means
  // anything.
  [[nodiscard]] auto order() const {
    return std::tuple(!facts.has_rank(), facts.rank(), std::string_view(facts.host()), facts.pid());
  }
};

// Where the entries and processes of a file are after it has been merged into a recording.
struct Moves {
  size_t first_run = 0;
  std::unordered_map<const Entry*, const Entry*> entries;
  std::unordered_map<const Process*, const Process*> processes;
};

// What the files of one report share, so that a name, a range or a path has one address in all of them.
struct Shared : ingest::Interned {
  explicit Shared(std::vector<Pattern> collectives = {}) : communicates(std::move(collectives)) {}

  CallPaths paths;
  Collectives communicates;
};

// All but the rows of one file, or of several that have been merged: what the rows refer to, and what is
// missing.
class Recording {
 public:
  // Launches with the same key share the path of the first of them.
  using PathKey = std::tuple<const KernelName*, std::optional<uint32_t>, std::optional<Dim3>>;

  struct FirstLaunch {
    const CallPath* path = nullptr;
    const Process* process = nullptr;  // which has its Python site, if any
    uint32_t python_site = 0;
    // It has a function of the user's. A Python line gives way to that, as it may be in the user's own
    // extension.
    bool is_named = false;
  };

  struct RunState {
    Run run;
    bool has_start = false;
    uint64_t start_ns = 0;
    uint64_t first_launch_ns = UINT64_MAX;  // whatever the window

    void add_end(std::optional<uint64_t> wall_ns, std::optional<int> exit_status);
  };

  explicit Recording(std::shared_ptr<Shared> of_all_files) : shared(std::move(of_all_files)) {}
  // Its parts point at each other.
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  Recording(Recording&&) noexcept = default;
  Recording& operator=(Recording&&) noexcept = default;

  // The entry for this launch, and whether it is new.
  std::pair<Entry*, bool> entry_for(const LaunchRequest& launch, std::optional<double> logged_occupancy);
  Process& process_for(size_t run, uint64_t id);
  void add_device(const std::string& key, const Device& device);
  void add_first_launch(const LaunchRequest& launch, const CallPath& path, const Process& process,
                        uint32_t python_site);
  // Takes what a batch tells of its run and its file, and its notes. `process` is null if it is about none.
  void add_records(const wire::Batch& records, size_t run, Process* process);
  void mark_incomplete(const std::string& text);
  // For a file that is still being written.
  // It is incomplete unless every process has written all up to `needed_until_ns`.
  void mark_running(const std::string& file, uint64_t needed_until_ns = UINT64_MAX);
  void add_note(const std::string& text);
  // Takes in the next file, whose first run becomes `first_run`.
  Moves merge(const Recording& file, size_t first_run);

  // The summary, as far as it needs no rows.
  [[nodiscard]] Summary snapshot() const;
  // Of the first launch with that kernel and block. Null if it is unknown.
  [[nodiscard]] const CallPath* first_path_of(const LaunchRequest& launch) const;
  [[nodiscard]] std::optional<CallSite> call_site_of(const LaunchRequest& launch) const;
  [[nodiscard]] Origin origin_of(const LaunchRequest& launch) const;
  // By run, and then in Process::order.
  [[nodiscard]] std::vector<const Process*> ordered_processes() const;
  [[nodiscard]] bool has_start_times() const;
  static PathKey path_key(const LaunchRequest& launch) {
    return {launch.name.get(), launch.registers, launch.block};
  }

  std::shared_ptr<Shared> shared;
  std::deque<Entry> entries;
  std::map<std::pair<size_t, uint64_t>, Process> processes;  // by run and id
  std::vector<RunState> runs;
  std::vector<size_t> first_runs;  // of each merged file

 private:
  using Size = std::optional<uint32_t>;
  using Extent = std::optional<Dim3>;
  using Key = std::tuple<const KernelName*, const Gpu*, Extent, Extent, Extent, Size, Size, Size, Size, Size,
                         Size, std::optional<double>>;
  struct KeyHash {
    size_t operator()(const Key& key) const;
  };
  void merge_runs(const Recording& file, size_t first_run);

  std::vector<std::string> why_incomplete_;
  std::vector<std::string> notes_;
  std::set<wire::Note::Code> note_codes_;
  std::vector<std::pair<std::string, Device>> devices_;  // with their keys
  std::set<wire::Mode> modes_;
  std::map<PathKey, FirstLaunch> first_launches_;
  std::set<std::pair<uint64_t, uint64_t>> parts_;  // of rotating traces: the series and the number
  uint64_t unwritten_launches_ = 0;
  bool is_running_ = false;
  std::set<std::string> device_keys_;
  std::set<std::string> remarks_;
  std::unordered_map<Key, Entry*, KeyHash> entries_by_key_;
};

}  // namespace warpwise::reporter
