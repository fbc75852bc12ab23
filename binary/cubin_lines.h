#pragma once

#include <map>

#include "binary/elf_file.h"

namespace warpwise::binary {

struct SourceFile {
  std::string path;
  // As the compiler found it. Both are 0 where it did not say.
  uint64_t bytes = 0;
  uint64_t modified_s = 0;

  auto operator<=>(const SourceFile&) const = default;
};

// The line table that -lineinfo leaves in a cubin. It is DWARF's, with NVIDIA's extension for inlined calls.
// libdw cannot go into the application, and would mix the functions up, since each starts at address 0.
class CubinLines {
 public:
  struct Line {
    const SourceFile* file = nullptr;
    uint32_t number = 0;
  };

  // Throws InputError. A cubin with no table has no lines.
  explicit CubinLines(std::string_view cubin);

  // The line of the instruction at an offset in a section, and then those of the calls that were inlined
  // there. Empty if the function that starts at `function_offset` has no line for it.
  [[nodiscard]] std::vector<Line> at(uint32_t section, uint64_t function_offset, uint64_t offset) const;

 private:
  class Reader;
  struct Row {
    uint64_t offset = 0;
    uint32_t file = 0;  // from 1, in files_
    uint32_t line = 0;
    uint32_t caller = 0;  // from 1, among the rows of its section; 0 unless it was inlined
  };

  std::vector<SourceFile> files_;
  std::map<uint32_t, std::vector<Row>> rows_;  // by section, in order of their offsets
};

}  // namespace warpwise::binary
