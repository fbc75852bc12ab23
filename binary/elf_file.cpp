#include "binary/elf_file.h"

#include <elf.h>

#include <algorithm>
#include <map>
#include <set>

#include "binary/bytes.h"

namespace warpwise::binary {
namespace {

constexpr const char* kElf = "the ELF file";
constexpr uint8_t kKernelSymbol = 0x10;  // in st_other
constexpr uint32_t kInfoSection = SHT_LOPROC;
constexpr uint32_t kCompatibilitySection = SHT_LOPROC + 0x86;
constexpr size_t kMaxNameBytes = size_t{1} << 16;

std::string_view name_at(std::string_view strings, uint64_t offset) {
  const std::string_view rest = strings.substr(std::min<uint64_t>(offset, strings.size()), kMaxNameBytes);
  return rest.substr(0, rest.find('\0'));
}

// A cubin's zeroed and shared memory have section types of NVIDIA's own, and sizes, but no bytes.
bool has_contents(const Elf64_Shdr& section) {
  return section.sh_type != SHT_NULL && section.sh_type != SHT_NOBITS &&
         (section.sh_type <= kInfoSection || section.sh_type == kCompatibilitySection);
}

}  // namespace

bool is_elf(std::string_view bytes) { return bytes.starts_with(ELFMAG); }

bool is_cubin(std::string_view bytes) {
  return is_elf(bytes) && read_at<Elf64_Ehdr>(bytes, 0, kElf).e_machine == EM_CUDA;
}

std::vector<Section> sections_of(std::string_view elf) {
  const auto header = read_at<Elf64_Ehdr>(elf, 0, kElf);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
    throw InputError("the ELF file is not a 64-bit little-endian one");
  if (header.e_shoff == 0) throw InputError("the ELF file's table of sections has been removed");
  // Numbers too large for the header are in the first section's.
  const auto first = read_at<Elf64_Shdr>(elf, header.e_shoff, kElf);
  const uint64_t count = std::min<uint64_t>(header.e_shnum == 0 ? first.sh_size : header.e_shnum, elf.size());
  const std::string_view table = slice(elf, header.e_shoff, count * sizeof first, kElf);
  const auto entry = [&](uint64_t index) { return read_at<Elf64_Shdr>(table, index * sizeof first, kElf); };
  const auto contents = [&](const Elf64_Shdr& section) {
    return has_contents(section) ? slice(elf, section.sh_offset, section.sh_size, kElf) : std::string_view();
  };

  const std::string_view names =
      contents(entry(header.e_shstrndx == SHN_XINDEX ? first.sh_link : header.e_shstrndx));
  std::vector<Section> sections;
  for (uint64_t index = 0; index < count; ++index) {
    const Elf64_Shdr section = entry(index);
    sections.push_back({name_at(names, section.sh_name), contents(section), section.sh_type, section.sh_link,
                        section.sh_size});
  }
  return sections;
}

CubinSymbols symbols_of(std::string_view cubin) {
  const std::vector<Section> sections = sections_of(cubin);
  const auto table = std::ranges::find(sections, uint32_t{SHT_SYMTAB}, &Section::type);
  if (table == sections.end() || table->link >= sections.size()) throw InputError("a cubin has no symbols");
  CubinSymbols symbols;
  for (size_t offset = 0; offset < table->contents.size(); offset += sizeof(Elf64_Sym)) {
    const auto symbol = read_at<Elf64_Sym>(table->contents, offset, kElf);
    const std::string_view name = name_at(sections[table->link].contents, symbol.st_name);
    const std::string_view home = symbol.st_shndx < sections.size() ? sections[symbol.st_shndx].name : "";
    const int type = ELF64_ST_TYPE(symbol.st_info);
    if (type == STT_FUNC && !home.empty())
      symbols.functions.push_back({name, symbol.st_shndx, symbol.st_value});
    if (symbol.st_shndx == SHN_UNDEF) {
      symbols.uses_heap = symbols.uses_heap || name == "malloc";
      symbols.prints = symbols.prints || name == "vprintf";
    } else if (type == STT_FUNC && (symbol.st_other & kKernelSymbol) != 0) {
      symbols.kernels.push_back(name);
      symbols.kernel_numbers.push_back(static_cast<uint32_t>(offset / sizeof symbol));
    } else if (type != STT_SECTION && (home.starts_with(".nv.global") || home == ".nv.constant3")) {
      symbols.variables.push_back(name);
    }
  }
  return symbols;
}

std::vector<std::string> debug_ptx_of(std::string_view cubin) {
  std::vector<std::string> units;
  for (const Section& section : sections_of(cubin)) {
    if (!section.name.starts_with(".nv_debug_ptx_txt")) continue;
    std::ranges::replace(units.emplace_back(section.contents), '\0', '\n');
  }
  return units;
}

std::string machine_code_of(std::string_view cubin, std::string_view kernel) {
  const std::vector<std::string_view> kernels = symbols_of(cubin).kernels;
  const std::set<std::string_view> names(kernels.begin(), kernels.end());
  if (!names.contains(kernel)) return "";
  std::map<std::string_view, std::string_view> parts;
  for (const Section& section : sections_of(cubin)) {
    for (const std::string_view kind : {".text.", ".nv.constant2."}) {
      if (!section.name.starts_with(kind)) continue;
      const std::string_view owner = section.name.substr(kind.size());
      if (owner == kernel || !names.contains(owner)) parts[section.name] = section.contents;
    }
  }
  std::string code;
  for (const auto& part : parts) code += part.second;
  return code;
}

size_t elf_size_at(const char* elf) {
  const auto header = read_at<Elf64_Ehdr>({elf, sizeof(Elf64_Ehdr)}, 0, kElf);
  const std::string_view table(elf + header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  size_t size = std::max(header.e_shoff + table.size(), header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));
  for (size_t offset = 0; offset < table.size(); offset += sizeof(Elf64_Shdr)) {
    const auto section = read_at<Elf64_Shdr>(table, offset, kElf);
    if (has_contents(section)) size = std::max(size, section.sh_offset + section.sh_size);
  }
  return size;
}

}  // namespace warpwise::binary
