#include "tuner/recompile/function_text.h"

#include <fmt/format.h>

#include "tuner/recompile/statements.h"

namespace warpwise::tuner::recompile {
namespace {

// A caller and its callee declare each parameter for themselves, so its type follows from its size alone.
std::string type_of_object(const ptx::Variable& variable) {
  const Storage storage = storage_of(variable);
  if (storage.bytes == 0) throw Untranslatable("it passes a varying number of arguments");
  const uint64_t alignment = variable.space == ptx::Space::kLocal
                                 ? storage.alignment
                                 : std::min<uint64_t>(storage.bytes & -storage.bytes, 16);
  return fmt::format("Bytes<{}, {}>", storage.bytes, alignment);
}

class FunctionWriter {
 public:
  FunctionWriter(Context& context, size_t number)
      : number_(number),
        operands_(context, context.code.functions()[number]),
        body_(operands_.function.body) {}

  FunctionText write() {
    if (body_.results.size() > 1) throw Untranslatable("it calls a function with several results");
    const ptx::Label* last_label = nullptr;
    for (const ptx::Statement& statement : body_.statements) {
      if (const auto* label = std::get_if<ptx::Label>(&statement)) last_label = label;
      const auto* instruction = std::get_if<ptx::Instruction>(&statement);
      if (instruction != nullptr && instruction->opcode == ".branchtargets" && last_label != nullptr)
        branch_tables_[last_label->number] = instruction;
    }

    std::string objects;
    std::string text;
    for (const ptx::Operand& result : body_.results) objects += declaration_of(*result.symbol.variable);
    for (const ptx::Statement& statement : body_.statements) {
      if (const auto* label = std::get_if<ptx::Label>(&statement))
        text += fmt::format("label{}:;\n", label->number);
      if (const auto* variable = std::get_if<const ptx::Variable*>(&statement))
        objects += declaration_of(**variable);
      if (const auto* instruction = std::get_if<ptx::Instruction>(&statement)) text += line_of(*instruction);
    }
    text += "  " + return_statement() + "\n";
    std::string first_line = number_ == 0 ? "" : head();
    return {std::move(first_line), operands_.register_declarations() + objects + text};
  }

 private:
  struct Passed {
    std::string type;
    std::string name;
  };

  Passed passed(const ptx::Operand& operand) {
    if (operand.symbol.is_in(ptx::Space::kParameter))
      return {type_of_object(*operand.symbol.variable), operands_.object_of(*operand.symbol.variable)};
    const Operands::Value value = operands_.value(operand);
    return {value.type.name(), value.text};
  }

  std::string head() {
    std::string text = fmt::format("__device__ {} function{}(const Position here",
                                   body_.results.empty() ? "void" : passed(body_.results[0]).type, number_);
    for (const ptx::Operand& parameter : body_.parameters) {
      const auto [type, name] = passed(parameter);
      text += fmt::format(", {} {}", type, name);
    }
    return text + ")";
  }

  std::string declaration_of(const ptx::Variable& variable) {
    if (variable.space != ptx::Space::kLocal && variable.space != ptx::Space::kParameter) return "";
    return fmt::format("  {} {};\n", type_of_object(variable), operands_.object_of(variable));
  }

  std::string return_statement() {
    return body_.results.empty() ? "return;" : "return " + passed(body_.results[0]).name + ";";
  }

  std::string line_of(const ptx::Instruction& instruction) {
    if (instruction.opcode == ".branchtargets") return "";
    const std::string text = statement_of(instruction);
    return instruction.guard
               ? fmt::format("  if ({}) {{ {} }}\n", operands_.as(*instruction.guard, kBool), text)
               : "  " + text + "\n";
  }

  std::string statement_of(const ptx::Instruction& instruction) {
    const std::string_view opcode = instruction.opcode;
    const std::vector<ptx::Operand>& given = instruction.operands;
    if (opcode == "bra" && given.size() == 1) return jump_to(given[0]);
    if (opcode == "brx" && given.size() == 2) return indexed_jump(given[0], given[1]);
    if (opcode == "ret" || (opcode == "exit" && number_ == 0)) return return_statement();
    if (opcode == "call") return call_statement(instruction);
    if (opcode == "bar" && instruction.has(".sync") && has_only(instruction, " .sync .cta ") &&
        given.size() == 1 && given[0].kind == ptx::Operand::Kind::kInteger && given[0].value == 0)
      return "__syncthreads();";
    if (auto text = memory_statement(instruction, operands_)) return *text;
    if (auto text = arithmetic_statement(instruction, operands_)) return *text;
    return inline_statement(instruction, operands_);
  }

  static std::string jump_to(const ptx::Operand& label) {
    if (label.symbol.kind != ptx::Symbol::Kind::kLabel) throw Untranslatable("it branches to no label");
    return fmt::format("goto label{};", label.symbol.number);
  }

  std::string indexed_jump(const ptx::Operand& index, const ptx::Operand& table) {
    const auto targets = branch_tables_.find(table.symbol.number);
    if (table.symbol.kind != ptx::Symbol::Kind::kLabel || targets == branch_tables_.end())
      throw Untranslatable("it branches to no label");
    std::string cases;
    for (size_t number = 0; const ptx::Operand& target : targets->second->operands)
      cases += fmt::format(" case {}: {}", number++, jump_to(target));
    return fmt::format("switch ({}) {{{} }}", operands_.as(index, kU32), cases);
  }

  // A register must be passed in a register, and a parameter in a parameter of its size.
  static bool is_passed_in_register(const ptx::Operand& given, const ptx::Operand& declared) {
    if (declared.is_register() && !given.symbol.is_in(ptx::Space::kParameter)) return true;
    if (!declared.is_register() && given.symbol.is_in(ptx::Space::kParameter) &&
        type_of_object(*given.symbol.variable) == type_of_object(*declared.symbol.variable))
      return false;
    throw Untranslatable("it makes a call whose arguments are not as the function declares them");
  }

  std::string call_statement(const ptx::Instruction& call) {
    const std::span<const ptx::Operand> sources = call.sources();
    const std::span<const ptx::Operand> arguments =
        sources.size() > 1 ? sources[1].parts : std::span<const ptx::Operand>();
    const std::span<const ptx::Operand> results =
        call.destination() != nullptr ? call.operands[0].parts : std::span<const ptx::Operand>();
    const auto number = operands_.context.code.callee(body_, call);
    if (!number) return driver_call(sources[0].text, arguments, results);
    Operands callee(operands_.context, operands_.context.code.functions()[*number]);
    const ptx::Body& declared = callee.function.body;
    if (arguments.size() != declared.parameters.size() ||
        results.size() > std::min<size_t>(declared.results.size(), 1))
      throw Untranslatable("it makes a call whose arguments are not as the function declares them");
    std::string text = fmt::format("function{}(here", *number);
    for (size_t index = 0; index < arguments.size(); ++index) {
      const ptx::Operand& parameter = declared.parameters[index];
      text += ", " + (is_passed_in_register(arguments[index], parameter)
                          ? operands_.as(arguments[index], callee.value(parameter).type)
                          : passed(arguments[index]).name);
    }
    text += ")";
    if (results.empty()) return text + ";";
    if (is_passed_in_register(results[0], declared.results[0]))
      return operands_.assign(results[0], {text, callee.value(declared.results[0]).type});
    return fmt::format("{} = {};", passed(results[0]).name, text);
  }

  std::string driver_call(std::string_view name, std::span<const ptx::Operand> arguments,
                          std::span<const ptx::Operand> results) {
    const bool prints = name == "vprintf";
    const std::vector<const char*> types =
        prints ? std::vector{"char*", "char*"} : std::vector{"char*", "char*", "u32", "char*", "u64"};
    const auto is_parameter = [](const ptx::Operand& operand) {
      return operand.symbol.is_in(ptx::Space::kParameter);
    };
    if (arguments.size() != types.size() || !std::ranges::all_of(arguments, is_parameter) ||
        !std::ranges::all_of(results, is_parameter))
      throw Untranslatable(fmt::format("it calls {} in an unusual way", name));
    std::vector<std::string> values;
    values.reserve(types.size());
    for (size_t index = 0; index < types.size(); ++index)
      values.push_back(fmt::format("*({}*)&{}", types[index], passed(arguments[index]).name));
    if (prints) values[1] = "*(Printed*)" + values[1];
    const std::string target =
        prints && !results.empty() ? fmt::format("*(int*)&{} = ", passed(results[0]).name) : "";
    return fmt::format("{}{}({});", target, name, fmt::join(values, ", "));
  }

  size_t number_;
  Operands operands_;
  const ptx::Body& body_;
  std::map<uint32_t, const ptx::Instruction*> branch_tables_;  // by the label before each
};

}  // namespace

FunctionText function_text(Context& context, size_t number) {
  return FunctionWriter(context, number).write();
}

}  // namespace warpwise::tuner::recompile
