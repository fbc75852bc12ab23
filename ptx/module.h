#pragma once

#include <deque>
#include <map>
#include <variant>

#include "ptx/scope.h"

// PTX as data. A library's PTX can have hundreds of megabytes, so a module holds only the outline, and body.h
// parses one function at a time. All text in the model is a view of its unit's.
namespace warpwise::ptx {

struct Unit;

// A definition or a prototype.
struct Function {
  const Unit* unit = nullptr;
  std::string_view linkage;  // such as ".visible", or empty
  std::string_view name;
  std::string_view text;  // from ".entry" or ".func" to its end
  uint32_t line = 0;
  bool is_kernel = false;
  bool has_body = false;
};

// The PTX of one source file.
struct Unit {
  using Item = std::variant<Directive, const Variable*, const Function*>;

  std::string text;
  std::string target;          // "sm_90a"
  uint32_t target_number = 0;  // 90
  std::vector<Item> items;     // all that it holds, in order

  std::deque<Variable> variables;
  std::deque<Function> functions;
  Scope scope;
  std::unordered_map<std::string_view, const Function*> definitions;
  std::map<uint64_t, std::string_view> files;

  [[nodiscard]] std::vector<const Function*> kernels() const;
  // Whether it has a prototype of this function, such as "malloc".
  [[nodiscard]] bool imports(std::string_view name) const;
};

// Units that are linked together: one, unless the program was built with -rdc.
class Module {
 public:
  Module() = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  // Throws InputError.
  const Unit& add(std::string text);

  [[nodiscard]] const std::deque<Unit>& units() const { return units_; }
  // Null unless exactly one unit has it.
  [[nodiscard]] const Function* kernel(std::string_view name) const;
  // What a call of `name` in `caller` runs. Null if that has no body here, or could be one of several.
  [[nodiscard]] const Function* callee(const Unit& caller, std::string_view name) const;
  // The definition of an .extern variable, if some unit has it. Otherwise the variable itself.
  [[nodiscard]] std::pair<const Unit*, const Variable*> definition_of(const Unit& unit,
                                                                      const Variable& variable) const;

 private:
  std::deque<Unit> units_;
  // Null where a name has several definitions.
  std::unordered_map<std::string_view, const Function*> kernels_;
  std::unordered_map<std::string_view, const Function*> exported_functions_;
  std::unordered_map<std::string_view, std::pair<const Unit*, const Variable*>> exported_variables_;
};

// Whether the first token, after any byte-order mark, is the one that all PTX starts with.
bool is_ptx(std::string_view bytes);

}  // namespace warpwise::ptx
