#include "inject/nvtx/nvtx.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>

#include <boost/locale/encoding_utf.hpp>
#include <cstring>
#include <utility>

#include "inject/nvtx/range_stack.h"
#include "inject/platform/per_thread.h"
#include "inject/record/recording.h"

namespace warpwise::inject {
namespace {

constexpr size_t kMaxStarted = 4096;

struct ThreadRanges {
  RangeStack pushed;
  size_t too_deep = 0;
};
using OwnRanges = PerThread<ThreadRanges>;

struct StartedRange {
  std::string name;
  RangeStart start;
};

struct ProcessRanges {
  std::mutex mutex;
  std::set<std::string> registered;  // strings and domains, whose handles are their addresses
  std::map<nvtxRangeId_t, StartedRange> started;
  std::atomic<bool> has_started{false};
};

// It has no destructor, because applications end ranges in their own.
constinit std::atomic<ProcessRanges*> process_ranges{nullptr};

ProcessRanges& process() { return *process_ranges.load(); }

void set_up() {
  process_ranges = new ProcessRanges;
  pthread_atfork([] { process().mutex.lock(); }, [] { process().mutex.unlock(); },
                 [] {
                   process().mutex.unlock();
                   thread_state.id = 0;
                 });
}

// A name as text. Only one that had to be converted needs memory.
class Name {
 public:
  explicit Name(const char* text) { view(text); }
  explicit Name(const wchar_t* text) { convert(text); }
  explicit Name(const nvtxEventAttributes_t* event) {
    switch (event == nullptr ? NVTX_MESSAGE_UNKNOWN : event->messageType) {
      case NVTX_MESSAGE_TYPE_ASCII: view(event->message.ascii); break;
      case NVTX_MESSAGE_TYPE_UNICODE: convert(event->message.unicode); break;
      case NVTX_MESSAGE_TYPE_REGISTERED:
        view(reinterpret_cast<const char*>(event->message.registered));
        break;
      default: break;
    }
  }

  [[nodiscard]] std::string_view text() const { return converted_.empty() ? viewed_ : converted_; }

 private:
  static constexpr size_t kMaxLetters = 200;

  void view(const char* text) {
    if (text != nullptr) viewed_ = {text, strnlen(text, kMaxLetters)};
  }
  void convert(const wchar_t* text) {
    if (text != nullptr)
      converted_ = boost::locale::conv::utf_to_utf<char>(text, text + wcsnlen(text, kMaxLetters));
  }

  std::string_view viewed_;
  std::string converted_;
};

// Only memory can run out here, and then the application goes on without its range.
template <typename Result, typename Work>
Result or_else(Result fallback, Work work) noexcept {
  try {
    return work();
  } catch (const std::exception&) {
    return fallback;
  }
}

RangeStart starting_now() {
  const Recording* recording = Recording::active();
  const uint64_t start_ns = now_ns();
  return {start_ns, thread_id(), recording != nullptr && recording->window.is_open(start_ns)};
}

// A span that begins or ends within the window is recorded whole. With no path it is counted as lost.
void record_span(const RangeStart& start, std::optional<std::string_view> path, size_t name_bytes = 0) {
  Recording* recording = Recording::active();
  if (recording == nullptr || !recording->settings.writes_trace) return;
  const uint64_t duration_ns = ns_since(start.start_ns);
  if (!start.in_window && !recording->window.is_open(start.start_ns + duration_ns)) return;
  run_guarded(*recording, [&] {
    const uint32_t range = path ? recording->catalog.intern_span_range(*path, name_bytes) : 0;
    recording->queue.push(
        proto::Span{start.start_ns, duration_ns, range, start.thread, static_cast<uint32_t>(name_bytes)});
  });
}

void show_range(Catalog& catalog, std::atomic<uint32_t>& shown) {
  const std::string_view path = OwnRanges::own().pushed.path();
  size_t name_bytes = path.size();
  shown.store(path.empty() ? 0 : catalog.intern_span_range(path, name_bytes), std::memory_order_relaxed);
}

void note_range_change() {
  thread_state.has_new_range = true;
  Recording* recording = thread_state.shared_range == nullptr ? nullptr : Recording::active();
  if (recording != nullptr)
    run_guarded(*recording, [&] { show_range(recording->catalog, *thread_state.shared_range); });
}

template <typename Text>
int push(nvtxDomainHandle_t domain, Text text) {
  return or_else(-1, [&] {
    ThreadRanges& ranges = OwnRanges::own();
    if (ranges.pushed.is_full()) return static_cast<int>(ranges.pushed.depth() + ranges.too_deep++);
    ranges.pushed.push(domain, Name(text).text(), starting_now());
    note_range_change();
    return static_cast<int>(ranges.pushed.depth() - 1);
  });
}

int pop(nvtxDomainHandle_t domain) {
  if (OwnRanges::find() == nullptr) return -1;
  ThreadRanges& ranges = *OwnRanges::find();
  if (ranges.too_deep > 0) {
    record_span({}, std::nullopt);
    return static_cast<int>(ranges.pushed.depth() + --ranges.too_deep);
  }
  const auto range = ranges.pushed.innermost(domain);
  if (!range) return -1;
  record_span(range->start, range->path, range->name_bytes);
  ranges.pushed.pop(domain);
  note_range_change();
  return static_cast<int>(ranges.pushed.depth());
}

template <typename Text>
nvtxRangeId_t start(nvtxDomainHandle_t /*domain*/, Text text) {
  return or_else(nvtxRangeId_t{0}, [&] {
    StartedRange range{std::string(Name(text).text()), starting_now()};
    const std::lock_guard lock(process().mutex);
    auto& started = process().started;
    if (started.size() == kMaxStarted) {
      record_span(started.begin()->second.start, std::nullopt);
      started.erase(started.begin());
    }
    process().has_started = true;
    return started.emplace(++process_state.range_changes, std::move(range)).first->first;
  });
}

void end(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t id) {
  std::unique_lock lock(process().mutex);
  const auto ended = process().started.extract(id);
  process().has_started = !process().started.empty();
  ++process_state.range_changes;
  lock.unlock();
  if (ended) record_span(ended.mapped().start, ended.mapped().name, ended.mapped().name.size());
}

template <typename Text>
const char* register_name(nvtxDomainHandle_t /*domain*/, Text text) {
  return or_else<const char*>("", [&] {
    const std::lock_guard lock(process().mutex);
    const bool is_full = process().registered.size() >= 4 * Catalog::kMaxRanges;
    return process().registered.emplace(is_full ? "(too many names)" : Name(text).text()).first->c_str();
  });
}

template <auto kFunction, typename... Arguments>
auto in_default_domain(Arguments... arguments) {
  return kFunction(nullptr, arguments...);
}

// One of NVTX's tables of pointers to function pointers. NVTX turns what is left empty into no-ops.
class Table {
 public:
  Table(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &slots_, &size_) == 0) size_ = 0;
  }

  template <typename Function>
  void set(unsigned index, Function* function) const {
    if (index < size_ && slots_[index] != nullptr)
      *slots_[index] = reinterpret_cast<NvtxFunctionPointer>(function);
  }

 private:
  NvtxFunctionTable slots_ = nullptr;
  unsigned size_ = 0;
};

uint32_t look_up_range(Catalog& catalog) {
  const auto id_of = [&](std::string_view path) { return path.empty() ? 0 : catalog.intern_range(path); };
  const ThreadRanges* ranges = OwnRanges::find();
  if (ranges != nullptr && ranges->pushed.depth() > 0) return id_of(ranges->pushed.path());
  if (!process().has_started) return 0;
  const std::lock_guard lock(process().mutex);
  return process().started.empty() ? 0 : id_of(process().started.rbegin()->second.name);
}

}  // namespace

bool attach_nvtx(const void* (*get_export_table)(uint32_t)) {
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(get_export_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return false;
  [[maybe_unused]] static const bool is_set_up = (set_up(), true);

  using Text = const char*;
  using Wide = const wchar_t*;
  using Attributes = const nvtxEventAttributes_t*;
  const Table core(*callbacks, NVTX_CB_MODULE_CORE);
  core.set(NVTX_CBID_CORE_RangePushA, &in_default_domain<push<Text>, Text>);
  core.set(NVTX_CBID_CORE_RangePushW, &in_default_domain<push<Wide>, Wide>);
  core.set(NVTX_CBID_CORE_RangePushEx, &in_default_domain<push<Attributes>, Attributes>);
  core.set(
      NVTX_CBID_CORE_RangePop, +[] { return pop(nullptr); });
  core.set(NVTX_CBID_CORE_RangeStartA, &in_default_domain<start<Text>, Text>);
  core.set(NVTX_CBID_CORE_RangeStartW, &in_default_domain<start<Wide>, Wide>);
  core.set(NVTX_CBID_CORE_RangeStartEx, &in_default_domain<start<Attributes>, Attributes>);
  core.set(
      NVTX_CBID_CORE_RangeEnd, +[](nvtxRangeId_t id) { end(nullptr, id); });
  const Table domains(*callbacks, NVTX_CB_MODULE_CORE2);
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx, &push<Attributes>);
  domains.set(NVTX_CBID_CORE2_DomainRangePop, &pop);
  domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, &start<Attributes>);
  domains.set(NVTX_CBID_CORE2_DomainRangeEnd, &end);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, &register_name<Text>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, &register_name<Wide>);
  domains.set(NVTX_CBID_CORE2_DomainCreateA, &in_default_domain<register_name<Text>, Text>);
  domains.set(NVTX_CBID_CORE2_DomainCreateW, &in_default_domain<register_name<Wide>, Wide>);
  return true;
}

bool attach_nvtx_extension(const NvtxExtension& extension) {
  constexpr uint16_t kPayloads = 2;
  constexpr size_t kFirstRangeSlot = 3;
  if (process_ranges == nullptr) return false;
  // Such a range has its name inside the payload, which only its schema can read.
  static constexpr const char* kName = "(payload)";
  using Domain = nvtxDomainHandle_t;
  const std::array functions = {
      reinterpret_cast<intptr_t>(+[](Domain domain, const void*, size_t) { return push(domain, kName); }),
      reinterpret_cast<intptr_t>(+[](Domain domain, const void*, size_t) { return pop(domain); }),
      reinterpret_cast<intptr_t>(+[](Domain domain, const void*, size_t) { return start(domain, kName); }),
      reinterpret_cast<intptr_t>(
          +[](Domain domain, nvtxRangeId_t id, const void*, size_t) { end(domain, id); })};
  // The functions of other extensions become no-ops.
  if (extension.module == kPayloads && extension.segment_count > 0 &&
      extension.segments->slot_count >= kFirstRangeSlot + functions.size())
    std::ranges::copy(functions, extension.segments->slots + kFirstRangeSlot);
  return true;
}

void share_range(Catalog& catalog, std::atomic<uint32_t>& shown) {
  thread_state.shared_range = &shown;
  show_range(catalog, shown);
}

uint32_t current_range_within(Catalog& catalog, uint32_t outer) {
  const ThreadRanges* ranges = OwnRanges::find();
  if (ranges == nullptr || ranges->pushed.path().empty()) return outer;
  return catalog.intern_range((catalog.range_path(outer) + '/').append(ranges->pushed.path()));
}

void learn_range(Catalog& catalog) {
  thread_state.has_new_range = false;
  thread_state.range_changes = process_state.range_changes;
  thread_state.range = look_up_range(catalog);
}

}  // namespace warpwise::inject
