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

// Works in place by halving a box until a piece fits a fixed buffer.
class Exchange {
    static constexpr ptrdiff_t capacity = 16384;
    enum View { dst, src, buffer };
    alignas(64) char buffer_[capacity];
    uf_box box_;

    void move(View to, View from) {
        char *const data[] = {box_.dst, box_.src, buffer_};
        uf_box piece;
        uf_box_start(&piece, data[to], data[from]);
        ptrdiff_t packed_step = box_.axes[box_.ndim - 1].length;
        for (int i = box_.ndim - 2; i >= 0; i--) {
            const ptrdiff_t steps[] = {box_.axes[i].dst_step, box_.axes[i].src_step, packed_step};
            uf_box_add_axis(&piece, box_.axes[i].length, steps[to], steps[from]);
            packed_step *= box_.axes[i].length;
        }
        uf_box_simplify(&piece, box_.axes[box_.ndim - 1].length);
        copy(&piece);
    }

    void run_slice(int axis, ptrdiff_t start, ptrdiff_t length, bool disjoint) {
        const ptrdiff_t whole = box_.axes[axis].length;
        uf_box_slice(&box_, axis, start, length);
        run(disjoint);
        uf_box_slice(&box_, axis, -start, whole);
    }

public:
    explicit Exchange(const uf_box *box) : box_(*box) {}

    // The two views are either disjoint or cover the same bytes.
    void run(bool disjoint) {
        if (uf_box_bytes(&box_) <= capacity) {
            move(buffer, src);
            if (disjoint) move(src, dst);
            return move(dst, buffer);
        }
        int axis = 0;
        while (box_.axes[axis].length == 1) axis++;
        const ptrdiff_t length = box_.axes[axis].length, half = length / 2;
        if (disjoint || box_.axes[axis].src_step > 0) {
            run_slice(axis, 0, half, disjoint);
            run_slice(axis, half, length - half, disjoint);
        } else {
            // Along a flipped axis the first half of src is the second half of dst.
            run_slice(axis, 0, half, true);
            if (length % 2) run_slice(axis, half, 1, false);
        }
    }
};

inline void swap(const uf_box *box) { Exchange(box).run(true); }
inline void mirror(const uf_box *box) { Exchange(box).run(false); }

}  // namespace
