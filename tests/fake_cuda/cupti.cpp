// The fake CUPTI's callbacks and activity records. It has one subscriber and one pair of buffer callbacks,
// and a second pair replaces the first with no error.

#include <atomic>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "tests/fake_cuda/fake.h"

namespace {

constexpr size_t kRecordBytes = sizeof(CUpti_ActivityKernel9);

struct Buffer {
  uint8_t* bytes = nullptr;
  size_t size = 0;
  size_t used = 0;
};

struct Subscriber {
  CUpti_CallbackFunc callback;
  void* user;
};

struct State {
  std::atomic<const Subscriber*> subscriber{nullptr};  // never freed, since a thread may still be calling it
  std::array<std::array<std::atomic<bool>, 1024>, CUPTI_CB_DOMAIN_SIZE> enabled{};
  std::atomic<bool> traces{false};
  std::atomic<bool> traces_whole_graphs{false};
  std::atomic<CUpti_TimestampCallbackFunc> clock{nullptr};
  std::atomic<size_t> dropped{0};

  std::mutex mutex;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  Buffer buffer;
  size_t records = 0;
  // A kernel's records share one copy of its name, which outlasts its module.
  std::set<std::string, std::less<>> names;

  const char* copy_of(std::string_view name) {
    const auto known = names.find(name);
    return (known == names.end() ? names.emplace(name).first : known)->c_str();
  }

  void hand_over() {
    const Buffer full = std::exchange(buffer, {});
    if (full.bytes != nullptr) complete(nullptr, 0, full.bytes, full.size, full.used);
  }

  template <typename Record>
  void add(Record record) {
    if (!traces) return;
    const std::lock_guard lock(mutex);
    static const bool drops = fake::is_set("FAKE_DROPS");
    static const bool forgets = fake::is_set("FAKE_FORGETS");
    if (++records % 10 == 0 && (drops || forgets)) {
      dropped += drops ? 1 : 0;
      return;
    }
    if (buffer.used + kRecordBytes > buffer.size) hand_over();
    size_t most = 0;
    if (buffer.bytes == nullptr) request(&buffer.bytes, &buffer.size, &most);
    if (buffer.bytes == nullptr) {
      ++dropped;
      return;
    }
    if constexpr (std::is_same_v<Record, CUpti_ActivityKernel9>) record.name = copy_of(record.name);
    std::memcpy(buffer.bytes + buffer.used, &record, sizeof record);
    buffer.used += kRecordBytes;
  }
};

State& state() {
  static auto* const only = new State;
  return *only;
}

const bool kIsAttached = [] {
  fake::tool() = {[](CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
                    const Subscriber* subscriber = state().subscriber;
                    if (subscriber != nullptr && state().enabled.at(domain).at(id))
                      subscriber->callback(subscriber->user, domain, id, data);
                  },
                  [](const auto& record) { state().add(record); },
                  [](const auto& record) { state().add(record); },
                  [](const auto& record) { state().add(record); },
                  [] { return state().traces_whole_graphs.load(); },
                  fake::sample};
  return true;
}();

}  // namespace

extern "C" {

CUptiResult cuptiGetVersion(uint32_t* version) {
  *version = fake::is_set("FAKE_OLD_CUPTI") ? 22 : 130001;
  return fake::fails(__func__) || !kIsAttached ? CUPTI_ERROR_UNKNOWN : CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t* timestamp) {
  if (fake::fails(__func__)) return CUPTI_ERROR_UNKNOWN;
  const CUpti_TimestampCallbackFunc clock = state().clock;
  *timestamp = clock == nullptr ? fake::now_ns() : clock();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  state().clock = clock;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback, void* user) {
  if (state().subscriber != nullptr || fake::fails(__func__))
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  state().subscriber = new Subscriber{callback, user};
  *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&state());
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*subscriber*/) {
  if (fake::fails(__func__)) return CUPTI_ERROR_UNKNOWN;
  state().subscriber = nullptr;
  for (auto& domain : state().enabled) std::ranges::fill(domain, false);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize() {
  state().traces = state().traces_whole_graphs = false;
  return cuptiUnsubscribe(nullptr);
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle /*subscriber*/,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  state().enabled.at(domain).at(id) = enable != 0;
  return fake::fails(__func__) ? CUPTI_ERROR_UNKNOWN : CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackState(uint32_t* enabled, CUpti_SubscriberHandle /*subscriber*/,
                                  CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  if (fake::fails(__func__)) return CUPTI_ERROR_UNKNOWN;
  *enabled = state().enabled.at(domain).at(id) ? 1 : 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain /*domain*/, uint32_t id, const char** name) {
#define NAMED(function) \
  { CUPTI_DRIVER_TRACE_CBID_##function, #function }
  static const std::map<uint32_t, const char*> names = {NAMED(cuLaunchKernel),
                                                        NAMED(cuLaunchKernel_ptsz),
                                                        NAMED(cuLaunchKernelEx),
                                                        NAMED(cuLaunchCooperativeKernel),
                                                        NAMED(cuGraphLaunch),
                                                        NAMED(cuGraphInstantiateWithFlags),
                                                        NAMED(cuStreamBeginCapture_v2),
                                                        NAMED(cuStreamEndCapture),
                                                        NAMED(cuMemcpyHtoD_v2),
                                                        NAMED(cuMemcpyDtoH_v2),
                                                        NAMED(cuProfilerStart),
                                                        NAMED(cuProfilerStop),
                                                        NAMED(cuModuleUnload),
                                                        NAMED(cuLibraryUnload),
                                                        NAMED(cuCtxEnablePeerAccess),
                                                        NAMED(cuStreamCreate),
                                                        NAMED(cuDevicePrimaryCtxRetain),
                                                        NAMED(cuEventCreate),
                                                        NAMED(cuEventDestroy_v2),
                                                        NAMED(cuEventRecord),
                                                        NAMED(cuEventElapsedTime),
                                                        NAMED(cuEventSynchronize),
                                                        NAMED(cuMemFreeHost),
                                                        NAMED(cuMemAlloc_v2),
                                                        NAMED(cuMemAllocPitch_v2),
                                                        NAMED(cuMemAllocManaged),
                                                        NAMED(cuMemHostAlloc),
                                                        NAMED(cuMemAllocAsync),
                                                        NAMED(cuMemFree_v2),
                                                        NAMED(cuMemFreeAsync),
                                                        NAMED(cuFuncLoad),
                                                        NAMED(cuGraphExecKernelNodeSetParams_v2)};
#undef NAMED
  if (!names.contains(id) || fake::fails(__func__)) return CUPTI_ERROR_INVALID_PARAMETER;
  *name = names.at(id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t* id) {
  if (node == nullptr || fake::fails(__func__)) return CUPTI_ERROR_INVALID_PARAMETER;
  *id = node->id;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  if (fake::fails(__func__)) return CUPTI_ERROR_UNKNOWN;
  const std::lock_guard lock(state().mutex);
  state().request = request;
  state().complete = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  auto& is_on = kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE ? state().traces_whole_graphs : state().traces;
  is_on = !fake::fails(__func__);
  return is_on ? CUPTI_SUCCESS : CUPTI_ERROR_UNKNOWN;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  if (fake::fails(__func__)) return CUPTI_ERROR_UNKNOWN;
  (kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE ? state().traces_whole_graphs : state().traces) = false;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t /*flags*/) {
  if (fake::fails(__func__)) return CUPTI_ERROR_UNKNOWN;
  // The application's step meet=1 then ends while a flush goes on.
  if (fake::is_set("FAKE_SLOW_FLUSH") && std::rename("at.1", "go.1") == 0)
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  const std::lock_guard lock(state().mutex);
  state().hand_over();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t used, CUpti_Activity** record) {
  uint8_t* next = *record == nullptr ? buffer : reinterpret_cast<uint8_t*>(*record) + kRecordBytes;
  if (next >= buffer + used) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  if (fake::fails(__func__)) return CUPTI_ERROR_INVALID_KIND;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, uint32_t /*stream*/, size_t* dropped) {
  if (fake::fails(__func__)) return CUPTI_ERROR_UNKNOWN;
  *dropped = state().dropped.exchange(0);
  return CUPTI_SUCCESS;
}
}
