// The register and its integer verbs on AVX-512 F, BW, DQ and VL: Skylake-X, Zen 4 and later. Only
// shuffles.hpp and widths.hpp differ with VBMI.
#pragma once

// GCC 12 warns of the deliberately undefined vectors inside its own intrinsics.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#include <immintrin.h>
#pragma GCC diagnostic pop
#else
#include <immintrin.h>
#endif

#include "../scalar/widths.hpp"

namespace {

constexpr ptrdiff_t vector_bytes = 64;
constexpr int narrowest_shift_each = 16;

template <class T> struct Vec {
    using Lane = T;
    __m512i raw;

    static UF_INLINE Vec splat(T value) {
        if constexpr (std::is_same_v<T, float>) return {_mm512_castps_si512(_mm512_set1_ps(value))};
        else if constexpr (std::is_same_v<T, double>)
            return {_mm512_castpd_si512(_mm512_set1_pd(value))};
        else if constexpr (bits<T> == 8) return {_mm512_set1_epi8(char(value))};
        else if constexpr (bits<T> == 16) return {_mm512_set1_epi16(short(value))};
        else if constexpr (bits<T> == 32) return {_mm512_set1_epi32(int(value))};
        else return {_mm512_set1_epi64(std::int64_t(value))};
    }
    static UF_INLINE Vec load(const char *from) {
        return {_mm512_loadu_si512((const __m512i *)from)};
    }
    UF_INLINE void store(char *to) const { _mm512_storeu_si512((__m512i *)to, raw); }
    UF_INLINE void stream(char *to) const { _mm512_stream_si512((__m512i *)to, raw); }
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
    return {_mm512_and_si512(a.raw, b.raw)};
}
template <class U> UF_INLINE Vec<U> operator|(Vec<U> a, Vec<U> b) {
    return {_mm512_or_si512(a.raw, b.raw)};
}
template <class U> UF_INLINE Vec<U> operator^(Vec<U> a, Vec<U> b) {
    return {_mm512_xor_si512(a.raw, b.raw)};
}
template <class U> UF_INLINE Vec<U> and_not(Vec<U> a, Vec<U> b) {
    return {_mm512_andnot_si512(b.raw, a.raw)};
}
template <class U> UF_INLINE bool any(Vec<U> a) {
    return _mm512_test_epi64_mask(a.raw, a.raw) != 0;
}
UF_INLINE u32 mask_bits(V64 mask) { return _mm512_movepi64_mask(mask.raw); }
template <class T> UF_INLINE Vec<T> select(Vec<Bits<T>> mask, Vec<T> yes, Vec<T> no) {
    return {_mm512_ternarylogic_epi32(mask.raw, yes.raw, no.raw, 0xCA)};
}
UF_INLINE bool any_zero(V8 a) { return _mm512_testn_epi8_mask(a.raw, a.raw) != 0; }
UF_INLINE bool any_zero(V16 a) { return _mm512_testn_epi16_mask(a.raw, a.raw) != 0; }
UF_INLINE bool any_zero(V32 a) { return _mm512_testn_epi32_mask(a.raw, a.raw) != 0; }
UF_INLINE bool any_zero(V64 a) { return _mm512_testn_epi64_mask(a.raw, a.raw) != 0; }
UF_INLINE V64 join_halves(V64 low, V64 high) {
    return {_mm512_mask_blend_epi32(0xAAAA, low.raw, high.raw)};
}

UF_INLINE V8 operator+(V8 a, V8 b) { return {_mm512_add_epi8(a.raw, b.raw)}; }
UF_INLINE V16 operator+(V16 a, V16 b) { return {_mm512_add_epi16(a.raw, b.raw)}; }
UF_INLINE V32 operator+(V32 a, V32 b) { return {_mm512_add_epi32(a.raw, b.raw)}; }
UF_INLINE V64 operator+(V64 a, V64 b) { return {_mm512_add_epi64(a.raw, b.raw)}; }
UF_INLINE V8 operator-(V8 a, V8 b) { return {_mm512_sub_epi8(a.raw, b.raw)}; }
UF_INLINE V16 operator-(V16 a, V16 b) { return {_mm512_sub_epi16(a.raw, b.raw)}; }
UF_INLINE V32 operator-(V32 a, V32 b) { return {_mm512_sub_epi32(a.raw, b.raw)}; }
UF_INLINE V64 operator-(V64 a, V64 b) { return {_mm512_sub_epi64(a.raw, b.raw)}; }

UF_INLINE V8 equal(V8 a, V8 b) { return {_mm512_movm_epi8(_mm512_cmpeq_epi8_mask(a.raw, b.raw))}; }
UF_INLINE V16 equal(V16 a, V16 b) {
    return {_mm512_movm_epi16(_mm512_cmpeq_epi16_mask(a.raw, b.raw))};
}
UF_INLINE V32 equal(V32 a, V32 b) {
    return {_mm512_movm_epi32(_mm512_cmpeq_epi32_mask(a.raw, b.raw))};
}
UF_INLINE V64 equal(V64 a, V64 b) {
    return {_mm512_movm_epi64(_mm512_cmpeq_epi64_mask(a.raw, b.raw))};
}
UF_INLINE V8 less_signed(V8 a, V8 b) {
    return {_mm512_movm_epi8(_mm512_cmplt_epi8_mask(a.raw, b.raw))};
}
UF_INLINE V16 less_signed(V16 a, V16 b) {
    return {_mm512_movm_epi16(_mm512_cmplt_epi16_mask(a.raw, b.raw))};
}
UF_INLINE V32 less_signed(V32 a, V32 b) {
    return {_mm512_movm_epi32(_mm512_cmplt_epi32_mask(a.raw, b.raw))};
}
UF_INLINE V64 less_signed(V64 a, V64 b) {
    return {_mm512_movm_epi64(_mm512_cmplt_epi64_mask(a.raw, b.raw))};
}
UF_INLINE V8 less_unsigned(V8 a, V8 b) {
    return {_mm512_movm_epi8(_mm512_cmplt_epu8_mask(a.raw, b.raw))};
}
UF_INLINE V16 less_unsigned(V16 a, V16 b) {
    return {_mm512_movm_epi16(_mm512_cmplt_epu16_mask(a.raw, b.raw))};
}
UF_INLINE V32 less_unsigned(V32 a, V32 b) {
    return {_mm512_movm_epi32(_mm512_cmplt_epu32_mask(a.raw, b.raw))};
}
UF_INLINE V64 less_unsigned(V64 a, V64 b) {
    return {_mm512_movm_epi64(_mm512_cmplt_epu64_mask(a.raw, b.raw))};
}

UF_INLINE V8 min_signed(V8 a, V8 b) { return {_mm512_min_epi8(a.raw, b.raw)}; }
UF_INLINE V16 min_signed(V16 a, V16 b) { return {_mm512_min_epi16(a.raw, b.raw)}; }
UF_INLINE V32 min_signed(V32 a, V32 b) { return {_mm512_min_epi32(a.raw, b.raw)}; }
UF_INLINE V64 min_signed(V64 a, V64 b) { return {_mm512_min_epi64(a.raw, b.raw)}; }
UF_INLINE V8 max_signed(V8 a, V8 b) { return {_mm512_max_epi8(a.raw, b.raw)}; }
UF_INLINE V16 max_signed(V16 a, V16 b) { return {_mm512_max_epi16(a.raw, b.raw)}; }
UF_INLINE V32 max_signed(V32 a, V32 b) { return {_mm512_max_epi32(a.raw, b.raw)}; }
UF_INLINE V64 max_signed(V64 a, V64 b) { return {_mm512_max_epi64(a.raw, b.raw)}; }
UF_INLINE V8 min_unsigned(V8 a, V8 b) { return {_mm512_min_epu8(a.raw, b.raw)}; }
UF_INLINE V16 min_unsigned(V16 a, V16 b) { return {_mm512_min_epu16(a.raw, b.raw)}; }
UF_INLINE V32 min_unsigned(V32 a, V32 b) { return {_mm512_min_epu32(a.raw, b.raw)}; }
UF_INLINE V64 min_unsigned(V64 a, V64 b) { return {_mm512_min_epu64(a.raw, b.raw)}; }
UF_INLINE V8 max_unsigned(V8 a, V8 b) { return {_mm512_max_epu8(a.raw, b.raw)}; }
UF_INLINE V16 max_unsigned(V16 a, V16 b) { return {_mm512_max_epu16(a.raw, b.raw)}; }
UF_INLINE V32 max_unsigned(V32 a, V32 b) { return {_mm512_max_epu32(a.raw, b.raw)}; }
UF_INLINE V64 max_unsigned(V64 a, V64 b) { return {_mm512_max_epu64(a.raw, b.raw)}; }
UF_INLINE V8 abs_signed(V8 a) { return {_mm512_abs_epi8(a.raw)}; }
UF_INLINE V16 abs_signed(V16 a) { return {_mm512_abs_epi16(a.raw)}; }
UF_INLINE V32 abs_signed(V32 a) { return {_mm512_abs_epi32(a.raw)}; }
UF_INLINE V64 abs_signed(V64 a) { return {_mm512_abs_epi64(a.raw)}; }

UF_INLINE V16 shift_left_each(V16 a, V16 counts) { return {_mm512_sllv_epi16(a.raw, counts.raw)}; }
UF_INLINE V32 shift_left_each(V32 a, V32 counts) { return {_mm512_sllv_epi32(a.raw, counts.raw)}; }
UF_INLINE V64 shift_left_each(V64 a, V64 counts) { return {_mm512_sllv_epi64(a.raw, counts.raw)}; }
UF_INLINE V16 shift_right_each(V16 a, V16 counts) { return {_mm512_srlv_epi16(a.raw, counts.raw)}; }
UF_INLINE V32 shift_right_each(V32 a, V32 counts) { return {_mm512_srlv_epi32(a.raw, counts.raw)}; }
UF_INLINE V64 shift_right_each(V64 a, V64 counts) { return {_mm512_srlv_epi64(a.raw, counts.raw)}; }
UF_INLINE V16 shift_right_signed_each(V16 a, V16 counts) {
    return {_mm512_srav_epi16(a.raw, counts.raw)};
}
UF_INLINE V32 shift_right_signed_each(V32 a, V32 counts) {
    return {_mm512_srav_epi32(a.raw, counts.raw)};
}
UF_INLINE V64 shift_right_signed_each(V64 a, V64 counts) {
    return {_mm512_srav_epi64(a.raw, counts.raw)};
}

// On Intel cores one count in a register costs two micro-operations, and a count a lane costs one.
UF_INLINE V16 operator<<(V16 a, int n) {
    return UF_MAY_BE_CONSTANT(n) ? V16{_mm512_slli_epi16(a.raw, n)}
                                 : shift_left_each(a, V16::splat(u16(n)));
}
UF_INLINE V32 operator<<(V32 a, int n) {
    return UF_MAY_BE_CONSTANT(n) ? V32{_mm512_slli_epi32(a.raw, n)}
                                 : shift_left_each(a, V32::splat(u32(n)));
}
UF_INLINE V64 operator<<(V64 a, int n) {
    return UF_MAY_BE_CONSTANT(n) ? V64{_mm512_slli_epi64(a.raw, n)}
                                 : shift_left_each(a, V64::splat(u64(n)));
}
UF_INLINE V16 operator>>(V16 a, int n) {
    return UF_MAY_BE_CONSTANT(n) ? V16{_mm512_srli_epi16(a.raw, n)}
                                 : shift_right_each(a, V16::splat(u16(n)));
}
UF_INLINE V32 operator>>(V32 a, int n) {
    return UF_MAY_BE_CONSTANT(n) ? V32{_mm512_srli_epi32(a.raw, n)}
                                 : shift_right_each(a, V32::splat(u32(n)));
}
UF_INLINE V64 operator>>(V64 a, int n) {
    return UF_MAY_BE_CONSTANT(n) ? V64{_mm512_srli_epi64(a.raw, n)}
                                 : shift_right_each(a, V64::splat(u64(n)));
}
UF_INLINE V16 shift_right_signed(V16 a, int n) {
    return UF_MAY_BE_CONSTANT(n) ? V16{_mm512_srai_epi16(a.raw, n)}
                                 : shift_right_signed_each(a, V16::splat(u16(n)));
}
UF_INLINE V32 shift_right_signed(V32 a, int n) {
    return UF_MAY_BE_CONSTANT(n) ? V32{_mm512_srai_epi32(a.raw, n)}
                                 : shift_right_signed_each(a, V32::splat(u32(n)));
}
UF_INLINE V64 shift_right_signed(V64 a, int n) {
    return UF_MAY_BE_CONSTANT(n) ? V64{_mm512_srai_epi64(a.raw, n)}
                                 : shift_right_signed_each(a, V64::splat(u64(n)));
}

UF_INLINE V16 operator*(V16 a, V16 b) { return {_mm512_mullo_epi16(a.raw, b.raw)}; }
UF_INLINE V32 operator*(V32 a, V32 b) { return {_mm512_mullo_epi32(a.raw, b.raw)}; }
// On Sapphire Rapids this instruction waits for the old value of its result's register, which can
// chain a loop's iterations together. So the result replaces an operand.
UF_INLINE V64 operator*(V64 a, V64 b) {
    V64 product;
    __asm__("vpmullq %2, %1, %0" : "=v"(product.raw) : "%0"(a.raw), "v"(b.raw));
    return product;
}
UF_INLINE V16 mul_high(V16 a, V16 b) { return {_mm512_mulhi_epu16(a.raw, b.raw)}; }
// Shuffles move the halves, since on Intel cores shifts and multiplies share one port.
UF_INLINE V32 mul_high(V32 a, V32 b) {
#ifdef __GNUC__
    // Or GCC loads `a` anew for each use, and an unaligned load spans two cache lines.
    __asm__("" : "+v"(a.raw));
#endif
    const __m512i even = _mm512_mul_epu32(a.raw, b.raw);
    const __m512i odd = _mm512_mul_epu32(_mm512_shuffle_epi32(a.raw, _MM_PERM_DDBB),
                                         _mm512_shuffle_epi32(b.raw, _MM_PERM_DDBB));
    return {_mm512_mask_shuffle_epi32(odd, 0x5555, even, _MM_PERM_DDBB)};
}
UF_INLINE V64 mul_low_halves(V64 a, V64 b) { return {_mm512_mul_epu32(a.raw, b.raw)}; }
UF_INLINE V64 mul_signed_low_halves(V64 a, V64 b) { return {_mm512_mul_epi32(a.raw, b.raw)}; }
// This adds the product of the high halves too, but that of b is zero.
UF_INLINE V32 mul_int16_by_uint15(V32 a, V32 b) { return {_mm512_madd_epi16(a.raw, b.raw)}; }

}  // namespace
