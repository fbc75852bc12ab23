#include "inject/platform/dynamic_symbols.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <span>

#include "os/framework_module.h"

namespace warpwise::inject {
namespace {

struct SymbolTables {
  std::string_view module;
  const Elf64_Sym* symbols = nullptr;
  const char* names = nullptr;
  const uint32_t* gnu_hash = nullptr;
  uintptr_t base = 0;
  std::span<const Elf64_Phdr> segments;
  const Elf64_Rela* call_relocations = nullptr;
  size_t call_relocation_bytes = 0;

  [[nodiscard]] bool has_in_segment(uint32_t type, uintptr_t address) const {
    return std::ranges::any_of(segments, [&](const Elf64_Phdr& segment) {
      return segment.p_type == type && address - (base + segment.p_vaddr) < segment.p_memsz;
    });
  }
};

int find_symbol_tables(dl_phdr_info* module, size_t /*size*/, void* data) {
  auto& tables = *static_cast<SymbolTables*>(data);
  if (os::file_name(module->dlpi_name) != tables.module) return 0;
  // The loader relocates the dynamic section's addresses only if that section is writable.
  const auto at = [&](uintptr_t address) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): ELF gives places as numbers
    return reinterpret_cast<const void*>(address < module->dlpi_addr ? module->dlpi_addr + address : address);
  };
  tables.base = module->dlpi_addr;
  tables.segments = {module->dlpi_phdr, module->dlpi_phnum};
  for (const auto& segment : tables.segments) {
    if (segment.p_type != PT_DYNAMIC) continue;
    for (const auto* entry = static_cast<const Elf64_Dyn*>(at(module->dlpi_addr + segment.p_vaddr));
         entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_SYMTAB) tables.symbols = static_cast<const Elf64_Sym*>(at(entry->d_un.d_ptr));
      if (entry->d_tag == DT_STRTAB) tables.names = static_cast<const char*>(at(entry->d_un.d_ptr));
      if (entry->d_tag == DT_GNU_HASH) tables.gnu_hash = static_cast<const uint32_t*>(at(entry->d_un.d_ptr));
      if (entry->d_tag == DT_JMPREL)
        tables.call_relocations = static_cast<const Elf64_Rela*>(at(entry->d_un.d_ptr));
      if (entry->d_tag == DT_PLTRELSZ) tables.call_relocation_bytes = entry->d_un.d_val;
    }
  }
  return 1;
}

// ELF does not say how many symbols there are. The last is at the end of the hash table's last chain.
std::span<const Elf64_Sym> defined_symbols(const SymbolTables& tables) {
  if (tables.symbols == nullptr || tables.names == nullptr || tables.gnu_hash == nullptr) return {};
  const uint32_t first = tables.gnu_hash[1];
  const std::span buckets(tables.gnu_hash + 4 + size_t{2} * tables.gnu_hash[2], tables.gnu_hash[0]);
  uint32_t last = buckets.empty() ? 0 : std::ranges::max(buckets);
  if (last < first) return {};
  for (const uint32_t* chains = buckets.data() + buckets.size(); (chains[last - first] & 1) == 0;) ++last;
  return {tables.symbols + first, last + 1 - first};
}

SymbolTables tables_of(std::string_view module) {
  SymbolTables tables{module};
  dl_iterate_phdr(find_symbol_tables, &tables);
  return tables;
}

}  // namespace

std::vector<ExportedFunction> exported_functions(std::string_view module) {
  const SymbolTables tables = tables_of(module);
  std::vector<ExportedFunction> functions;
  for (const Elf64_Sym& symbol : defined_symbols(tables)) {
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
      functions.push_back({tables.names + symbol.st_name, symbol.st_value, symbol.st_size});
  }
  return functions;
}

// NOLINTBEGIN(performance-no-int-to-ptr): ELF gives places as numbers
void* exported_address(std::string_view module, std::string_view name) {
  const std::vector<ExportedFunction> functions = exported_functions(module);
  const auto found = std::ranges::find(functions, name, &ExportedFunction::name);
  return found == functions.end() ? nullptr
                                  : reinterpret_cast<void*>(tables_of(module).base + found->address);
}

std::optional<ImportSlot> import_slot(std::string_view module, std::string_view name) {
  const SymbolTables tables = tables_of(module);
  if (tables.symbols == nullptr || tables.names == nullptr || tables.call_relocations == nullptr)
    return std::nullopt;
  for (const Elf64_Rela& call :
       std::span(tables.call_relocations, tables.call_relocation_bytes / sizeof(Elf64_Rela))) {
    if (tables.names + tables.symbols[ELF64_R_SYM(call.r_info)].st_name != name) continue;
    const uintptr_t place = tables.base + call.r_offset;
    auto** word = reinterpret_cast<void**>(place);
    // The loader protects only the pages that lie wholly below the end of that segment.
    const uintptr_t end_of_page = place | (static_cast<uintptr_t>(getpagesize()) - 1);
    return ImportSlot{word, tables.has_in_segment(PT_GNU_RELRO, end_of_page),
                      !tables.has_in_segment(PT_LOAD, reinterpret_cast<uintptr_t>(*word))};
  }
  return std::nullopt;
}

bool ImportSlot::set(void* function) const {
  const auto bytes = static_cast<uintptr_t>(getpagesize());
  void* page = reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(word) / bytes * bytes);
  if (is_read_only && mprotect(page, bytes, PROT_READ | PROT_WRITE) != 0) return false;
  std::atomic_ref(*word).store(function);
  if (is_read_only) mprotect(page, bytes, PROT_READ);
  return true;
}
// NOLINTEND(performance-no-int-to-ptr)

}  // namespace warpwise::inject
