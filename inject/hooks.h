#pragma once

namespace warpwise::inject {

// Whether the library stands in for exactly this symbol. Needs nothing to be initialised.
bool is_hooked(const char* name);

// What to hand to an application that looked `name` up and would have got `real`.
void* hook_for(const char* name, void* real, bool per_thread);

}  // namespace warpwise::inject
