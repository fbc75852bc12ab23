#pragma once

#include <array>

#include "inject/cupti/activity.h"
#include "inject/cupti/driver_functions.h"

namespace warpwise::inject::cupti {

// Adapts CUPTI's driver callbacks to the launch interface.
class Callbacks {
 public:
  Callbacks(const Api& api, Features& features, Counters& counters, Activity& activity)
      : api_(api),
        features_(features),
        recording_(features.recording),
        counters_(counters),
        activity_(activity),
        memory_calls_(features.recording, features.memory) {}

  // Throws Unavailable.
  void subscribe();
  void unsubscribe();
  // False once the application has called cuptiFinalize.
  bool is_subscribed();

 private:
  using Function = DriverFunction;
  struct Thread;

  static void on_callback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);
  // `anchor` is what find_caller needs.
  void on_driver_call(Function function, const CUpti_CallbackData& data, uintptr_t anchor);
  void on_other_call(Function function, const CUpti_CallbackData& data, uintptr_t anchor);
  void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& data);
  void on_graph_node(CUpti_CallbackId id, const CUpti_GraphData& data);
  void on_enter(Thread& thread, Function function, const CUpti_CallbackData& data);
  void on_exit(Thread& thread, Function function, const CUpti_CallbackData& data);
  void enter_submission(Thread& thread, Function function, const CUpti_CallbackData& data, uintptr_t anchor);
  void enter_light(Thread& thread, Function function, const CUpti_CallbackData& data);
  void observe(Thread& thread, Function function, const CUpti_CallbackData& data);
  void observe_known_stream(Thread& thread, CUcontext current);
  void exit_submission(Thread& thread, const CUpti_CallbackData& data);
  void follow_look_ups(bool is_quick);
  void switch_look_ups();
  // Returns false, and does nothing, while another thread is in here.
  template <typename Work>
  bool try_alone(Work work);

  const Api& api_;
  Features& features_;
  Recording& recording_;
  Counters& counters_;
  Activity& activity_;
  MemoryCalls memory_calls_;
  std::atomic<uint32_t> threads_{0};
  CUpti_SubscriberHandle subscriber_ = nullptr;
  // With room for the ids of a CUPTI that is newer than the headers.
  std::array<Function, 2 * size_t{CUPTI_DRIVER_TRACE_CBID_SIZE}> functions_{};
  std::atomic<uint32_t> quick_look_ups_{0};  // in a row
  std::atomic<bool> has_look_ups_{true};     // whether their callback is on
  std::atomic_flag is_busy_;
};

}  // namespace warpwise::inject::cupti
