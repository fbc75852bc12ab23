#pragma once

namespace warpwise::inject {

// In a shared library the address of a thread_local costs a call, which the compiler makes again at each use.
// The reference that this gives is kept in a register.
template <typename Value>
[[gnu::always_inline]] inline Value& held_address(Value& local) {
  Value* address = &local;
  asm("" : "+r"(address));
  return *address;
}

}  // namespace warpwise::inject
