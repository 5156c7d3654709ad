// Copies one row of items: one at a time, or a register at a time by a repeating byte permutation.
#pragma once

#include "box.h"
#include "simd/target.hpp"

namespace {

template <ptrdiff_t size> UF_INLINE void copy_items(char *dst, const char *src, uf_axis row) {
    UF_UNROLL
    for (ptrdiff_t i = 0; i < row.length; i++)
        std::memcpy(dst + i * row.dst_step, src + i * row.src_step, size);
}

#ifdef UF_VECTORS

// A row of cells that are packed in dst and evenly spaced in src. A cell is an item, or a small
// block of them such as a pixel with its channels reversed. One permutation moves as many whole
// cells as a register holds, so reversal, RGB to BGR and short strides are all the same loop.
class Tile {
    static constexpr ptrdiff_t width = vector_bytes;
    Permutation permutation_;
    u8 index_[width];   // for each byte of dst, its place in the register loaded from src
    ptrdiff_t origin_;  // of that register, from the first cell's address
    ptrdiff_t cell_bytes_, src_step_, cells_;
    ptrdiff_t reach_;  // a register is loaded and stored only while this many cells remain

public:
    // Whether cells that span `span` bytes of src are worth it, for `total` bytes in all.
    static bool pays(uf_axis row, ptrdiff_t span, ptrdiff_t total) {
        return total >= 8 * width && row.length * row.dst_step >= width && row.src_step != 0 &&
               magnitude(row.src_step) + span <= width && 2 * row.dst_step <= width;
    }

    // axes[0] is the row, and the others make up a cell.
    UF_NOINLINE void prepare(const uf_axis *axes, int ndim, ptrdiff_t item_size) {
        ptrdiff_t offsets[width], filled = item_size, low = 0, high = item_size;
        for (ptrdiff_t i = 0; i < item_size; i++) offsets[i] = i;
        const auto repeat = [&](ptrdiff_t times, ptrdiff_t step) {
            for (ptrdiff_t i = filled; i < times * filled; i++)
                offsets[i] = offsets[i - filled] + step;
            filled *= times;
        };
        for (int i = ndim - 1; i > 0; i--) {
            repeat(axes[i].length, axes[i].src_step);
            (axes[i].src_step < 0 ? low : high) += (axes[i].length - 1) * axes[i].src_step;
        }
        cell_bytes_ = filled;
        src_step_ = axes[0].src_step;
        const u32 spare = u32(width - (high - low)), stride = u32(magnitude(src_step_));
        const u32 cell = u32(cell_bytes_), fit_src = spare / stride, fit_dst = u32(width) / cell;
        cells_ = smaller(fit_src + 1, fit_dst);
        repeat(cells_, src_step_);
        // The register's spare bytes lie over later cells, never outside the row.
        origin_ = src_step_ > 0 ? low : high - width;
        const ptrdiff_t src_reach = fit_src + 1 + (spare % stride != 0);
        const ptrdiff_t dst_reach = fit_dst + (u32(width) % cell != 0);
        reach_ = src_reach > dst_reach ? src_reach : dst_reach;
        for (ptrdiff_t i = 0; i < width; i++) index_[i] = u8(i < filled ? offsets[i] - origin_ : 0);
        permutation_ = Permutation(V8::load((const char *)index_));
    }

    // The next row starts `ahead` bytes from this one: a jump that hardware does not foresee.
    UF_NOINLINE void copy_row(char *dst, const char *src, ptrdiff_t length, ptrdiff_t ahead) const {
        const Permutation permute = permutation_;
        const ptrdiff_t cells = cells_, cell_bytes = cell_bytes_, step = src_step_;
        const ptrdiff_t origin = origin_, last = length - reach_;
        ptrdiff_t i = 0;
        const auto move = [&](ptrdiff_t at) UF_INLINE_LAMBDA {
            permute(V8::load(src + (at * step + origin))).store(dst + at * cell_bytes);
        };
        if (cells * cell_bytes == width && last >= 8 * cells) {
            // Whole registers can be stored aligned, after one that overlaps them.
            move(0);
            i = ptrdiff_t(u32(width - std::uintptr_t(dst) % width) / u32(cell_bytes));
        }
        for (; i + cells <= last; i += 2 * cells) {
            prefetch(src + i * step, ahead);
            move(i);
            move(i + cells);
        }
        if (i <= last) move(i), i += cells;
        // What is left is under a register: one more that ends with the row, or single bytes.
        if (i < length && cells == reach_ && last >= 0) return move(last);
        for (; i < length; i += cells) {
            const ptrdiff_t bytes = smaller(cells, length - i) * cell_bytes;
            for (ptrdiff_t j = 0; j < bytes; j++)
                dst[i * cell_bytes + j] = src[i * step + origin + index_[j]];
        }
    }
};

#else

struct Tile {
    static bool pays(uf_axis, ptrdiff_t, ptrdiff_t) { return false; }
    void prepare(const uf_axis *, int, ptrdiff_t) {}
    void copy_row(char *, const char *, ptrdiff_t, ptrdiff_t) const {}
};

#endif

}  // namespace
