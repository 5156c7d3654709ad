// Copies a box row by row, in the order of dst.
#pragma once

#include "outlet.hpp"
#include "tile.hpp"

namespace {

// `copy_row` is called from one place, and the recursion is not inlined, so it is compiled once.
template <class CopyRow> UF_NOINLINE void for_each_row(char *dst, const char *src,
                                                       const uf_axis *outer, int ndim,
                                                       const CopyRow &copy_row) {
    const uf_axis axis = ndim ? outer[0] : uf_axis{1, 0, 0};
    for (ptrdiff_t i = 0; i < axis.length; i++) {
        if (ndim <= 1) copy_row(dst + i * axis.dst_step, src + i * axis.src_step);
        else
            for_each_row(dst + i * axis.dst_step, src + i * axis.src_step, outer + 1, ndim - 1,
                         copy_row);
    }
}

constexpr ptrdiff_t widest_move = 32;
constexpr ptrdiff_t row_piece = 1024;  // short enough that loads and streaming stores overlap

// Items of `move` to 2 * `move` bytes, as two moves that may overlap.
template <ptrdiff_t move> void copy_by_items(const uf_box *box, ptrdiff_t size) {
    if constexpr (move > 1) {
        if (size < move) return copy_by_items<move / 2>(box, size);
    }
    const int outer = box->ndim - 2;
    const uf_axis row = box->axes[outer];
    for_each_row(box->dst, box->src, box->axes, outer, [row, size](char *dst, const char *src) {
        if (size == move) return copy_items<move>(dst, src, row);
        for (ptrdiff_t i = 0; i < row.length; i++) {
            char *to = dst + i * row.dst_step;
            const char *from = src + i * row.src_step;
            std::memcpy(to, from, move);
            std::memcpy(to + size - move, from + size - move, move);
        }
    });
}

// Calls `function` for each place on the axes before `end`, but for the two that it covers itself.
template <class F>
void for_other_axes(const uf_box *box, int end, int one, int another, const F &function) {
    uf_axis others[UF_MAX_AXES];
    int count = 0;
    for (int i = 0; i < end; i++)
        if (i != one && i != another) others[count++] = box->axes[i];
    for_each_row(box->dst, box->src, others, count, function);
}

// Calls `function(start, count)` for pieces of an axis. The last starts early if it is too short.
template <class F> void by_pieces(ptrdiff_t length, ptrdiff_t most, ptrdiff_t fewest, F function) {
    for (ptrdiff_t next = 0; next < length; next += most) {
        const ptrdiff_t start = next ? smaller(next, length - fewest) : 0;
        function(start, smaller(most, length - start));
    }
}

// A memcpy that fetches the bytes `ahead` of each.
UF_INLINE void copy_line(char *to, const char *from, ptrdiff_t bytes, ptrdiff_t ahead) {
    using V = Lanes<u8>;
    constexpr ptrdiff_t width = sizeof(V);
    if (bytes < width) return void(std::memcpy(to, from, size_t(bytes)));
    UF_KEEP_LOOP
    for (ptrdiff_t i = 0; i < bytes - width; i += width) {
        prefetch(from + i, ahead);
        V::load(from + i).store(to + i);
    }
    prefetch(from + bytes - 1, ahead);
    V::load(from + bytes - width).store(to + bytes - width);
}

// How far ahead to fetch src. Hardware does not foresee the jump to the next row.
inline ptrdiff_t look_ahead(const uf_box *box, int axis) {
    const uf_axis row = box->axes[axis];
    const bool is_long = row.length * magnitude(row.src_step) > 65536;
    return axis > 0 && !is_long ? box->axes[axis - 1].src_step : row.src_step < 0 ? -4096 : 4096;
}

// Rows that are the same in both views.
UF_NOINLINE void copy_runs(const uf_box *box, ptrdiff_t size) {
    Outlet<row_piece> outlet(box->is_cold && box->ndim > 1);  // memcpy streams a large run itself
    const ptrdiff_t ahead = look_ahead(box, box->ndim - 1);
    for_each_row(box->dst, box->src, box->axes, box->ndim - 1, [&](char *dst, const char *src) {
        if (!outlet.streams()) return void(std::memcpy(dst, src, size_t(size)));
        by_pieces(size, outlet.room(), 1, [&](ptrdiff_t start, ptrdiff_t bytes) {
            copy_line(outlet.open(dst + start), src + start, bytes, ahead);
            outlet.close(bytes);
        });
    });
}

UF_NOINLINE void copy_tiled_rows(const uf_box *box, int axis, ptrdiff_t size) {
    const uf_axis row = box->axes[axis];
    Tile tile;
    tile.prepare(box->axes + axis, box->ndim - 1 - axis, size);
    Outlet<row_piece> outlet(box->is_cold);
    const ptrdiff_t most = outlet.room() / row.dst_step;
    const ptrdiff_t ahead = look_ahead(box, axis);
    for_each_row(box->dst, box->src, box->axes, axis, [&](char *dst, const char *src) {
        by_pieces(row.length, most, 1, [&](ptrdiff_t start, ptrdiff_t count) {
            char *const to = outlet.open(dst + start * row.dst_step);
            tile.copy_row(to, src + start * row.src_step, count, ahead);
            outlet.close(count * row.dst_step);
        });
    });
}

// Takes the innermost axis that makes a good row, with all those inside it as its cell.
inline bool copy_by_tiles(const uf_box *box, ptrdiff_t size) {
    const ptrdiff_t total = uf_box_bytes(box);
    ptrdiff_t cell_bytes = size, span = size;
    for (int i = box->ndim - 2; i >= 0 && box->axes[i].dst_step == cell_bytes; i--) {
        const uf_axis row = box->axes[i];
        if (Tile::pays(row, span, total, cell_bytes == size)) {
            copy_tiled_rows(box, i, size);
            return true;
        }
        cell_bytes *= row.length;
        span += (row.length - 1) * magnitude(row.src_step);
    }
    return false;
}

// A row that repeats one item, as a broadcast does. The compiler makes vectors of it.
template <class U> void fill_rows(const uf_box *box) {
    const int outer = box->ndim - 2;
    const ptrdiff_t length = box->axes[outer].length;
    for_each_row(box->dst, box->src, box->axes, outer, [length](char *dst, const char *src) {
        const One<U> item = One<U>::load(src);
        for (ptrdiff_t i = 0, n = length; i < n; i++) item.store(dst + i * sizeof(U));
    });
}

inline bool copy_by_filling(const uf_box *box, ptrdiff_t size) {
    const uf_axis row = box->axes[box->ndim - 2];
    if (row.src_step != 0 || row.dst_step != size || row.length < 8 || !is_lane(size)) return false;
    with_size(size, [box](auto *type) { fill_rows<std::remove_pointer_t<decltype(type)>>(box); });
    return true;
}

}  // namespace
