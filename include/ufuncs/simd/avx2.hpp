// The vocabulary on AVX2.
#pragma once

#include <immintrin.h>

#include "scalar.hpp"

namespace {

constexpr ptrdiff_t vector_bytes = 32;

template <class U> struct Vec {
    __m256i raw;

    static Vec splat(U value) {
        if constexpr (bits<U> == 8) return {_mm256_set1_epi8(char(value))};
        else if constexpr (bits<U> == 16) return {_mm256_set1_epi16(short(value))};
        else if constexpr (bits<U> == 32) return {_mm256_set1_epi32(int(value))};
        else return {_mm256_set1_epi64x(std::int64_t(value))};
    }
    static Vec load(const char *from) { return {_mm256_loadu_si256((const __m256i *)from)}; }
    void store(char *to) const { _mm256_storeu_si256((__m256i *)to, raw); }
};
using V8 = Vec<u8>;
using V16 = Vec<u16>;
using V32 = Vec<u32>;
using V64 = Vec<u64>;

inline void prefetch(const char *from, ptrdiff_t ahead) {
    _mm_prefetch((const char *)(std::uintptr_t(from) + ahead), _MM_HINT_T0);
}

template <class To, class U> Vec<To> as(Vec<U> a) { return {a.raw}; }
template <class U> Vec<U> operator&(Vec<U> a, Vec<U> b) { return {_mm256_and_si256(a.raw, b.raw)}; }
template <class U> Vec<U> operator|(Vec<U> a, Vec<U> b) { return {_mm256_or_si256(a.raw, b.raw)}; }
template <class U> Vec<U> operator^(Vec<U> a, Vec<U> b) { return {_mm256_xor_si256(a.raw, b.raw)}; }
template <class U> Vec<U> and_not(Vec<U> a, Vec<U> b) {
    return {_mm256_andnot_si256(b.raw, a.raw)};
}
template <class U> bool any(Vec<U> a) { return !_mm256_testz_si256(a.raw, a.raw); }

inline V8 operator+(V8 a, V8 b) { return {_mm256_add_epi8(a.raw, b.raw)}; }
inline V16 operator+(V16 a, V16 b) { return {_mm256_add_epi16(a.raw, b.raw)}; }
inline V32 operator+(V32 a, V32 b) { return {_mm256_add_epi32(a.raw, b.raw)}; }
inline V64 operator+(V64 a, V64 b) { return {_mm256_add_epi64(a.raw, b.raw)}; }
inline V8 operator-(V8 a, V8 b) { return {_mm256_sub_epi8(a.raw, b.raw)}; }
inline V16 operator-(V16 a, V16 b) { return {_mm256_sub_epi16(a.raw, b.raw)}; }
inline V32 operator-(V32 a, V32 b) { return {_mm256_sub_epi32(a.raw, b.raw)}; }
inline V64 operator-(V64 a, V64 b) { return {_mm256_sub_epi64(a.raw, b.raw)}; }

inline V8 equal(V8 a, V8 b) { return {_mm256_cmpeq_epi8(a.raw, b.raw)}; }
inline V16 equal(V16 a, V16 b) { return {_mm256_cmpeq_epi16(a.raw, b.raw)}; }
inline V32 equal(V32 a, V32 b) { return {_mm256_cmpeq_epi32(a.raw, b.raw)}; }
inline V64 equal(V64 a, V64 b) { return {_mm256_cmpeq_epi64(a.raw, b.raw)}; }
inline V8 less_signed(V8 a, V8 b) { return {_mm256_cmpgt_epi8(b.raw, a.raw)}; }
inline V16 less_signed(V16 a, V16 b) { return {_mm256_cmpgt_epi16(b.raw, a.raw)}; }
inline V32 less_signed(V32 a, V32 b) { return {_mm256_cmpgt_epi32(b.raw, a.raw)}; }
inline V64 less_signed(V64 a, V64 b) { return {_mm256_cmpgt_epi64(b.raw, a.raw)}; }

inline V16 operator<<(V16 a, int n) { return {_mm256_slli_epi16(a.raw, n)}; }
inline V32 operator<<(V32 a, int n) { return {_mm256_slli_epi32(a.raw, n)}; }
inline V64 operator<<(V64 a, int n) { return {_mm256_slli_epi64(a.raw, n)}; }
inline V16 operator>>(V16 a, int n) { return {_mm256_srli_epi16(a.raw, n)}; }
inline V32 operator>>(V32 a, int n) { return {_mm256_srli_epi32(a.raw, n)}; }
inline V64 operator>>(V64 a, int n) { return {_mm256_srli_epi64(a.raw, n)}; }

inline V16 operator*(V16 a, V16 b) { return {_mm256_mullo_epi16(a.raw, b.raw)}; }
inline V32 operator*(V32 a, V32 b) { return {_mm256_mullo_epi32(a.raw, b.raw)}; }
inline V16 mul_high(V16 a, V16 b) { return {_mm256_mulhi_epu16(a.raw, b.raw)}; }
inline V64 mul_low_halves(V64 a, V64 b) { return {_mm256_mul_epu32(a.raw, b.raw)}; }
inline V64 join_halves(V64 low, V64 high) { return {_mm256_blend_epi32(low.raw, high.raw, 0xAA)}; }

struct Floats {
    __m256 raw;
};
inline Floats signed_to_floats(V32 a) { return {_mm256_cvtepi32_ps(a.raw)}; }
inline Floats operator/(Floats a, Floats b) { return {_mm256_div_ps(a.raw, b.raw)}; }
inline V32 truncate_to_signed(Floats a) { return {_mm256_cvttps_epi32(a.raw)}; }
inline V32 floor_to_signed(Floats a) { return truncate_to_signed({_mm256_floor_ps(a.raw)}); }

struct Doubles {
    __m256d raw;
    static Doubles splat(double value) { return {_mm256_set1_pd(value)}; }
};
inline Doubles from_bits(V64 a) { return {_mm256_castsi256_pd(a.raw)}; }
inline V64 to_bits(Doubles a) { return {_mm256_castpd_si256(a.raw)}; }
inline Doubles operator+(Doubles a, Doubles b) { return {_mm256_add_pd(a.raw, b.raw)}; }
inline Doubles operator-(Doubles a, Doubles b) { return {_mm256_sub_pd(a.raw, b.raw)}; }
inline Doubles operator*(Doubles a, Doubles b) { return {_mm256_mul_pd(a.raw, b.raw)}; }
inline Doubles operator/(Doubles a, Doubles b) { return {_mm256_div_pd(a.raw, b.raw)}; }
inline Doubles floor(Doubles a) { return {_mm256_floor_pd(a.raw)}; }

// AVX2 cannot convert 64-bit integers. An offset of 1.5 * 2^52 makes a small one a double's bits.
inline Doubles small_to_doubles(V64 a) {
    return from_bits(a + V64::splat(bits_of_2_52 + small_limit)) - Doubles::splat(0x1.8p52);
}
inline V64 whole_to_small(Doubles a) {
    return to_bits(a + Doubles::splat(0x1.8p52)) - V64::splat(bits_of_2_52 + small_limit);
}
inline V64 floor_to_small(Doubles a) { return whole_to_small(floor(a)); }

// Any unsigned value, a half at a time. Only the last addition rounds.
inline Doubles to_doubles(V64 a) {
    const V64 bits_of_2_84 = V64::splat(0x4530000000000000);
    const Doubles high = from_bits((a >> 32) | bits_of_2_84) - Doubles::splat(0x1p84 + 0x1p52);
    return high + from_bits(join_halves(a, V64::splat(bits_of_2_52)));
}

// result[i] = a[index[i]]. A byte shuffle stays within its 16-byte half, so each half is shuffled
// for itself and for the other; an index with its top bit set gives zero.
class Permutation {
    V8 same_half_, other_half_;

public:
    Permutation() = default;
    explicit Permutation(V8 index) {
        const V8 half = V8::splat(16), upper = {_mm256_set_epi64x(-1, -1, 0, 0)};
        const V8 crosses = equal((index ^ upper) & half, half);
        same_half_ = index | crosses;
        other_half_ = index | (crosses ^ V8::splat(0xFF));
    }
    V8 operator()(V8 a) const {
        const __m256i swapped = _mm256_permute2x128_si256(a.raw, a.raw, 1);
        return V8{_mm256_shuffle_epi8(a.raw, same_half_.raw)} |
               V8{_mm256_shuffle_epi8(swapped, other_half_.raw)};
    }
};

}  // namespace
