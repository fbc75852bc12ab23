#pragma once

#include <mutex>
#include <unordered_map>

#include "reporter/model/pattern.h"

namespace warpwise::reporter {

// Tells from its name, and from the modules on the stack of its launch (innermost first), whose a kernel is.
Origin origin_of(const KernelName& name, const std::vector<std::string>& modules);

// Tells from its name whether a kernel communicates. Any thread may ask.
class Collectives {
 public:
  // The user's own come on top of those that `origin_of` knows.
  explicit Collectives(std::vector<Pattern> users_own) : users_own_(std::move(users_own)) {}
  bool operator()(const KernelName& name);

 private:
  std::vector<Pattern> users_own_;
  std::mutex mutex_;
  std::unordered_map<const KernelName*, bool> known_;
};

}  // namespace warpwise::reporter
