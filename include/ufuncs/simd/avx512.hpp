// The vocabulary on AVX-512 F, BW, DQ and VL: Skylake-X, Zen 4 and later. VBMI is not assumed.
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

#include "scalar.hpp"

namespace {

constexpr ptrdiff_t vector_bytes = 64;

template <class U> struct Vec {
    __m512i raw;

    static Vec splat(U value) {
        if constexpr (bits<U> == 8) return {_mm512_set1_epi8(char(value))};
        else if constexpr (bits<U> == 16) return {_mm512_set1_epi16(short(value))};
        else if constexpr (bits<U> == 32) return {_mm512_set1_epi32(int(value))};
        else return {_mm512_set1_epi64(std::int64_t(value))};
    }
    static Vec load(const char *from) { return {_mm512_loadu_si512(from)}; }
    void store(char *to) const { _mm512_storeu_si512(to, raw); }
};
using V8 = Vec<u8>;
using V16 = Vec<u16>;
using V32 = Vec<u32>;
using V64 = Vec<u64>;

inline void prefetch(const char *from, ptrdiff_t ahead) {
    _mm_prefetch((const char *)(std::uintptr_t(from) + ahead), _MM_HINT_T0);
}

template <class To, class U> Vec<To> as(Vec<U> a) { return {a.raw}; }
template <class U> Vec<U> operator&(Vec<U> a, Vec<U> b) { return {_mm512_and_si512(a.raw, b.raw)}; }
template <class U> Vec<U> operator|(Vec<U> a, Vec<U> b) { return {_mm512_or_si512(a.raw, b.raw)}; }
template <class U> Vec<U> operator^(Vec<U> a, Vec<U> b) { return {_mm512_xor_si512(a.raw, b.raw)}; }
template <class U> Vec<U> and_not(Vec<U> a, Vec<U> b) {
    return {_mm512_andnot_si512(b.raw, a.raw)};
}
template <class U> bool any(Vec<U> a) { return _mm512_test_epi64_mask(a.raw, a.raw) != 0; }

inline V8 operator+(V8 a, V8 b) { return {_mm512_add_epi8(a.raw, b.raw)}; }
inline V16 operator+(V16 a, V16 b) { return {_mm512_add_epi16(a.raw, b.raw)}; }
inline V32 operator+(V32 a, V32 b) { return {_mm512_add_epi32(a.raw, b.raw)}; }
inline V64 operator+(V64 a, V64 b) { return {_mm512_add_epi64(a.raw, b.raw)}; }
inline V8 operator-(V8 a, V8 b) { return {_mm512_sub_epi8(a.raw, b.raw)}; }
inline V16 operator-(V16 a, V16 b) { return {_mm512_sub_epi16(a.raw, b.raw)}; }
inline V32 operator-(V32 a, V32 b) { return {_mm512_sub_epi32(a.raw, b.raw)}; }
inline V64 operator-(V64 a, V64 b) { return {_mm512_sub_epi64(a.raw, b.raw)}; }

inline V8 equal(V8 a, V8 b) { return {_mm512_movm_epi8(_mm512_cmpeq_epi8_mask(a.raw, b.raw))}; }
inline V16 equal(V16 a, V16 b) {
    return {_mm512_movm_epi16(_mm512_cmpeq_epi16_mask(a.raw, b.raw))};
}
inline V32 equal(V32 a, V32 b) {
    return {_mm512_movm_epi32(_mm512_cmpeq_epi32_mask(a.raw, b.raw))};
}
inline V64 equal(V64 a, V64 b) {
    return {_mm512_movm_epi64(_mm512_cmpeq_epi64_mask(a.raw, b.raw))};
}
inline V8 less_signed(V8 a, V8 b) {
    return {_mm512_movm_epi8(_mm512_cmplt_epi8_mask(a.raw, b.raw))};
}
inline V16 less_signed(V16 a, V16 b) {
    return {_mm512_movm_epi16(_mm512_cmplt_epi16_mask(a.raw, b.raw))};
}
inline V32 less_signed(V32 a, V32 b) {
    return {_mm512_movm_epi32(_mm512_cmplt_epi32_mask(a.raw, b.raw))};
}
inline V64 less_signed(V64 a, V64 b) {
    return {_mm512_movm_epi64(_mm512_cmplt_epi64_mask(a.raw, b.raw))};
}

inline V16 operator<<(V16 a, int n) { return {_mm512_slli_epi16(a.raw, n)}; }
inline V32 operator<<(V32 a, int n) { return {_mm512_slli_epi32(a.raw, n)}; }
inline V64 operator<<(V64 a, int n) { return {_mm512_slli_epi64(a.raw, n)}; }
inline V16 operator>>(V16 a, int n) { return {_mm512_srli_epi16(a.raw, n)}; }
inline V32 operator>>(V32 a, int n) { return {_mm512_srli_epi32(a.raw, n)}; }
inline V64 operator>>(V64 a, int n) { return {_mm512_srli_epi64(a.raw, n)}; }

inline V16 operator*(V16 a, V16 b) { return {_mm512_mullo_epi16(a.raw, b.raw)}; }
inline V32 operator*(V32 a, V32 b) { return {_mm512_mullo_epi32(a.raw, b.raw)}; }
inline V64 operator*(V64 a, V64 b) { return {_mm512_mullo_epi64(a.raw, b.raw)}; }
inline V16 mul_high(V16 a, V16 b) { return {_mm512_mulhi_epu16(a.raw, b.raw)}; }
inline V64 mul_low_halves(V64 a, V64 b) { return {_mm512_mul_epu32(a.raw, b.raw)}; }
inline V64 join_halves(V64 low, V64 high) {
    return {_mm512_mask_blend_epi32(0xAAAA, low.raw, high.raw)};
}

constexpr int downwards = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;

struct Floats {
    __m512 raw;
};
inline Floats signed_to_floats(V32 a) { return {_mm512_cvtepi32_ps(a.raw)}; }
inline Floats operator/(Floats a, Floats b) { return {_mm512_div_ps(a.raw, b.raw)}; }
inline V32 truncate_to_signed(Floats a) { return {_mm512_cvttps_epi32(a.raw)}; }
inline V32 floor_to_signed(Floats a) { return {_mm512_cvt_roundps_epi32(a.raw, downwards)}; }

struct Doubles {
    __m512d raw;
    static Doubles splat(double value) { return {_mm512_set1_pd(value)}; }
};
inline Doubles from_bits(V64 a) { return {_mm512_castsi512_pd(a.raw)}; }
inline Doubles operator+(Doubles a, Doubles b) { return {_mm512_add_pd(a.raw, b.raw)}; }
inline Doubles operator-(Doubles a, Doubles b) { return {_mm512_sub_pd(a.raw, b.raw)}; }
inline Doubles operator*(Doubles a, Doubles b) { return {_mm512_mul_pd(a.raw, b.raw)}; }
inline Doubles operator/(Doubles a, Doubles b) { return {_mm512_div_pd(a.raw, b.raw)}; }
inline Doubles to_doubles(V64 a) { return {_mm512_cvtepu64_pd(a.raw)}; }
inline Doubles small_to_doubles(V64 a) { return {_mm512_cvtepi64_pd(a.raw)}; }
inline Doubles floor(Doubles a) { return {_mm512_roundscale_pd(a.raw, downwards)}; }
inline V64 whole_to_small(Doubles a) { return {_mm512_cvttpd_epi64(a.raw)}; }
inline V64 floor_to_small(Doubles a) { return {_mm512_cvt_roundpd_epi64(a.raw, downwards)}; }

// result[i] = a[index[i]]. Without VBMI only 16-bit words cross the vector, so one word permute
// fetches for the even bytes and one for the odd, and a byte shuffle picks within each word.
class Permutation {
    V16 even_words_, odd_words_;
    V8 within_word_;

public:
    Permutation() = default;
    explicit Permutation(V8 index) {
        const V16 pairs = as<u16>(index);
        even_words_ = pairs >> 1;  // the permute reads only the low five bits
        odd_words_ = pairs >> 9;
        const V8 own_word = {_mm512_set4_epi32(0x0E0E0C0C, 0x0A0A0808, 0x06060404, 0x02020000)};
        within_word_ = own_word | (index & V8::splat(1));
    }
    V8 operator()(V8 a) const {
        const __m512i even = _mm512_permutexvar_epi16(even_words_.raw, a.raw);
        const __m512i odd = _mm512_permutexvar_epi16(odd_words_.raw, a.raw);
        return {_mm512_mask_shuffle_epi8(_mm512_shuffle_epi8(even, within_word_.raw),
                                         0xAAAAAAAAAAAAAAAA, odd, within_word_.raw)};
    }
};

}  // namespace
