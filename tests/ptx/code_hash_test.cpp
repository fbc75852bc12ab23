#include "ptx/code_hash.h"

#include <gtest/gtest.h>

namespace warpwise::tests {
namespace {

ptx::CodeHash hash_with(const std::string& declarations) {
  ptx::Module module;
  module.add(".version 8.0 .target sm_90 " + declarations +
             ".func f() { .reg .b64 a; ld.global.u64 a, [used]; ret; } .entry k() { call f, (); ret; }");
  return ptx::code_hash(module, *module.kernel("k"));
}

TEST(CodeHash, CoversTheDeclarationsThatAKernelReaches) {
  const std::string used = ".global .u64 used = generic(table);";
  const std::string hash = hash_with(".global .u32 table[2] = {1, 2};" + used).value;
  EXPECT_EQ(hash_with(".global .u32 other;\n.global  .u32 table[2] = { 1,2 }; // note\n" + used).value, hash);
  EXPECT_NE(hash_with(".global .u32 table[2] = {1, 3};" + used).value, hash);
  EXPECT_NE(hash_with(".global .u32 table[2] = {1, 2}; .global .align 16 .u64 used = generic(table);").value,
            hash);
}

TEST(CodeHash, MatchesWhatTheFirstReleaseWroteIntoPlans) {
  EXPECT_TRUE(hash_with(".global .u64 used;").matches("62a40e819b07015e"));
  EXPECT_FALSE(hash_with(".global .u64 used;").matches("0123456789abcdef"));
}

}  // namespace
}  // namespace warpwise::tests
