// Changes of width on AVX2.
#pragma once

#include "floats.hpp"

namespace {

template <int bytes> UF_INLINE auto load_part(const char *from) {
    if constexpr (bytes == 16) return _mm_loadu_si128((const __m128i *)from);
    else if constexpr (bytes == 8) return _mm_loadl_epi64((const __m128i *)from);
    else return _mm_cvtsi32_si128(One<int>::load(from).raw);
}

template <class R, class From>
UF_INLINE std::enable_if_t<!is_one<R>, R> load_widened(const char *from) {
    using To = typename R::Lane;
    static_assert(widens_to<From, To> && sizeof(R) == vector_bytes);
    constexpr bool sign = std::is_signed_v<From>;
    const auto x = load_part<vector_bytes / sizeof(To) * sizeof(From)>(from);
    if constexpr (std::is_same_v<From, float>) return from_pd(_mm256_cvtps_pd(_mm_castsi128_ps(x)));
    else if constexpr (bits<From> == 8 && bits<To> == 16)
        return {sign ? _mm256_cvtepi8_epi16(x) : _mm256_cvtepu8_epi16(x)};
    else if constexpr (bits<From> == 8 && bits<To> == 32)
        return {sign ? _mm256_cvtepi8_epi32(x) : _mm256_cvtepu8_epi32(x)};
    else if constexpr (bits<From> == 8 && bits<To> == 64)
        return {sign ? _mm256_cvtepi8_epi64(x) : _mm256_cvtepu8_epi64(x)};
    else if constexpr (bits<From> == 16 && bits<To> == 32)
        return {sign ? _mm256_cvtepi16_epi32(x) : _mm256_cvtepu16_epi32(x)};
    else if constexpr (bits<From> == 16 && bits<To> == 64)
        return {sign ? _mm256_cvtepi16_epi64(x) : _mm256_cvtepu16_epi64(x)};
    else return {sign ? _mm256_cvtepi32_epi64(x) : _mm256_cvtepu32_epi64(x)};
}

// A pack works on 16 bytes at a time, so it leaves 8 bytes of each operand in turn.
UF_INLINE __m256i order_packed(__m256i a) {
    return _mm256_permute4x64_epi64(a, _MM_SHUFFLE(3, 1, 2, 0));
}

// Packs saturate, so the high halves are cleared first.
UF_INLINE V8 narrow(V16 low, V16 high) {
    const V16 half = V16::splat(all_ones<u8>);
    return {order_packed(_mm256_packus_epi16((low & half).raw, (high & half).raw))};
}
UF_INLINE V16 narrow(V32 low, V32 high) {
    const V32 half = V32::splat(all_ones<u16>);
    return {order_packed(_mm256_packus_epi32((low & half).raw, (high & half).raw))};
}
UF_INLINE V32 narrow(V64 low, V64 high) {
    const __m256 even =
        _mm256_shuffle_ps(ps(as<float>(low)), ps(as<float>(high)), _MM_SHUFFLE(2, 0, 2, 0));
    return {order_packed(from_ps(even).raw)};
}

UF_INLINE Floats narrow(Doubles low, Doubles high) {
    return from_ps(_mm256_setr_m128(_mm256_cvtpd_ps(pd(low)), _mm256_cvtpd_ps(pd(high))));
}
UF_INLINE V32 narrow_to_int32(Doubles low, Doubles high) {
    return {_mm256_setr_m128i(_mm256_cvttpd_epi32(pd(low)), _mm256_cvttpd_epi32(pd(high)))};
}

}  // namespace
