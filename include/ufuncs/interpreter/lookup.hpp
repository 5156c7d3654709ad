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

inline void look_up(char *to, ptrdiff_t item_size, const uf_table &table, const char *indexes,
                    ptrdiff_t index_size, ptrdiff_t n) {
    with_size(item_size, [&](auto *item) {
        with_size(index_size, [&](auto *index) {
            using Item = std::remove_pointer_t<decltype(item)>;
            look_up<Item, std::remove_pointer_t<decltype(index)>>(to, table, indexes, n);
        });
    });
}

}  // namespace
