// Copies between the two views of a box. A flip is a copy from a view with negative steps.
#pragma once

#include "tile.hpp"

namespace {

template <class CopyRow> void for_each_row(char *dst, const char *src, const uf_axis *outer,
                                           int ndim, const CopyRow &copy_row) {
    if (ndim == 0) return copy_row(dst, src);
    const uf_axis axis = outer[0];
    for (ptrdiff_t i = 0; i < axis.length; i++) {
        if (ndim == 1) copy_row(dst + i * axis.dst_step, src + i * axis.src_step);
        else
            for_each_row(dst + i * axis.dst_step, src + i * axis.src_step, outer + 1, ndim - 1,
                         copy_row);
    }
}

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

// Takes the innermost axis that makes a good row, with all those inside it as its cell.
inline bool copy_by_tiles(const uf_box *box, ptrdiff_t size) {
    const ptrdiff_t total = uf_box_bytes(box);
    ptrdiff_t cell_bytes = size, span = size;
    for (int i = box->ndim - 2; i >= 0 && box->axes[i].dst_step == cell_bytes; i--) {
        const uf_axis row = box->axes[i];
        if (Tile::pays(row, span, total, cell_bytes == size)) {
            Tile tile;
            tile.prepare(box->axes + i, box->ndim - 1 - i, size);
            const ptrdiff_t ahead = i > 0 ? box->axes[i - 1].src_step : 0;
            for_each_row(box->dst, box->src, box->axes, i, [&](char *dst, const char *src) {
                tile.copy_row(dst, src, row.length, ahead);
            });
            return true;
        }
        cell_bytes *= row.length;
        span += (row.length - 1) * magnitude(row.src_step);
    }
    return false;
}

inline void copy(const uf_box *box) {
    constexpr ptrdiff_t widest_move = 32;
    const ptrdiff_t size = box->axes[box->ndim - 1].length;
    if (box->ndim == 1 || size > 2 * widest_move) {
        for_each_row(box->dst, box->src, box->axes, box->ndim - 1,
                     [size](char *dst, const char *src) { std::memcpy(dst, src, size_t(size)); });
    } else if (!copy_by_tiles(box, size)) {
        copy_by_items<widest_move>(box, size);
    }
}

}  // namespace
