// Walks one strided operand in C order, and moves its elements to and from packed buffers. The
// ufuncs' loops and the interpreter both read through it.
#pragma once

#include "tile.hpp"

namespace {

// Stores `n` copies of one element. It may write up to a register beyond them.
UF_INLINE void fill(char *to, const char *element, ptrdiff_t n, ptrdiff_t size) {
    with_size(size, [&](auto *type) UF_INLINE_LAMBDA {
        using U = std::remove_pointer_t<decltype(type)>;
        const Lanes<U> copies = Lanes<U>::splat(One<U>::load(element).raw);
        for (ptrdiff_t at = 0; at < n * size; at += sizeof(copies)) copies.store(to + at);
    });
}

// A position in an operand. A row is a run along its innermost axis.
class Cursor {
    const char *data_;
    const uf_extent *axes_;
    int outer_;                   // the number of axes round the rows
    ptrdiff_t plane_, in_plane_;  // a plane is a run of rows along the next axis

    UF_INLINE void find_row() {
        const char *row = data_ + (outer_ ? in_plane_ * axes_[outer_ - 1].stride : 0);
        ptrdiff_t rest = plane_;
        for (int axis = outer_ - 2; axis >= 0; axis--) {
            row += rest % axes_[axis].length * axes_[axis].stride;
            rest /= axes_[axis].length;
        }
        here = (char *)row, left = length;
    }

public:
    char *here;
    ptrdiff_t length, stride, left;  // of the row; `left` counts from here

    void start(const char *data, const uf_extent *axes, int ndim) {
        data_ = data, axes_ = axes, outer_ = ndim - 1;
        length = axes[outer_].length, stride = axes[outer_].stride;
    }

    void seek(ptrdiff_t element) {
        plane_ = in_plane_ = 0;
        if (outer_ && element >= length) {
            const ptrdiff_t row = element / length, rows = axes_[outer_ - 1].length;
            plane_ = row / rows, in_plane_ = row % rows, element %= length;
        }
        find_row();
        here += element * stride, left -= element;
    }

    // By no more than `left`.
    UF_INLINE void advance(ptrdiff_t n) {
        if (n < left) {
            here += n * stride, left -= n;
        } else if (outer_ && ++in_plane_ < axes_[outer_ - 1].length) {
            here += axes_[outer_ - 1].stride - (length - left) * stride, left = length;
        } else if (outer_) {
            plane_++, in_plane_ = 0;
            find_row();
        }
    }

    // Calls function(here, done, count) for each piece of a row in the next `n` elements.
    template <class F> UF_INLINE void each_piece(ptrdiff_t n, F function) {
        if (0 < n && n <= left) {
            function(here, 0, n);
            return advance(n);
        }
        Cursor at = *this;  // a copy can stay in registers while `function` stores bytes
        for (ptrdiff_t done = 0, count; done < n; done += count) {
            count = smaller(n - done, at.left);
            function(at.here, done, count);
            at.advance(count);
        }
        *this = at;
    }
};

// A cursor that packs and unpacks the elements ahead of it, and moves past them.
class Strided : public Cursor {
    Tile tile_;
    bool tiled_;

public:
    ptrdiff_t size;  // of an element

    // Whether a row of `n` elements is quicker to read by a Tile, in calls for `total` elements.
    static bool tiles_pay(ptrdiff_t n, ptrdiff_t stride, ptrdiff_t size, ptrdiff_t total) {
        return stride != size && Tile::pays({n, size, stride}, size, total * size, true);
    }

    void open(const char *data, const uf_extent *axes, int ndim, ptrdiff_t element_size) {
        start(data, axes, ndim);
        size = element_size, tiled_ = false;
    }

    // Chooses how to read, when about `total` elements will be.
    void prepare_reads(ptrdiff_t total) {
        const uf_axis row = {smaller(length, total), size, stride};
        tiled_ = tiles_pay(row.length, stride, size, total);
        if (tiled_) tile_.prepare(&row, 1, size);
    }

    // From now on an element is a whole pixel: the row `axes[1]`, of which `axes[0]` is the row.
    // Returns false, having done nothing, unless a Tile pays for that.
    bool prepare_pixel_reads(const uf_extent *axes, ptrdiff_t total) {
        const ptrdiff_t count = axes[1].length,
                        span = (count - 1) * magnitude(axes[1].stride) + size;
        const uf_axis cell[] = {{axes[0].length, count * size, axes[0].stride},
                                {count, size, axes[1].stride}};
        if (!Tile::pays(cell[0], span, total * size, false)) return false;
        tile_.prepare(cell, 2, size);
        size *= count, tiled_ = true;
        return true;
    }

    // Packs the next `n` elements. It may write up to a register beyond them.
    UF_NOINLINE void gather(char *to, ptrdiff_t n) {
        if (tiled_) {
            if (tile_.copy_roughly(to, here, n, left)) return advance(n);
            return each_piece(n, [&](char *from, ptrdiff_t done, ptrdiff_t count) {
                tile_.copy_row(to + done * size, from, count, 0);
            });
        }
        with_size(size, [&](auto *type) UF_INLINE_LAMBDA {
            static constexpr ptrdiff_t bytes = sizeof(*type);
            // Rows may be short, so each kind has a loop of its own.
            const auto by_rows = [&](auto copy) UF_INLINE_LAMBDA {
                each_piece(n, [&](char *from, ptrdiff_t done, ptrdiff_t count)
                                  UF_INLINE_LAMBDA { copy(to + done * bytes, from, count); });
            };
            if (stride == bytes)
                by_rows([](char *piece, char *from, ptrdiff_t count) {
                    std::memcpy(piece, from, size_t(count * bytes));
                });
            else if (stride == 0)
                by_rows([](char *piece, char *from, ptrdiff_t count) {
                    fill(piece, from, count, bytes);
                });
            else
                by_rows([apart = stride](char *piece, char *from, ptrdiff_t count) {
                    copy_items<bytes>(piece, from, {count, bytes, apart});
                });
        });
    }

    // Unpacks into the next `n` elements.
    UF_NOINLINE void scatter(const char *from, ptrdiff_t n) {
        each_piece(n, [&](char *to, ptrdiff_t done, ptrdiff_t count) {
            const char *const piece = from + done * size;
            if (stride == size) return (void)std::memcpy(to, piece, size_t(count * size));
            with_size(size, [&](auto *type) UF_INLINE_LAMBDA {
                constexpr ptrdiff_t bytes = sizeof(*type);
                copy_items<bytes>(to, piece, {count, stride, bytes});
            });
        });
    }
};

}  // namespace
