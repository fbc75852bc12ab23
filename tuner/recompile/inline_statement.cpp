#include <fmt/format.h>

#include "ptx/print.h"
#include "tuner/recompile/statements.h"

namespace warpwise::tuner::recompile {
namespace {

// They depend on the registers or the stack that the original has, or work on after they have been issued.
constexpr std::string_view kBoundToTheOriginal =
    " wgmma tcgen05 setmaxnreg alloca stacksave stackrestore .calltargets ";

class InlineWriter {
 public:
  InlineWriter(const ptx::Instruction& instruction, Operands& operands)
      : instruction_(instruction), operands_(operands) {
    is_load_ = ptx::is_listed(" tex tld4 ", instruction.opcode) ||
               (instruction.opcode == "ld" && instruction.has(".nc"));
    is_pure_ = (instruction.is_arithmetic() && !instruction.has(".cc")) || is_load_;
  }

  std::string statement() {
    std::string text(instruction_.opcode);
    if (is_unrounded(instruction_) && !operands_.function.fusions.paired.contains(&instruction_))
      text += ".rn";
    for (const std::string_view modifier : instruction_.modifiers) text += modifier;
    // The outputs come first, as they must in the lists of operands.
    for (const ptx::Operand& operand : instruction_.operands) {
      text += &operand == instruction_.operands.data() ? " " : ", ";
      text += text_of(operand, &operand == instruction_.destination());
    }
    text = before_.empty() ? text + ";" : fmt::format("{{ {}{}; {}}}", before_, text, after_);
    const std::string call = fmt::format(R"(asm{}("{}" : {} : {}{});)",
                                         !is_pure_  ? " volatile"
                                         : is_load_ ? " IN_PLACE"
                                                    : "",
                                         text, fmt::join(outputs_, ", "), fmt::join(inputs_, ", "),
                                         is_pure_ ? "" : R"( : "memory")");
    return outputs_.empty() ? call : fmt::format("{{ {}{} {} }}", temporaries_, call, results_);
  }

 private:
  static char constraint_of(Type type) {
    if (type.bits == 8) throw Untranslatable("it computes with an 8-bit register");
    if (type.kind == Type::kFloat) return type.bits == 32 ? 'f' : 'd';
    return type.bits == 16 ? 'h' : type.bits == 32 ? 'r' : 'l';
  }

  std::string text_of(const ptx::Operand& operand, bool is_written) {
    ptx::Operand changed = operand;
    ptx::for_each_name(changed, [&](ptx::Operand& name) {
      if (name.symbol.kind == ptx::Symbol::Kind::kSpecialRegister && !is_position(name)) {
        is_pure_ = false;
        name.text = names_.emplace_back("%" + std::string(name.text));
        return;
      }
      ptx::Operand whole = name;
      (name.is_register() ? whole : name).component = {};
      name.text = names_.emplace_back(is_written ? output(whole) : input(whole));
    });
    return ptx::to_text(changed);
  }

  static bool is_position(const ptx::Operand& name) {
    return ptx::is_listed(" %tid %ntid %ctaid %nctaid ", name.text);
  }

  // Inline PTX has no constraint for a predicate.
  std::string new_predicate() {
    std::string name = fmt::format("truth{}", outputs_.size() + inputs_.size());
    before_ += fmt::format(".reg .pred {}; ", name);
    return name;
  }

  std::string output(const ptx::Operand& name) {
    const Operands::Value old = operands_.value(name);
    const Type type = old.type == kBool ? kU32 : old.type == kPointer ? kU64 : old.type;
    const size_t number = outputs_.size();
    std::string text = old.type == kBool ? new_predicate() : fmt::format("%{}", number);
    if (old.type == kBool) after_ += fmt::format("selp.u32 %{}, 1, 0, {}; ", number, text);
    // An unknown instruction may read its first operand.
    const bool is_read =
        !is_pure_ && old.type != kBool && !ptx::is_listed(" ld atom shfl vote ", instruction_.opcode);
    temporaries_ += fmt::format("{} t{}{}; ", type.name(), number,
                                is_read ? " = " + converted(old.text, old.type, type) : "");
    outputs_.push_back(fmt::format(R"("{}{}"(t{}))", is_read ? '+' : '=', constraint_of(type), number));
    results_ += operands_.assign(name, {fmt::format("t{}", number), type});
    return text;
  }

  std::string input(const ptx::Operand& name) {
    Operands::Value given = operands_.value(name);
    if (is_approximate(instruction_) && operands_.function.folding.may_become_constant(name)) {
      const Type bits = given.type.as_unsigned();
      given.text =
          converted(fmt::format("{}({} ^ opaque_zero)", bits.name(), converted(given.text, given.type, bits)),
                    bits, given.type);
    }
    // A shared variable's address has the width of the instruction, or else the usual 32 bits.
    const bool is_narrow =
        given.type == kBool || (name.symbol.is_in(ptx::Space::kShared) && instruction_.opcode != "cvta");
    const Type type = is_narrow ? kU32 : given.type;
    const size_t number = outputs_.size() + inputs_.size();
    std::string text = given.type == kBool ? new_predicate() : fmt::format("%{}", number);
    if (given.type == kBool) before_ += fmt::format("setp.ne.u32 {}, %{}, 0; ", text, number);
    inputs_.push_back(
        fmt::format(R"("{}"({}))", constraint_of(type), converted(given.text, given.type, type)));
    return text;
  }

  const ptx::Instruction& instruction_;
  Operands& operands_;
  bool is_load_ = false;  // of memory that does not change
  bool is_pure_ = false;
  std::deque<std::string> names_;
  std::vector<std::string> outputs_;
  std::vector<std::string> inputs_;
  std::string before_;  // these two are PTX
  std::string after_;
  std::string temporaries_;  // and these two C++
  std::string results_;
};

}  // namespace

std::string inline_statement(const ptx::Instruction& instruction, Operands& operands) {
  // The translation holds their addresses as generic ones.
  const auto is_other_space = [&](std::string_view word) {
    return word == ".const" || word.starts_with(".param") ||
           (word == ".local" && instruction.opcode != "isspacep");
  };
  if (ptx::is_listed(kBoundToTheOriginal, instruction.opcode) ||
      std::ranges::any_of(instruction.modifiers, is_other_space))
    throw Untranslatable("it has " + operands.function.body.describe(instruction));
  return InlineWriter(instruction, operands).statement();
}

}  // namespace warpwise::tuner::recompile
