#pragma once

#include "reporter/import/profile.h"

namespace warpwise::reporter::import {

// CUPTI now and then gives a time of zero, or a duration that cannot be true. Such work stays, but untimed,
// and a note says so. All work is then in order of time.
void mend_times(Profile& profile);

}  // namespace warpwise::reporter::import
