#include "tuner/proof/allow_list.h"

#include <algorithm>

namespace warpwise::tuner {
namespace {

using Reach = Obstacle::Reach;

// Lists are words with a space on both sides.
bool is_in(std::string_view list, std::string_view word) {
  for (size_t at = list.find(word); !word.empty() && at != std::string_view::npos;
       at = list.find(word, at + 1)) {
    if (list[at - 1] == ' ' && list[at + word.size()] == ' ') return true;
  }
  return false;
}

constexpr std::string_view kComputing =
    " add mov mul mad fma setp cvt shl shr and or xor not sub selp cvta neg abs min max div rem mul24 mad24 "
    "sad popc clz bfind fns brev bfe bfi szext bmsk dp4a dp2a testp copysign rcp sqrt rsqrt sin cos lg2 ex2 "
    "tanh set slct cnot lop3 shf prmt isspacep createpolicy ";
constexpr std::string_view kLoading = " ld tex tld4 txq suld suq addc subc madc alloca stacksave ";
constexpr std::string_view kActing = " st bra brx ret exit trap call prefetch prefetchu stackrestore ";

constexpr std::string_view kAccessModifiers =
    " .global .const .local .param .param::entry .param::func .weak .nc .ca .cg .cs .lu .wb .v2 .v4 .v8 .b8 "
    ".b16 .b32 .b64 .b128 .u8 .u16 .u32 .u64 .s8 .s16 .s32 .s64 .f16 .f32 .f64 ";
constexpr std::string_view kDirectives =
    " .entry .func .param .local .global .const .align .ptr .pragma .maxntid .minnctapersm .maxnctapersm "
    ".maxnreg .maxclusterrank .noreturn .branchtargets .callprototype .calltargets .b8 .b16 .b32 .b64 .b128 "
    ".u8 .u16 .u32 .u64 .s8 .s16 .s32 .s64 .f16 .f32 .f64 ";

// Only the wording and the reach depend on this table. Whatever is not allowed above is an obstacle.
struct Kind {
  std::string_view words;
  const char* what;
  Reach reach;
};
constexpr Kind kKinds[] = {
    {" .shared .shared::cta ", "uses shared memory", Reach::kBlock},
    {" bar barrier ", "waits at a barrier", Reach::kBlock},
    {" .reqntid ", "requires one block size", Reach::kBlock},
    {" shfl vote match redux activemask elect mma wmma wgmma ldmatrix stmatrix movmatrix ",
     "uses a warp-level operation", Reach::kIdentity},
    {" %laneid %warpid %nwarpid %smid %nsmid %lanemask_eq %lanemask_lt %lanemask_le %lanemask_gt "
     "%lanemask_ge ",
     "reads a lane, warp or SM number", Reach::kIdentity},
    {" %clock %clock_hi %clock64 %globaltimer %globaltimer_lo %globaltimer_hi nanosleep ", "uses a clock",
     Reach::kIdentity},
    {" atom red ", "uses atomics", Reach::kIdentity},
    {" .volatile .relaxed .acquire .release .mmio .cv .wt ", "makes volatile or ordered accesses",
     Reach::kIdentity},
    {" membar fence ", "uses a memory fence", Reach::kIdentity},
    {" .reqnctapercluster .explicitcluster .blocksareclusters ", "runs in clusters", Reach::kIdentity},
    {" griddepcontrol ", "takes part in a dependent launch", Reach::kIdentity},
    {" sust sured ", "writes a surface", Reach::kOutside},
    {" multimem ", "writes to other GPUs", Reach::kOutside},
};

Obstacle obstacle_for(std::string_view word) {
  for (const Kind& kind : kKinds) {
    if (is_in(kind.words, word)) return {kind.what, kind.reach};
  }
  return {"uses " + std::string(word) + ", which the proof does not cover"};
}

std::optional<Obstacle> check_call(const Instruction& call, const Body& body,
                                   const binary::PtxModule& module) {
  const Leaf* target = call.call_target();
  if (target == nullptr || target->kind != Leaf::Kind::kSymbol) return Obstacle{"makes an indirect call"};
  if (target->name == "__assertfail" || module.callee(*body.function->unit, target->name) != nullptr)
    return std::nullopt;
  if (target->name == "vprintf") return Obstacle{"calls printf", Reach::kOutside};
  return Obstacle{"calls " + std::string(target->name) + ", whose code is not at hand", Reach::kOutside};
}

std::optional<Obstacle> check_leaves(const Operand& operand, const Body& body) {
  for (const Leaf& leaf : operand.leaves) {
    if (leaf.kind == Leaf::Kind::kOtherSpecial) return obstacle_for(leaf.name);
    if (leaf.kind == Leaf::Kind::kSymbol && body.function->unit->shared_variables.contains(leaf.name))
      return obstacle_for(".shared");
  }
  return std::nullopt;
}

std::optional<Obstacle> check(const Instruction& instruction, const Body& body,
                              const binary::PtxModule& module) {
  if (instruction.opcode.empty()) return std::nullopt;
  if (!effect_of(instruction)) return obstacle_for(instruction.opcode);
  const bool is_access = instruction.opcode == "ld" || instruction.opcode == "st";
  for (const std::string_view modifier : instruction.modifiers) {
    const bool is_cache_hint = modifier.starts_with(".L1::") || modifier.starts_with(".L2::");
    if (modifier.starts_with(".shared") ||
        (is_access && !is_cache_hint && !is_in(kAccessModifiers, modifier)))
      return obstacle_for(modifier);
  }
  if (instruction.guard && instruction.guard->leaves[0].kind != Leaf::Kind::kRegister)
    return obstacle_for(instruction.guard->leaves[0].name);
  for (const Operand& operand : instruction.operands) {
    if (auto obstacle = check_leaves(operand, body)) return obstacle;
  }
  return instruction.opcode == "call" ? check_call(instruction, body, module) : std::nullopt;
}

}  // namespace

std::optional<Effect> effect_of(const Instruction& instruction) {
  if (is_in(kComputing, instruction.opcode))
    return instruction.has(".cc") ? Effect::kLoads : Effect::kComputes;
  if (is_in(kLoading, instruction.opcode)) return Effect::kLoads;
  if (is_in(kActing, instruction.opcode)) return Effect::kActs;
  return std::nullopt;
}

std::optional<Obstacle> find_obstacle(const Body& body, const binary::PtxModule& module) {
  std::optional<Obstacle> first;
  for (const Instruction& instruction : body.instructions) {
    const auto obstacle = check(instruction, body, module);
    if (obstacle && !first)
      first = {obstacle->what + " (" + body.place_of(instruction) + ")", obstacle->reach};
    if (obstacle) first->reach = std::max(first->reach, obstacle->reach);
  }
  for (const std::string_view directive : body.directives) {
    if (!first && !is_in(kDirectives, directive)) first = obstacle_for(directive);
  }
  return first;
}

}  // namespace warpwise::tuner
