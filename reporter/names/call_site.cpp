#include "reporter/names/call_site.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "os/framework_module.h"
#include "reporter/names/demangle.h"

namespace warpwise::reporter {

std::optional<CallSite> find_call_site(const wire::CallStack& stack, const KernelName& kernel) {
  static const RE2 foreign_function(
      R"(^(cuda(Launch|Graph)|cuLaunch|__cuda|__nv|libcudart_static|__device_stub|__wrapper__device_stub|__pgi|_start$|__libc_|)"
      R"((std|thrust|cub|cuda|cutlass|Kokkos|RAJA|at|c10|torch)::))");
  static const RE2 foreign_file(
      R"(cudafe1\.stub\.c$|/include/(crt/|cccl/|thrust/|cub/|c\+\+/|cuda_runtime\.h$)|/Kokkos_\w+\.hpp$)");
  static const RE2 anonymous(R"(\(anonymous namespace\)::)");
  const std::string_view own_name = without_signature(kernel.full);
  std::optional<CallSite> module_only;
  for (const wire::Frame& frame : stack.frames()) {
    if (os::is_framework_module(frame.module())) continue;
    if (!module_only) module_only = CallSite{.module = frame.module()};
    if (frame.function().empty()) continue;
    // GCC names a function's clones by a suffix.
    const std::string full = demangle(frame.function().substr(0, frame.function().find('.')));
    std::string function(without_signature(full));
    RE2::GlobalReplace(&function, anonymous, "");
    // Debug information gives a static function's name without its scope.
    const bool is_stub = own_name == function || own_name.ends_with("::" + function);
    if (is_stub || RE2::PartialMatch(function, foreign_function) ||
        RE2::PartialMatch(frame.file(), foreign_file))
      continue;
    return CallSite{function, frame.file(), frame.line(), frame.module()};
  }
  return module_only;
}

std::string call_site_text(const CallSite& site) {
  const std::string_view module = os::file_name(site.module);
  if (site.function.empty()) return fmt::format("{}, which has no symbols", module);
  if (site.file.empty()) return fmt::format("{} in {}; compile with -g for the line", site.function, module);
  return fmt::format("{} ({}:{})", site.function, os::file_name(site.file), site.line);
}

}  // namespace warpwise::reporter
