#include "binary/source_lines.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <filesystem>
#include <optional>
#include <span>

#include "binary/argument_names.h"

namespace warpwise::binary {
namespace {

// By build id only: libdw's standard search would also ask debuginfod servers over the network.
const Dwfl_Callbacks kCallbacks = {.find_debuginfo = dwfl_build_id_find_debuginfo,
                                   .section_address = dwfl_offline_section_address};

std::string text_or_empty(const char* text) { return text == nullptr ? "" : text; }

std::string function_name(Dwarf_Die* function) {
  Dwarf_Attribute attribute;
  const char* linkage = dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
  return text_or_empty(linkage != nullptr ? linkage : dwarf_diename(function));
}

Dwarf_Word number_of(Dwarf_Die* entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(entry, name, &attribute), &value);
  return value;
}

// Clang writes no address index unless asked, and libdw's own look-up needs one.
Dwarf_Die* unit_at(Dwfl_Module* module, Dwarf_Addr address, Dwarf_Addr& bias) {
  Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias);
  if (unit != nullptr && dwarf_haspc(unit, address - bias) == 1) return unit;
  unit = nullptr;
  while ((unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr &&
         dwarf_haspc(unit, address - bias) != 1) {
  }
  return unit;
}

// The inlined calls that hold `address`, innermost first.
std::vector<Dwarf_Die> inlined_calls(Dwarf_Die* unit, Dwarf_Addr address) {
  using Scopes = std::unique_ptr<Dwarf_Die, void (*)(void*)>;
  Dwarf_Die* found = nullptr;
  if (dwarf_getscopes(unit, address, &found) <= 0) return {};
  const Scopes lexical(found, std::free);
  // Past an inlined call those are the scopes of its definition, so ask again for the ones around the call.
  const int count = dwarf_getscopes_die(lexical.get(), &found);
  if (count <= 0) return {};
  const Scopes physical(found, std::free);
  std::vector<Dwarf_Die> calls;
  for (Dwarf_Die& scope : std::span(physical.get(), count)) {
    if (dwarf_tag(&scope) == DW_TAG_subprogram) break;
    if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine) calls.push_back(scope);
  }
  return calls;
}

std::optional<Dwarf_Die> function_with_symbol(Dwfl_Module* module, const std::string& symbol) {
  Dwarf_Addr bias = 0;
  if (module == nullptr || dwfl_module_getdwarf(module, &bias) == nullptr) return std::nullopt;
  for (int index = 0, count = dwfl_module_getsymtab(module); index < count; ++index) {
    GElf_Sym entry{};
    GElf_Addr address = 0;
    const char* name = dwfl_module_getsym_info(module, index, &entry, &address, nullptr, nullptr, nullptr);
    Dwarf_Die* unit = name != nullptr && name == symbol ? unit_at(module, address, bias) : nullptr;
    if (unit == nullptr) continue;
    std::pair<Dwarf_Addr, std::optional<Dwarf_Die>> search{address - bias, std::nullopt};
    dwarf_getfuncs(
        unit,
        [](Dwarf_Die* function, void* state) -> int {
          auto& [wanted, found] = *static_cast<decltype(search)*>(state);
          if (dwarf_haspc(function, wanted) == 1) found = *function;
          return found ? DWARF_CB_ABORT : DWARF_CB_OK;
        },
        &search, 0);
    return search.second;
  }
  return std::nullopt;
}

}  // namespace

SourceLines::SourceLines(const std::string& path) : session_(dwfl_begin(&kCallbacks), dwfl_end) {
  std::error_code ignored;
  if (!session_ || !std::filesystem::is_regular_file(path, ignored)) return;
  module_ = dwfl_report_elf(session_.get(), path.c_str(), path.c_str(), -1, 0, true);
  dwfl_report_end(session_.get(), nullptr, nullptr);
}

std::vector<SourceLocation> SourceLines::resolve(uint64_t address) const {
  std::vector<SourceLocation> locations(1);
  if (module_ == nullptr) return locations;
  Dwarf_Addr bias = 0;
  if (Dwarf_Die* unit = unit_at(module_, address, bias)) {
    if (Dwarf_Line* line = dwarf_getsrc_die(unit, address - bias)) {
      int number = 0;
      dwarf_lineno(line, &number);
      locations.back() = {"", text_or_empty(dwarf_linesrc(line, nullptr, nullptr)),
                          static_cast<uint32_t>(number)};
    }
    Dwarf_Files* files = nullptr;
    dwarf_getsrcfiles(unit, &files, nullptr);
    for (Dwarf_Die& call : inlined_calls(unit, address - bias)) {
      locations.back().function = function_name(&call);
      locations.push_back(
          {"", text_or_empty(dwarf_filesrc(files, number_of(&call, DW_AT_call_file), nullptr, nullptr)),
           static_cast<uint32_t>(number_of(&call, DW_AT_call_line))});
    }
  }
  GElf_Off offset = 0;
  GElf_Sym symbol{};
  const char* name = dwfl_module_addrinfo(module_, address, &offset, &symbol, nullptr, nullptr, nullptr);
  // In a stripped file the nearest symbol is often that of some other function.
  if (name != nullptr && offset < symbol.st_size) locations.back().function = name;
  return locations;
}

std::string SourceLines::argument_name(const std::string& symbol, uint32_t argument, uint64_t offset,
                                       uint64_t bytes) const {
  const std::optional<Dwarf_Die> function = function_with_symbol(module_, symbol);
  return function ? name_in_argument(*function, argument, offset, bytes) : "";
}

}  // namespace warpwise::binary
