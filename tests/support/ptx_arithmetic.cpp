#include "tests/support/ptx_arithmetic.h"

#include <bit>
#include <cmath>
#include <stdexcept>

namespace warpwise::tests::interpreted {
namespace {

using Sources = std::vector<uint64_t>;

[[noreturn]] void refuse(const ptx::Instruction& instruction) {
  throw std::logic_error("the interpreter cannot run " + std::string(instruction.opcode));
}

float float_in(uint64_t bits) { return std::bit_cast<float>(static_cast<uint32_t>(bits)); }
uint64_t bits_in(float value) { return std::isnan(value) ? 0x7fffffff : std::bit_cast<uint32_t>(value); }

template <typename Number>
bool holds(const ptx::Instruction& setp, Number a, Number b) {
  const std::string_view test = setp.modifiers[0];
  if (!(a <= b || a > b)) return test.size() == 4;
  if (test.starts_with(".eq") || test.starts_with(".ne")) return (a == b) == test.starts_with(".eq");
  if (test.starts_with(".lt") || test.starts_with(".ge")) return (a < b) == test.starts_with(".lt");
  return (a > b) == test.starts_with(".gt");
}

Whole product_of(const ptx::Instruction& instruction, Type type, Whole a, Whole b) {
  if (instruction.opcode.ends_with("24")) {
    const Type low{24, type.is_signed};
    return low.number_in(static_cast<uint64_t>(a)) * low.number_in(static_cast<uint64_t>(b));
  }
  const Bits product = static_cast<Bits>(a) * static_cast<Bits>(b);
  return static_cast<uint64_t>(instruction.has(".hi") ? product >> type.bits : product);
}

// Of single precision. What names no rounding is never fused.
uint64_t of_floats(const ptx::Instruction& instruction, const Sources& sources) {
  const std::string_view opcode = instruction.opcode;
  const float a = float_in(sources[0]);
  const float b = float_in(sources[1]);
  if (opcode == "add") return bits_in(a + b);
  if (opcode == "sub") return bits_in(a - b);
  if (opcode == "mul") return bits_in(a * b);
  if (opcode == "div") return bits_in(a / b);
  if (opcode == "rcp") return bits_in(1 / a);
  if (opcode == "fma") return bits_in(std::fma(a, b, float_in(sources[2])));
  if (opcode == "neg") return bits_in(-a);
  if (opcode == "abs") return bits_in(std::abs(a));
  refuse(instruction);
}

Whole of_bit_fields(const ptx::Instruction& instruction, Type type, const Sources& sources) {
  const uint64_t both = sources[1] << 32 | static_cast<uint32_t>(sources[0]);
  if (instruction.opcode == "shf") {
    const uint32_t by =
        instruction.has(".wrap") ? sources[2] % 32 : std::min(static_cast<uint32_t>(sources[2]), 32U);
    return instruction.has(".l") ? both << by >> 32 : both >> by;
  }
  if (instruction.opcode == "bfe")
    return Type{static_cast<int>(sources[2]), type.is_signed}.number_in(
        static_cast<uint64_t>(type.number_in(sources[0]) >> sources[1]));
  if (instruction.opcode == "popc") return std::popcount(static_cast<uint64_t>(type.number_in(sources[0])));
  if (instruction.opcode != "prmt") refuse(instruction);
  Whole bytes = 0;
  for (int place = 0; place < 4; ++place) {
    const uint64_t choice = sources[2] >> 4 * place;
    const uint64_t byte = both >> 8 * (choice & 7) & 0xff;
    bytes |= Whole{(choice & 8) == 0 ? byte : byte / 0x80 * 0xff} << 8 * place;
  }
  return bytes;
}

Whole of_integers(const ptx::Instruction& instruction, Type type, const Sources& sources) {
  const std::string_view opcode = instruction.opcode;
  const Whole a = type.number_in(sources[0]);
  const Whole b = type.number_in(sources[1]);
  const int shift = static_cast<int>(std::min<uint64_t>(static_cast<uint32_t>(sources[1]), 64));
  if (opcode == "mov" || opcode == "cvt" || opcode == "cvta") return a;
  if (opcode == "add") return a + b;
  if (opcode == "sub") return a - b;
  if (opcode == "neg") return -a;
  if (opcode == "abs") return a < 0 ? -a : a;
  if (ptx::is_listed(" mul mad mul24 mad24 ", opcode))
    return product_of(instruction, type, a, b) + sources[2];
  if (opcode == "div") return b == 0 ? -1 : a / b;
  if (opcode == "rem") return b == 0 ? -1 : a % b;
  if (opcode == "min") return std::min(a, b);
  if (opcode == "max") return std::max(a, b);
  if (opcode == "and") return a & b;
  if (opcode == "or") return a | b;
  if (opcode == "xor") return a ^ b;
  if (opcode == "not") return ~a;
  if (opcode == "shl") return static_cast<uint64_t>(static_cast<Bits>(a) << shift);
  if (opcode == "shr") return a >> shift;
  if (opcode == "selp") return sources[2] != 0 ? a : b;
  return of_bit_fields(instruction, type, sources);
}

}  // namespace

std::vector<Type> types_of(const ptx::Instruction& instruction) {
  std::vector<Type> types;
  for (const std::string_view modifier : instruction.modifiers) {
    if (modifier == ".pred") types.emplace_back();
    if (ptx::is_listed(" 8 16 32 64 ", modifier.substr(2)))
      types.push_back({std::stoi(std::string(modifier.substr(2))), modifier[1] == 's', modifier[1] == 'f'});
  }
  return types;
}

uint64_t result_of(const ptx::Instruction& instruction, std::vector<uint64_t> sources) {
  const std::vector<Type> types = types_of(instruction);
  const Type type = types.at(types.size() - 1);
  Type written = types[0];
  sources.resize(3);
  if (instruction.opcode == "setp") {
    const bool is_true = type.is_float
                             ? holds(instruction, float_in(sources[0]), float_in(sources[1]))
                             : holds(instruction, type.number_in(sources[0]), type.number_in(sources[1]));
    return (instruction.has(".and") ? is_true && sources[2] != 0 : is_true || sources[2] != 0) ? 1 : 0;
  }
  if (instruction.opcode == "cvt" && written.is_float && !type.is_float)
    return bits_in(static_cast<float>(type.number_in(sources[0])));
  if (type.is_float && !ptx::is_listed(" mov selp ", instruction.opcode))
    return of_floats(instruction, sources);
  if (instruction.has(".wide")) written.bits *= 2;
  Whole result = of_integers(instruction, type, sources);
  if (instruction.has(".sat")) result = written.clamped(result);
  // A register that is wider than the type is filled with the sign or with zeros.
  return static_cast<uint64_t>(written.number_in(static_cast<uint64_t>(result)));
}

}  // namespace warpwise::tests::interpreted
