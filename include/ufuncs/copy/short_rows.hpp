// Reverses rows too short to repay a Tile's set-up, or shorter than a register.
#pragma once

#include "rows.hpp"

namespace {

#ifdef UF_VECTORS

// The index that reverses items of `size` bytes, a power of two, within each `span` bytes.
UF_INLINE V8 reversing_index(ptrdiff_t size, ptrdiff_t span) {
    static constexpr struct Counting {
        char bytes[vector_bytes] = {};
        constexpr Counting() {
            for (int i = 0; i < vector_bytes; i++) bytes[i] = char(i);
        }
    } counting;
    return (V8::load(counting.bytes) & V8::splat(u8(span - 1))) ^ V8::splat(u8(span - size));
}

// `end` lies just past the row in src. The last register overlaps the one before.
UF_INLINE void reverse_row(Permutation reverse, char *dst, const char *end, ptrdiff_t bytes) {
    const ptrdiff_t last = bytes - vector_bytes;
    UF_KEEP_LOOP
    for (ptrdiff_t i = 0; i < last; i += vector_bytes)
        reverse(V8::load(end - vector_bytes - i)).store(dst + i);
    reverse(V8::load(end - bytes)).store(dst + last);
}

// The same, with a segment from each of several rows in a register.
UF_INLINE void reverse_by_segments(V8 index, char *dst, const char *end, ptrdiff_t bytes,
                                   uf_axis rows) {
    constexpr ptrdiff_t together = vector_bytes / segment;
    const auto move = [&](ptrdiff_t row, ptrdiff_t i) UF_INLINE_LAMBDA {
        const V8 loaded = load_segments(end + row * rows.src_step - segment - i, rows.src_step);
        store_segments(shuffle_segments(loaded, index), dst + row * rows.dst_step + i,
                       rows.dst_step);
    };
    for (ptrdiff_t next = 0; next < rows.length; next += together) {
        const ptrdiff_t row = smaller(next, rows.length - together);
        UF_KEEP_LOOP
        for (ptrdiff_t i = 0; i < bytes - segment; i += segment) move(row, i);
        move(row, bytes - segment);
    }
}

inline bool reverse_short_rows(const uf_box *box, ptrdiff_t size) {
    constexpr ptrdiff_t together = vector_bytes / segment;
    const ptrdiff_t longest = streaming_pays && box->is_cold ? 1024 : 4096;  // a Tile can stream
    const uf_axis row = box->axes[box->ndim - 2];
    const int outer = box->ndim > 2 ? box->ndim - 3 : 0;
    const uf_axis rows = box->ndim > 2 ? box->axes[outer] : uf_axis{1, 0, 0};
    const ptrdiff_t bytes = row.length * size;
    if (row.dst_step != size || row.src_step != -size || size > segment || size & (size - 1) ||
        bytes < segment || bytes > longest || (bytes < vector_bytes && rows.length < together))
        return false;
    for_each_row(box->dst, box->src + size, box->axes, outer, [=](char *dst, const char *end) {
        if (bytes < vector_bytes)
            return reverse_by_segments(reversing_index(size, segment), dst, end, bytes, rows);
        const Permutation reverse(reversing_index(size, vector_bytes));
        const uf_axis each = rows;
        for (ptrdiff_t i = 0, n = bytes; i < each.length; i++)
            reverse_row(reverse, dst + i * each.dst_step, end + i * each.src_step, n);
    });
    return true;
}

#else

inline bool reverse_short_rows(const uf_box *, ptrdiff_t) { return false; }

#endif

}  // namespace
