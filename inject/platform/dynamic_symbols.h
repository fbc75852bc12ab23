#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

// What a loaded module exports and imports, read from its memory. A module is given by its file's name.
namespace warpwise::inject {

struct ExportedFunction {
  std::string_view name;  // mangled, and valid while the module stays loaded
  uint64_t address = 0;   // as the module's own symbols count
  uint64_t bytes = 0;
};

// Empty if no such module is loaded.
std::vector<ExportedFunction> exported_functions(std::string_view module);
// Null if the module exports no such function.
void* exported_address(std::string_view module, std::string_view name);

// The word of a module's global offset table through which it calls another module's function.
struct ImportSlot {
  void** word = nullptr;
  bool is_read_only = false;
  bool is_bound = false;  // With lazy binding it leads into the module itself until the first call.

  // Returns whether the system allowed it.
  bool set(void* function) const;
};
std::optional<ImportSlot> import_slot(std::string_view module, std::string_view name);

}  // namespace warpwise::inject
