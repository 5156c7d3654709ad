// Floating point on AVX-512.
#pragma once

#include "integers.hpp"
#include "../derived.hpp"

namespace {

// Views of one register, which cost nothing.
UF_INLINE __m512 ps(Floats a) { return _mm512_castsi512_ps(a.raw); }
UF_INLINE __m512d pd(Doubles a) { return _mm512_castsi512_pd(a.raw); }
UF_INLINE Floats from_ps(__m512 a) { return {_mm512_castps_si512(a)}; }
UF_INLINE Doubles from_pd(__m512d a) { return {_mm512_castpd_si512(a)}; }

UF_INLINE Floats operator+(Floats a, Floats b) { return from_ps(_mm512_add_ps(ps(a), ps(b))); }
UF_INLINE Floats operator-(Floats a, Floats b) { return from_ps(_mm512_sub_ps(ps(a), ps(b))); }
UF_INLINE Floats operator*(Floats a, Floats b) { return from_ps(_mm512_mul_ps(ps(a), ps(b))); }
UF_INLINE Floats operator/(Floats a, Floats b) { return from_ps(_mm512_div_ps(ps(a), ps(b))); }
UF_INLINE Floats sqrt(Floats a) { return from_ps(_mm512_sqrt_ps(ps(a))); }

UF_INLINE Floats subtract_product(Floats a, Floats b, Floats c) {
    return from_ps(_mm512_fnmadd_ps(ps(b), ps(c), ps(a)));
}
UF_INLINE Doubles subtract_product(Doubles a, Doubles b, Doubles c) {
    return from_pd(_mm512_fnmadd_pd(pd(b), pd(c), pd(a)));
}
UF_INLINE Doubles add_product(Doubles a, Doubles b, Doubles c) {
    return from_pd(_mm512_fmadd_pd(pd(b), pd(c), pd(a)));
}

UF_INLINE Doubles operator+(Doubles a, Doubles b) { return from_pd(_mm512_add_pd(pd(a), pd(b))); }
UF_INLINE Doubles operator-(Doubles a, Doubles b) { return from_pd(_mm512_sub_pd(pd(a), pd(b))); }
UF_INLINE Doubles operator*(Doubles a, Doubles b) { return from_pd(_mm512_mul_pd(pd(a), pd(b))); }
UF_INLINE Doubles operator/(Doubles a, Doubles b) { return from_pd(_mm512_div_pd(pd(a), pd(b))); }
UF_INLINE Doubles sqrt(Doubles a) { return from_pd(_mm512_sqrt_pd(pd(a))); }

constexpr int downwards = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;
constexpr int upwards = _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC;
constexpr int towards_zero = _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC;
constexpr int by_current_mode = _MM_FROUND_CUR_DIRECTION | _MM_FROUND_NO_EXC;

UF_INLINE Floats floor(Floats a) { return from_ps(_mm512_roundscale_ps(ps(a), downwards)); }
UF_INLINE Floats ceil(Floats a) { return from_ps(_mm512_roundscale_ps(ps(a), upwards)); }
UF_INLINE Floats trunc(Floats a) { return from_ps(_mm512_roundscale_ps(ps(a), towards_zero)); }
UF_INLINE Floats rint(Floats a) { return from_ps(_mm512_roundscale_ps(ps(a), by_current_mode)); }
UF_INLINE Doubles floor(Doubles a) { return from_pd(_mm512_roundscale_pd(pd(a), downwards)); }
UF_INLINE Doubles ceil(Doubles a) { return from_pd(_mm512_roundscale_pd(pd(a), upwards)); }
UF_INLINE Doubles trunc(Doubles a) { return from_pd(_mm512_roundscale_pd(pd(a), towards_zero)); }
UF_INLINE Doubles rint(Doubles a) { return from_pd(_mm512_roundscale_pd(pd(a), by_current_mode)); }

// Clang swaps a quiet predicate for the signalling one, unless it cannot see the instruction.
#ifdef __clang__
template <int predicate> UF_INLINE V32 compare_quietly(Floats a, Floats b) {
    __mmask16 holds;
    __asm__("vcmpps %3, %2, %1, %0" : "=k"(holds) : "v"(a.raw), "v"(b.raw), "i"(predicate));
    return {_mm512_movm_epi32(holds)};
}
template <int predicate> UF_INLINE V64 compare_quietly(Doubles a, Doubles b) {
    __mmask8 holds;
    __asm__("vcmppd %3, %2, %1, %0" : "=k"(holds) : "v"(a.raw), "v"(b.raw), "i"(predicate));
    return {_mm512_movm_epi64(holds)};
}
#else
template <int predicate> UF_INLINE V32 compare_quietly(Floats a, Floats b) {
    return {_mm512_movm_epi32(_mm512_cmp_ps_mask(ps(a), ps(b), predicate))};
}
template <int predicate> UF_INLINE V64 compare_quietly(Doubles a, Doubles b) {
    return {_mm512_movm_epi64(_mm512_cmp_pd_mask(pd(a), pd(b), predicate))};
}
#endif

UF_INLINE V32 equal(Floats a, Floats b) { return compare_quietly<_CMP_EQ_OQ>(a, b); }
UF_INLINE V32 less(Floats a, Floats b) { return compare_quietly<_CMP_LT_OQ>(a, b); }
UF_INLINE V32 less_equal(Floats a, Floats b) { return compare_quietly<_CMP_LE_OQ>(a, b); }
UF_INLINE V64 equal(Doubles a, Doubles b) { return compare_quietly<_CMP_EQ_OQ>(a, b); }
UF_INLINE V64 less(Doubles a, Doubles b) { return compare_quietly<_CMP_LT_OQ>(a, b); }
UF_INLINE V64 less_equal(Doubles a, Doubles b) { return compare_quietly<_CMP_LE_OQ>(a, b); }

#define UF_PICKS_FLOATS 1
UF_INLINE Floats first_if_less(Floats a, Floats b) {
    return from_ps(_mm512_min_round_ps(ps(a), ps(b), _MM_FROUND_NO_EXC));
}
UF_INLINE Floats first_if_greater(Floats a, Floats b) {
    return from_ps(_mm512_max_round_ps(ps(a), ps(b), _MM_FROUND_NO_EXC));
}
UF_INLINE Doubles first_if_less(Doubles a, Doubles b) {
    return from_pd(_mm512_min_round_pd(pd(a), pd(b), _MM_FROUND_NO_EXC));
}
UF_INLINE Doubles first_if_greater(Doubles a, Doubles b) {
    return from_pd(_mm512_max_round_pd(pd(a), pd(b), _MM_FROUND_NO_EXC));
}

UF_INLINE Floats signed_to_floats(V32 a) { return from_ps(_mm512_cvtepi32_ps(a.raw)); }
UF_INLINE V32 truncate_to_signed(Floats a) { return {_mm512_cvttps_epi32(ps(a))}; }
UF_INLINE V32 floor_to_signed(Floats a) { return {_mm512_cvt_roundps_epi32(ps(a), downwards)}; }

UF_INLINE Doubles to_doubles(V64 a) { return from_pd(_mm512_cvtepu64_pd(a.raw)); }
UF_INLINE Doubles signed_to_doubles(V64 a) { return from_pd(_mm512_cvtepi64_pd(a.raw)); }
UF_INLINE Doubles int52_to_doubles(V64 a) { return signed_to_doubles(a); }
UF_INLINE V64 truncate_to_signed(Doubles a) { return {_mm512_cvttpd_epi64(pd(a))}; }
UF_INLINE V64 whole_to_int52(Doubles a) { return truncate_to_signed(a); }
UF_INLINE V64 floor_to_int52(Doubles a) { return {_mm512_cvt_roundpd_epi64(pd(a), downwards)}; }

#define UF_CONVERTS_UNSIGNED 1
UF_INLINE Floats unsigned_to_reals(V32 a) { return from_ps(_mm512_cvtepu32_ps(a.raw)); }
UF_INLINE Doubles unsigned_to_reals(V64 a) { return to_doubles(a); }
UF_INLINE V32 truncate_to_unsigned(Floats a) { return {_mm512_cvttps_epu32(ps(a))}; }
UF_INLINE V64 truncate_to_unsigned(Doubles a) { return {_mm512_cvttpd_epu64(pd(a))}; }

#define UF_ROUGH_RECIPROCAL 1
UF_INLINE Floats rough_reciprocal(Floats a) { return from_ps(_mm512_rcp14_ps(ps(a))); }

}  // namespace
