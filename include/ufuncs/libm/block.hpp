// A block of elements: what the kernels settle, and how the others reach the original loops.
#pragma once

#include "../simd/positions.hpp"
#include "arithmetic.hpp"
#include "controls.hpp"
#include "originals.hpp"

namespace {
namespace libm {

// Which elements a kernel leaves to the original loop: a bit for each, and a word for each `Reals`.
using Doubts = u16[longest_block / lanes];

// An input, from which whole registers can be loaded even if it is one value.
class Source {
    alignas(64) char copies_[sizeof(Reals)];
    const char *data_;
    ptrdiff_t stride_;

public:
    UF_INLINE Source(const char *data, ptrdiff_t stride) : data_(data), stride_(stride) {
        if (stride) return;
        real(One<double>::load(data).raw).store(copies_);
        data_ = copies_;
    }
    UF_INLINE Stored at(ptrdiff_t i) const { return {data_ + i * stride_}; }
};

// Stores the estimates from element i on, and which are in doubt.
UF_INLINE void keep(Estimate estimate, char *output, size_t i, Doubts &doubts) {
    estimate.value.store(output + i * item);
    doubts[i / lanes] = u16(mask_bits(estimate.is_certain) ^ ((1u << lanes) - 1));
}

// Returns false, with any results, if both ends of the block hold mostly special or hard values.
// Such values tend to come in runs, and the original loops are then quicker alone.
template <class Kernel, int nin, int nout>
UF_NOINLINE bool estimate_block(Kernel kernel, const Block &block, Doubts *doubts) {
    const Source x(block.inputs[0], block.strides[0]);
    const Source y(block.inputs[nin - 1], block.strides[nin - 1]);
    char *const first_output = block.outputs[0], *const second_output = block.outputs[nout - 1];
    const ptrdiff_t whole = block.n & -lanes;
    for (ptrdiff_t done = 0; done < whole; done += lanes) {
        const ptrdiff_t i = (done ? done : whole) - lanes;  // the last comes first
        if constexpr (nin == 2) keep(kernel(x.at(i), y.at(i)), first_output, i, doubts[0]);
        else if constexpr (nout == 1) keep(kernel(x.at(i)), first_output, i, doubts[0]);
        else {
            const Estimates both = kernel(x.at(i));
            keep(both.first, first_output, i, doubts[0]);
            keep(both.second, second_output, i, doubts[1]);
        }
        if (UF_UNLIKELY(done == lanes)) {
            const u32 ends = u32(doubts[0][0]) << 16 | doubts[0][whole / lanes - 1];
            if (__builtin_popcount(ends) >= 2 * lanes * 3 / 4) return false;
        }
    }
    return true;
}

// Lists the elements in doubt, and those after the last whole `Reals`. Returns their count.
UF_INLINE ptrdiff_t list_doubts(const Doubts &doubts, ptrdiff_t n, u16 *list) {
    const ptrdiff_t whole = n & -lanes;
    ptrdiff_t count = 0;
    for (ptrdiff_t i = 0; i < whole; i += lanes)
        for (int lane = 0; lane < lanes; lane += 8)
            count += list_set_bits(u8(doubts[size_t(i) / lanes] >> lane), i + lane, list + count);
    UF_KEEP_LOOP
    for (ptrdiff_t i = whole; i < n; i++) list[count++] = u16(i);
    return count;
}

// Packs the operands of those elements, calls the original loop once, and spreads its results.
UF_NOINLINE void settle(const Block &block, int result, const Doubts &doubts) {
    u16 list[longest_block + 8];
    const ptrdiff_t count = list_doubts(doubts, block.n, list);
    if (count == 0) return;
    // A spare line keeps the arrays from touching, which NumPy 2.0 takes for an overlap.
    u64 packed[3][longest_block + 8];
    Block few = block;
    few.n = count, few.outputs[result] = (char *)packed[2];
    for (int input = 0; input < block.nin; input++) {
        if (block.strides[input] == 0) continue;
        few.inputs[input] = (char *)packed[input];
        pack_listed<item>((char *)packed[input], block.inputs[input], list, count);
    }
    few.call_original(result);
    spread_listed<item>(block.outputs[result], (char *)packed[2], list, count);
}

template <int nin, int nout, class Kernel> bool try_kernel(Kernel kernel, const Block &block) {
    if (block.n < 2 * lanes) return false;
    const SavedFlags flags;
    if (!flags.is_default_mode()) return false;
    Doubts doubts[nout];
    const bool is_estimated = estimate_block<Kernel, nin, nout>(kernel, block, doubts);
    flags.restore();
    if (!is_estimated) return false;
    for (int result = 0; result < nout; result++) settle(block, result, doubts[result]);
    return true;
}

}  // namespace libm
}  // namespace
