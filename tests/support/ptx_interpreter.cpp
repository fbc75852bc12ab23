#include "tests/support/ptx_interpreter.h"

#include <algorithm>
#include <stdexcept>

#include "occupancy/reshape.h"

namespace warpwise::tests {
namespace {

// Holds any 64-bit number, signed or not, and their sums.
__extension__ using Whole = __int128;
__extension__ using Bits = unsigned __int128;

struct Type {
  int bits = 1;
  bool is_signed = false;

  [[nodiscard]] Whole number_in(uint64_t pattern) const {
    const Whole range = Whole{1} << bits;
    const Whole low = pattern % range;
    return is_signed && low >= range / 2 ? low - range : low;
  }
  [[nodiscard]] Whole clamped(Whole number) const {
    const Whole least = is_signed ? -(Whole{1} << (bits - 1)) : 0;
    return std::clamp(number, least, least + (Whole{1} << bits) - 1);
  }
};

// The destination's comes first.
std::vector<Type> types_of(const ptx::Instruction& instruction) {
  std::vector<Type> types;
  for (const std::string_view modifier : instruction.modifiers) {
    if (modifier == ".pred") types.emplace_back();
    if (ptx::is_listed(" 8 16 32 64 ", modifier.substr(2)))
      types.push_back({std::stoi(std::string(modifier.substr(2))), modifier[1] == 's'});
  }
  return types;
}

bool holds(const ptx::Instruction& setp, Whole a, Whole b) {
  if (setp.has(".eq") || setp.has(".ne")) return (a == b) == setp.has(".eq");
  if (setp.has(".lt") || setp.has(".ge")) return (a < b) == setp.has(".lt");
  return (a > b) == setp.has(".gt");
}

Whole product_of(const ptx::Instruction& instruction, Type type, Whole a, Whole b) {
  if (instruction.opcode.ends_with("24")) {
    const Type low{24, type.is_signed};
    return low.number_in(static_cast<uint64_t>(a)) * low.number_in(static_cast<uint64_t>(b));
  }
  const Bits product = static_cast<Bits>(a) * static_cast<Bits>(b);
  return static_cast<uint64_t>(instruction.has(".hi") ? product >> type.bits : product);
}

class InterpretedThread {
 public:
  InterpretedThread(const ptx::Body& kernel, const ThreadPosition& position, uint64_t argument)
      : kernel_(kernel), position_(position), argument_(argument), registers_(kernel.registers) {}

  std::vector<Write> run() {
    for (size_t next = 0; next < kernel_.statements.size(); ++next) {
      const auto* instruction = std::get_if<ptx::Instruction>(&kernel_.statements[next]);
      if (instruction == nullptr || (instruction->guard && read(*instruction->guard) == 0)) continue;
      if (instruction->opcode == "ret") break;
      if (instruction->opcode == "bra") {
        next = index_of_label(instruction->operands[0].symbol.number);
      } else {
        execute(*instruction);
      }
    }
    return writes_;
  }

 private:
  [[nodiscard]] size_t index_of_label(uint32_t number) const {
    const auto is_it = [&](const ptx::Statement& statement) {
      const auto* label = std::get_if<ptx::Label>(&statement);
      return label != nullptr && label->number == number;
    };
    return std::ranges::find_if(kernel_.statements, is_it) - kernel_.statements.begin();
  }

  [[nodiscard]] uint64_t read(const ptx::Operand& operand) const {
    using Kind = ptx::Operand::Kind;
    if (operand.kind == Kind::kInteger) return operand.value;
    if (operand.kind == Kind::kAddress) return read(operand.parts[0]);
    if (operand.kind == Kind::kUnary && operand.text == "!") return read(operand.parts[0]) ^ 1;
    if (operand.is_register()) return registers_[operand.symbol.number];
    if (operand.symbol.is_in(ptx::Space::kParameter)) return argument_;
    for (const auto& [name, value] : {std::pair("%tid", position_.thread),
                                      {"%ntid", position_.block_size},
                                      {"%ctaid", position_.block},
                                      {"%nctaid", position_.grid_size}}) {
      if (operand.text == name) return value.*occupancy::kAxes.at(operand.component[1] - 'x');
    }
    throw std::logic_error("the interpreter cannot read " + std::string(operand.text));
  }

  void execute(const ptx::Instruction& instruction) {
    const std::vector<Type> types = types_of(instruction);
    const std::vector<ptx::Operand>& operands = instruction.operands;
    if (instruction.opcode == "st" || instruction.opcode == "red") {
      writes_.push_back({read(operands[0]), static_cast<uint64_t>(types[0].number_in(read(operands[1])))});
      return;
    }
    Type written = instruction.opcode == "setp" ? Type() : types.at(0);
    if (instruction.has(".wide")) written.bits *= 2;
    Whole result = result_of(instruction, types.back());
    if (instruction.has(".sat")) result = written.clamped(result);
    // A register that is wider than the type is filled with the sign or with zeros.
    registers_[operands[0].symbol.number] =
        static_cast<uint64_t>(written.number_in(static_cast<uint64_t>(result)));
  }

  [[nodiscard]] Whole result_of(const ptx::Instruction& instruction, Type type) const {
    const auto source = [&](size_t index) -> uint64_t {
      return index < instruction.operands.size() ? read(instruction.operands[index]) : 0;
    };
    const std::string_view opcode = instruction.opcode;
    const Whole a = type.number_in(source(1));
    const Whole b = type.number_in(source(2));
    const int shift = static_cast<int>(std::min<uint64_t>(static_cast<uint32_t>(source(2)), 64));
    if (opcode == "ld") return Whole{source(1) * (instruction.has(".param") ? 1 : 0x9e3779b97f4a7c15)};
    if (opcode == "mov" || opcode == "cvt") return a;
    if (opcode == "add") return a + b;
    if (opcode == "sub") return a - b;
    if (opcode == "neg") return -a;
    if (ptx::is_listed(" mul mad mul24 mad24 ", opcode))
      return product_of(instruction, type, a, b) + source(3);
    if (opcode == "div") return b == 0 ? -1 : a / b;
    if (opcode == "min") return std::min(a, b);
    if (opcode == "and") return a & b;
    if (opcode == "or") return a | b;
    if (opcode == "xor") return a ^ b;
    if (opcode == "not") return ~a;
    if (opcode == "shl") return static_cast<uint64_t>(static_cast<Bits>(a) << shift);
    if (opcode == "shr") return a >> shift;
    if (opcode == "selp") return source(3) != 0 ? a : b;
    if (opcode != "setp") throw std::logic_error("the interpreter cannot run " + std::string(opcode));
    const Whole is_true = holds(instruction, a, b) ? 1 : 0;
    return instruction.has(".and") ? is_true & source(3) : is_true | source(3);
  }

  const ptx::Body& kernel_;
  ThreadPosition position_;
  uint64_t argument_;
  std::vector<uint64_t> registers_;
  std::vector<Write> writes_;
};

}  // namespace

std::vector<Write> run_thread(const ptx::Body& kernel, const ThreadPosition& position, uint64_t argument) {
  return InterpretedThread(kernel, position, argument).run();
}

}  // namespace warpwise::tests
