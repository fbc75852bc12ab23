#include "ptx/operand.h"

namespace warpwise::ptx {
namespace {

using Kind = Operand::Kind;

// The model is walked and destroyed by recursion.
constexpr size_t kMaxOperandDepth = 64;

struct Operator {
  std::string_view text;
  int precedence;
};
// As in C. The longer ones come first.
constexpr Operator kOperators[] = {{"||", 1}, {"&&", 2}, {"==", 6}, {"!=", 6}, {"<=", 7}, {">=", 7},
                                   {"<<", 8}, {">>", 8}, {"|", 3},  {"^", 4},  {"&", 5},  {"<", 7},
                                   {">", 7},  {"+", 9},  {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10}};

Operand made_of(Kind kind, std::string_view text, Operand first) {
  Operand operand{kind, text};
  operand.parts.push_back(std::move(first));
  return operand;
}

class OperandParser {
 public:
  OperandParser(Lexer& lexer, const Resolve& resolve) : lexer_(lexer), resolve_(resolve) {}

  Operand take_expression(size_t depth) {
    Operand condition = take_binary(1, depth);
    if (!lexer_.take_if("?")) return condition;
    Operand choice = made_of(Kind::kConditional, "", std::move(condition));
    choice.parts.push_back(take_expression(depth + 1));
    lexer_.expect(":");
    choice.parts.push_back(take_expression(depth + 1));
    return choice;
  }

 private:
  [[nodiscard]] const Operator* next_operator() const {
    if (lexer_.peek().size() != 1 || lexer_.peek() == "," || lexer_.peek() == ";") return nullptr;
    for (const Operator& known : kOperators) {
      if (lexer_.rest().starts_with(known.text)) return &known;
    }
    return nullptr;
  }

  Operand take_binary(int least_precedence, size_t depth) {
    Operand left = take_unary(depth);
    for (const Operator* next = next_operator(); next != nullptr && next->precedence >= least_precedence;
         next = next_operator()) {
      for (size_t letter = 0; letter < next->text.size(); ++letter) lexer_.take();
      left = made_of(Kind::kBinary, next->text, std::move(left));
      left.parts.push_back(take_binary(next->precedence + 1, ++depth));
    }
    return left;
  }

  Operand take_unary(size_t depth) {
    if (depth > kMaxOperandDepth) lexer_.fail("an operand is nested over the limit of 64 deep");
    if (is_listed(" - + ! ~ ", lexer_.peek())) {
      const std::string_view sign = lexer_.take();
      Operand inner = take_unary(depth + 1);
      if (sign != "-" || inner.kind != Kind::kInteger || inner.text.data() != sign.end())
        return made_of(Kind::kUnary, sign, std::move(inner));
      return {.kind = Kind::kInteger, .text = lexer_.taken_since(sign), .value = -inner.value};
    }
    if (lexer_.take_if("[")) return take_parts(Kind::kAddress, "]", depth);
    if (lexer_.take_if("{")) return take_parts(Kind::kVector, "}", depth);
    if (lexer_.take_if("(")) return take_list_or_cast(depth);
    Operand operand = take_leaf();
    if (lexer_.peek() != "[") return operand;
    operand = made_of(Kind::kElement, "", std::move(operand));
    operand.parts.push_back(take_unary(depth + 1));
    return operand;
  }

  Operand take_list_or_cast(size_t depth) {
    if (lexer_.peek() != ".s64" && lexer_.peek() != ".u64") return take_parts(Kind::kList, ")", depth);
    const std::string_view type = lexer_.take();
    lexer_.expect(")");
    return made_of(Kind::kUnary, type, take_unary(depth + 1));
  }

  Operand take_parts(Kind kind, std::string_view closing, size_t depth) {
    Operand operand{kind};
    if (lexer_.take_if(closing)) return operand;
    do operand.parts.push_back(take_expression(depth + 1));
    while (lexer_.take_if(","));
    lexer_.expect(closing);
    return operand;
  }

  Operand take_leaf() {
    const std::string_view token = lexer_.peek();
    if (lexer_.take_if("_")) return {Kind::kSink, token};
    if (const auto value = token == "WARP_SZ" ? 32 : parse_integer(token))
      return {.kind = Kind::kInteger, .text = lexer_.take(), .value = *value};
    if (is_number(token.substr(token.starts_with('.') ? 1 : 0))) return take_float();
    Operand name{.text = lexer_.take_name()};
    name.symbol = resolve_(name.text);
    if (lexer_.peek().starts_with('.')) name.component = lexer_.take();
    return name;
  }

  // The lexer ends a token at the sign of an exponent.
  Operand take_float() {
    const std::string_view first = lexer_.take();
    const bool is_decimal = first.find_first_not_of("0123456789.") == first.size() - 1;
    if (is_decimal && (first.ends_with('e') || first.ends_with('E')) &&
        (lexer_.take_if("-") || lexer_.take_if("+")))
      lexer_.take_number();
    return {Kind::kFloat, lexer_.taken_since(first)};
  }

  Lexer& lexer_;
  const Resolve& resolve_;
};

}  // namespace

SimpleAddress simple_address(const Operand& address) {
  if (address.kind != Kind::kAddress || address.parts.size() != 1) return {};
  const Operand& inner = address.parts[0];
  if (inner.kind == Kind::kName) return {&inner};
  const bool is_sum = inner.kind == Kind::kBinary && inner.text == "+" &&
                      inner.parts[0].kind == Kind::kName && inner.parts[1].kind == Kind::kInteger;
  return is_sum ? SimpleAddress{inner.parts.data(), inner.parts[1].value} : SimpleAddress();
}

Operand take_operand(Lexer& lexer, const Resolve& resolve) {
  return OperandParser(lexer, resolve).take_expression(0);
}

}  // namespace warpwise::ptx
