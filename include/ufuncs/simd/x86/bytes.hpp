// Verbs that both x86 targets make from a byte shuffle.
#pragma once

#include "tables.hpp"

namespace {

template <class U> UF_INLINE Vec<U> count_ones(Vec<U> a) {
    static constexpr auto ones_in_nibble = x86::tabulate<u8>(
        [](int i) { return (i & 1) + (i >> 1 & 1) + (i >> 2 & 1) + (i >> 3 & 1); });
    const V8 table = ones_in_nibble.load(), bytes = as<u8>(a);
    return x86::sum_bytes<U>(shuffle_segments(table, bytes & V8::splat(15)) +
                             shuffle_segments(table, bytes >> 4));
}

template <class U> UF_INLINE Vec<U> reverse_bytes(Vec<U> a) {
    static_assert(bits<U> >= 16);
    static constexpr auto order =
        x86::tabulate<u8>([](int i) { return i % segment ^ int(sizeof(U) - 1); });
    return as<U>(shuffle_segments(as<u8>(a), order.load()));
}

}  // namespace
