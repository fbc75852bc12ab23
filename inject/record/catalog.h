#pragma once

#include <array>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <tuple>
#include <unordered_map>

#include "inject/record/definitions.h"

namespace warpwise::inject {

// Each has room of its own, so that samples of the host and tensors never cost a launch its line.
enum class SiteUse : uint8_t { kCall, kHostSample, kTensor };

// Everything that is defined once and never dropped. Entries stay where they are until the process ends,
// so pointers to them are safe on any thread.
class Catalog {
 public:
  // Past this many configurations a new grid is recorded as unknown, and past twice as many a new
  // configuration's launches count as lost.
  static constexpr size_t kMaxConfigurations = size_t{1} << 17;
  // For ranges with launches in them, and as many again for those that only spans need.
  static constexpr size_t kMaxRanges = size_t{1} << 14;

  // How much of each list an output has been given.
  struct Cursor {
    size_t devices = 0, kernels = 0, configurations = 0, ranges = 0, call_stacks = 0, sites = 0, notes = 0;
  };
  struct Definitions {
    std::vector<const Device*> devices;
    std::vector<const Kernel*> kernels;
    std::vector<const Configuration*> configurations;
    std::vector<const Range*> ranges;
    std::vector<const CallStack*> call_stacks;
    std::vector<const CallStack*> sites;
    std::vector<const Note*> notes;
  };

  explicit Catalog(size_t max_configurations = kMaxConfigurations)
      : max_configurations_(max_configurations) {}

  const Device* add_device(Device device);
  // A kernel whose local memory is unknown becomes a known one that matches in all else, if there is one.
  const Kernel* intern_kernel(Kernel kernel);
  // Null if the catalog is full.
  Configuration* intern_configuration(const Kernel* kernel, const Device* device, Shape shape,
                                      occupancy::DriverCount driver_count = {});
  [[nodiscard]] uint32_t configuration_count() const { return configuration_count_; }
  // Neither allocates or locks for a known path. When their room is used up, a new path is kept without its
  // numbers, and in the end all share one last range.
  uint32_t intern_range(std::string_view path);
  // `name_bytes` is how much of the path's end is the span's own name, and is set anew if the path changes.
  uint32_t intern_span_range(std::string_view path, size_t& name_bytes);
  [[nodiscard]] const std::string& range_path(uint32_t id) const;
  // Frames come innermost first. A site is a path with a number, which is 0 if the catalog is full.
  uint32_t intern_site(std::span<const proto::Frame> frames, SiteUse use = SiteUse::kCall);
  [[nodiscard]] const proto::CallNode& site_path(uint32_t site) const;
  // False once half of the room is used. The rest is for short paths, so that new lines still get a site.
  [[nodiscard]] bool takes_whole_paths(SiteUse use) const {
    return !site_rooms_[static_cast<size_t>(use)].is_half_full.load(std::memory_order_relaxed);
  }

  // True once for each kernel and block.
  bool wants_call_stack(const Configuration& configuration);
  void add_call_stack(uint32_t configuration, uint32_t site, std::span<const proto::Frame> frames);
  // A repeated note is kept once.
  void note(wire::Note::Kind kind, std::string text, wire::Note::Code code = wire::Note::OTHER_CAUSE);

  Definitions definitions_since(Cursor& cursor) const;

 private:
  struct SiteRoom {
    size_t sites = 0;
    size_t bytes = 0;
    std::atomic<bool> is_half_full{false};
  };

  void note_locked(Note note);
  std::atomic<const Range*>& range_slot(std::string_view path);
  uint32_t intern_range_within(std::string_view path, std::atomic<size_t>& count, size_t most);

  size_t max_configurations_;
  mutable std::mutex mutex_;
  std::deque<Device> devices_;
  std::deque<Kernel> kernels_;
  std::deque<Configuration> configurations_;
  std::atomic<uint32_t> configuration_count_{0};
  std::deque<Range> ranges_;
  std::deque<CallStack> call_stacks_;
  std::deque<CallStack> sites_;
  proto::CallTree paths_;
  std::unordered_map<const proto::CallNode*, uint32_t> site_ids_;
  std::array<SiteRoom, 3> site_rooms_;
  std::deque<Note> notes_;
  std::unordered_map<std::string_view, std::vector<const Kernel*>> kernels_by_name_;
  std::map<std::tuple<const Kernel*, const Device*, Shape>, Configuration*> configurations_by_key_;
  // Open addressing, under two thirds full.
  std::vector<std::atomic<const Range*>> ranges_by_path_{5 * kMaxRanges};
  std::atomic<size_t> launch_ranges_{0};
  std::atomic<size_t> span_ranges_{0};
  std::set<std::pair<const Kernel*, Dim3>> stacked_;
};

}  // namespace warpwise::inject
