// Interleaved channels on both x86 targets.
//
// A target's cheap shuffles of U stay within a "span" of span<U> bytes: a segment, or the whole
// register. `load_spans` deals the spans of memory to k registers in turn, like cards. Then the
// first spans of the registers hold one run of whole pixels, the second spans the next run, and so
// on, and what remains is the same small problem in every span.
#pragma once

#include "tables.hpp"

namespace {
namespace x86 {

// Lane i of each span takes the lane Order::source(i) of that span.
template <class Order, class U> UF_INLINE Vec<U> reorder(Vec<U> a) {
    if constexpr (span<U> == segment || bits<U> < 32) {
        static constexpr auto index = tabulate<u8>([](int i) {
            constexpr int size = sizeof(U);
            return Order::source(i % span<U> / size) * size + i % size;
        });
        if constexpr (span<U> == segment) return as<U>(shuffle_segments(as<u8>(a), index.load()));
        else return as<U>(Permutation(index.load())(as<u8>(a)));
    } else {
        static constexpr auto index = tabulate<u32>([](int i) {
            constexpr int size = sizeof(U) / 4;
            return Order::source(i / size) * size + i % size;
        });
        return as<U>(permute(as<u32>(a), index.load()));
    }
}

// Three channels. A span has n lanes, and pixel p keeps channel c at place 3p + c of its run, which
// is lane (3p + c) % n of register (3p + c) / n. As 3 does not divide n, a channel has one item in
// each lane: two blends collect them, and one shuffle puts them in order.
template <class U, int c> struct Third {
    static constexpr int n = span<U> / sizeof(U);

    struct Sort {
        static constexpr int source(int pixel) { return (3 * pixel + c) % n; }
    };
    struct Unsort {
        static constexpr int source(int lane) {
            while (lane % 3 != c) lane += n;
            return lane / 3;
        }
    };
    // The lanes in which register r has this channel.
    template <int r> struct In {
        static constexpr bool has(int lane) { return (r * n + lane % n) % 3 == c; }
    };

    static UF_INLINE Vec<U> collect(const Vec<U> (&mixed)[3]) {
        return reorder<Sort>(blend<In<2>>(mixed[2], blend<In<1>>(mixed[1], mixed[0])));
    }
};

template <int r, class U> UF_INLINE Vec<U> mix_thirds(const Vec<U> (&unsorted)[3]) {
    using Green = typename Third<U, 1>::template In<r>;
    using Blue = typename Third<U, 2>::template In<r>;
    return blend<Blue>(unsorted[2], blend<Green>(unsorted[1], unsorted[0]));
}

// Two or four channels take one or two rounds of `unzip`, which needs lanes of 32 bits or more. So
// narrow items are first grouped: each 32-bit word gets one channel of n neighbouring pixels.
template <class U> using Word = std::conditional_t<(bits<U> < 32), u32, U>;

template <class U, int k> using Group = Transpose<int(4 / sizeof(U)), k>;
template <class U, int k> using Ungroup = Transpose<k, int(4 / sizeof(U))>;

// Register r of the result of repeat_channels. A segment of it draws on only one segment of `a`.
template <int k, int r, class U> UF_INLINE void store_repeated(Vec<U> a, char *to) {
    static constexpr int size = sizeof(U), start = r * int(vector_bytes);
    static constexpr auto source = [](int byte) {
        return (start + byte) / size / k * size + byte % size;
    };
    if constexpr (size >= 4) {
        static constexpr auto words = tabulate<u32>([](int i) { return source(4 * i) / 4; });
        permute(as<u32>(a), words.load()).store(to + start);
    } else {
        static constexpr auto segments =
            tabulate<u32>([](int i) { return source(4 * i) / segment * 4 + i % 4; });
        static constexpr auto bytes = tabulate<u8>([](int i) { return source(i) % segment; });
        shuffle_segments(as<u8>(permute(as<u32>(a), segments.load())), bytes.load())
            .store(to + start);
    }
    if constexpr (r + 1 < k) store_repeated<k, r + 1>(a, to);
}

}  // namespace x86

template <class U, int k> UF_INLINE void split_channels(const char *from, Vec<U> (&planes)[k]) {
    static_assert(2 <= k && k <= 4);
    if constexpr (k == 3) {
        Vec<U> mixed[3];
        x86::load_spans(from, mixed);
        planes[0] = x86::Third<U, 0>::collect(mixed);
        planes[1] = x86::Third<U, 1>::collect(mixed);
        planes[2] = x86::Third<U, 2>::collect(mixed);
    } else {
        using Word = x86::Word<U>;
        Vec<Word> words[k];
        x86::load_spans(from, words);
        if constexpr (bits<U> < 32) {
            UF_UNROLL
            for (int r = 0; r < k; r++)
                words[r] = as<Word>(x86::reorder<x86::Group<U, k>>(as<U>(words[r])));
        }
        x86::unzip(words[0], words[1]);
        if constexpr (k == 4) {
            x86::unzip(words[2], words[3]);
            x86::unzip(words[0], words[2]);
            x86::unzip(words[1], words[3]);
        }
        UF_UNROLL
        for (int c = 0; c < k; c++) planes[c] = as<U>(words[c]);
    }
}

template <class U, int k> UF_INLINE void merge_channels(const Vec<U> (&planes)[k], char *to) {
    static_assert(2 <= k && k <= 4);
    if constexpr (k == 3) {
        const Vec<U> unsorted[3] = {x86::reorder<typename x86::Third<U, 0>::Unsort>(planes[0]),
                                    x86::reorder<typename x86::Third<U, 1>::Unsort>(planes[1]),
                                    x86::reorder<typename x86::Third<U, 2>::Unsort>(planes[2])};
        const Vec<U> mixed[3] = {x86::mix_thirds<0>(unsorted), x86::mix_thirds<1>(unsorted),
                                 x86::mix_thirds<2>(unsorted)};
        x86::store_spans(mixed, to);
    } else {
        using Word = std::conditional_t<(bits<U> < x86::narrowest_zip), u32, U>;
        Vec<Word> words[k];
        UF_UNROLL
        for (int c = 0; c < k; c++) words[c] = as<Word>(planes[c]);
        if constexpr (k == 4) {
            x86::zip(words[1], words[3]);
            x86::zip(words[0], words[2]);
            x86::zip(words[2], words[3]);
        }
        x86::zip(words[0], words[1]);
        if constexpr (bits<U> < bits<Word>) {
            UF_UNROLL
            for (int r = 0; r < k; r++)
                words[r] = as<Word>(x86::reorder<x86::Ungroup<U, k>>(as<U>(words[r])));
        }
        x86::store_spans(words, to);
    }
}

template <int k, class U> UF_INLINE void repeat_channels(const char *from, char *to) {
    static_assert(2 <= k && k <= 4);
    x86::store_repeated<k, 0>(Vec<U>::load(from), to);
}

}  // namespace
