#include "reporter/read/duplicates.h"

#include <sys/stat.h>

#include "text/input_error.h"

namespace warpwise::reporter {

void DuplicateCheck::add_file(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  if (!files_.try_emplace({status.st_dev, status.st_ino}, path).second)
    throw InputError(path + " is named twice, which would count its launches twice");
}

void DuplicateCheck::add_contents(const Recording& file) {
  for (const auto& [key, process] : file.processes) {
    // A log's processes are numbered by the reader.
    if (process.first_launch_count == 0 || process.facts.mode() == wire::MODE_LOG) continue;
    const auto [known, is_new] = batches_.try_emplace({key.second, process.first_launch_count}, process.file);
    if (!is_new && known->second != process.file)
      throw InputError(process.file + " is a copy of " + known->second +
                       ", and would count its launches twice");
  }
}

}  // namespace warpwise::reporter
