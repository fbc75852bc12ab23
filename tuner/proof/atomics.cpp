#include "tuner/proof/atomics.h"

#include <algorithm>

#include "ptx/address_origin.h"

namespace warpwise::tuner {
namespace {

bool is_atomic(const ptx::Instruction* instruction) {
  return instruction != nullptr && (instruction->opcode == "atom" || instruction->opcode == "red");
}

// Whether it may read or write global memory.
bool is_global_access(const ptx::Instruction* instruction) {
  if (instruction == nullptr || !ptx::is_listed(" ld st tex tld4 suld ", instruction->opcode)) return false;
  return std::ranges::none_of(instruction->modifiers, [](std::string_view modifier) {
    return modifier == ".local" || modifier == ".const" || modifier.starts_with(".param");
  });
}

// Such as ".max.s32". Empty unless it is commutative, unordered, and atomic among all of the grid's threads.
std::string operation_of(const ptx::Instruction& atomic) {
  std::string operation;
  std::string type;
  for (const std::string_view modifier : atomic.modifiers) {
    if (ptx::is_listed(" .add .min .max .and .or .xor ", modifier)) {
      operation = modifier;
    } else if (ptx::is_listed(" .b32 .u32 .s32 .b64 .u64 .s64 ", modifier)) {
      type = modifier;
    } else if (!ptx::is_listed(" .global .relaxed .gpu .sys .L2::cache_hint ", modifier)) {
      return "";
    }
  }
  return operation.empty() || type.empty() ? "" : operation + type;
}

bool is_result_used(const ptx::Instruction& atomic, const LiveCode& code) {
  const ptx::Operand* result = atomic.destination();
  if (result == nullptr || result->kind == ptx::Operand::Kind::kSink) return false;
  return !result->is_register() || code.is_read[result->symbol.number];
}

ptx::Origins origins_of(const ptx::Instruction& access, const ptx::AddressOrigins& origins) {
  const bool has_address = ptx::is_listed(" ld st atom red ", access.opcode) && !access.sources().empty();
  return has_address ? origins.of(access.sources()[0]) : ptx::Origins{.has_unknown = true};
}

std::string atomics_that(const char* what, const LiveCode& code, const ptx::Instruction& instruction) {
  return std::string("uses atomics ") + what + " (" + code.body->describe(instruction) + ")";
}

}  // namespace

bool has_atomics(const LiveCode& code) { return std::ranges::any_of(code.instructions, is_atomic); }

std::string why_atomics_need_order(std::span<const LiveCode* const> functions) {
  constexpr const char* kOverlap = "on memory that it may also read or write otherwise";
  const LiveCode& kernel = *functions.front();
  for (const LiveCode* callee : functions.subspan(1)) {
    const auto atomic = std::ranges::find_if(callee->instructions, is_atomic);
    if (atomic != callee->instructions.end())
      return atomics_that("in a function that is not inlined", *callee, **atomic);
  }
  if (!has_atomics(kernel)) return "";

  const ptx::AddressOrigins origins(*kernel.body);
  std::string operation;
  ptx::Origins updated;
  for (const ptx::Instruction* atomic : kernel.instructions) {
    if (!is_atomic(atomic)) continue;
    const std::string own = operation_of(*atomic);
    if (own.empty()) return atomics_that("whose order matters", kernel, *atomic);
    if (!operation.empty() && own != operation) return atomics_that("of more than one kind", kernel, *atomic);
    if (is_result_used(*atomic, kernel)) return atomics_that("whose result is used", kernel, *atomic);
    operation = own;
    updated.add(origins_of(*atomic, origins));
  }
  for (const LiveCode* code : functions) {
    for (const ptx::Instruction* access : code->instructions) {
      if (!is_global_access(access)) continue;
      const ptx::Origins accessed =
          code == &kernel ? origins_of(*access, origins) : ptx::Origins{.has_unknown = true};
      const bool overlaps = std::ranges::any_of(
          accessed.known, [&](const auto& origin) { return updated.known.contains(origin); });
      if (overlaps || accessed.has_unknown || updated.has_unknown)
        return atomics_that(kOverlap, *code, *access);
    }
  }
  return "";
}

}  // namespace warpwise::tuner
