// Copies one row of items: one at a time, or a register at a time by a repeating byte permutation.
#pragma once

#include "box.h"
#include "../simd/target.hpp"

namespace {

constexpr bool is_lane(ptrdiff_t size) { return size == 1 || size == 2 || size == 4 || size == 8; }

// Calls `function` with a null pointer to the unsigned type of `size` bytes.
template <class F> UF_INLINE void with_size(ptrdiff_t size, F function) {
    if (size == 1) function((u8 *)nullptr);
    else if (size == 2) function((u16 *)nullptr);
    else if (size == 4) function((u32 *)nullptr);
    else function((u64 *)nullptr);
}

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
    static bool pays(uf_axis row, ptrdiff_t span, ptrdiff_t total, bool is_item) {
        // A register must hold two cells, or three if a plain move would carry each.
        const ptrdiff_t cells = is_item && (span == 8 || span == 16) ? 3 : 2;
        return total >= 8 * width && row.length * row.dst_step >= width && row.src_step != 0 &&
               (cells - 1) * magnitude(row.src_step) + span <= width &&
               cells * row.dst_step <= width;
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

    // Copies the first `n` of a row's `length` cells, and up to a register beyond them. That is
    // quicker than ending exactly. Returns false, having done nothing, if the row ends too soon,
    // or if cells fill the registers, for then `copy_row` ends as quickly.
    UF_INLINE bool copy_roughly(char *dst, const char *src, ptrdiff_t n, ptrdiff_t length) const {
        if (n + reach_ > length || cells_ == reach_) return false;
        const Permutation permute = permutation_;
        const ptrdiff_t dst_stride = cells_ * cell_bytes_, src_stride = cells_ * src_step_;
        src += origin_;
        for (const char *const end = dst + n * cell_bytes_; dst < end; dst += dst_stride)
            permute(V8::load(src)).store(dst), src += src_stride;
        return true;
    }

    // It fetches the bytes of src that lie `ahead` of the row's.
    UF_NOINLINE void copy_row(char *dst, const char *src, ptrdiff_t length, ptrdiff_t ahead) const {
        const Permutation permute = permutation_;
        const ptrdiff_t cells = cells_, dst_stride = cells * cell_bytes_,
                        src_stride = cells * src_step_;
        const char *from = src + origin_;
        ptrdiff_t spare = length - reach_;  // whole registers fit while this is not negative
        const auto skip = [&](ptrdiff_t count) {
            from += count * src_step_, dst += count * cell_bytes_, spare -= count;
        };
        if (dst_stride == width && spare >= 8 * cells) {
            // Full registers can be stored aligned, after one that overlaps them.
            permute(V8::load(from)).store(dst);
            skip(u32(width - std::uintptr_t(dst) % width) / u32(cell_bytes_));
        }
        for (; spare >= cells; spare -= 2 * cells, from += 2 * src_stride, dst += 2 * dst_stride) {
            prefetch(from, ahead);
            if constexpr (width == 64) prefetch(from + src_stride, ahead);
            const V8 one = V8::load(from), other = V8::load(from + src_stride);
            permute(one).store(dst);
            permute(other).store(dst + dst_stride);
        }
        if (spare >= 0) {
            permute(V8::load(from)).store(dst);
            skip(cells);
        }
        // What is left is one more register that ends with the row, if that fits, or single bytes.
        if (cells == reach_ && length >= reach_) {
            skip(spare);
            return permute(V8::load(from)).store(dst);
        }
        for (ptrdiff_t left = spare + reach_; left > 0;
             left -= cells, from += src_stride, dst += dst_stride) {
            const ptrdiff_t bytes = smaller(cells, left) * cell_bytes_;
            for (ptrdiff_t i = 0; i < bytes; i++) dst[i] = from[index_[i]];
        }
    }
};

#else

struct Tile {
    static bool pays(uf_axis, ptrdiff_t, ptrdiff_t, bool) { return false; }
    void prepare(const uf_axis *, int, ptrdiff_t) {}
    bool copy_roughly(char *, const char *, ptrdiff_t, ptrdiff_t) const { return false; }
    void copy_row(char *, const char *, ptrdiff_t, ptrdiff_t) const {}
};

#endif

}  // namespace
