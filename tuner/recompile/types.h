#pragma once

#include <stdexcept>

#include "ptx/body.h"

// PTX's types, and the C++ ones that stand for them.
namespace warpwise::tuner::recompile {

// Its text completes "The kernel cannot be recompiled: ...".
class Untranslatable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Type {
  enum Kind : uint8_t { kUnsigned, kSigned, kFloat, kHalves, kPredicate, kPointer };

  Kind kind = kUnsigned;  // also for plain bits
  uint32_t bits = 0;

  [[nodiscard]] bool is_integer() const { return kind == kUnsigned || kind == kSigned; }
  [[nodiscard]] Type as_unsigned() const { return {kUnsigned, bits}; }
  // "u32", "float", "char*". Halves are held as their bits.
  [[nodiscard]] std::string name() const;
  bool operator==(const Type&) const = default;
};

inline constexpr Type kU32{Type::kUnsigned, 32};
inline constexpr Type kU64{Type::kUnsigned, 64};
inline constexpr Type kBool{Type::kPredicate, 1};
inline constexpr Type kPointer{Type::kPointer, 64};

// The types among some modifiers or qualifiers, in order. Those of over 64 bits are left out.
std::vector<Type> types_among(std::span<const std::string_view> words);
// Of a load's or a store's value, or of a variable: 4 for ".v4", and 1 with no such word.
uint32_t vector_length(std::span<const std::string_view> words);
// Whether each modifier is a type or is in the list.
bool has_only(const ptx::Instruction& instruction, std::string_view modifiers);

// Keeps the bits. An integer is cut, or extended as its own sign says.
std::string converted(const std::string& expression, Type from, Type to);

struct Storage {
  uint64_t bytes = 0;  // 0 for an array with no size
  uint64_t alignment = 1;
};
// Throws Untranslatable.
Storage storage_of(const ptx::Variable& variable);

}  // namespace warpwise::tuner::recompile
