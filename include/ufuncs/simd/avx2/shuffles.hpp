// Moving lanes about on AVX2.
#pragma once

#include "floats.hpp"
#include "../x86/tables.hpp"

namespace {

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

// An insert from memory needs no shuffle unit.
UF_INLINE V8 load_segments(const char *from, ptrdiff_t step) {
    const __m256i low = _mm256_castsi128_si256(_mm_loadu_si128((const __m128i *)from));
    return {_mm256_inserti128_si256(low, _mm_loadu_si128((const __m128i *)(from + step)), 1)};
}
UF_INLINE V8 gather_segments(const char *from, const u64 *offsets) {
    const auto at = [=](int i) { return _mm_loadu_si128((const __m128i *)(from + offsets[i])); };
    return {_mm256_inserti128_si256(_mm256_castsi128_si256(at(0)), at(2), 1)};
}
UF_INLINE void store_segments(V8 a, char *to, ptrdiff_t step) {
    _mm_storeu_si128((__m128i *)to, _mm256_castsi256_si128(a.raw));
    _mm_storeu_si128((__m128i *)(to + step), _mm256_extracti128_si256(a.raw, 1));
}
UF_INLINE V8 shuffle_segments(V8 a, V8 index) { return {_mm256_shuffle_epi8(a.raw, index.raw)}; }

template <class U> UF_INLINE void zip_segments(Vec<U> &a, Vec<U> &b) {
    const __m256i x = a.raw, y = b.raw;
    if constexpr (bits<U> == 8) a = {_mm256_unpacklo_epi8(x, y)}, b = {_mm256_unpackhi_epi8(x, y)};
    else if constexpr (bits<U> == 16)
        a = {_mm256_unpacklo_epi16(x, y)}, b = {_mm256_unpackhi_epi16(x, y)};
    else if constexpr (bits<U> == 32)
        a = {_mm256_unpacklo_epi32(x, y)}, b = {_mm256_unpackhi_epi32(x, y)};
    else a = {_mm256_unpacklo_epi64(x, y)}, b = {_mm256_unpackhi_epi64(x, y)};
}

// What the x86 folder builds on. README.md describes each.
namespace x86 {

template <class U> constexpr int span = segment;
constexpr int narrowest_zip = 8;

UF_INLINE V32 permute(V32 a, V32 index) { return {_mm256_permutevar8x32_epi32(a.raw, index.raw)}; }

template <class U> UF_INLINE Vec<U> sum_bytes(V8 a) {
    if constexpr (bits<U> == 8) return a;
    else if constexpr (bits<U> == 16) return {_mm256_maddubs_epi16(a.raw, V8::splat(1).raw)};
    else if constexpr (bits<U> == 32)
        return {_mm256_madd_epi16(sum_bytes<u16>(a).raw, V16::splat(1).raw)};
    else return {_mm256_sad_epu8(a.raw, V8::splat(0).raw)};
}

template <class Where, class U> constexpr int words_where() {
    int words = 0;
    for (int i = 0; i < 8; i++) words |= int(Where::has(i * 32 / bits<U>)) << i;
    return words;
}
template <class Where, class U> UF_INLINE Vec<U> blend(Vec<U> yes, Vec<U> no) {
    if constexpr (bits<U> >= 32) {
        constexpr int words = words_where<Where, U>();
        return {_mm256_blend_epi32(no.raw, yes.raw, words)};
    } else {
        static constexpr auto mask =
            tabulate<U>([](int i) { return Where::has(i) ? all_ones<U> : 0; });
        return select(mask.load(), yes, no);
    }
}

template <class U> UF_INLINE void zip(Vec<U> &a, Vec<U> &b) { zip_segments(a, b); }
UF_INLINE void unzip(V32 &a, V32 &b) {
    const __m256 x = ps(as<float>(a)), y = ps(as<float>(b));
    a = as<u32>(from_ps(_mm256_shuffle_ps(x, y, _MM_SHUFFLE(2, 0, 2, 0))));
    b = as<u32>(from_ps(_mm256_shuffle_ps(x, y, _MM_SHUFFLE(3, 1, 3, 1))));
}
UF_INLINE void unzip(V64 &a, V64 &b) { zip(a, b); }  // the same, with two lanes a span

template <class U, int k> UF_INLINE void load_spans(const char *from, Vec<U> (&dealt)[k]) {
    UF_UNROLL
    for (int r = 0; r < k; r++) dealt[r] = as<U>(load_segments(from + r * segment, k * segment));
}
// Whole registers are stored, so that a load that soon follows need not wait for two halves.
template <int r = 0, class U, int k>
UF_INLINE void store_spans(const Vec<U> (&dealt)[k], char *to) {
    constexpr int first = 2 * r, second = first + 1, halves = first / k | (2 + second / k) << 4;
    const __m256i x = dealt[first % k].raw, y = dealt[second % k].raw;
    const V8 segments = {halves == 0x30 ? _mm256_blend_epi32(x, y, 0xF0)
                                        : _mm256_permute2x128_si256(x, y, halves)};
    segments.store(to + r * vector_bytes);
    if constexpr (r + 1 < k) store_spans<r + 1>(dealt, to);
}

}  // namespace x86

// A byte is shifted by multiplying it by a power of two from a table, whose entry 8 is zero.
UF_INLINE V8 power_for(V8 counts, u64 table) {
    const V8 powers = {_mm256_setr_epi64x(std::int64_t(table), 0, std::int64_t(table), 0)};
    return shuffle_segments(powers, min_unsigned(counts, V8::splat(8)));
}
UF_INLINE V8 shift_left_each(V8 a, V8 counts) { return a * power_for(counts, 0x8040201008040201); }
// x >> n = x * 2^(7 - n) >> 7, and the product fits 16 bits.
UF_INLINE V8 shift_right_each(V8 a, V8 counts) {
    const V16 x = as<u16>(a), power = as<u16>(power_for(counts, 0x0102040810204080));
    const V16 low = V16::splat(0xFF), odd = (x >> 8) * (power >> 8);
    return as<u8>((x & low) * (power & low) >> 7 | and_not(odd + odd, low));
}

}  // namespace
