// Moving lanes about on NEON.
#pragma once

#include "integers.hpp"

namespace {

// result[i] = a[index[i]].
class Permutation {
    V8 index_;

public:
    Permutation() = default;
    explicit Permutation(V8 index) : index_(index) {}
    V8 operator()(V8 a) const { return {vqtbl1q_u8(a.raw, index_.raw)}; }
};

// A register is one segment.
UF_INLINE V8 load_segments(const char *from, ptrdiff_t) { return V8::load(from); }
UF_INLINE V8 gather_segments(const char *from, const u64 *offsets) {
    return V8::load(from + offsets[0]);
}
UF_INLINE void store_segments(V8 a, char *to, ptrdiff_t) { a.store(to); }
UF_INLINE V8 shuffle_segments(V8 a, V8 index) { return Permutation(index)(a); }

template <class U> UF_INLINE void zip_segments(Vec<U> &a, Vec<U> &b) {
    const auto x = u(a), y = u(b);
    if constexpr (bits<U> == 8) a = v8(vzip1q_u8(x, y)), b = v8(vzip2q_u8(x, y));
    else if constexpr (bits<U> == 16) a = v16(vzip1q_u16(x, y)), b = v16(vzip2q_u16(x, y));
    else if constexpr (bits<U> == 32) a = v32(vzip1q_u32(x, y)), b = v32(vzip2q_u32(x, y));
    else a = v64(vzip1q_u64(x, y)), b = v64(vzip2q_u64(x, y));
}

// The intrinsics differ only in their names, by width and by number of channels.
#define UF_CHANNELS(width, lanes, k)                                                            \
    UF_INLINE void split_channels(const char *from, V##width(&planes)[k]) {                     \
        const uint##width##x##lanes##x##k##_t all = vld##k##q_u##width((const u##width *)from); \
        UF_UNROLL for (int c = 0; c < k; c++) planes[c] = v##width(all.val[c]);                 \
    }                                                                                           \
    UF_INLINE void merge_channels(const V##width(&planes)[k], char *to) {                       \
        uint##width##x##lanes##x##k##_t all;                                                    \
        UF_UNROLL for (int c = 0; c < k; c++) all.val[c] = u(planes[c]);                        \
        vst##k##q_u##width((u##width *)to, all);                                                \
    }

// clang-format off
UF_CHANNELS(8, 16, 2) UF_CHANNELS(16, 8, 2) UF_CHANNELS(32, 4, 2) UF_CHANNELS(64, 2, 2)
UF_CHANNELS(8, 16, 3) UF_CHANNELS(16, 8, 3) UF_CHANNELS(32, 4, 3) UF_CHANNELS(64, 2, 3)
UF_CHANNELS(8, 16, 4) UF_CHANNELS(16, 8, 4) UF_CHANNELS(32, 4, 4) UF_CHANNELS(64, 2, 4)

#undef UF_CHANNELS

template <int k, class U> UF_INLINE void repeat_channels(const char *from, char *to) {
    Vec<U> planes[k];
    UF_UNROLL
    for (int c = 0; c < k; c++) planes[c] = Vec<U>::load(from);
    merge_channels(planes, to);
}
// clang-format on

}  // namespace
