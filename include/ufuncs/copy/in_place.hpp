// Flips in place, and swaps the two views of a box.
#pragma once

#include "copy.hpp"

namespace {

// Works in place by halving a box until a piece fits a fixed buffer.
class Exchange {
    static constexpr ptrdiff_t capacity = 8192;  // leaves room on a stack of 32 KB
    enum View { dst, src, buffer };
    alignas(64) char buffer_[capacity];
    uf_box box_;

    // Not inlined, or each level of `run` would hold a box on the stack.
    UF_NOINLINE void move(View to, View from) {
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
    UF_NOINLINE void run(bool disjoint) {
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
