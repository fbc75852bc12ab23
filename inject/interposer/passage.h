#pragma once

#include "inject/driver.h"
#include "inject/interposer/light.h"
#include "inject/reshape/reshaper.h"

// How a handler shows a call to the recording, the plan and the tuner.
namespace warpwise::inject::handlers {

// One call passing through. It has no session if the call is the library's own, or has already passed a hook.
class Passage {
 public:
  Passage() : session_(thread_state.in_library || thread_state.in_hook ? nullptr : Session::active()) {
    if (session_ == nullptr) return;
    thread_state.in_hook = true;
    thread_state.claimed = false;
  }
  ~Passage() {
    if (session_ != nullptr) thread_state.in_hook = false;
  }
  Passage(const Passage&) = delete;
  Passage& operator=(const Passage&) = delete;

  template <typename Work>
  void with_session(Work work) const {
    if (session_ != nullptr) shielded(*session_, [&] { work(*session_); });
  }
  [[nodiscard]] bool is_light() const { return session_ != nullptr && session_->is_light(); }

 private:
  Session* session_;
};

template <typename Call, typename... What>
CUresult submit(Call call, const What&... what) {
  const Passage passage;
  if (!passage.is_light()) {
    const CUresult result = call();
    // CUPTI may have been given up while the call was on its way to the driver.
    if (passage.is_light() && !thread_state.claimed)
      passage.with_session([&](Session& session) { LightCall(session, what..., false).finish(result); });
    return result;
  }
  std::optional<LightCall> light;
  passage.with_session([&](Session& session) { light.emplace(session, what..., true); });
  const CUresult result = call();
  if (light && !thread_state.claimed) passage.with_session([&](Session&) { light->finish(result); });
  return result;
}

template <typename Call, typename Work>
CUresult on_success(Call call, Work work) {
  const Passage passage;
  const CUresult result = call();
  if (result == CUDA_SUCCESS) passage.with_session(work);
  return result;
}

template <typename Work, typename Call>
CUresult before(Work work, Call call) {
  const Passage passage;
  passage.with_session(work);
  return call();
}

// Whether a plan or the tuner is to see a call, which it does once however many hooks the call passes.
class Reshaping {
 public:
  Reshaping() : reshaper_(thread_state.is_reshaping ? nullptr : reshape::active()) {
    if (reshaper_ != nullptr) thread_state.is_reshaping = true;
  }
  ~Reshaping() {
    if (reshaper_ != nullptr) thread_state.is_reshaping = false;
  }
  Reshaping(const Reshaping&) = delete;
  Reshaping& operator=(const Reshaping&) = delete;

  // Each is null unless it is in force.
  [[nodiscard]] reshape::Applier* applier() const { return part(&reshape::Reshaper::applier); }
  [[nodiscard]] reshape::GraphApplier* graph_applier() const {
    return part(&reshape::Reshaper::graph_applier);
  }
  [[nodiscard]] reshape::Trials* trials() const { return part(&reshape::Reshaper::trials); }
  [[nodiscard]] reshape::GraphTrials* graph_trials() const { return part(&reshape::Reshaper::graph_trials); }

 private:
  template <typename Part>
  [[nodiscard]] Part* part(std::optional<Part> reshape::Reshaper::*member) const {
    return reshaper_ == nullptr || !(reshaper_->*member) ? nullptr : &*(reshaper_->*member);
  }

  reshape::Reshaper* reshaper_;
};

// Whether work on the stream runs now, in the current context.
inline bool runs_here(CUstream stream) {
  return !reshape::is_capturing(stream) && reshape::context_of(stream) == current_context();
}

}  // namespace warpwise::inject::handlers
