#include "inject/samples/instructions.h"

#include <cstring>

namespace warpwise::inject {
namespace {

// The three bits above these tell the forms of the operands apart.
constexpr unsigned kOpcodeBits = 9;
constexpr unsigned kWriteScoreboardBit = 110;
constexpr unsigned kReadScoreboardBit = 113;
constexpr unsigned kWaitMaskBit = 116;
constexpr uint64_t kRelativeCall = 0x144;
constexpr uint64_t kFarthestLoad = 1024;  // in instructions

struct Opcodes {
  uint64_t first;
  uint64_t last;
  wire::Instruction kind;
};

constexpr Opcodes kOpcodes[] = {
    {0x028, 0x02b, wire::INSTRUCTION_DOUBLE},   // DMUL, DADD, DSETP, DFMA
    {0x037, 0x037, wire::INSTRUCTION_TENSOR},   // IMMA
    {0x03b, 0x03b, wire::INSTRUCTION_SHARED},   // LDSM
    {0x03c, 0x03d, wire::INSTRUCTION_TENSOR},   // HMMA, BMMA
    {0x03f, 0x03f, wire::INSTRUCTION_TENSOR},   // DMMA
    {0x100, 0x101, wire::INSTRUCTION_SPECIAL},  // FLO, BREV
    {0x104, 0x109, wire::INSTRUCTION_SPECIAL},  // conversions, MUFU, POPC
    {0x110, 0x113, wire::INSTRUCTION_DOUBLE},   // conversions with 64 bits
    {0x160, 0x167, wire::INSTRUCTION_GLOBAL},   // textures
    {0x180, 0x181, wire::INSTRUCTION_GLOBAL},   // LD, LDG
    {0x182, 0x182, wire::INSTRUCTION_CONSTANT}, {0x183, 0x183, wire::INSTRUCTION_LOCAL},
    {0x184, 0x184, wire::INSTRUCTION_SHARED},   {0x185, 0x186, wire::INSTRUCTION_GLOBAL},  // ST, STG
    {0x187, 0x187, wire::INSTRUCTION_LOCAL},    {0x188, 0x188, wire::INSTRUCTION_SHARED},
    {0x189, 0x189, wire::INSTRUCTION_SHUFFLE},  {0x18a, 0x18b, wire::INSTRUCTION_ATOMIC},  // ATOM
    {0x18c, 0x18d, wire::INSTRUCTION_SHARED},                                              // ATOMS
    {0x18e, 0x18e, wire::INSTRUCTION_ATOMIC},                                              // RED
    {0x1a2, 0x1a3, wire::INSTRUCTION_ATOMIC},  // ATOM and ATOMG of floats
    {0x1a6, 0x1a6, wire::INSTRUCTION_ATOMIC},  // RED of floats
    {0x1a8, 0x1a9, wire::INSTRUCTION_ATOMIC},  // ATOMG
    {0x1ae, 0x1ae, wire::INSTRUCTION_GLOBAL},  // LDGSTS
    {0x1f0, 0x1f3, wire::INSTRUCTION_TENSOR},  // those of a warp group
};

bool goes_through_l1(wire::Instruction kind) {
  return kind == wire::INSTRUCTION_GLOBAL || kind == wire::INSTRUCTION_LOCAL ||
         kind == wire::INSTRUCTION_ATOMIC;
}

}  // namespace

uint64_t Instructions::field(uint64_t offset, unsigned first, unsigned count) const {
  uint64_t half = 0;
  if (offset < code_.size() && code_.size() - offset >= kBytes)
    std::memcpy(&half, code_.data() + offset + first / 64 * sizeof half, sizeof half);
  return half >> first % 64 & ((uint64_t{1} << count) - 1);
}

wire::Instruction Instructions::kind_at(uint64_t offset) const {
  const uint64_t opcode = field(offset, 0, kOpcodeBits);
  for (const auto& [first, last, kind] : kOpcodes) {
    if (opcode >= first && opcode <= last) return kind;
  }
  return opcode == 0 ? wire::INSTRUCTION_UNKNOWN : wire::INSTRUCTION_OTHER;
}

std::optional<uint64_t> Instructions::awaited_by(uint64_t offset, wire::Stall stall) const {
  if (stall == wire::STALL_MEMORY_FENCE) return last_write_before(offset);
  const bool is_long = stall == wire::STALL_LONG_SCOREBOARD;
  uint64_t awaited = field(offset, kWaitMaskBit, 6);
  for (uint64_t step = 0; step < kFarthestLoad && awaited != 0 && offset >= kBytes; ++step) {
    offset -= kBytes;
    const auto sets = [&](unsigned bit) { return (awaited >> field(offset, bit, 3) & 1) != 0; };
    const bool is_of_l1 = goes_through_l1(kind_at(offset));
    // A store, too, holds a scoreboard until it has read its registers.
    if ((sets(kWriteScoreboardBit) && is_of_l1 == is_long) ||
        (sets(kReadScoreboardBit) && (is_of_l1 || !is_long)))
      return offset;
    awaited &= ~field(offset, kWaitMaskBit, 6);
  }
  return std::nullopt;
}

std::optional<uint64_t> Instructions::last_write_before(uint64_t offset) const {
  constexpr uint64_t kFirstStore = 0x185;
  constexpr uint64_t kLastStore = 0x187;
  for (uint64_t step = 0; step < kFarthestLoad && offset >= kBytes; ++step) {
    offset -= kBytes;
    const uint64_t opcode = field(offset, 0, kOpcodeBits);
    if ((opcode >= kFirstStore && opcode <= kLastStore) || kind_at(offset) == wire::INSTRUCTION_ATOMIC)
      return offset;
  }
  return std::nullopt;
}

// The distance counts words from the next instruction. From 9.0 on, its lowest byte is in a field of its own.
bool Instructions::calls(uint64_t offset, uint64_t target) const {
  if (field(offset, 0, kOpcodeBits) != kRelativeCall) return false;
  constexpr unsigned kBits = 24;
  const uint64_t words = (target - offset - kBytes) / 4;
  const auto is_distance = [&](uint64_t found) { return ((found ^ words) & ((1U << kBits) - 1)) == 0; };
  const uint64_t low = field(offset, 16, 8);
  const uint64_t high = field(offset, 34, kBits);
  return is_distance(high << 8 | low) || (low == 0 && is_distance(high));
}

}  // namespace warpwise::inject
