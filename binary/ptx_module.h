#pragma once

#include <deque>
#include <map>
#include <set>
#include <vector>

#include "binary/fatbin.h"

namespace warpwise::binary {

struct PtxUnit;

struct PtxFunction {
  const PtxUnit* unit = nullptr;
  std::string_view name;
  std::string_view text;  // from ".entry" or ".func" to the closing brace
  uint32_t line = 0;
  bool is_kernel = false;
};

// The outline of one source file's PTX.
struct PtxUnit {
  std::string text;
  Architecture target;
  std::map<std::string_view, PtxFunction> functions;  // that have a body
  std::vector<const PtxFunction*> kernels;            // in the order of the text
  std::vector<std::string_view> variables;            // that it defines in global or constant memory
  std::set<std::string_view> shared_variables;
  std::map<uint64_t, std::string_view> files;
  bool uses_heap = false;
};

// Units that are linked together: one, unless the program was built with -rdc.
class PtxModule {
 public:
  PtxModule() = default;
  PtxModule(const PtxModule&) = delete;
  PtxModule& operator=(const PtxModule&) = delete;

  // Throws InputError.
  void add(std::string text);

  [[nodiscard]] const std::deque<PtxUnit>& units() const { return units_; }
  // Null unless exactly one unit has it.
  [[nodiscard]] const PtxFunction* kernel(std::string_view name) const;
  // What a call of `name` in `caller` runs. Null if that has no body here, or could be one of several.
  [[nodiscard]] const PtxFunction* callee(const PtxUnit& caller, std::string_view name) const;

  // Of the kernel and all that it calls. Other kernels, comments and line information do not change it.
  [[nodiscard]] std::string code_hash(const PtxFunction& kernel) const;

 private:
  std::deque<PtxUnit> units_;
  // Null where a name has several definitions.
  std::map<std::string_view, const PtxFunction*> kernels_;
  std::map<std::string_view, const PtxFunction*> exported_;
};

// Whether the first token, after any byte-order mark, is the one that all PTX starts with.
bool is_ptx(std::string_view bytes);

std::string hash_text(std::string_view bytes);

}  // namespace warpwise::binary
