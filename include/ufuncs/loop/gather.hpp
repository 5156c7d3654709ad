// Presents a strided operand as a series of contiguous blocks.
#pragma once

#include "../copy/tile.hpp"

namespace {

constexpr ptrdiff_t block_bytes = 2048;
constexpr ptrdiff_t buffer_bytes = block_bytes + sizeof(PairedLanes<u8>);

// The last block takes in any remnant of less than a register.
template <class U> ptrdiff_t next_block(ptrdiff_t remaining) {
    constexpr ptrdiff_t size = sizeof(U);
    return remaining <= buffer_bytes / size ? remaining : block_bytes / size;
}

template <class U> class Gather {
    static constexpr ptrdiff_t size = sizeof(U);
    alignas(64) char buffer_[buffer_bytes];
    const char *data_;
    ptrdiff_t step_;
    Tile tile_;
    bool tiled_;

public:
    // Whether reading costs much less than one load and store an element.
    static bool is_fast(ptrdiff_t step, ptrdiff_t n) {
        return step == size || step == 0 || Tile::pays({n, size, step}, size, n * size, true);
    }

    UF_NOINLINE Gather(const char *data, ptrdiff_t step, ptrdiff_t n)
        : data_(data), step_(step), tiled_(step != size && step != 0 && is_fast(step, n)) {
        const uf_axis row = {n, size, step};
        if (tiled_) tile_.prepare(&row, 1, size);
        if (step == 0) copy_items<size>(buffer_, data, {smaller(n, buffer_bytes / size), size, 0});
    }

    UF_NOINLINE const char *read(ptrdiff_t start, ptrdiff_t count) {
        const char *from = data_ + start * step_;
        if (step_ == size) return from;
        if (tiled_) tile_.copy_row(buffer_, from, count, 0);
        else if (step_ != 0) copy_items<size>(buffer_, from, {count, size, step_});
        return buffer_;
    }
};

template <class U> class Scatter {
    static constexpr ptrdiff_t size = sizeof(U);
    alignas(64) char buffer_[buffer_bytes];
    char *data_;
    ptrdiff_t step_;

public:
    Scatter(char *data, ptrdiff_t step) : data_(data), step_(step) {}

    // Where a block's results go, until write() puts them in the operand.
    char *place(ptrdiff_t start) { return step_ == size ? data_ + start * size : buffer_; }

    UF_NOINLINE void write(ptrdiff_t start, ptrdiff_t count) {
        if (step_ != size) copy_items<size>(data_ + start * step_, buffer_, {count, step_, size});
    }
};

}  // namespace
