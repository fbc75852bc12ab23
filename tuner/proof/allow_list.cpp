#include "tuner/proof/allow_list.h"

#include <algorithm>

namespace warpwise::tuner {
namespace {

using ptx::Instruction;
using ptx::is_listed;
using ptx::Operand;
using Severity = Obstacle::Severity;

// These use memory, the carry flag, the stack or the program counter.
constexpr std::string_view kImpure =
    " ld st atom red tex tld4 txq suld suq prefetch prefetchu addc subc madc alloca stacksave stackrestore "
    "bra brx ret exit trap call .branchtargets .calltargets ";

constexpr std::string_view kAccessModifiers =
    " .global .const .local .param .param::entry .param::func .weak .nc .ca .cg .cs .lu .wb .v2 .v4 .v8 .b8 "
    ".b16 .b32 .b64 .b128 .u8 .u16 .u32 .u64 .s8 .s16 .s32 .s64 .f16 .f32 .f64 ";
constexpr std::string_view kDirectives =
    " .loc .maxntid .minnctapersm .maxnctapersm .maxnreg .maxclusterrank .noreturn .callprototype "
    ".abi_preserve .abi_preserve_control ";
// Others may depend on the block, as spilling registers to shared memory does.
constexpr std::string_view kPragmas = " nounroll used_bytes_mask frequency ";

// Only the wording and the severity depend on this table. Whatever is not allowed above is an obstacle.
struct KnownObstacle {
  std::string_view words;
  const char* what;
  Severity severity = Severity::kMayTellThreadsApart;
};
constexpr KnownObstacle kKnownObstacles[] = {
    {" .shared .shared::cta ", "uses shared memory", Severity::kNeedsItsBlock},
    {" bar barrier ", "waits at a barrier", Severity::kNeedsItsBlock},
    {" .reqntid ", "requires one block size", Severity::kNeedsItsBlock},
    {" shfl vote match redux activemask elect mma wmma wgmma ldmatrix stmatrix movmatrix ",
     "uses a warp-level operation"},
    {" %laneid %warpid %nwarpid %smid %nsmid %lanemask_eq %lanemask_lt %lanemask_le %lanemask_gt "
     "%lanemask_ge ",
     "reads a lane, warp or SM number"},
    {" %clock %clock_hi %clock64 %globaltimer %globaltimer_lo %globaltimer_hi nanosleep ", "uses a clock"},
    {" %envreg0 %envreg1 %envreg2 ", "reads the state of a cooperative launch"},
    {" .volatile .relaxed .acquire .release .mmio .cv .wt ", "makes volatile or ordered accesses"},
    {" membar fence ", "uses a memory fence"},
    {" .reqnctapercluster .explicitcluster .blocksareclusters ", "runs in clusters"},
    {" griddepcontrol ", "takes part in a dependent launch"},
    {" sust sured ", "writes a surface", Severity::kIrreversible},
    {" multimem ", "writes to other GPUs", Severity::kIrreversible},
};

Obstacle obstacle_for(std::string_view word) {
  for (const KnownObstacle& known : kKnownObstacles) {
    if (is_listed(known.words, word)) return {known.what, known.severity};
  }
  return {"uses " + std::string(word) + ", which the proof does not cover"};
}

std::optional<Obstacle> check_directive(const ptx::Directive& directive) {
  if (is_listed(kDirectives, directive.name)) return std::nullopt;
  if (directive.name != ".pragma") return obstacle_for(directive.name);
  for (ptx::Lexer lexer(directive.text); !lexer.at_end();) {
    const std::string_view token = lexer.take();
    const std::string_view word = token.substr(1, token.find_first_of(" \"", 1) - 1);
    if (token.starts_with('"') && !is_listed(kPragmas, word)) return obstacle_for(word);
  }
  return std::nullopt;
}

class InstructionChecker {
 public:
  InstructionChecker(const LiveCode& code, const ptx::Module& module) : code_(code), module_(module) {}

  std::optional<Obstacle> check(const Instruction& instruction) {
    if (!instruction.is_arithmetic() && !is_listed(kImpure, instruction.opcode))
      return obstacle_for(instruction.opcode);
    if (auto obstacle = check_call(instruction)) return obstacle;
    const bool is_access = instruction.opcode == "ld" || instruction.opcode == "st";
    for (const std::string_view modifier : instruction.modifiers) {
      const bool is_cache_hint = modifier.starts_with(".L1::") || modifier.starts_with(".L2::");
      if (modifier.starts_with(".shared") ||
          (is_access && !is_cache_hint && !is_listed(kAccessModifiers, modifier)))
        return obstacle_for(modifier);
    }
    std::optional<Obstacle> found;
    const auto check_one = [&](const Operand& name) {
      found = found ? found : check_name(name, instruction);
    };
    if (instruction.guard) for_each_name(*instruction.guard, check_one);
    for (const Operand& operand : instruction.operands) for_each_name(operand, check_one);
    return found ? found : check_uniformity(instruction);
  }

 private:
  [[nodiscard]] std::optional<Obstacle> check_call(const Instruction& instruction) const {
    if (instruction.opcode != "call") return std::nullopt;
    const Operand* target = instruction.call_target();
    if (target == nullptr || target->symbol.kind != ptx::Symbol::Kind::kFunction)
      return Obstacle{"makes an indirect call"};
    if (target->text == "__assertfail" ||
        module_.callee(*code_.body->function->unit, target->text) != nullptr)
      return std::nullopt;
    if (target->text == "vprintf") return Obstacle{"calls printf", Severity::kPrints};
    return Obstacle{"calls " + std::string(target->text) + ", whose code is not in the module",
                    Severity::kIrreversible};
  }

  [[nodiscard]] std::optional<Obstacle> check_name(const Operand& name,
                                                   const Instruction& instruction) const {
    const ptx::Symbol& symbol = name.symbol;
    if (symbol.kind == ptx::Symbol::Kind::kUndeclared)
      return Obstacle{"uses " + std::string(name.text) + ", which is not declared"};
    if (symbol.is_in(ptx::Space::kShared)) return obstacle_for(".shared");
    if (symbol.kind == ptx::Symbol::Kind::kSpecialRegister && !index_id_of(name)) {
      // this_grid() reads these whether or not anything needs them.
      return name.text.starts_with("%envreg") && is_unused(instruction)
                 ? std::nullopt
                 : std::optional(obstacle_for(name.text));
    }
    // A part of a vector register would be written without the rest.
    if (name.is_register() && !name.component.empty() && symbol.variable->is_vector())
      return obstacle_for(std::string(name.text).append(name.component));
    return std::nullopt;
  }

  [[nodiscard]] bool is_unused(const Instruction& instruction) const {
    const Operand* result = instruction.destination();
    return is_pure(instruction) && result->is_register() && !code_.is_read[result->symbol.number];
  }

  // .uni promises that all threads of a warp go the same way, and another shape puts other threads in a warp.
  std::optional<Obstacle> check_uniformity(const Instruction& instruction) {
    if (!instruction.has(".uni")) return std::nullopt;
    const bool has_index = instruction.opcode == "brx" && !instruction.operands.empty();
    if ((!instruction.guard || is_same_in_all_threads(*instruction.guard)) &&
        (!has_index || is_same_in_all_threads(instruction.operands[0])))
      return std::nullopt;
    return Obstacle{
        "promises that all threads of a warp branch alike, which may hold for its own block only"};
  }

  bool is_same_in_all_threads(const Operand& operand) {
    if (is_uniform_.empty()) find_uniform_registers();
    bool is_same = true;
    for_each_name(operand, [&](const Operand& name) {
      const std::optional<uint32_t> index = index_id_of(name);
      const bool is_size = index && *index / 3 % 2 == 1;
      is_same = is_same && (name.is_register() ? is_uniform_[name.symbol.number] : is_size);
    });
    return is_same;
  }

  // Those that are written once, from constants and the kernel's parameters.
  void find_uniform_registers() {
    is_uniform_.resize(code_.writers.size() + 1);
    for (const Instruction* instruction : code_.instructions) {
      const Operand* result =
          instruction == nullptr || instruction->guard ? nullptr : instruction->destination();
      if (result == nullptr || !result->is_register() || code_.writers[result->symbol.number].size() != 1)
        continue;
      is_uniform_[result->symbol.number] =
          code_.body->kernel_parameter_in(*instruction).base != nullptr ||
          (is_pure(*instruction) && std::ranges::all_of(instruction->sources(), [&](const Operand& source) {
             return is_same_in_all_threads(source);
           }));
    }
  }

  const LiveCode& code_;
  const ptx::Module& module_;
  std::vector<bool> is_uniform_;  // empty until it is needed
};

}  // namespace

bool is_pure(const Instruction& instruction) {
  return instruction.is_arithmetic() && !instruction.has(".cc") && instruction.destination() != nullptr;
}

std::optional<Obstacle> find_obstacle(const LiveCode& code, const ptx::Module& module) {
  const ptx::Body& body = *code.body;
  std::optional<Obstacle> first;
  InstructionChecker checker(code, module);
  for (const Instruction* instruction : body.instructions()) {
    const auto obstacle = checker.check(*instruction);
    if (obstacle && !first)
      first = {obstacle->what + " (" + body.describe(*instruction) + ")", obstacle->severity};
    if (obstacle) first->severity = std::max(first->severity, obstacle->severity);
  }
  for (const ptx::Variable& variable : body.variables) {
    if (!first && variable.space == ptx::Space::kShared) first = obstacle_for(".shared");
  }
  for (const ptx::Directive& directive : body.directives) first = first ? first : check_directive(directive);
  for (const ptx::Statement& statement : body.statements) {
    if (const auto* directive = std::get_if<ptx::Directive>(&statement); directive != nullptr && !first)
      first = check_directive(*directive);
  }
  return first;
}

}  // namespace warpwise::tuner
