// The vocabulary on one lane. It is the whole scalar target, and every other target uses it for
// short and overlapping calls.
//
// Lanes are unsigned, so all arithmetic wraps; an algorithm knows whether they stand for signed
// values. A comparison gives a mask: all ones or all zeros in each lane.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#if defined(_MSC_VER) && !defined(__clang__)
#define UF_INLINE __forceinline
#define UF_NOINLINE __declspec(noinline)
#define UF_INLINE_LAMBDA
#define UF_KEEP_LOOP
#define UF_UNROLL
#define UF_UNLIKELY(condition) (condition)
#else
#define UF_INLINE inline __attribute__((always_inline))
#define UF_NOINLINE __attribute__((noinline))
#define UF_INLINE_LAMBDA __attribute__((always_inline))
#define UF_KEEP_LOOP _Pragma("GCC unroll 1")
#define UF_UNROLL _Pragma("GCC unroll 4")
#define UF_UNLIKELY(condition) __builtin_expect(condition, false)
#endif

// Everything has internal linkage: otherwise the linker could keep one target's copy of an inline
// function for all of them. For the same reason no function of namespace std is called.
namespace {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

template <class U> constexpr int bits = 8 * sizeof(U);
template <class U> constexpr U all_ones = U(~U(0));
template <class U> constexpr U sign_bit = U(U(1) << (bits<U> - 1));

// From 2^52 to 2^53 doubles are 1 apart, so there a double's low bits are an integer.
constexpr u64 bits_of_2_52 = 0x4330000000000000;
// Signed values of at most this magnitude are "small": every target converts them exactly.
constexpr u64 small_limit = u64(1) << 51;

template <class T> constexpr T smaller(T a, T b) { return a < b ? a : b; }
template <class T> constexpr T magnitude(T x) { return x < 0 ? -x : x; }

template <class U> struct One {
    U raw;

    static One splat(U value) { return {value}; }
    static One load(const char *from) {
        One x;
        std::memcpy(&x.raw, from, sizeof(U));
        return x;
    }
    void store(char *to) const { std::memcpy(to, &raw, sizeof(U)); }
};

template <class U> One<U> operator+(One<U> a, One<U> b) { return {U(a.raw + b.raw)}; }
template <class U> One<U> operator-(One<U> a, One<U> b) { return {U(a.raw - b.raw)}; }
template <class U> One<U> operator*(One<U> a, One<U> b) { return {U(1u * a.raw * b.raw)}; }
template <class U> One<U> operator&(One<U> a, One<U> b) { return {U(a.raw & b.raw)}; }
template <class U> One<U> operator|(One<U> a, One<U> b) { return {U(a.raw | b.raw)}; }
template <class U> One<U> operator^(One<U> a, One<U> b) { return {U(a.raw ^ b.raw)}; }
template <class U> One<U> operator>>(One<U> a, int n) { return {U(a.raw >> n)}; }
template <class U> One<U> and_not(One<U> a, One<U> b) { return {U(a.raw & ~b.raw)}; }
template <class U> bool any(One<U> a) { return a.raw != 0; }

template <class U> One<U> equal(One<U> a, One<U> b) { return {U(U(0) - U(a.raw == b.raw))}; }
template <class U> One<U> less_signed(One<U> a, One<U> b) {
    using Signed = std::make_signed_t<U>;
    return {U(U(0) - U(Signed(a.raw) < Signed(b.raw)))};
}

// The high half of a 64-bit product from four 32-bit ones. No sum wraps: each is at most
// (2^32 - 1)^2 + 2^32 - 1.
template <class V> UF_INLINE V mul_high_by_halves(V a, V b) {
    const V a_high = a >> 32, b_high = b >> 32;
    const V first = mul_low_halves(a_high, b) + (mul_low_halves(a, b) >> 32);
    const V second = mul_low_halves(a, b_high) + (first & V::splat(all_ones<u32>));
    return mul_low_halves(a_high, b_high) + (first >> 32) + (second >> 32);
}

inline One<u64> mul_low_halves(One<u64> a, One<u64> b) { return {u64(u32(a.raw)) * u32(b.raw)}; }

template <class U> One<U> mul_high(One<U> a, One<U> b) {
    return {U(u64(a.raw) * b.raw >> bits<U>)};
}
inline One<u64> mul_high(One<u64> a, One<u64> b) {
#ifdef __SIZEOF_INT128__
    return {u64(__uint128_t(a.raw) * b.raw >> 64)};
#else
    return mul_high_by_halves(a, b);
#endif
}

// a * fraction / 2^16, rounded down.
inline One<u8> scale_bytes(One<u8> a, u16 fraction) { return {u8(u32(a.raw) * fraction >> 16)}; }

}  // namespace
