#pragma once

#include "formats/plan.h"
#include "formats/toml_file.h"

namespace warpwise::formats {

// Reads the keys that only a recompiled rule has.
class CodeReader {
 public:
  // The keys of a rule's code. Reading them fills this reader in.
  toml_file::Keys keys();
  // Gives a recompiled rule its code. Refuses one that has been edited, and any other rule that has such
  // keys.
  void finish(Rule& rule, toml_file::Node node);

 private:
  Code code_;
  std::optional<uint32_t> items_;
  bool swaps_axes_ = false;
  std::string checksum_;
  std::map<ArgumentPlace, std::string> names_;
};

}  // namespace warpwise::formats
