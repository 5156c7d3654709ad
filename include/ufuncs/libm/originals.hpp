// Cuts a call into blocks, and gives each to the vectors or to the original loops.
#pragma once

#include "../simd/target.hpp"
#include "functions.h"

namespace {
namespace libm {

constexpr ptrdiff_t item = sizeof(double), longest_block = 512;

struct Block {
    int nin, nout;
    char *inputs[2], *outputs[2];
    ptrdiff_t strides[2], n;  // of the inputs
    const uf_twin *originals;

    UF_INLINE void call_original(int result) const {
        char *args[] = {inputs[0], inputs[1], nullptr};
        ptrdiff_t all_strides[] = {strides[0], strides[1], 0};
        args[nin] = outputs[result], all_strides[nin] = item;
        originals[result].function(args, &n, all_strides, originals[result].data);
    }

    // Moves each input that an output would overwrite to its row of `copies`.
    UF_INLINE void save_inputs(char (*copies)[longest_block * item]) {
        const auto overlap = [&](const char *a, const char *b) UF_INLINE_LAMBDA {
            return magnitude(std::intptr_t(a) - std::intptr_t(b)) < n * item;
        };
        for (int i = 0; i < nin; i++) {
            if (!overlap(inputs[i], outputs[0]) && !overlap(inputs[i], outputs[nout - 1])) continue;
            std::memcpy(copies[i], inputs[i], size_t(strides[i] ? n * item : item));
            inputs[i] = copies[i];
        }
    }
};

// Finding that a block is not for the vectors costs a few percent of the original loop's time. So
// in a run of such blocks the gap between trials doubles, up to 64 blocks.
UF_INLINE bool is_worth_a_trial(uf_misses &misses) {
    misses = misses == 127 ? 64 : uf_misses(misses + 1);
    return (misses & (misses - 1)) == 0;
}

// A `uf_libm_loop`. `try_vectors` gets a block whose outputs overlap no input. It either gives all
// the results and flags, or raises no flag and returns false.
template <int function, bool (*try_vectors)(const Block &)>
void in_blocks(char *const *args, ptrdiff_t n, const ptrdiff_t *strides, const uf_twin *originals,
               uf_misses *misses) {
    constexpr int nin = uf_libm_functions[function].nin, nout = uf_libm_functions[function].nout;
    alignas(64) char copies[nin][longest_block * item];
    for (ptrdiff_t start = 0; start < n; start += longest_block) {
        Block block = {nin, nout, {}, {}, {}, smaller(longest_block, n - start), originals};
        for (int i = 0; i < nin; i++)
            block.inputs[i] = args[i] + start * strides[i], block.strides[i] = strides[i];
        for (int i = 0; i < nout; i++) block.outputs[i] = args[nin + i] + start * item;

        const bool is_tried = is_worth_a_trial(*misses);
        if (is_tried || nout > 1) block.save_inputs(copies);
        if (is_tried && try_vectors(block)) *misses = 0;
        else
            for (int result = 0; result < nout; result++) block.call_original(result);
    }
}

}  // namespace libm
}  // namespace
