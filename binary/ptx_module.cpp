#include "binary/ptx_module.h"

#include <boost/crc.hpp>
#include <charconv>

#include "binary/ptx_lexer.h"
#include "proto/input_error.h"
#include "proto/plain_text.h"

namespace warpwise::binary {
namespace {

Architecture take_target(PtxLexer& lexer) {
  Architecture target;
  do {
    const std::string_view word = lexer.take();
    if (!word.starts_with("sm_") && !word.starts_with("compute_")) continue;
    const std::string_view rest = word.substr(word.find('_') + 1);
    const char* end = std::from_chars(rest.data(), rest.data() + rest.size(), target.number).ptr;
    target.suffix = end == rest.data() + rest.size() ? '\0' : *end;
  } while (lexer.take_if(","));
  return target;
}

void take_file(PtxLexer& lexer, PtxUnit& unit) {
  const uint64_t number = lexer.take_number();
  const std::string_view quoted = lexer.take();
  unit.files[number] = quoted.substr(1, quoted.size() - 2);
  while (lexer.take_if(",")) lexer.take_number();
}

// Null for a declaration.
const PtxFunction* take_function(PtxLexer& lexer, PtxUnit& unit) {
  PtxFunction function{.unit = &unit, .line = lexer.line(), .is_kernel = lexer.peek() == ".entry"};
  const char* start = lexer.peek().data();
  for (std::string_view token = lexer.take(); token != "{"; token = lexer.take()) {
    if (token == "(") lexer.skip_past('(', ')');
    if (function.name.empty() && is_ptx_name(token)) function.name = token;
    // A pragma before the body has a semicolon of its own.
    if (token.starts_with('"')) lexer.take_if(";");
    if (token != ";") continue;
    unit.uses_heap = unit.uses_heap || function.name == "malloc";
    return nullptr;
  }
  if (function.name.empty()) lexer.fail("a function has no name");
  lexer.skip_past('{', '}');
  function.text = {start, lexer.peek().data()};
  const auto [place, is_new] = unit.functions.emplace(function.name, function);
  if (!is_new) lexer.fail(std::string(function.name) + " is defined twice");
  return &place->second;
}

std::vector<std::string_view> take_declared_names(PtxLexer& lexer) {
  std::vector<std::string_view> names;
  bool awaits_name = true;
  for (std::string_view token = lexer.take(); token != ";"; token = lexer.take()) {
    if (token == "{") lexer.skip_past('{', '}');
    if (token == "(") lexer.skip_past('(', ')');
    if (awaits_name && is_ptx_name(token)) names.push_back(token);
    awaits_name = token == "," || (awaits_name && !is_ptx_name(token));
  }
  return names;
}

// Returns the functions that other units can call.
std::vector<const PtxFunction*> read_outline(PtxUnit& unit) {
  PtxLexer lexer(proto::without_byte_order_mark(unit.text));
  if (!lexer.take_if(".version")) lexer.fail("it must start with .version");
  lexer.take_number();
  std::vector<const PtxFunction*> exported;
  while (!lexer.at_end()) {
    const bool is_extern = lexer.take_if(".extern");
    const bool is_visible = lexer.take_if(".visible") || lexer.take_if(".weak") || lexer.take_if(".common");
    if (lexer.peek() == ".entry" || lexer.peek() == ".func") {
      const PtxFunction* function = take_function(lexer, unit);
      if (function != nullptr && function->is_kernel) unit.kernels.push_back(function);
      if (function != nullptr && !function->is_kernel && is_visible) exported.push_back(function);
    } else if (lexer.take_if(".target")) {
      unit.target = take_target(lexer);
    } else if (lexer.take_if(".address_size")) {
      lexer.take_number();
    } else if (lexer.take_if(".file")) {
      take_file(lexer, unit);
    } else if (lexer.take_if(".section")) {
      while (lexer.take() != "{") continue;
      lexer.skip_past('{', '}');
    } else if (lexer.peek().starts_with('.')) {
      const std::string_view space = lexer.take();
      for (const std::string_view name : take_declared_names(lexer)) {
        if (space == ".shared") unit.shared_variables.insert(name);
        if ((space == ".global" || space == ".const") && !is_extern) unit.variables.push_back(name);
      }
    } else {
      lexer.fail("'" + std::string(lexer.take().substr(0, 40)) + "' starts no declaration");
    }
  }
  if (unit.target.number == 0) lexer.fail("it has no .target");
  return exported;
}

void enter(std::map<std::string_view, const PtxFunction*>& index,
           const std::vector<const PtxFunction*>& functions) {
  for (const PtxFunction* function : functions) {
    const auto [place, is_new] = index.emplace(function->name, function);
    if (!is_new) place->second = nullptr;
  }
}

// The compiler numbers these through the whole file.
bool is_made_up(std::string_view name) {
  return name.starts_with('$') || name.starts_with("__local_depot") || name.starts_with("__unnamed_");
}

}  // namespace

void PtxModule::add(std::string text) {
  PtxUnit& unit = units_.emplace_back();
  unit.text = std::move(text);
  unit.text.erase(unit.text.find_last_not_of('\0') + 1);
  enter(exported_, read_outline(unit));
  enter(kernels_, unit.kernels);
}

const PtxFunction* PtxModule::kernel(std::string_view name) const {
  const auto found = kernels_.find(name);
  return found == kernels_.end() ? nullptr : found->second;
}

const PtxFunction* PtxModule::callee(const PtxUnit& caller, std::string_view name) const {
  // The linker keeps one of a weak function's copies, which need not be the caller's.
  const auto shared = exported_.find(name);
  if (shared != exported_.end() && shared->second == nullptr) return nullptr;
  const auto own = caller.functions.find(name);
  if (own != caller.functions.end()) return own->second.is_kernel ? nullptr : &own->second;
  return shared == exported_.end() ? nullptr : shared->second;
}

std::string PtxModule::code_hash(const PtxFunction& kernel) const {
  std::string tokens = to_string(kernel.unit->target);
  std::vector<const PtxFunction*> functions = {&kernel};
  std::set<const PtxFunction*> seen = {&kernel};
  std::map<std::string_view, size_t> made_up;
  for (size_t index = 0; index < functions.size(); ++index) {
    const PtxFunction& function = *functions[index];
    for (PtxLexer lexer(function.text, function.line); !lexer.at_end();) {
      const std::string_view token = lexer.take();
      if (token == ".loc") {
        lexer.take_location();
      } else if (is_made_up(token)) {
        tokens.append(" $").append(std::to_string(made_up.emplace(token, made_up.size()).first->second));
      } else {
        tokens.append(" ").append(token);
      }
      const PtxFunction* called = is_ptx_name(token) ? callee(*function.unit, token) : nullptr;
      if (called != nullptr && seen.insert(called).second) functions.push_back(called);
    }
  }
  return hash_text(tokens);
}

bool is_ptx(std::string_view bytes) {
  try {
    return PtxLexer(proto::without_byte_order_mark(bytes)).peek() == ".version";
  } catch (const InputError&) {
    return false;
  }
}

std::string hash_text(std::string_view bytes) {
  // CRC-64/XZ: it stays the same in every release, and what it guards against is an accident.
  boost::crc_optimal<64, 0x42f0e1eba9ea3693, UINT64_MAX, UINT64_MAX, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return proto::hexadecimal(crc.checksum());
}

}  // namespace warpwise::binary
