// Floating point on AVX2.
#pragma once

#include "integers.hpp"
#include "../derived.hpp"

namespace {

// Views of one register, which cost nothing.
UF_INLINE __m256 ps(Floats a) { return _mm256_castsi256_ps(a.raw); }
UF_INLINE __m256d pd(Doubles a) { return _mm256_castsi256_pd(a.raw); }
UF_INLINE Floats from_ps(__m256 a) { return {_mm256_castps_si256(a)}; }
UF_INLINE Doubles from_pd(__m256d a) { return {_mm256_castpd_si256(a)}; }

UF_INLINE Floats operator+(Floats a, Floats b) { return from_ps(_mm256_add_ps(ps(a), ps(b))); }
UF_INLINE Floats operator-(Floats a, Floats b) { return from_ps(_mm256_sub_ps(ps(a), ps(b))); }
UF_INLINE Floats operator*(Floats a, Floats b) { return from_ps(_mm256_mul_ps(ps(a), ps(b))); }
UF_INLINE Floats operator/(Floats a, Floats b) { return from_ps(_mm256_div_ps(ps(a), ps(b))); }
UF_INLINE Floats sqrt(Floats a) { return from_ps(_mm256_sqrt_ps(ps(a))); }

UF_INLINE Floats subtract_product(Floats a, Floats b, Floats c) {
    return from_ps(_mm256_fnmadd_ps(ps(b), ps(c), ps(a)));
}
UF_INLINE Doubles subtract_product(Doubles a, Doubles b, Doubles c) {
    return from_pd(_mm256_fnmadd_pd(pd(b), pd(c), pd(a)));
}
UF_INLINE Doubles add_product(Doubles a, Doubles b, Doubles c) {
    return from_pd(_mm256_fmadd_pd(pd(b), pd(c), pd(a)));
}

UF_INLINE Doubles operator+(Doubles a, Doubles b) { return from_pd(_mm256_add_pd(pd(a), pd(b))); }
UF_INLINE Doubles operator-(Doubles a, Doubles b) { return from_pd(_mm256_sub_pd(pd(a), pd(b))); }
UF_INLINE Doubles operator*(Doubles a, Doubles b) { return from_pd(_mm256_mul_pd(pd(a), pd(b))); }
UF_INLINE Doubles operator/(Doubles a, Doubles b) { return from_pd(_mm256_div_pd(pd(a), pd(b))); }
UF_INLINE Doubles sqrt(Doubles a) { return from_pd(_mm256_sqrt_pd(pd(a))); }

constexpr int downwards = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;
constexpr int upwards = _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC;
constexpr int towards_zero = _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC;
constexpr int by_current_mode = _MM_FROUND_CUR_DIRECTION | _MM_FROUND_NO_EXC;

UF_INLINE Floats floor(Floats a) { return from_ps(_mm256_round_ps(ps(a), downwards)); }
UF_INLINE Floats ceil(Floats a) { return from_ps(_mm256_round_ps(ps(a), upwards)); }
UF_INLINE Floats trunc(Floats a) { return from_ps(_mm256_round_ps(ps(a), towards_zero)); }
UF_INLINE Floats rint(Floats a) { return from_ps(_mm256_round_ps(ps(a), by_current_mode)); }
UF_INLINE Doubles floor(Doubles a) { return from_pd(_mm256_round_pd(pd(a), downwards)); }
UF_INLINE Doubles ceil(Doubles a) { return from_pd(_mm256_round_pd(pd(a), upwards)); }
UF_INLINE Doubles trunc(Doubles a) { return from_pd(_mm256_round_pd(pd(a), towards_zero)); }
UF_INLINE Doubles rint(Doubles a) { return from_pd(_mm256_round_pd(pd(a), by_current_mode)); }

// Clang swaps a quiet predicate for the signalling one, unless it cannot see the instruction.
#ifdef __clang__
template <int predicate> UF_INLINE V32 compare_quietly(Floats a, Floats b) {
    V32 mask;
    __asm__("vcmpps %3, %2, %1, %0" : "=x"(mask.raw) : "x"(a.raw), "x"(b.raw), "i"(predicate));
    return mask;
}
template <int predicate> UF_INLINE V64 compare_quietly(Doubles a, Doubles b) {
    V64 mask;
    __asm__("vcmppd %3, %2, %1, %0" : "=x"(mask.raw) : "x"(a.raw), "x"(b.raw), "i"(predicate));
    return mask;
}
#else
template <int predicate> UF_INLINE V32 compare_quietly(Floats a, Floats b) {
    return {_mm256_castps_si256(_mm256_cmp_ps(ps(a), ps(b), predicate))};
}
template <int predicate> UF_INLINE V64 compare_quietly(Doubles a, Doubles b) {
    return {_mm256_castpd_si256(_mm256_cmp_pd(pd(a), pd(b), predicate))};
}
#endif

UF_INLINE V32 equal(Floats a, Floats b) { return compare_quietly<_CMP_EQ_OQ>(a, b); }
UF_INLINE V32 less(Floats a, Floats b) { return compare_quietly<_CMP_LT_OQ>(a, b); }
UF_INLINE V32 less_equal(Floats a, Floats b) { return compare_quietly<_CMP_LE_OQ>(a, b); }
UF_INLINE V64 equal(Doubles a, Doubles b) { return compare_quietly<_CMP_EQ_OQ>(a, b); }
UF_INLINE V64 less(Doubles a, Doubles b) { return compare_quietly<_CMP_LT_OQ>(a, b); }
UF_INLINE V64 less_equal(Doubles a, Doubles b) { return compare_quietly<_CMP_LE_OQ>(a, b); }

UF_INLINE Floats signed_to_floats(V32 a) { return from_ps(_mm256_cvtepi32_ps(a.raw)); }
UF_INLINE V32 truncate_to_signed(Floats a) { return {_mm256_cvttps_epi32(ps(a))}; }
UF_INLINE V32 floor_to_signed(Floats a) { return truncate_to_signed(floor(a)); }

// AVX2 cannot convert 64-bit integers. An offset of 1.5 * 2^52 makes an int52 a double's bits.
UF_INLINE Doubles int52_to_doubles(V64 a) {
    return from_bits(a + V64::splat(bits_of_2_52 + int52_limit)) - Doubles::splat(0x1.8p52);
}
UF_INLINE V64 whole_to_int52(Doubles a) {
    return to_bits(a + Doubles::splat(0x1.8p52)) - V64::splat(bits_of_2_52 + int52_limit);
}
UF_INLINE V64 floor_to_int52(Doubles a) { return whole_to_int52(floor(a)); }

// Any value, a half at a time: the high half, offset by 2^31 if it is signed, becomes the low bits
// of a double near 2^84. The difference is a multiple of 2^32 under 2^65, so only the sum rounds.
template <bool is_signed> UF_INLINE Doubles halves_to_doubles(V64 a) {
    constexpr u64 bits_of_2_84 = 0x4530000000000000;
    const V64 high = (a >> 32) ^ V64::splat(bits_of_2_84 + (is_signed ? sign_bit<u32> : 0));
    const Doubles offsets = Doubles::splat(0x1p84 + (is_signed ? 0x1p63 : 0) + 0x1p52);
    const Doubles sum =
        (from_bits(high) - offsets) + from_bits(join_halves(a, V64::splat(bits_of_2_52)));
    // When rounding downwards, a sum of zero is -0.
    const V64 sign = V64::splat(sign_bit<u64>);
    return from_bits(and_not(to_bits(sum), is_signed ? and_not(sign, a) : sign));
}
UF_INLINE Doubles to_doubles(V64 a) { return halves_to_doubles<false>(a); }
UF_INLINE Doubles signed_to_doubles(V64 a) { return halves_to_doubles<true>(a); }

// The bits of magnitudes are in the order of their values, with NaN last, and raise no flag.
UF_INLINE V64 truncate_to_signed(Doubles a) {
    const V64 magnitudes = and_not(to_bits(a), V64::splat(sign_bit<u64>));
    if (UF_UNLIKELY(any(less_signed(to_bits(Doubles::splat(0x1p51)), magnitudes)))) {
        const __m128d low = _mm256_castpd256_pd128(pd(a)), high = _mm256_extractf128_pd(pd(a), 1);
        return {_mm256_setr_epi64x(_mm_cvttsd_si64(low), _mm_cvttsd_si64(_mm_unpackhi_pd(low, low)),
                                   _mm_cvttsd_si64(high),
                                   _mm_cvttsd_si64(_mm_unpackhi_pd(high, high)))};
    }
    return whole_to_int52(trunc(a));
}

}  // namespace
