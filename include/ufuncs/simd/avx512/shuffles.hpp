// Moving lanes about on AVX-512.
#pragma once

#include "floats.hpp"
#include "../x86/tables.hpp"

namespace {

#ifdef UF_TARGET_avx512vbmi

// result[i] = a[index[i]].
class Permutation {
    V8 index_;

public:
    Permutation() = default;
    explicit Permutation(V8 index) : index_(index) {}
    V8 operator()(V8 a) const { return {_mm512_permutexvar_epi8(index_.raw, a.raw)}; }
};

#define UF_LOOKS_UP_BYTES 1
UF_INLINE V8 look_up_128(const u8 *table, V8 index) {
    const char *const bytes = (const char *)table;
    return {_mm512_permutex2var_epi8(V8::load(bytes).raw, index.raw, V8::load(bytes + 64).raw)};
}

#else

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

#endif

UF_INLINE void store_first(V8 a, char *to, ptrdiff_t bytes) {
    _mm512_mask_storeu_epi8(to, (u64(1) << bytes) - 1, a.raw);
}

// An insert from memory needs no shuffle unit.
UF_INLINE V8 load_segments(const char *from, ptrdiff_t step) {
    const auto at = [=](int i) { return _mm_loadu_si128((const __m128i *)(from + i * step)); };
    const __m512i two = _mm512_inserti32x4(_mm512_castsi128_si512(at(0)), at(1), 1);
    return {_mm512_inserti32x4(_mm512_inserti32x4(two, at(2), 2), at(3), 3)};
}
UF_INLINE V8 gather_segments(const char *from, const u64 *offsets) {
    const auto at = [=](int i) { return _mm_loadu_si128((const __m128i *)(from + offsets[i])); };
    const __m512i two = _mm512_inserti32x4(_mm512_castsi128_si512(at(0)), at(2), 1);
    return {_mm512_inserti32x4(_mm512_inserti32x4(two, at(4), 2), at(6), 3)};
}
UF_INLINE void store_segments(V8 a, char *to, ptrdiff_t step) {
    _mm_storeu_si128((__m128i *)to, _mm512_castsi512_si128(a.raw));
    _mm_storeu_si128((__m128i *)(to + step), _mm512_extracti32x4_epi32(a.raw, 1));
    _mm_storeu_si128((__m128i *)(to + 2 * step), _mm512_extracti32x4_epi32(a.raw, 2));
    _mm_storeu_si128((__m128i *)(to + 3 * step), _mm512_extracti32x4_epi32(a.raw, 3));
}
UF_INLINE V8 shuffle_segments(V8 a, V8 index) { return {_mm512_shuffle_epi8(a.raw, index.raw)}; }

template <class U> UF_INLINE void zip_segments(Vec<U> &a, Vec<U> &b) {
    const __m512i x = a.raw, y = b.raw;
    if constexpr (bits<U> == 8) a = {_mm512_unpacklo_epi8(x, y)}, b = {_mm512_unpackhi_epi8(x, y)};
    else if constexpr (bits<U> == 16)
        a = {_mm512_unpacklo_epi16(x, y)}, b = {_mm512_unpackhi_epi16(x, y)};
    else if constexpr (bits<U> == 32)
        a = {_mm512_unpacklo_epi32(x, y)}, b = {_mm512_unpackhi_epi32(x, y)};
    else a = {_mm512_unpacklo_epi64(x, y)}, b = {_mm512_unpackhi_epi64(x, y)};
}

// What the x86 folder builds on. README.md describes each.
namespace x86 {

#ifdef UF_TARGET_avx512vbmi
template <class U> constexpr int span = vector_bytes;
#else
template <class U> constexpr int span = bits<U> < 32 ? segment : int(vector_bytes);
#endif
constexpr int narrowest_zip = 32;

UF_INLINE V32 permute(V32 a, V32 index) { return {_mm512_permutexvar_epi32(index.raw, a.raw)}; }

template <class U> UF_INLINE Vec<U> sum_bytes(V8 a) {
    if constexpr (bits<U> == 8) return a;
    else if constexpr (bits<U> == 16) return {_mm512_maddubs_epi16(a.raw, V8::splat(1).raw)};
    else if constexpr (bits<U> == 32)
        return {_mm512_madd_epi16(sum_bytes<u16>(a).raw, V16::splat(1).raw)};
    else return {_mm512_sad_epu8(a.raw, V8::splat(0).raw)};
}

template <class Where, class U> UF_INLINE Vec<U> blend(Vec<U> yes, Vec<U> no) {
    static constexpr auto mask = tabulate<U>([](int i) { return Where::has(i) ? all_ones<U> : 0; });
    return select(mask.load(), yes, no);
}

// Lane i of a, and then of b, takes the lane Order::source(i) of the two together.
template <class Order, class U> UF_INLINE void permute_pair(Vec<U> &a, Vec<U> &b) {
    static constexpr int size = sizeof(U) / 4;
    static constexpr auto first =
        tabulate<u32>([](int i) { return Order::source(i / size) * size + i % size; });
    static constexpr auto second =
        tabulate<u32>([](int i) { return Order::source((16 + i) / size) * size + i % size; });
    const __m512i x = a.raw, y = b.raw;
    a.raw = _mm512_permutex2var_epi32(x, first.load().raw, y);
    b.raw = _mm512_permutex2var_epi32(x, second.load().raw, y);
}
template <class U> UF_INLINE void unzip(Vec<U> &a, Vec<U> &b) {
    permute_pair<Transpose<vector_bytes / sizeof(U), 2>>(a, b);
}
template <class U> UF_INLINE void zip(Vec<U> &a, Vec<U> &b) {
    permute_pair<Transpose<2, vector_bytes / sizeof(U)>>(a, b);
}

// Four segments, where those of a count from 0 and those of b from 4.
template <int p, int q, int r, int s, class U> UF_INLINE Vec<U> pick_segments(Vec<U> a, Vec<U> b) {
    if constexpr (p < 4 && q < 4 && r >= 4 && s >= 4) {
        constexpr int order = _MM_SHUFFLE(s - 4, r - 4, q, p);
        return {_mm512_shuffle_i64x2(a.raw, b.raw, order)};
    } else {
        const __m512i index = _mm512_setr_epi64(2 * p, 2 * p + 1, 2 * q, 2 * q + 1, 2 * r,
                                                2 * r + 1, 2 * s, 2 * s + 1);
        return {_mm512_permutex2var_epi64(a.raw, index, b.raw)};
    }
}

// Only three channels come here in segments. The comments number the twelve segments of memory.
template <class U, int k> UF_INLINE void load_spans(const char *from, Vec<U> (&dealt)[k]) {
    UF_UNROLL
    for (int r = 0; r < k; r++) dealt[r] = Vec<U>::load(from + r * vector_bytes);
    if constexpr (span<U> == segment) {
        static_assert(k == 3);
        const Vec<U> early = pick_segments<1, 2, 4, 5>(dealt[0], dealt[1]);  // 1 2 4 5
        const Vec<U> late = pick_segments<2, 3, 5, 6>(dealt[1], dealt[2]);   // 6 7 9 10
        dealt[0] = pick_segments<0, 3, 4, 6>(dealt[0], late);                // 0 3 6 9
        dealt[1] = pick_segments<0, 2, 5, 7>(early, late);                   // 1 4 7 10
        dealt[2] = pick_segments<1, 3, 4, 7>(early, dealt[2]);               // 2 5 8 11
    }
}
template <class U, int k> UF_INLINE void store_spans(const Vec<U> (&dealt)[k], char *to) {
    if constexpr (span<U> == segment) {
        static_assert(k == 3);
        const Vec<U> early = pick_segments<0, 1, 4, 5>(dealt[1], dealt[2]);  // 1 4 2 5
        const Vec<U> late = pick_segments<2, 3, 6, 7>(dealt[0], dealt[1]);   // 6 9 7 10
        pick_segments<0, 4, 6, 1>(dealt[0], early).store(to);
        pick_segments<1, 3, 4, 6>(early, late).store(to + vector_bytes);
        pick_segments<6, 1, 3, 7>(late, dealt[2]).store(to + 2 * vector_bytes);
    } else {
        UF_UNROLL
        for (int r = 0; r < k; r++) dealt[r].store(to + r * vector_bytes);
    }
}

}  // namespace x86

}  // namespace
