// A plugin that links to the driver, and launches 20 kernels as it is loaded.

#include "tests/fake_cuda/fake.h"

namespace {

[[gnu::constructor]] void launch_all() {
  static auto* const kernel = new CUfunc_st{"of_plugin"};
  for (int count = 0; count < 20; ++count)
    cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr);
}

}  // namespace
