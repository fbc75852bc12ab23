#include "inject/record/catalog.h"

#include <algorithm>

#include "text/range_name.h"

namespace warpwise::inject {
namespace {

constexpr size_t kMaxNameBytes = size_t{1} << 16;
constexpr size_t kMaxNotes = 64;
constexpr size_t kMaxCallStacks = size_t{1} << 14;
constexpr std::array kSitesOfUse = {" call sites", " sampled call paths", " call paths of tensors"};
constexpr size_t kMaxSites = size_t{1} << 15;
// On the wire each path has all its names, and a collector takes 256 MiB of definitions from a process.
constexpr size_t kMaxBytesOfWholePaths = size_t{48} << 20;
constexpr size_t kWireBytesOfFrame = 16;
constexpr size_t kMaxFoldedRanges = size_t{1} << 13;
constexpr std::string_view kLastRange = "(too many ranges to tell apart)";
// The hardware allocates no fewer, and CUPTI and Nsight report what is allocated.
constexpr uint32_t kFewestRegisters = 16;

template <typename Entry>
std::vector<const Entry*> entries_since(const std::deque<Entry>& entries, size_t& position) {
  std::vector<const Entry*> found;
  for (; position < entries.size(); ++position) found.push_back(&entries[position]);
  return found;
}

template <typename Entry>
Entry& add_numbered(std::deque<Entry>& entries, Entry entry) {
  entry.id = static_cast<uint32_t>(entries.size() + 1);
  return entries.emplace_back(std::move(entry));
}

bool matches(const Kernel& known, const Kernel& asked) {
  if (known.registers != asked.registers || known.static_shared_bytes != asked.static_shared_bytes)
    return false;
  return !asked.local_bytes ||
         (known.local_bytes == asked.local_bytes && known.plan_rule == asked.plan_rule &&
          known.max_threads_per_block == asked.max_threads_per_block);
}

}  // namespace

const Device* Catalog::add_device(Device device) {
  const std::lock_guard lock(mutex_);
  return &add_numbered(devices_, std::move(device));
}

const Kernel* Catalog::intern_kernel(Kernel kernel) {
  kernel.mangled_name.resize(std::min(kernel.mangled_name.size(), kMaxNameBytes));
  kernel.registers = std::max(kernel.registers, kFewestRegisters);
  const std::lock_guard lock(mutex_);
  if (const auto named = kernels_by_name_.find(kernel.mangled_name); named != kernels_by_name_.end()) {
    // CUPTI's record alone may fit both a rule's code and the original, and then counts for the original.
    const Kernel* found = nullptr;
    for (const Kernel* known : named->second) {
      if (matches(*known, kernel) && (found == nullptr || known->plan_rule < found->plan_rule)) found = known;
    }
    if (found != nullptr) return found;
  }
  if (kernels_.size() >= 2 * max_configurations_) return nullptr;
  const Kernel& added = add_numbered(kernels_, std::move(kernel));
  kernels_by_name_[added.mangled_name].push_back(&added);
  return &added;
}

Configuration* Catalog::intern_configuration(const Kernel* kernel, const Device* device, Shape shape,
                                             occupancy::DriverCount driver_count) {
  if (kernel == nullptr || device == nullptr) return nullptr;
  const std::lock_guard lock(mutex_);
  auto known = configurations_by_key_.find({kernel, device, shape});
  const bool has_grid = known != configurations_by_key_.end() || configurations_.size() < max_configurations_;
  if (!has_grid) {
    note_locked({wire::Note::GENERAL, "after " + std::to_string(max_configurations_) +
                                          " launch configurations, new grids were recorded as unknown"});
    shape.grid = kNoExtent;
    known = configurations_by_key_.find({kernel, device, shape});
  }
  if (known != configurations_by_key_.end()) return known->second;
  if (configurations_.size() >= 2 * max_configurations_) return nullptr;

  Configuration& added = configurations_.emplace_back();
  added.id = ++configuration_count_;
  added.kernel = kernel;
  added.device = device;
  added.shape = shape;
  added.has_grid = has_grid;
  added.driver_count = driver_count;
  configurations_by_key_[{kernel, device, shape}] = &added;
  return &added;
}

std::atomic<const Range*>& Catalog::range_slot(std::string_view path) {
  for (size_t index = std::hash<std::string_view>()(path);; ++index) {
    std::atomic<const Range*>& slot = ranges_by_path_[index % (5 * kMaxRanges)];
    const Range* range = slot.load(std::memory_order_acquire);
    if (range == nullptr || range->path == path) return slot;
  }
}

uint32_t Catalog::intern_range_within(std::string_view path, std::atomic<size_t>& count, size_t most) {
  // Another thread may have filled the empty slot since, with another path.
  const Range* known = range_slot(path).load(std::memory_order_acquire);
  if (known != nullptr && known->path == path) return known->id;
  if (count >= most) return 0;
  const std::lock_guard lock(mutex_);
  std::atomic<const Range*>& slot = range_slot(path);
  if (slot == nullptr && count < most) {
    slot = &add_numbered(ranges_, Range{.path = std::string(path)});
    ++count;
  }
  return slot == nullptr ? 0 : slot.load()->id;
}

uint32_t Catalog::intern_range(std::string_view path) {
  uint32_t id = intern_range_within(path, launch_ranges_, kMaxRanges);
  if (id == 0)
    id = intern_range_within(folded_range_name(path), launch_ranges_, kMaxRanges + kMaxFoldedRanges);
  return id != 0 ? id : intern_range_within(kLastRange, launch_ranges_, SIZE_MAX);
}

uint32_t Catalog::intern_span_range(std::string_view path, size_t& name_bytes) {
  if (const uint32_t id = intern_range_within(path, span_ranges_, kMaxRanges); id != 0) return id;
  const size_t outer_bytes = path.size() - name_bytes;
  const std::string name = folded_range_name(path.substr(outer_bytes));
  const uint32_t id = intern_range_within(folded_range_name(path.substr(0, outer_bytes)) + name, span_ranges_,
                                          kMaxRanges + kMaxFoldedRanges);
  name_bytes = id != 0 ? name.size() : kLastRange.size();
  return id != 0 ? id : intern_range_within(kLastRange, span_ranges_, SIZE_MAX);
}

const std::string& Catalog::range_path(uint32_t id) const {
  const std::lock_guard lock(mutex_);
  return ranges_.at(id - 1).path;
}

uint32_t Catalog::intern_site(std::span<const proto::Frame> frames, SiteUse use) {
  const std::lock_guard lock(mutex_);
  SiteRoom& room = site_rooms_[static_cast<size_t>(use)];
  const proto::CallNode* path = paths_.node_of(frames, room.sites < kMaxSites);
  if (const auto known = site_ids_.find(path); known != site_ids_.end()) return known->second;
  if (room.sites == kMaxSites) {
    note_locked({wire::Note::GENERAL, "after " + std::to_string(kMaxSites) +
                                          kSitesOfUse.at(static_cast<size_t>(use)) +
                                          ", new ones were recorded as unknown"});
    return 0;
  }
  for (const proto::Frame& frame : frames)
    room.bytes += kWireBytesOfFrame + frame.function.size() + frame.file.size();
  if (++room.sites >= kMaxSites / 2 || room.bytes >= kMaxBytesOfWholePaths) room.is_half_full = true;
  const auto id = static_cast<uint32_t>(sites_.size() + 1);
  sites_.push_back({.site = id, .path = path});
  return site_ids_[path] = id;
}

const proto::CallNode& Catalog::site_path(uint32_t site) const {
  const std::lock_guard lock(mutex_);
  return *sites_.at(site - 1).path;
}

bool Catalog::wants_call_stack(const Configuration& configuration) {
  const std::lock_guard lock(mutex_);
  return stacked_.size() < kMaxCallStacks &&
         stacked_.emplace(configuration.kernel, configuration.shape.block).second;
}

void Catalog::add_call_stack(uint32_t configuration, uint32_t site, std::span<const proto::Frame> frames) {
  const std::lock_guard lock(mutex_);
  call_stacks_.push_back({configuration, site, paths_.node_of(frames)});
}

void Catalog::note(wire::Note::Kind kind, std::string text, wire::Note::Code code) {
  const std::lock_guard lock(mutex_);
  note_locked({kind, std::move(text), code});
}

void Catalog::note_locked(Note note) {
  if (notes_.size() >= kMaxNotes) note.text = "there were more notes than a trace keeps";
  if (std::find(notes_.begin(), notes_.end(), note) == notes_.end()) notes_.push_back(std::move(note));
}

Catalog::Definitions Catalog::definitions_since(Cursor& cursor) const {
  const std::lock_guard lock(mutex_);
  return {entries_since(devices_, cursor.devices),
          entries_since(kernels_, cursor.kernels),
          entries_since(configurations_, cursor.configurations),
          entries_since(ranges_, cursor.ranges),
          entries_since(call_stacks_, cursor.call_stacks),
          entries_since(sites_, cursor.sites),
          entries_since(notes_, cursor.notes)};
}

}  // namespace warpwise::inject
