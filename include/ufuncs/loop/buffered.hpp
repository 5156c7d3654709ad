// Runs a contiguous kernel over strided operands, through buffers in the first-level cache. None
// of this depends on the operation or the type, so each target has one copy.
#pragma once

#include "../copy/strided.hpp"
#include "../kernels.h"

namespace {

constexpr ptrdiff_t block_bytes = 2048;
// The last block takes in any remnant that is too short for a kernel.
constexpr ptrdiff_t longest_block_bytes = block_bytes + sizeof(PairedLanes<u8>);

// One operand of a loop, as a series of contiguous blocks.
class Buffered {
    alignas(64) char buffer_[longest_block_bytes + sizeof(Lanes<u8>)];  // a gather may overshoot
    uf_extent axis_;
    Strided row_;

    bool is_contiguous() const { return axis_.stride == row_.size; }

public:
    // Whether reading costs much less than one load and store an element.
    static bool is_fast(ptrdiff_t n, ptrdiff_t stride, ptrdiff_t size) {
        return stride == size || stride == 0 || Strided::tiles_pay(n, stride, size, n);
    }

    UF_INLINE void open(const char *data, ptrdiff_t n, ptrdiff_t stride, ptrdiff_t size) {
        axis_ = {n, stride};
        row_.open(data, &axis_, 1, size);
        row_.seek(0);
    }

    UF_INLINE void prepare_reads() {
        const ptrdiff_t n = axis_.length, size = row_.size;
        if (axis_.stride != 0) return row_.prepare_reads(n);
        fill(buffer_, row_.here, n * size < longest_block_bytes ? n : longest_block_bytes / size,
             size);
    }

    UF_INLINE const char *read(ptrdiff_t count) {
        const char *const block = place();
        if (is_contiguous()) row_.advance(count);
        else if (axis_.stride != 0) row_.gather(buffer_, count);
        return block;
    }

    // Where a block's results go, until `write` puts them in the operand.
    UF_INLINE char *place() { return is_contiguous() ? row_.here : buffer_; }

    UF_INLINE void write(ptrdiff_t count) {
        if (is_contiguous()) row_.advance(count);
        else row_.scatter(buffer_, count);
    }
};

// Calls `function` with the length of each block, until it returns false.
template <class F> UF_INLINE void each_block(ptrdiff_t n, ptrdiff_t size, F function) {
    const ptrdiff_t block = u32(block_bytes) / u32(size);
    for (; n * size > longest_block_bytes; n -= block)
        if (!function(block)) return;
    function(n);
}

unsigned run_buffered(const uf_contiguous_kernel *kernel, char *const *args, ptrdiff_t n,
                      const ptrdiff_t *strides) {
    const bool reads_b = !kernel->fixed_b, writes_second = kernel->nout == 2;
    Buffered a, b, first, second;
    a.open(args[0], n, strides[0], kernel->size), a.prepare_reads();
    b.open(args[1], n, strides[1], kernel->size);
    if (reads_b) b.prepare_reads();
    first.open(args[2], n, strides[2], kernel->size);
    second.open(args[1 + kernel->nout], n, strides[1 + kernel->nout], kernel->size);
    unsigned errors = 0;
    each_block(n, kernel->size, [&](ptrdiff_t count) {
        errors |= kernel->run(kernel->state, a.read(count), reads_b ? b.read(count) : args[1],
                              first.place(), second.place(), count);
        first.write(count);
        if (writes_second) second.write(count);
        return true;
    });
    return errors;
}

}  // namespace
