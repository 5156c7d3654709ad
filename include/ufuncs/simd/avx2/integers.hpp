// The register and its integer verbs on AVX2.
#pragma once

#include <immintrin.h>

#include "../scalar/widths.hpp"

namespace {

constexpr ptrdiff_t vector_bytes = 32;
constexpr int narrowest_shift_each = 32;

template <class T> struct Vec {
    using Lane = T;
    __m256i raw;

    static UF_INLINE Vec splat(T value) {
        if constexpr (std::is_same_v<T, float>) return {_mm256_castps_si256(_mm256_set1_ps(value))};
        else if constexpr (std::is_same_v<T, double>)
            return {_mm256_castpd_si256(_mm256_set1_pd(value))};
        else if constexpr (bits<T> == 8) return {_mm256_set1_epi8(char(value))};
        else if constexpr (bits<T> == 16) return {_mm256_set1_epi16(short(value))};
        else if constexpr (bits<T> == 32) return {_mm256_set1_epi32(int(value))};
        else return {_mm256_set1_epi64x(std::int64_t(value))};
    }
    static UF_INLINE Vec load(const char *from) {
        return {_mm256_loadu_si256((const __m256i *)from)};
    }
    UF_INLINE void store(char *to) const { _mm256_storeu_si256((__m256i *)to, raw); }
    UF_INLINE void stream(char *to) const { _mm256_stream_si256((__m256i *)to, raw); }
};
using V8 = Vec<u8>;
using V16 = Vec<u16>;
using V32 = Vec<u32>;
using V64 = Vec<u64>;

UF_INLINE void end_streaming() { _mm_sfence(); }
UF_INLINE void prefetch(const char *from, ptrdiff_t ahead) {
    _mm_prefetch((const char *)(std::uintptr_t(from) + ahead), _MM_HINT_T0);
}

template <class To, class T> UF_INLINE Vec<To> as(Vec<T> a) { return {a.raw}; }
template <class U> UF_INLINE Vec<U> operator&(Vec<U> a, Vec<U> b) {
    return {_mm256_and_si256(a.raw, b.raw)};
}
template <class U> UF_INLINE Vec<U> operator|(Vec<U> a, Vec<U> b) {
    return {_mm256_or_si256(a.raw, b.raw)};
}
template <class U> UF_INLINE Vec<U> operator^(Vec<U> a, Vec<U> b) {
    return {_mm256_xor_si256(a.raw, b.raw)};
}
template <class U> UF_INLINE Vec<U> and_not(Vec<U> a, Vec<U> b) {
    return {_mm256_andnot_si256(b.raw, a.raw)};
}
template <class U> UF_INLINE bool any(Vec<U> a) { return !_mm256_testz_si256(a.raw, a.raw); }
UF_INLINE u32 mask_bits(V64 mask) { return u32(_mm256_movemask_pd(_mm256_castsi256_pd(mask.raw))); }
template <class T> UF_INLINE Vec<T> select(Vec<Bits<T>> mask, Vec<T> yes, Vec<T> no) {
    return {_mm256_blendv_epi8(no.raw, yes.raw, mask.raw)};
}
UF_INLINE V32 join_halves(V32 low, V32 high) {
    return {_mm256_blend_epi16(low.raw, high.raw, 0xAA)};
}
UF_INLINE V64 join_halves(V64 low, V64 high) {
    return {_mm256_blend_epi32(low.raw, high.raw, 0xAA)};
}

UF_INLINE V8 operator+(V8 a, V8 b) { return {_mm256_add_epi8(a.raw, b.raw)}; }
UF_INLINE V16 operator+(V16 a, V16 b) { return {_mm256_add_epi16(a.raw, b.raw)}; }
UF_INLINE V32 operator+(V32 a, V32 b) { return {_mm256_add_epi32(a.raw, b.raw)}; }
UF_INLINE V64 operator+(V64 a, V64 b) { return {_mm256_add_epi64(a.raw, b.raw)}; }
UF_INLINE V8 operator-(V8 a, V8 b) { return {_mm256_sub_epi8(a.raw, b.raw)}; }
UF_INLINE V16 operator-(V16 a, V16 b) { return {_mm256_sub_epi16(a.raw, b.raw)}; }
UF_INLINE V32 operator-(V32 a, V32 b) { return {_mm256_sub_epi32(a.raw, b.raw)}; }
UF_INLINE V64 operator-(V64 a, V64 b) { return {_mm256_sub_epi64(a.raw, b.raw)}; }

UF_INLINE V8 equal(V8 a, V8 b) { return {_mm256_cmpeq_epi8(a.raw, b.raw)}; }
UF_INLINE V16 equal(V16 a, V16 b) { return {_mm256_cmpeq_epi16(a.raw, b.raw)}; }
UF_INLINE V32 equal(V32 a, V32 b) { return {_mm256_cmpeq_epi32(a.raw, b.raw)}; }
UF_INLINE V64 equal(V64 a, V64 b) { return {_mm256_cmpeq_epi64(a.raw, b.raw)}; }
UF_INLINE V8 less_signed(V8 a, V8 b) { return {_mm256_cmpgt_epi8(b.raw, a.raw)}; }
UF_INLINE V16 less_signed(V16 a, V16 b) { return {_mm256_cmpgt_epi16(b.raw, a.raw)}; }
UF_INLINE V32 less_signed(V32 a, V32 b) { return {_mm256_cmpgt_epi32(b.raw, a.raw)}; }
UF_INLINE V64 less_signed(V64 a, V64 b) { return {_mm256_cmpgt_epi64(b.raw, a.raw)}; }

UF_INLINE V8 min_signed(V8 a, V8 b) { return {_mm256_min_epi8(a.raw, b.raw)}; }
UF_INLINE V16 min_signed(V16 a, V16 b) { return {_mm256_min_epi16(a.raw, b.raw)}; }
UF_INLINE V32 min_signed(V32 a, V32 b) { return {_mm256_min_epi32(a.raw, b.raw)}; }
UF_INLINE V8 max_signed(V8 a, V8 b) { return {_mm256_max_epi8(a.raw, b.raw)}; }
UF_INLINE V16 max_signed(V16 a, V16 b) { return {_mm256_max_epi16(a.raw, b.raw)}; }
UF_INLINE V32 max_signed(V32 a, V32 b) { return {_mm256_max_epi32(a.raw, b.raw)}; }
UF_INLINE V8 min_unsigned(V8 a, V8 b) { return {_mm256_min_epu8(a.raw, b.raw)}; }
UF_INLINE V16 min_unsigned(V16 a, V16 b) { return {_mm256_min_epu16(a.raw, b.raw)}; }
UF_INLINE V32 min_unsigned(V32 a, V32 b) { return {_mm256_min_epu32(a.raw, b.raw)}; }
UF_INLINE V8 max_unsigned(V8 a, V8 b) { return {_mm256_max_epu8(a.raw, b.raw)}; }
UF_INLINE V16 max_unsigned(V16 a, V16 b) { return {_mm256_max_epu16(a.raw, b.raw)}; }
UF_INLINE V32 max_unsigned(V32 a, V32 b) { return {_mm256_max_epu32(a.raw, b.raw)}; }
UF_INLINE V8 abs_signed(V8 a) { return {_mm256_abs_epi8(a.raw)}; }
UF_INLINE V16 abs_signed(V16 a) { return {_mm256_abs_epi16(a.raw)}; }
UF_INLINE V32 abs_signed(V32 a) { return {_mm256_abs_epi32(a.raw)}; }

UF_INLINE V32 shift_left_each(V32 a, V32 counts) { return {_mm256_sllv_epi32(a.raw, counts.raw)}; }
UF_INLINE V64 shift_left_each(V64 a, V64 counts) { return {_mm256_sllv_epi64(a.raw, counts.raw)}; }
UF_INLINE V32 shift_right_each(V32 a, V32 counts) { return {_mm256_srlv_epi32(a.raw, counts.raw)}; }
UF_INLINE V64 shift_right_each(V64 a, V64 counts) { return {_mm256_srlv_epi64(a.raw, counts.raw)}; }
UF_INLINE V32 shift_right_signed_each(V32 a, V32 counts) {
    return {_mm256_srav_epi32(a.raw, counts.raw)};
}

UF_INLINE V16 operator<<(V16 a, int n) { return {_mm256_slli_epi16(a.raw, n)}; }
UF_INLINE V16 operator>>(V16 a, int n) { return {_mm256_srli_epi16(a.raw, n)}; }
UF_INLINE V16 shift_right_signed(V16 a, int n) { return {_mm256_srai_epi16(a.raw, n)}; }

// On Intel cores one count in a register costs two micro-operations, and a count a lane costs one.
UF_INLINE V32 operator<<(V32 a, int n) {
    return UF_MAY_BE_CONSTANT(n) ? V32{_mm256_slli_epi32(a.raw, n)}
                                 : shift_left_each(a, V32::splat(u32(n)));
}
UF_INLINE V64 operator<<(V64 a, int n) {
    return UF_MAY_BE_CONSTANT(n) ? V64{_mm256_slli_epi64(a.raw, n)}
                                 : shift_left_each(a, V64::splat(u64(n)));
}
UF_INLINE V32 operator>>(V32 a, int n) {
    return UF_MAY_BE_CONSTANT(n) ? V32{_mm256_srli_epi32(a.raw, n)}
                                 : shift_right_each(a, V32::splat(u32(n)));
}
UF_INLINE V64 operator>>(V64 a, int n) {
    return UF_MAY_BE_CONSTANT(n) ? V64{_mm256_srli_epi64(a.raw, n)}
                                 : shift_right_each(a, V64::splat(u64(n)));
}
UF_INLINE V32 shift_right_signed(V32 a, int n) {
    return UF_MAY_BE_CONSTANT(n) ? V32{_mm256_srai_epi32(a.raw, n)}
                                 : shift_right_signed_each(a, V32::splat(u32(n)));
}

UF_INLINE V16 operator*(V16 a, V16 b) { return {_mm256_mullo_epi16(a.raw, b.raw)}; }
UF_INLINE V32 operator*(V32 a, V32 b) { return {_mm256_mullo_epi32(a.raw, b.raw)}; }
UF_INLINE V16 mul_high(V16 a, V16 b) { return {_mm256_mulhi_epu16(a.raw, b.raw)}; }
// Shuffles move the halves, since on Intel cores shifts and multiplies share their two ports.
UF_INLINE V32 mul_high(V32 a, V32 b) {
#ifdef __GNUC__
    __asm__("" : "+x"(a.raw));  // or GCC loads it twice, and half of unaligned loads span two lines
#endif
    const __m256i even = _mm256_mul_epu32(a.raw, b.raw);
    const __m256i odd =
        _mm256_mul_epu32(_mm256_shuffle_epi32(a.raw, 0xF5), _mm256_shuffle_epi32(b.raw, 0xF5));
    return {_mm256_blend_epi32(_mm256_shuffle_epi32(even, 0xF5), odd, 0xAA)};
}
UF_INLINE V64 mul_low_halves(V64 a, V64 b) { return {_mm256_mul_epu32(a.raw, b.raw)}; }
UF_INLINE V64 mul_signed_low_halves(V64 a, V64 b) { return {_mm256_mul_epi32(a.raw, b.raw)}; }
// This adds the product of the high halves too, but that of b is zero.
UF_INLINE V32 mul_int16_by_uint15(V32 a, V32 b) { return {_mm256_madd_epi16(a.raw, b.raw)}; }

}  // namespace
