#include "inject/core/call_stack.h"

#include <link.h>
#include <unwind.h>

#include <algorithm>
#include <filesystem>
#include <span>

#include "os/framework_module.h"

namespace warpwise::inject {
namespace {

constexpr size_t kMaxFrames = 64;

struct Call {
  uintptr_t address = 0;
  uintptr_t module_base = 0;
  const char* module = nullptr;  // stays loaded, since its code is on this thread's stack
};

struct Calls {
  std::array<Call, kMaxFrames> calls;
  size_t count = 0;
};

_Unwind_Reason_Code add_call(_Unwind_Context* frame, void* data) {
  auto& stack = *static_cast<Calls*>(data);
  // The return address may already belong to the next line.
  stack.calls[stack.count++].address = _Unwind_GetIP(frame) - 1;
  return stack.count < kMaxFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// dladdr would search each module's symbols too, which takes milliseconds in a framework.
int assign_module(dl_phdr_info* module, size_t /*size*/, void* data) {
  auto& stack = *static_cast<Calls*>(data);
  for (const auto& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    for (Call& call : std::span(stack.calls.data(), stack.count)) {
      if (call.address - (module->dlpi_addr + segment.p_vaddr) < segment.p_memsz) {
        call = {call.address, module->dlpi_addr, module->dlpi_name};
      }
    }
  }
  return 0;
}

// The calling thread's stack above this library.
std::vector<Call> outside_calls() {
  Calls found;
  _Unwind_Backtrace(add_call, &found);
  dl_iterate_phdr(assign_module, &found);
  std::vector<Call> calls;
  for (const Call& call : std::span(found.calls.data(), found.count)) {
    if (call.module != nullptr && call.module != found.calls[0].module) calls.push_back(call);
  }
  return calls;
}

}  // namespace

bool is_called_from(std::string_view module_prefix) {
  return std::ranges::any_of(outside_calls(), [&](const Call& call) {
    return os::file_name(call.module).starts_with(module_prefix);
  });
}

std::string program_path() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

void capture_call_stack(Catalog& catalog, Configuration& configuration) {
  configuration.has_been_called = true;
  if (!catalog.wants_call_stack(configuration)) return;

  CallStack stack{.configuration = configuration.id};
  for (const Call& call : outside_calls()) {
    std::error_code ignored;
    std::string path =
        *call.module == '\0' ? program_path() : std::filesystem::absolute(call.module, ignored).string();
    stack.frames.push_back({catalog.intern_module(std::move(path)), call.address - call.module_base});
  }
  catalog.add_call_stack(std::move(stack));
}

}  // namespace warpwise::inject
