#pragma once

#include <map>

#include "reporter/analysis/recording.h"

namespace warpwise::reporter {

// Refuses, with an InputError, a file whose launches have been read already.
class DuplicateCheck {
 public:
  // Finds the same file under any name.
  void add_file(const std::string& path);
  // Finds a copy of a trace, also one that is cut short. Each batch of a process goes to exactly one file.
  void add_contents(const Recording& file);

 private:
  std::map<std::pair<uint64_t, uint64_t>, std::string> files_;    // by device and inode
  std::map<std::pair<uint64_t, uint64_t>, std::string> batches_;  // by process and running total
};

}  // namespace warpwise::reporter
