#include "ptx/body.h"

namespace warpwise::ptx {
namespace {

constexpr size_t kMaxBlockDepth = 64;
constexpr size_t kMaxExpandedLabels = size_t{1} << 16;

class BodyParser {
 public:
  explicit BodyParser(const Function& function) : lexer_(function.text, function.line) {
    body_.function = &function;
  }

  Body parse() {
    blocks_.emplace_back();  // the parameters share the scope of the outermost braces
    take_header();
    if (lexer_.take_if("{")) {
      while (!blocks_.empty()) take_statement();
    }
    return std::move(body_);
  }

 private:
  struct Block {
    Scope scope;
    std::unordered_map<std::string_view, uint32_t> labels;
    std::vector<size_t> unresolved;  // statements with names that may be labels further down
  };

  void take_header() {
    lexer_.take();
    if (lexer_.peek() == ".attribute") {
      const std::string_view first = lexer_.take();
      lexer_.expect("(");
      lexer_.skip_past('(', ')');
      body_.attributes = lexer_.taken_since(first);
    }
    body_.results = take_parameters();
    lexer_.take_name();
    body_.parameters = take_parameters();
    while (!lexer_.at_end() && lexer_.peek() != "{" && !lexer_.take_if(";")) {
      const std::string_view name = lexer_.take();
      while (!lexer_.at_end() && !lexer_.peek().starts_with('.') && lexer_.peek() != "{" &&
             lexer_.peek() != ";")
        lexer_.take();
      if (name == ".pragma") lexer_.take_if(";");
      body_.directives.push_back({name, lexer_.taken_since(name)});
    }
  }

  std::vector<Operand> take_parameters() {
    std::vector<Operand> names;
    if (!lexer_.take_if("(") || lexer_.take_if(")")) return names;
    do {
      const Variable& parameter = declare(take_parameter(lexer_));
      // Those of a prototype need no names of their own.
      names.push_back({.text = parameter.name,
                       .symbol = numbered({.kind = Symbol::Kind::kVariable, .variable = &parameter})});
    } while (lexer_.take_if(","));
    lexer_.expect(")");
    return names;
  }

  const Variable& declare(Variable variable) {
    blocks_.back().scope.declare(body_.variables.emplace_back(std::move(variable)));
    return body_.variables.back();
  }

  void take_statement() {
    const std::string_view first = lexer_.peek();
    if (lexer_.take_if("{")) {
      if (blocks_.size() == kMaxBlockDepth) lexer_.fail("blocks are nested over the limit of 64 deep");
      blocks_.emplace_back();
      body_.statements.emplace_back(OpenBlock());
    } else if (lexer_.take_if("}")) {
      close_block();
    } else if (starts_declaration(first)) {
      for (Variable& variable : take_declaration(lexer_))
        body_.statements.emplace_back(&declare(std::move(variable)));
    } else if (first.starts_with('.') && first != ".branchtargets" && first != ".calltargets") {
      take_directive();
    } else if (!lexer_.take_if(";")) {
      take_instruction();
    }
  }

  void take_directive() {
    const std::string_view name = lexer_.take();
    if (name == ".loc") {
      location_ = lexer_.take_location();
    } else {
      while (lexer_.take() != ";") continue;
    }
    body_.statements.emplace_back(Directive{name, lexer_.taken_since(name)});
  }

  void take_instruction() {
    Instruction instruction{.line = lexer_.line(), .location = location_};
    has_undeclared_ = false;
    if (lexer_.take_if("@")) instruction.guard = take_operand(lexer_, resolve_);
    if (!is_name(lexer_.peek()) && !lexer_.peek().starts_with('.'))
      lexer_.fail(lexer_.quoted_token() + " starts no instruction");
    instruction.opcode = lexer_.take();
    if (!instruction.guard && lexer_.take_if(":")) return add_label(instruction.opcode);

    while (lexer_.peek().starts_with('.')) instruction.modifiers.push_back(lexer_.take());
    takes_labels_ = instruction.opcode == "bra" || instruction.opcode == ".branchtargets";
    if (lexer_.peek() != ";") {
      do {
        if (instruction.opcode == ".branchtargets") {
          take_branch_targets(instruction.operands);
        } else {
          instruction.operands.push_back(take_operand(lexer_, resolve_));
        }
      } while (lexer_.take_if(","));
    }
    takes_labels_ = false;
    lexer_.expect(";");
    if (has_undeclared_) blocks_.back().unresolved.push_back(body_.statements.size());
    body_.statements.emplace_back(std::move(instruction));
  }

  void take_branch_targets(std::vector<Operand>& targets) {
    has_undeclared_ = true;
    const std::string_view name = lexer_.take_name();
    if (!lexer_.take_if("<")) return targets.push_back({.text = name});
    const uint64_t count = lexer_.take_number();
    lexer_.expect(">");
    if (count > kMaxExpandedLabels - body_.expanded_labels.size())
      lexer_.fail("lists of branch targets are over the limit of 65,536");
    for (uint64_t member = 0; member < count; ++member)
      targets.push_back(
          {.text = body_.expanded_labels.emplace_back(std::string(name) + std::to_string(member))});
  }

  void add_label(std::string_view name) {
    if (!blocks_.back().labels.emplace(name, labels_).second)
      lexer_.fail(std::string(name) + " is defined twice");
    body_.statements.emplace_back(Label{name, labels_++});
  }

  Symbol numbered(Symbol symbol) {
    if (!symbol.is_in(Space::kRegister)) return symbol;
    const auto [entry, is_new] =
        register_numbers_.try_emplace({symbol.variable, symbol.member}, body_.registers);
    if (is_new) ++body_.registers;
    symbol.number = entry->second;
    return symbol;
  }

  Symbol resolve(std::string_view name) {
    if (!takes_labels_) {
      for (auto block = blocks_.rbegin(); block != blocks_.rend(); ++block) {
        if (const auto symbol = block->scope.find(name)) return numbered(*symbol);
      }
      if (const auto symbol = body_.function->unit->scope.find(name)) return numbered(*symbol);
    }
    has_undeclared_ = true;
    return {name.starts_with('%') && !takes_labels_ ? Symbol::Kind::kSpecialRegister
                                                    : Symbol::Kind::kUndeclared};
  }

  // A label is known in all of its block, also above it, and hides one of an outer block.
  void close_block() {
    const Block block = std::move(blocks_.back());
    blocks_.pop_back();
    for (const size_t index : block.unresolved) {
      for (Operand& operand : std::get<Instruction>(body_.statements[index]).operands) {
        for_each_name(operand, [&](Operand& name) {
          const auto kind = name.symbol.kind;
          const auto label = block.labels.find(name.text);
          if (label != block.labels.end() &&
              (kind == Symbol::Kind::kUndeclared || kind == Symbol::Kind::kSpecialRegister))
            name.symbol = {.kind = Symbol::Kind::kLabel, .number = label->second};
        });
      }
      if (!blocks_.empty()) blocks_.back().unresolved.push_back(index);
    }
    if (!blocks_.empty()) body_.statements.emplace_back(CloseBlock());
  }

  Lexer lexer_;
  Body body_;
  const Resolve resolve_ = [this](std::string_view name) { return resolve(name); };
  std::vector<Block> blocks_;
  std::map<std::pair<const Variable*, uint32_t>, uint32_t> register_numbers_;
  uint32_t labels_ = 0;
  Location location_;
  // Of the instruction that is being parsed.
  bool takes_labels_ = false;
  bool has_undeclared_ = false;
};

}  // namespace

Body parse_body(const Function& function) { return BodyParser(function).parse(); }

}  // namespace warpwise::ptx
