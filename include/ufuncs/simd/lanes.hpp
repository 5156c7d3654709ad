// Lane types, their facts, and the compiler hints that every target uses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#if defined(_MSC_VER) && !defined(__clang__)
// Before Visual Studio 2022 it fuses a product with a sum, even under /fp:precise.
#pragma fp_contract(off)
#define UF_INLINE __forceinline
#define UF_NOINLINE __declspec(noinline)
#define UF_INLINE_LAMBDA
#define UF_KEEP_LOOP
#define UF_UNROLL
#define UF_UNROLL_ALL
#define UF_UNLIKELY(condition) (condition)
#define UF_MAY_BE_CONSTANT(value) true
#define UF_HIDE_VALUE(variable)
#define UF_KEEP_ORDER
#else
#define UF_INLINE inline __attribute__((always_inline))
#define UF_NOINLINE __attribute__((noinline))
#define UF_INLINE_LAMBDA __attribute__((always_inline))
#define UF_KEEP_LOOP _Pragma("GCC unroll 1")
#define UF_UNROLL _Pragma("GCC unroll 4")
#define UF_UNROLL_ALL _Pragma("GCC unroll 16")
#define UF_UNLIKELY(condition) __builtin_expect(condition, false)
#define UF_MAY_BE_CONSTANT(value) __builtin_constant_p(value)
#define UF_HIDE_VALUE(variable) __asm__("" : "+r"(variable))
#define UF_KEEP_ORDER __asm__ volatile("" ::: "memory")  // of the loads and stores on either side
#endif

// Everything has internal linkage: otherwise the linker could keep one target's copy of an inline
// function for all of them. For the same reason no function of namespace std is called.
namespace {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

template <int bytes> struct UnsignedOfSize {};
template <> struct UnsignedOfSize<1> { using Type = u8; };
template <> struct UnsignedOfSize<2> { using Type = u16; };
template <> struct UnsignedOfSize<4> { using Type = u32; };
template <> struct UnsignedOfSize<8> { using Type = u64; };

template <class T> using Bits = typename UnsignedOfSize<sizeof(T)>::Type;
template <class T> using HalfBits = typename UnsignedOfSize<sizeof(T) / 2>::Type;
template <class T> using TwiceBits = typename UnsignedOfSize<sizeof(T) * 2>::Type;

template <class T> constexpr int bits = 8 * sizeof(T);
template <class T> constexpr Bits<T> all_ones = Bits<T>(~u64(0));
template <class T> constexpr Bits<T> sign_bit = Bits<T>(u64(1) << (bits<T> - 1));

// From 2^52 to 2^53 doubles are 1 apart, so there a double's low bits are an integer.
constexpr u64 bits_of_2_52 = 0x4330000000000000;
// An "int52" is a signed value of at most this magnitude: every target converts it cheaply.
constexpr u64 int52_limit = u64(1) << 51;

// Every target shuffles cheaply within each "segment" of this many bytes of a register.
constexpr int segment = 16;

template <class T> constexpr T smaller(T a, T b) { return a < b ? a : b; }
template <class T> constexpr T magnitude(T x) { return x < 0 ? -x : x; }

}  // namespace
