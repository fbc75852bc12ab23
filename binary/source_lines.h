#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

struct Dwfl;
struct Dwfl_Module;

namespace warpwise::binary {

// What is unknown is empty or 0.
struct SourceLocation {
  std::string function;  // mangled
  std::string file;
  uint32_t line = 0;
};

// The symbols and debug information of one ELF file, or of its local separate debug file.
class SourceLines {
 public:
  // A file that cannot be read resolves nothing.
  explicit SourceLines(const std::string& path);

  // The function at `address` and, if that was inlined, its callers up to the one that was not. Never empty.
  [[nodiscard]] std::vector<SourceLocation> resolve(uint64_t address) const;
  // What the source calls these bytes of a function's argument, which is counted from 0: "grid.origin[2]".
  // Where only a member has a name, it starts with the dot. Empty if it is unknown.
  [[nodiscard]] std::string argument_name(const std::string& symbol, uint32_t argument, uint64_t offset,
                                          uint64_t bytes) const;

 private:
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
  Dwfl_Module* module_ = nullptr;
};

}  // namespace warpwise::binary
