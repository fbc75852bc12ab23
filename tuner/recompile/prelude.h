#pragma once

namespace warpwise::tuner::recompile {

// What every translation starts with.
inline constexpr const char* kPrelude = R"(#pragma nv_diag_suppress 111, 177, 186, 514, 549, 550, 20039
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using s8 = signed char;
using s16 = short;
using s32 = int;
using s64 = long long;
template <u64 Size, int Alignment> struct alignas(Alignment) Bytes { char at[Size]; };
template <class T, int Length> struct alignas(sizeof(T) * Length) Vector { T at[Length]; };
struct Position { uint3 thread, block_size, block, grid_size; };
#ifdef __CUDACC_RTC__
using Printed = char[1];
#else
#include <cstdio>
using Printed = va_list;
extern "C" __device__ void __assertfail(const char*, const char*, unsigned, const char*, size_t);
#endif
extern "C" __device__ int vprintf(const char*, Printed);
__constant__ u32 opaque_zero;  // keeps the compiler from knowing a value
// The optimiser for older GPUs moves other inline PTX out of the condition that guards it, and a load may then fault.
#if __CUDA_ARCH__ >= 1000
#define IN_PLACE
#else
#define IN_PLACE volatile
#endif

#define HELPER static __device__ __forceinline__
HELPER u32 bits_of(float value) { return __float_as_uint(value); }
HELPER u64 bits_of(double value) { return __double_as_longlong(value); }
HELPER float float_of(u32 bits) { return __uint_as_float(bits); }
HELPER double double_of(u64 bits) { return __longlong_as_double(bits); }
HELPER char* in_global(u64 address) { return (char*)__cvta_global_to_generic(address); }
HELPER char* in_shared(u64 address) { return (char*)__cvta_shared_to_generic(address); }
HELPER u64 shared_address(const char* pointer) { return __cvta_generic_to_shared(pointer); }
HELPER u32 high_product(u32 a, u32 b) { return (u64)a * b >> 32; }
HELPER u32 high_product(s32 a, s32 b) { return (u64)((s64)a * b) >> 32; }
HELPER u64 high_product(u64 a, u64 b) { return __umul64hi(a, b); }
HELPER u64 high_product(s64 a, s64 b) { return __mul64hi(a, b); }
template <class T> HELPER T shifted_left(T a, u32 by) { return by < 8 * sizeof(T) ? T(a << by) : T(0); }
template <class T> HELPER T shifted_right(T a, u32 by) {
  return by < 8 * sizeof(T) ? T(a >> by) : a < 0 ? T(-1) : T(0);
}
// C++ leaves a division undefined where it is by 0, or overflows.
template <class T> HELPER bool is_minus_one(T b) { return T(-1) < 0 && b == T(-1); }
template <class T> HELPER T divisor(T b) { return b == 0 || is_minus_one(b) ? T(1) : b; }
template <class T> HELPER T quotient_of(T a, T b) {
  const T quotient = a / divisor(b);
  return b == 0 ? T(-1) : is_minus_one(b) ? T(0 - (u64)a) : quotient;
}
template <class T> HELPER T remainder_of(T a, T b) {
  const T rest = a % divisor(b);
  return b == 0 ? T(-1) : rest;
}
)";

}  // namespace warpwise::tuner::recompile
