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

// Contiguous rows of `width` bytes or more. The last move of a row overlaps the one before.
template <ptrdiff_t width> UF_INLINE void move_rows_by(RowRun run) {
    const ptrdiff_t last = run.length * run.to_stride - width;
    const auto move = [](char *to, const char *from) UF_INLINE_LAMBDA {
        if constexpr (width == sizeof(Lanes<u8>)) Lanes<u8>::load(from).store(to);
        else std::memcpy(to, from, width);
    };
    if (last == 0) return for_each_of(run, move);
    for_each_of(run, [=](char *to, const char *from) UF_INLINE_LAMBDA {
        move(to, from);
        if constexpr (width == widest_row_move) {
            UF_KEEP_LOOP
            for (ptrdiff_t at = width; at < last; at += width) move(to + at, from + at);
        }
        move(to + last, from + last);
    });
}

// Calls `function` with the widest move that `bytes` hold, as an integral constant.
template <ptrdiff_t width = widest_row_move, class F>
UF_INLINE void with_move_for(ptrdiff_t bytes, F function) {
    if constexpr (width > 1) {
        if (bytes < width) return with_move_for<width / 2>(bytes, function);
    }
    function(std::integral_constant<ptrdiff_t, width>());
}

UF_NOINLINE void move_dense_rows(const RowRun &run) {
    with_move_for(run.length * run.to_stride,
                  [&](auto width) UF_INLINE_LAMBDA { move_rows_by<decltype(width)::value>(run); });
}

// Rows that each repeat one element. It may write up to a register beyond them.
template <class U> UF_INLINE void fill_packed_rows(RowRun run) {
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
template <class U> UF_NOINLINE void move_strided_rows(const RowRun &run) {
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

    UF_INLINE RowRun run_of(char *packed, char *spread, ptrdiff_t count, ptrdiff_t length) const {
        const ptrdiff_t row = length_ * size_, apart = rows_.stride;
        return is_input_ ? RowRun{packed, spread, count, length, row, apart, size_, stride_}
                         : RowRun{spread, packed, count, length, apart, row, stride_, size_};
    }

    // Some of the elements of one row.
    UF_NOINLINE void move_part(char *packed, char *spread, ptrdiff_t length) const {
        const RowRun run = run_of(packed, spread, 1, length);
        if (stride_ == size_) return move_dense_rows(run);
        with_size(size_, [&](auto *type) UF_INLINE_LAMBDA {
            using U = std::remove_pointer_t<decltype(type)>;
            if (stride_ == 0 && is_input_) fill_packed_rows<U>(run);
            else move_strided_rows<U>(run);
        });
    }

    // The next axis may be short too, so each way of moving has its own loop over that.
    template <class Move> UF_NOINLINE void move_whole(char *packed, ptrdiff_t count, Move move) {
        const RowRun model = run_of(nullptr, nullptr, 0, length_);
        const ptrdiff_t row = length_ * size_;
        const bool packs = is_input_;
        rows_.each_piece(count, [=](char *here, ptrdiff_t done, ptrdiff_t rows) UF_INLINE_LAMBDA {
            RowRun run = model;
            char *const own = packed + done * row;
            run.to = packs ? own : here, run.from = packs ? here : own, run.count = rows;
            move(run);
        });
    }

    void move_whole(char *packed, ptrdiff_t count) {
        if (stride_ == size_) {
            return with_move_for(length_ * size_, [&](auto width) UF_INLINE_LAMBDA {
                using Width = decltype(width);
                move_whole(packed, count,
                           [](RowRun run) UF_INLINE_LAMBDA { move_rows_by<Width::value>(run); });
            });
        }
        with_size(size_, [&](auto *type) UF_INLINE_LAMBDA {
            using U = std::remove_pointer_t<decltype(type)>;
            if (stride_ != 0 || !is_input_) move_whole(packed, count, &move_strided_rows<U>);
            else
                move_whole(packed, count,
                           [](RowRun run) UF_INLINE_LAMBDA { fill_packed_rows<U>(run); });
        });
    }

public:
    // There are at least two axes. Only an input's rows may repeat one element.
    void open(const char *data, const uf_extent *axes, int ndim, ptrdiff_t size, bool is_input,
              ptrdiff_t start) {
        length_ = axes[ndim - 1].length, stride_ = axes[ndim - 1].stride;
        size_ = size, is_input_ = is_input, phase_ = start % length_;
        rows_.start(data, axes, ndim - 1);
        rows_.seek(start / length_);
    }

    // Packs the next `n` elements of an input, or unpacks those of an output. Packing may write up
    // to a register beyond them.
    UF_NOINLINE void transfer(char *packed, ptrdiff_t n) {
        if (phase_) {
            const ptrdiff_t first = smaller(n, length_ - phase_);
            move_part(packed, rows_.here + phase_ * stride_, first);
            if ((phase_ += first) < length_) return;
            packed += first * size_, n -= first;
            rows_.advance(1);
        }
        const ptrdiff_t whole = u32(n) / u32(length_), row = length_ * size_;
        move_whole(packed, whole);
        phase_ = n - whole * length_;
        if (phase_) move_part(packed + whole * row, rows_.here, phase_);
    }
};

}  // namespace
