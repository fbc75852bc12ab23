#include "ptx/module.h"

#include <algorithm>
#include <charconv>

#include "text/input_error.h"
#include "text/plain_text.h"

namespace warpwise::ptx {
namespace {

constexpr std::string_view kExporting = " .visible .weak .common ";

class OutlineParser {
 public:
  explicit OutlineParser(Unit& unit) : unit_(unit), lexer_(without_byte_order_mark(unit.text)) {}

  void parse() {
    if (lexer_.peek() != ".version") lexer_.fail("it must start with .version");
    while (!lexer_.at_end()) take_item();
    if (unit_.target_number == 0) lexer_.fail("it has no .target");
  }

 private:
  void take_item() {
    const bool has_linkage = lexer_.peek() == ".extern" || is_listed(kExporting, lexer_.peek());
    const std::string_view linkage = has_linkage ? lexer_.take() : "";
    if (lexer_.peek() == ".entry" || lexer_.peek() == ".func") {
      take_function(linkage);
    } else if (has_linkage || starts_declaration(lexer_.peek())) {
      for (Variable& declared : take_declaration(lexer_, linkage)) {
        const Variable& variable = unit_.variables.emplace_back(std::move(declared));
        unit_.scope.declare(variable);
        unit_.items.emplace_back(&variable);
      }
    } else if (lexer_.peek().starts_with('.')) {
      take_directive();
    } else {
      lexer_.fail(lexer_.quoted_token() + " starts no declaration");
    }
  }

  void take_directive() {
    const std::string_view name = lexer_.take();
    if (name == ".version" || name == ".address_size") {
      lexer_.take_number();
    } else if (name == ".target") {
      take_target();
    } else if (name == ".file") {
      take_file();
    } else if (name == ".loc") {
      lexer_.take_location();
    } else if (name == ".section") {
      while (lexer_.take() != "{") continue;
      lexer_.skip_past('{', '}');
    } else {
      while (lexer_.take() != ";") continue;
    }
    unit_.items.emplace_back(Directive{name, lexer_.taken_since(name)});
  }

  void take_target() {
    do {
      const std::string_view word = lexer_.take();
      if (!word.starts_with("sm_") && !word.starts_with("compute_")) continue;
      const std::string_view rest = word.substr(word.find('_') + 1);
      std::from_chars(rest.begin(), rest.end(), unit_.target_number);
      unit_.target = "sm_" + std::string(rest);
    } while (lexer_.take_if(","));
  }

  void take_file() {
    const uint64_t number = lexer_.take_number();
    const std::string_view quoted = lexer_.take();
    unit_.files[number] = quoted.substr(1, quoted.size() - 2);
    while (lexer_.take_if(",")) lexer_.take_number();
  }

  // A prototype needs no semicolon.
  [[nodiscard]] bool is_at_next_item() const {
    return lexer_.at_end() || starts_declaration(lexer_.peek()) ||
           is_listed(" .entry .func .file .section .alias .target ", lexer_.peek());
  }

  void take_function(std::string_view linkage) {
    Function function{
        .unit = &unit_, .linkage = linkage, .line = lexer_.line(), .is_kernel = lexer_.peek() == ".entry"};
    const std::string_view first = lexer_.take();
    while (!function.has_body && !is_at_next_item() && !lexer_.take_if(";")) {
      const std::string_view token = lexer_.take();
      if (token == "(") lexer_.skip_past('(', ')');
      if (function.name.empty() && is_name(token)) function.name = token;
      // A pragma before the body has a semicolon of its own.
      if (token.starts_with('"')) lexer_.take_if(";");
      function.has_body = token == "{";
    }
    if (function.name.empty()) lexer_.fail("a function has no name");
    if (function.has_body) lexer_.skip_past('{', '}');
    function.text = lexer_.taken_since(first);
    // A kernel that is cut off before its body must not pass for a prototype.
    if (function.is_kernel && !function.has_body && !function.text.ends_with(';') && lexer_.at_end())
      lexer_.take();

    const Function& added = unit_.functions.emplace_back(function);
    unit_.scope.declare(added.name, added);
    unit_.items.emplace_back(&added);
    if (added.has_body && !unit_.definitions.emplace(added.name, &added).second)
      lexer_.fail(std::string(added.name) + " is defined twice");
  }

  Unit& unit_;
  Lexer lexer_;
};

}  // namespace

std::vector<const Function*> Unit::kernels() const {
  std::vector<const Function*> found;
  for (const Function& function : functions) {
    if (function.is_kernel && function.has_body) found.push_back(&function);
  }
  return found;
}

bool Unit::imports(std::string_view name) const {
  return std::ranges::any_of(
      functions, [&](const Function& function) { return !function.has_body && function.name == name; });
}

const Unit& Module::add(std::string text) {
  Unit& unit = units_.emplace_back();
  unit.text = std::move(text);
  unit.text.erase(unit.text.find_last_not_of('\0') + 1);
  OutlineParser(unit).parse();
  for (const Function& function : unit.functions) {
    if (!function.has_body || (!function.is_kernel && !is_listed(kExporting, function.linkage))) continue;
    const auto [entry, is_new] =
        (function.is_kernel ? kernels_ : exported_functions_).emplace(function.name, &function);
    if (!is_new) entry->second = nullptr;
  }
  for (const Variable& variable : unit.variables) {
    if (is_listed(kExporting, variable.qualifiers.front()))
      exported_variables_.try_emplace(variable.name, &unit, &variable);
  }
  return unit;
}

const Function* Module::kernel(std::string_view name) const {
  const auto found = kernels_.find(name);
  return found == kernels_.end() ? nullptr : found->second;
}

const Function* Module::callee(const Unit& caller, std::string_view name) const {
  // The linker keeps one of a weak function's copies, which need not be the caller's.
  const auto exported = exported_functions_.find(name);
  if (exported != exported_functions_.end() && exported->second == nullptr) return nullptr;
  const auto own = caller.definitions.find(name);
  if (own != caller.definitions.end()) return own->second->is_kernel ? nullptr : own->second;
  return exported == exported_functions_.end() ? nullptr : exported->second;
}

std::pair<const Unit*, const Variable*> Module::definition_of(const Unit& unit,
                                                              const Variable& variable) const {
  const auto exported =
      variable.has(".extern") ? exported_variables_.find(variable.name) : exported_variables_.end();
  return exported == exported_variables_.end() ? std::pair(&unit, &variable) : exported->second;
}

bool is_ptx(std::string_view bytes) {
  try {
    return Lexer(without_byte_order_mark(bytes)).peek() == ".version";
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace warpwise::ptx
