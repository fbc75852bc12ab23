#pragma once

#include <ucontext.h>
#include <x86intrin.h>

#include <array>
#include <cstdint>

// All that the library knows of the processor and of its calling convention. A port needs another such file.
namespace warpwise::inject::arch {

// The version of the C library's own dlsym.
inline constexpr const char* kDlsymVersion = "GLIBC_2.2.5";

// A counter that runs at a steady rate and is cheaper to read than a clock.
[[gnu::always_inline]] inline uint64_t ticks() { return __rdtsc(); }

// Where a call keeps its return address, given the caller's stack pointer at that call.
constexpr uintptr_t return_address_slot(uintptr_t caller_stack_pointer) {
  return caller_stack_pointer - sizeof(void*);
}

// The instruction at which a signal has stopped a thread.
inline uintptr_t instruction_of(const ucontext_t& context) { return context.uc_mcontext.gregs[REG_RIP]; }

// Six words are passed in registers. After six such parameters, one of this type stands for all that a caller
// has put on the stack: further words, and any large structure that it passes by value.
struct StackArguments {
  std::array<void*, 10> words;
};

extern "C" void warpwise_call_on_stack(void* argument, void (*work)(void*), char* top);

}  // namespace warpwise::inject::arch

// The parameters of these macros are string literals.
#define WARPWISE_ASSEMBLY_FUNCTION(symbol, body)                                               \
  asm(".pushsection .text\n.globl " symbol "\n.type " symbol ", @function\n" symbol ":\n" body \
      "\n.size " symbol ", .-" symbol "\n.popsection");

// Exports a function that jumps to the address in the variable `target`.
#define WARPWISE_EXPORT_JUMP(symbol, target) \
  WARPWISE_ASSEMBLY_FUNCTION(symbol, "endbr64\njmp *" target "(%rip)")

// Exports a function of two parameters that calls `choose` with both and with its return address, and then
// jumps to the function that `choose` has returned.
// clang-format off
#define WARPWISE_EXPORT_CHOSEN_JUMP(symbol, choose) WARPWISE_ASSEMBLY_FUNCTION(symbol, \
    ".cfi_startproc\n"                                                                 \
    "endbr64\n"                                                                        \
    "mov (%rsp), %rdx\n"                                                               \
    "sub $24, %rsp\n"                                                                  \
    ".cfi_adjust_cfa_offset 24\n"                                                      \
    "mov %rdi, (%rsp)\n"                                                               \
    "mov %rsi, 8(%rsp)\n"                                                              \
    "call " choose "\n"                                                                \
    "mov (%rsp), %rdi\n"                                                               \
    "mov 8(%rsp), %rsi\n"                                                              \
    "add $24, %rsp\n"                                                                  \
    ".cfi_adjust_cfa_offset -24\n"                                                     \
    "jmp *%rax\n"                                                                      \
    ".cfi_endproc")
// clang-format on
