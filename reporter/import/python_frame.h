#pragma once

#include "reporter/import/profile.h"

namespace warpwise::reporter::import {

// Of an event such as "train.py(12): main" or "<built-in method item of Tensor object". The kind tells the
// user's code from that of packages.
std::pair<wire::Frame, Profile::HostEvent::Kind> python_frame(std::string_view name);

}  // namespace warpwise::reporter::import
