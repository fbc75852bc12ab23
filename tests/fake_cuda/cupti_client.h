#pragma once

#include <cupti.h>
#include <dlfcn.h>

// For a test program that uses CUPTI itself, which it loads as torch.profiler does.
#define CUPTI(function) \
  reinterpret_cast<decltype(&(function))>(dlsym(dlopen("libcupti.so.13", RTLD_NOW), #function))

namespace fake {

// Returns whether CUPTI was free.
inline bool subscribe_to_cupti() {
  CUpti_SubscriberHandle subscriber = nullptr;
  const auto ignore = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
  return CUPTI(cuptiSubscribe)(&subscriber, ignore, nullptr) == CUPTI_SUCCESS;
}

}  // namespace fake
