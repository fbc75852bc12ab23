#pragma once

#include <mutex>

#include "proto/call_tree.h"
#include "reporter/model/summary.h"

namespace warpwise::reporter {

struct CallPath {
  const proto::CallNode* node = nullptr;
  // The few innermost frames that may be the user's own: not CUDA's, a framework's or an installed package's.
  // Where the user's module has no symbols, only the module is known.
  std::vector<CallSite> user_frames;
  bool has_python = false;
  bool is_compiling = false;           // it goes through a framework's compiler or autotuner
  bool ends_at_compiled_call = false;  // of torch.compile, with no frame inside that
  bool waits_for_gpu = false;          // in a framework that does so with no call of CUDA's
  bool is_of_xla_thread = false;       // XLA started the thread
  size_t name_bytes = 0;  // A path comes bare from its process, and then with names from the collector.

  // Innermost first, with none twice in a row.
  [[nodiscard]] std::vector<std::string> modules() const;
};

// The tree of call paths of all the files of a report. Any thread may add to it.
class CallPaths {
 public:
  const CallPath& add(const wire::CallStack& stack);

 private:
  std::mutex mutex_;
  proto::CallTree tree_;
  std::unordered_map<const proto::CallNode*, CallPath> paths_;
};

// Whether the frame is Python code of the user's.
bool is_users(const proto::Frame& frame);
// What Python knows the function as. Empty for the plumbing of a binding, whose name says nothing.
std::string python_name_of(const proto::Frame& frame);
// Of a native stack, innermost first: up to `most` frames of the user's, and then the user's innermost
// module.
std::vector<CallSite> native_user_frames(std::span<const proto::Frame* const> stack, size_t most);
// Any one native frame. Where its function is unknown, its module's name stands in.
CallSite native_place(const proto::Frame& frame);
// Whether the frame is the stub that nvcc made for `kernel`, which may be null.
bool is_stub_of(const CallSite& frame, const KernelName* kernel);
// The first user frame that is not that kernel's stub.
std::optional<CallSite> find_call_site(const std::vector<CallSite>& frames, const KernelName* kernel);

// "solve (heat.cu:42)".
std::string call_site_text(const CallSite& site);
// `, in the range "load", after the wait at train.py:50`, as far as those are known.
std::string stall_text(const LineCost& line);
// "heat.cu:42".
std::string line_text(const CallSite& site);

}  // namespace warpwise::reporter
