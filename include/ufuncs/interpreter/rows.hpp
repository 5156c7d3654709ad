// Moves an operand whose rows are short to and from a packed buffer. What it costs to start a row
// is then most of the work, so the way to move one is chosen once, for all.
#pragma once

#include <utility>

#include "../copy/strided.hpp"

namespace {

// Some rows of one operand, each `length` elements long.
struct RowRun {
    char *to;
    const char *from;
    ptrdiff_t count, length;
    ptrdiff_t to_apart, from_apart;    // the bytes between rows
    ptrdiff_t to_stride, from_stride;  // and between elements
};

template <class MoveRow> UF_INLINE void for_each_of(RowRun run, MoveRow move_row) {
    for (; run.count; run.count--, run.to += run.to_apart, run.from += run.from_apart)
        move_row(run.to, run.from);
}

constexpr ptrdiff_t widest_row_move = sizeof(Lanes<u8>) < 16 ? 16 : sizeof(Lanes<u8>);

// Contiguous rows, in moves of a fixed width. The last of a row overlaps the one before.
template <ptrdiff_t width = widest_row_move> void move_dense_rows(const RowRun &run) {
    const ptrdiff_t last = run.length * run.to_stride - width;
    if constexpr (width > 1) {
        if (last < 0) return move_dense_rows<width / 2>(run);
    }
    const auto move = [](char *to, const char *from) UF_INLINE_LAMBDA {
        if constexpr (width == sizeof(Lanes<u8>)) Lanes<u8>::load(from).store(to);
        else std::memcpy(to, from, width);
    };
    if (last == 0) return for_each_of(run, move);
    for_each_of(run, [=](char *to, const char *from) UF_INLINE_LAMBDA {
        move(to, from);
        UF_KEEP_LOOP
        for (ptrdiff_t at = width; at < last; at += width) move(to + at, from + at);
        move(to + last, from + last);
    });
}

// Rows that each repeat one element. It may write up to a register beyond them.
template <class U> void fill_packed_rows(const RowRun &run) {
    static constexpr ptrdiff_t width = sizeof(Lanes<U>);
    const ptrdiff_t bytes = run.length * ptrdiff_t(sizeof(U));
    for_each_of(run, [=](char *to, const char *from) UF_INLINE_LAMBDA {
        const Lanes<U> copies = Lanes<U>::splat(One<U>::load(from).raw);
        copies.store(to);
        UF_KEEP_LOOP
        for (ptrdiff_t at = width; at < bytes; at += width) copies.store(to + at);
    });
}

// The longer of the two axes is the inner loop.
template <class U> void move_strided_rows(const RowRun &run) {
    uf_axis inner = {run.length, run.to_stride, run.from_stride};
    uf_axis outer = {run.count, run.to_apart, run.from_apart};
    if (outer.length > inner.length) std::swap(inner, outer);
    for (ptrdiff_t i = 0; i < outer.length; i++)
        copy_items<sizeof(U)>(run.to + i * outer.dst_step, run.from + i * outer.src_step, inner);
}

class ShortRows {
    Cursor rows_;  // its elements are whole rows
    ptrdiff_t length_, stride_, size_;
    ptrdiff_t phase_;  // how many elements of the current row are done
    bool is_input_;
    void (*move_)(const RowRun &);

    UF_INLINE void move(char *packed, char *spread, ptrdiff_t count, ptrdiff_t length) const {
        const ptrdiff_t row = length_ * size_, apart = rows_.stride;
        move_(is_input_ ? RowRun{packed, spread, count, length, row, apart, size_, stride_}
                        : RowRun{spread, packed, count, length, apart, row, stride_, size_});
    }

public:
    // There are at least two axes. Only an input's rows may repeat one element.
    void open(const char *data, const uf_extent *axes, int ndim, ptrdiff_t size, bool is_input,
              ptrdiff_t start) {
        length_ = axes[ndim - 1].length, stride_ = axes[ndim - 1].stride;
        size_ = size, is_input_ = is_input, phase_ = start % length_;
        rows_.start(data, axes, ndim - 1);
        rows_.seek(start / length_);
        with_size(size, [&](auto *type) {
            using U = std::remove_pointer_t<decltype(type)>;
            move_ = stride_ == size            ? move_dense_rows<>
                    : stride_ == 0 && is_input ? fill_packed_rows<U>
                                               : move_strided_rows<U>;
        });
    }

    // Packs the next `n` elements of an input, or unpacks those of an output. Packing may write up
    // to a register beyond them.
    UF_NOINLINE void transfer(char *packed, ptrdiff_t n) {
        if (phase_) {
            const ptrdiff_t first = smaller(n, length_ - phase_);
            move(packed, rows_.here + phase_ * stride_, 1, first);
            if ((phase_ += first) < length_) return;
            packed += first * size_, n -= first;
            rows_.advance(1);
        }
        const ptrdiff_t whole = u32(n) / u32(length_), row = length_ * size_;
        rows_.each_piece(whole, [&](char *here, ptrdiff_t done, ptrdiff_t count) UF_INLINE_LAMBDA {
            move(packed + done * row, here, count, length_);
        });
        phase_ = n - whole * length_;
        if (phase_) move(packed + whole * row, rows_.here, 1, phase_);
    }
};

}  // namespace
