#pragma once

#include <cupti_result.h>

#include "inject/interposer/handlers.h"

// The hooks that start the library's parts, hand out the other hooks, and make way for another CUPTI client.
namespace warpwise::inject::handlers {

Handler<unsigned> init;
Handler<const char*, void**, int, cuuint64_t, Word> get_proc_address;

// Any call by which another client starts or ends CUPTI.
CUptiResult other_cupti_client(Next<CUptiResult, Word, Word, Word, Word> next, Word first, Word second,
                               Word third, Word fourth);

}  // namespace warpwise::inject::handlers

namespace warpwise::inject {

// Says once, as the process ends, what its plan has changed. It is safe in a signal handler and after vfork.
void report_plan_counts() noexcept;

}  // namespace warpwise::inject
