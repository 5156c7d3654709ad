// table[index] over a block. The program has made each index lie in the table.
#pragma once

#include "../copy/channels.hpp"
#include "program.h"

namespace {

template <class Item, class Index>
UF_NOINLINE void look_up(char *to, const uf_table table, const char *indexes, ptrdiff_t n) {
    const auto run = [&](ptrdiff_t stride) UF_INLINE_LAMBDA {
        UF_UNROLL
        for (ptrdiff_t i = 0; i < n; i++) {
            const ptrdiff_t index = ptrdiff_t(One<Index>::load(indexes + i * sizeof(Index)).raw);
            One<Item>::load(table.data + index * stride).store(to + i * sizeof(Item));
        }
    };
    if (table.stride == sizeof(Item)) run(sizeof(Item));
    else run(table.stride);
}

#ifdef UF_VECTORS
// Looks bytes up by bytes, with the table in registers. Returns how many it did: all whole
// registers, or none if the table is too long. The greatest index says how much of it there is.
inline ptrdiff_t look_up_in_registers(char *to, const uf_table &table, const char *indexes,
                                      ptrdiff_t n) {
    constexpr ptrdiff_t worth_copying = 512;
    if (n < worth_copying) return 0;
    n -= n % vector_bytes;
    V8 greatest = V8::splat(0);
    for (ptrdiff_t i = 0; i < n; i += vector_bytes) {
        greatest = max_unsigned(greatest, V8::load(indexes + i));
#ifndef UF_LOOKS_UP_BYTES
        // A shuffle takes 16 bytes of the table, and more than four lose to plain loads.
        if (any(greatest & V8::splat(0xC0))) return 0;
#endif
    }
    u8 lanes[vector_bytes], last = 0;
    greatest.store((char *)lanes);
    for (const u8 lane : lanes) last = lane > last ? lane : last;

    alignas(64) char items[256] = {};
    if (table.stride == 1) std::memcpy(items, table.data, last + 1u);
    else copy_items<1>(items, table.data, {last + 1, 1, table.stride});
    for (ptrdiff_t i = 0; i < n; i += vector_bytes) {
        const V8 index = V8::load(indexes + i);
#ifdef UF_LOOKS_UP_BYTES
        const V8 found =
            select(less_signed(index, V8::splat(0)), look_up_128((u8 *)items + 128, index),
                   look_up_128((u8 *)items, index));
#else
        constexpr int part = 16;
        const V8 within = index & V8::splat(part - 1);
        V8 found = shuffle_segments(load_segments(items, 0), within);
        for (int first = part; first <= last; first += part)
            found = select(less_signed(index, V8::splat(u8(first))), found,
                           shuffle_segments(load_segments(items + first, 0), within));
#endif
        found.store(to + i);
    }
    return n;
}
#endif

inline void look_up(char *to, ptrdiff_t item_size, const uf_table &table, const char *indexes,
                    ptrdiff_t index_size, ptrdiff_t n) {
#ifdef UF_VECTORS
    if (item_size == 1 && index_size == 1) {
        const ptrdiff_t done = look_up_in_registers(to, table, indexes, n);
        to += done, indexes += done, n -= done;
    }
#endif
    with_size(item_size, [&](auto *item) {
        with_size(index_size, [&](auto *index) {
            using Item = std::remove_pointer_t<decltype(item)>;
            look_up<Item, std::remove_pointer_t<decltype(index)>>(to, table, indexes, n);
        });
    });
}

}  // namespace
