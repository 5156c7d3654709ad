// Changes of width on AVX-512.
#pragma once

#include "../x86/tables.hpp"
#include "floats.hpp"

namespace {

template <int bytes> UF_INLINE auto load_part(const char *from) {
    if constexpr (bytes == 32) return _mm256_loadu_si256((const __m256i *)from);
    else if constexpr (bytes == 16) return _mm_loadu_si128((const __m128i *)from);
    else return _mm_loadl_epi64((const __m128i *)from);
}

template <class R, class From>
UF_INLINE std::enable_if_t<!is_one<R>, R> load_widened(const char *from) {
    using To = typename R::Lane;
    static_assert(widens_to<From, To> && sizeof(R) == vector_bytes);
    constexpr bool sign = std::is_signed_v<From>;
    const auto x = load_part<vector_bytes / sizeof(To) * sizeof(From)>(from);
    if constexpr (std::is_same_v<From, float>)
        return from_pd(_mm512_cvtps_pd(_mm256_castsi256_ps(x)));
    else if constexpr (bits<From> == 8 && bits<To> == 16)
        return {sign ? _mm512_cvtepi8_epi16(x) : _mm512_cvtepu8_epi16(x)};
    else if constexpr (bits<From> == 8 && bits<To> == 32)
        return {sign ? _mm512_cvtepi8_epi32(x) : _mm512_cvtepu8_epi32(x)};
    else if constexpr (bits<From> == 8 && bits<To> == 64)
        return {sign ? _mm512_cvtepi8_epi64(x) : _mm512_cvtepu8_epi64(x)};
    else if constexpr (bits<From> == 16 && bits<To> == 32)
        return {sign ? _mm512_cvtepi16_epi32(x) : _mm512_cvtepu16_epi32(x)};
    else if constexpr (bits<From> == 16 && bits<To> == 64)
        return {sign ? _mm512_cvtepi16_epi64(x) : _mm512_cvtepu16_epi64(x)};
    else return {sign ? _mm512_cvtepi32_epi64(x) : _mm512_cvtepu32_epi64(x)};
}

UF_INLINE V8 narrow(V16 low, V16 high) {
#ifdef UF_TARGET_avx512vbmi
    static constexpr auto even = x86::tabulate<u8>([](int i) { return 2 * i; });
    return {_mm512_permutex2var_epi8(low.raw, even.load().raw, high.raw)};
#else
    // A pack saturates, so the high halves are cleared first. It works on 16 bytes at a time, and
    // leaves 8 bytes of each operand in turn.
    const V16 half = V16::splat(all_ones<u8>);
    const __m512i packed = _mm512_packus_epi16((low & half).raw, (high & half).raw);
    return {_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), packed)};
#endif
}
UF_INLINE V16 narrow(V32 low, V32 high) {
    static constexpr auto even = x86::tabulate<u16>([](int i) { return 2 * i; });
    return {_mm512_permutex2var_epi16(low.raw, even.load().raw, high.raw)};
}
UF_INLINE V32 narrow(V64 low, V64 high) {
    const __m512i even =
        _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    return {_mm512_permutex2var_epi32(low.raw, even, high.raw)};
}

UF_INLINE Floats narrow(Doubles low, Doubles high) {
    const __m512 first = _mm512_castps256_ps512(_mm512_cvtpd_ps(pd(low)));
    return from_ps(_mm512_insertf32x8(first, _mm512_cvtpd_ps(pd(high)), 1));
}
UF_INLINE V32 narrow_to_int32(Doubles low, Doubles high) {
    const __m512i first = _mm512_castsi256_si512(_mm512_cvttpd_epi32(pd(low)));
    return {_mm512_inserti32x8(first, _mm512_cvttpd_epi32(pd(high)), 1)};
}

}  // namespace
