// Calls a loop that is borrowed from a ufunc: on a whole block, or where a mask is set.
#pragma once

#include "../copy/strided.hpp"
#include "../simd/positions.hpp"
#include "program.h"

namespace {

UF_INLINE void call_borrowed(const uf_stage &stage, char **args, ptrdiff_t n,
                             const ptrdiff_t *strides, uf_misses *misses) {
#if defined(UF_VECTORS) && (defined(__x86_64__) || defined(_M_X64))
    // Steps pass whole registers, so the compiler leaves their upper halves in use. Until those are
    // cleared, each SSE instruction in the loop or in the C library waits for the one before.
    _mm256_zeroupper();
#endif
    if (stage.libm_loop) stage.libm_loop(args, n, strides, stage.borrowed, misses);
    else stage.borrowed[0].function(args, &n, strides, stage.borrowed[0].data);
}

// Lists the positions of the bytes that are not zero, and returns their count. It has no branch
// that depends on them, and may write up to eight entries beyond the list.
inline ptrdiff_t list_set_bytes(const char *mask, ptrdiff_t n, u16 *list) {
    ptrdiff_t count = 0, i = 0;
#ifdef UF_VECTORS
    constexpr u64 low_bits = 0x7F7F7F7F7F7F7F7F;
    for (; i + 8 <= n; i += 8) {
        // The sum carries into the top bit of each byte, and the product collects those bits.
        const u64 bytes = One<u64>::load(mask + i).raw;
        const u64 tops = (((bytes & low_bits) + low_bits) | bytes) & ~low_bits;
        count += list_set_bits(u8(tops * 0x0002040810204081 >> 56), i, list + count);
    }
#endif
    UF_KEEP_LOOP
    for (; i < n; i++) list[count] = u16(i), count += mask[i] != 0;
    return count;
}

// Packs the operands of the chosen elements, calls the loop once, and spreads its results.
class MaskedCall {
    // The spare line keeps the buffers from touching, which NumPy 2.0 takes for an overlap.
    static constexpr ptrdiff_t buffer_bytes = UF_BLOCK_BYTES + 64, list_bytes = 2 * buffer_bytes;

    const uf_stage &stage_;
    char *const *const args_;
    const ptrdiff_t *const strides_, *const sizes_;
    const int nin_;  // of the loop

    template <bool packs> static UF_NOINLINE void move(char *packed, char *spread, const u16 *list,
                                                       ptrdiff_t count, ptrdiff_t size) {
        with_size(size, [&](auto *type) UF_INLINE_LAMBDA {
            if constexpr (packs) pack_listed<sizeof(*type)>(packed, spread, list, count);
            else spread_listed<sizeof(*type)>(spread, packed, list, count);
        });
    }

    // Gives every element of an output the value that it has where the mask is clear.
    void write_background(int output, ptrdiff_t n) const {
        const int background = nin_ + 1;
        const ptrdiff_t size = sizes_[output];
        if (background == stage_.nin) std::memset(args_[output], 0, size_t(n * size));
        else if (strides_[background] == 0)
            with_size(size, [&](auto *type) UF_INLINE_LAMBDA {
                copy_items<sizeof(*type)>(args_[output], args_[background], {n, size, 0});
            });
        else if (args_[background] != args_[output])
            std::memcpy(args_[output], args_[background], size_t(n * size));
    }

public:
    static ptrdiff_t scratch_bytes(const uf_program &program) {
        return program.masked_operands ? list_bytes + program.masked_operands * buffer_bytes : 0;
    }

    // The arrays have an entry for each place of the stage.
    MaskedCall(const uf_stage &stage, char *const *args, const ptrdiff_t *strides,
               const ptrdiff_t *sizes)
        : stage_(stage), args_(args), strides_(strides), sizes_(sizes), nin_(stage.mask) {}

    // One element needs no scratch memory.
    UF_NOINLINE void run(ptrdiff_t n, char *scratch, uf_misses *misses) const {
        u16 *const list = (u16 *)scratch;
        const bool is_uniform = n == 1 || strides_[nin_] == 0;
        const ptrdiff_t count =
            is_uniform ? (*args_[nin_] ? n : 0) : list_set_bytes(args_[nin_], n, list);

        char *packed[UF_CALL_OPERANDS];
        ptrdiff_t strides[UF_CALL_OPERANDS];
        for (int i = 0; i < nin_ + stage_.nout; i++) {
            const int place = i < nin_ ? i : i - nin_ + stage_.nin;
            packed[i] = args_[place], strides[i] = strides_[place];
            // An operand that is one value stays so, since a loop may have a special case for it.
            if (count == 0 || count == n || strides[i] == 0) continue;
            packed[i] = scratch + list_bytes + i * buffer_bytes;
            if (i < nin_) move<true>(packed[i], args_[i], list, count, sizes_[i]);
        }
        char *given[UF_CALL_OPERANDS];  // SciPy's loops advance these pointers where they lie
        std::memcpy(given, packed, size_t(nin_ + stage_.nout) * sizeof(char *));
        if (count) call_borrowed(stage_, given, count, strides, misses);
        for (int i = 0; i < stage_.nout && count < n; i++) {
            const int place = stage_.nin + i;
            write_background(place, n);
            move<false>(packed[nin_ + i], args_[place], list, count, sizes_[place]);
        }
    }
};

}  // namespace
