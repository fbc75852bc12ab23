#include "binary/cubin_lines.h"

#include <dwarf.h>
#include <elf.h>

#include <algorithm>
#include <climits>
#include <span>
#include <utility>

#include "binary/bytes.h"

namespace warpwise::binary {
namespace {

constexpr const char* kLineTable = "the cubin's line table";
constexpr uint8_t kInlinedCall = 0x90;  // an extended opcode

class DwarfBytes {
 public:
  explicit DwarfBytes(std::string_view bytes) : bytes_(bytes) {}

  template <typename Number>
  Number fixed() {
    return read_at<Number>(bytes_, std::exchange(position, position + sizeof(Number)), kLineTable);
  }
  // A signed one comes as its two's complement.
  uint64_t leb128(bool is_signed = false) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = fixed<uint8_t>();
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80)
        return is_signed && byte >= 0x40 && shift < 57 ? value | ~uint64_t{0} << (shift + 7) : value;
    }
    throw InputError(std::string(kLineTable) + " has too long a number");
  }
  std::string_view text() {
    const std::string_view found =
        slice(bytes_, position, bytes_.find('\0', position) - position, kLineTable);
    position += found.size() + 1;
    return found;
  }

  uint64_t position = 0;

 private:
  std::string_view bytes_;
};

struct CodeAddress {
  uint32_t section = 0;
  uint64_t offset = 0;
};

// The functions that the table refers to, by the position of the reference.
std::map<uint64_t, CodeAddress> relocations_of(const std::vector<Section>& sections) {
  std::map<uint64_t, CodeAddress> addresses;
  for (const Section& section : sections) {
    const bool has_addends = section.name == ".rela.debug_line";
    if ((!has_addends && section.name != ".rel.debug_line") || section.link >= sections.size()) continue;
    const size_t step = has_addends ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    for (size_t at = 0; at < section.contents.size(); at += step) {
      const auto entry = read_at<Elf64_Rel>(section.contents, at, kLineTable);
      const auto symbol = read_at<Elf64_Sym>(sections[section.link].contents,
                                             ELF64_R_SYM(entry.r_info) * sizeof(Elf64_Sym), kLineTable);
      const uint64_t addend =
          has_addends ? read_at<uint64_t>(section.contents, at + sizeof entry, kLineTable) : 0;
      addresses[entry.r_offset] = {symbol.st_shndx, symbol.st_value + addend};
    }
  }
  return addresses;
}

}  // namespace

// Runs the programs of a table's units. Each has a sequence of rows for each of its functions.
class CubinLines::Reader {
 public:
  Reader(CubinLines& lines, std::string_view table, std::map<uint64_t, CodeAddress> relocations)
      : lines_(lines), bytes_(table), relocations_(std::move(relocations)) {
    while (bytes_.position < table.size()) read_unit();
  }

 private:
  void read_unit() {
    const uint64_t length = bytes_.fixed<uint32_t>();
    const uint64_t end = bytes_.position + length;
    const auto version = bytes_.fixed<uint16_t>();
    if (version < 2 || version > 4) throw InputError(std::string(kLineTable) + " is of an unknown version");
    const uint64_t header_length = bytes_.fixed<uint32_t>();
    const uint64_t program = bytes_.position + header_length;
    step_ = bytes_.fixed<uint8_t>();
    bytes_.position += version == 4 ? 2 : 1;
    line_base_ = bytes_.fixed<int8_t>();  // NOLINT(bugprone-signed-char-misuse): it is a number
    line_range_ = std::max(bytes_.fixed<uint8_t>(), uint8_t{1});
    operands_.assign(std::max(bytes_.fixed<uint8_t>(), uint8_t{1}), 0);
    for (uint8_t& count : std::span(operands_).subspan(1)) count = bytes_.fixed<uint8_t>();
    read_files();
    end_sequence();
    for (bytes_.position = program; bytes_.position < end;) run(bytes_.fixed<uint8_t>());
  }

  void read_files() {
    std::vector<std::string_view> folders{""};
    while (!folders.emplace_back(bytes_.text()).empty()) {
    }
    earlier_files_ = lines_.files_.size();
    for (std::string_view name; !(name = bytes_.text()).empty();) {
      const std::string_view folder = folders[std::min<uint64_t>(bytes_.leb128(), folders.size() - 1)];
      if (folder.size() > PATH_MAX) throw InputError(std::string(kLineTable) + " has too long a path");
      SourceFile& file = lines_.files_.emplace_back();
      if (!folder.empty() && !name.starts_with('/')) (file.path = folder) += '/';
      file.path += name;
      file.modified_s = bytes_.leb128();
      file.bytes = bytes_.leb128();
    }
  }

  void run(uint8_t opcode) {
    if (opcode >= operands_.size()) {
      const auto special = static_cast<int>(opcode - operands_.size());
      advance(special / line_range_);
      row_.line += line_base_ + special % line_range_;
      return add_row();
    }
    switch (opcode) {
      case 0: return run_extended();
      case DW_LNS_copy: return add_row();
      case DW_LNS_advance_pc: return advance(bytes_.leb128());
      case DW_LNS_advance_line: row_.line += static_cast<uint32_t>(bytes_.leb128(true)); break;
      case DW_LNS_set_file: row_.file = static_cast<uint32_t>(earlier_files_ + bytes_.leb128()); break;
      case DW_LNS_const_add_pc: return advance((255 - operands_.size()) / line_range_);
      case DW_LNS_fixed_advance_pc: row_.offset += bytes_.fixed<uint16_t>(); break;
      default:
        for (int count = operands_[opcode]; count > 0; --count) bytes_.leb128();
    }
  }

  void run_extended() {
    const uint64_t length = std::clamp<uint64_t>(bytes_.leb128(), 1, UINT32_MAX);
    const uint64_t end = bytes_.position + length;
    const auto opcode = bytes_.fixed<uint8_t>();
    if (opcode == DW_LNE_end_sequence) end_sequence();
    if (opcode == kInlinedCall) caller_ = bytes_.leb128();
    if (const auto found = relocations_.find(bytes_.position);
        opcode == DW_LNE_set_address && found != relocations_.end()) {
      std::vector<Row>* rows = &lines_.rows_[found->second.section];
      if (std::exchange(rows_, rows) != rows) earlier_rows_ = rows->size();
      row_.offset = found->second.offset + bytes_.fixed<uint64_t>();
    }
    bytes_.position = end;
  }

  void advance(uint64_t steps) { row_.offset += steps * step_; }

  // A call is named by the number of its row in the sequence.
  void add_row() {
    if (rows_ == nullptr) return;
    if (!rows_->empty() && rows_->back().offset > row_.offset)
      throw InputError(std::string(kLineTable) + " is out of order");
    const bool is_inlined = caller_ > 0 && caller_ <= rows_->size() - earlier_rows_;
    row_.caller = is_inlined ? static_cast<uint32_t>(earlier_rows_ + caller_) : 0;
    rows_->push_back(row_);
  }

  void end_sequence() {
    row_ = {.file = static_cast<uint32_t>(earlier_files_ + 1), .line = 1};
    rows_ = nullptr;
    caller_ = 0;
  }

  CubinLines& lines_;
  DwarfBytes bytes_;
  std::map<uint64_t, CodeAddress> relocations_;
  // Of the unit.
  uint64_t step_ = 1;
  int line_base_ = 0;
  int line_range_ = 1;
  std::vector<uint8_t> operands_;  // of each standard opcode
  size_t earlier_files_ = 0;
  // Of the sequence. A function that the linker has dropped has no rows.
  std::vector<Row>* rows_ = nullptr;
  size_t earlier_rows_ = 0;
  Row row_;
  uint64_t caller_ = 0;
};

CubinLines::CubinLines(std::string_view cubin) {
  const std::vector<Section> sections = sections_of(cubin);
  const auto table = std::ranges::find(sections, ".debug_line", &Section::name);
  if (table != sections.end()) const Reader reader(*this, table->contents, relocations_of(sections));
}

std::vector<CubinLines::Line> CubinLines::at(uint32_t section, uint64_t function_offset,
                                             uint64_t offset) const {
  const auto found = rows_.find(section);
  if (found == rows_.end()) return {};
  const std::vector<Row>& rows = found->second;
  auto number = static_cast<size_t>(std::ranges::upper_bound(rows, offset, {}, &Row::offset) - rows.begin());
  if (number == 0 || rows[number - 1].offset < function_offset) return {};
  std::vector<Line> lines;
  for (; number != 0; number = rows[number - 1].caller) {
    const Row& row = rows[number - 1];
    if (row.file > 0 && row.file <= files_.size() && row.line > 0)
      lines.push_back({&files_[row.file - 1], row.line});
  }
  return lines;
}

}  // namespace warpwise::binary
