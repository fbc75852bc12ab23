#pragma once

#include "reporter/calculator/answer.h"

namespace warpwise::reporter::calculator {

enum class Axis : uint8_t { kBlock, kRegisters, kShared };

// Occupancy as one of a launch's demands varies and the others stay.
struct Sweep {
  struct Point {
    uint64_t value = 0;
    occupancy::Occupancy occupancy;
  };
  Axis axis = Axis::kBlock;
  uint64_t present = 0;
  std::vector<Point> points;
};

Sweep sweep(const Answer& answer, Axis axis);

}  // namespace warpwise::reporter::calculator
