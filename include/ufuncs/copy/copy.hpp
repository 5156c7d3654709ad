// Picks the way to copy a box. A flip is a copy from a view with negative steps.
#pragma once

#include "planes.hpp"
#include "short_rows.hpp"
#include "transpose.hpp"

namespace {

inline void copy(const uf_box *box) {
    const ptrdiff_t size = box->axes[box->ndim - 1].length;
    if (box->ndim == 1 || size > 2 * widest_move) return copy_runs(box, size);
    // Each way declines a box that it does not suit.
    if (reverse_short_rows(box, size) || copy_by_filling(box, size) || split_planes(box, size) ||
        merge_planes(box, size) || copy_by_tiles(box, size) || transpose(box, size))
        return;
    copy_by_items<widest_move>(box, size);
}

}  // namespace
