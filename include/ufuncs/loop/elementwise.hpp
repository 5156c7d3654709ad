// Runs a binary operation over whatever layout NumPy hands to a loop. `Op` is a Looped.
#pragma once

#include "../ops/twin.hpp"
#include "../targets.h"
#include "buffered.hpp"
#include "looped.hpp"
#include "overlap.h"
#include "reduce.hpp"

namespace {

template <class Op>
unsigned run_one_lane(char *const *args, ptrdiff_t n, const ptrdiff_t *strides) {
    using V = One<typename Op::U>;
    constexpr int last = 1 + Op::nout;
    typename Op::template Kernel<V> kernel;
    const char *a = args[0], *b = args[1];
    char *first = args[2], *second = args[last];
    const ptrdiff_t a_stride = strides[0], b_stride = strides[1];
    const ptrdiff_t first_stride = strides[2], second_stride = strides[last];
    if (Op::nout == 1 && a_stride == first_stride && a + a_stride == first && n > 0) {
        // In reduce and accumulate each result is the next input, so it stays in a register.
        V carried = V::load(a);
        // The compiler then knows that it stays 0 or 1, which shortens each step's wait.
        if constexpr (Op::type == UF_boolean) carried = min_unsigned(carried, V::splat(1));
        for (; n > 0; n--, b += b_stride, first += first_stride) {
            carried = kernel(carried, V::load(b)).first;
            carried.store(first);
        }
    } else {
        for (; n > 0;
             n--, a += a_stride, b += b_stride, first += first_stride, second += second_stride)
            store_results<Op::nout>(kernel(V::load(a), V::load(b)), first, second);
    }
    return kernel.errors;
}

// Right for any overlap, since each element is stored before the next is loaded. It gains nothing
// from a target's instructions, so all take the scalar target's.
template <class Op>
UF_INLINE unsigned run_sequential(char *const *args, ptrdiff_t n, const ptrdiff_t *strides) {
    if constexpr (has_one_at_a_time<Op>) return Op::one_at_a_time(args, n, strides);
    else return uf_kernels_scalar.one_lane_loops[Op::code][Op::type](args, n, strides);
}

// For `ufunc.at`: a[indices] = op(a[indices], b), where an index may repeat or count from the end.
template <class Op> unsigned run_indexed(char *const *args, ptrdiff_t n, const ptrdiff_t *strides) {
    using V = One<typename Op::U>;
    typename Op::template Kernel<V> kernel;
    char *const a = args[0];
    const char *indices = args[1], *b = args[2];
    const ptrdiff_t a_stride = strides[0], index_stride = strides[1], b_stride = strides[2];
    const ptrdiff_t length = strides[3];
    for (; n > 0; n--, indices += index_stride, b += b_stride) {
        const ptrdiff_t index = *(const ptrdiff_t *)indices;
        char *const element = a + (index < 0 ? index + length : index) * a_stride;
        kernel(V::load(element), V::load(b)).first.store(element);
    }
    return kernel.errors;
}

// In bytes of one operand.
[[maybe_unused]] constexpr ptrdiff_t streamed_bytes = 24 << 20, prefetch_distance = 2048;

// A kernel may ask for several registers at a time.
template <class Kernel, class = void> constexpr bool has_batches = false;
template <class Kernel> constexpr bool has_batches<Kernel, std::void_t<decltype(Kernel::batch)>> =
    true;

// A kernel may say that it has so few instructions that its loop is worth unrolling.
template <class Kernel, class = void> constexpr bool is_short = false;
template <class Kernel> constexpr bool is_short<Kernel, std::enable_if_t<Kernel::is_short>> = true;

// At least one register's worth, with no partial loads and no filler lanes: the first and last
// registers overlap the aligned ones between. They are stored last, so that in place no result is
// read back. No register is loaded after a result is stored over it, so inputs may lie ahead of
// outputs too. It does not depend on the operation, so those that share a kernel share this too.
template <class V, int nout, bool is_cheap, bool fixed_b, class Kernel>
UF_NOINLINE unsigned run_contiguous(const void *state, const char *a, const char *b, char *first,
                                    char *second, ptrdiff_t n) {
    using U = typename V::Lane;
    constexpr ptrdiff_t width = sizeof(V), size = sizeof(U);
    Kernel kernel = *(const Kernel *)state;
    const V only_b = V::splat(One<U>::load(b).raw);
    const ptrdiff_t last = n * size - width;
    const auto at = [&](ptrdiff_t i) UF_INLINE_LAMBDA {
        return kernel(V::load(a + i), fixed_b ? only_b : V::load(b + i));
    };
    Results<V> ends[2];
    if constexpr (is_cheap) {
        ends[0] = at(0), ends[1] = at(last);
    } else {
        UF_KEEP_LOOP  // a long kernel is then compiled once for both
            for (int end = 0; end < 2; end++) ends[end] = at(end * last);
    }
    ptrdiff_t i = width - ptrdiff_t(std::uintptr_t(first) % width) / size * size;
#ifdef UF_VECTORS
    if constexpr (is_cheap && nout == 1 && streaming_pays) {
        // Far beyond the cache, a streaming store spares reading the line that it replaces, unless
        // that line is an input's. Prefetching pays only beside it: alone, it loses on a Zen 4.
        if (last > streamed_bytes && first != a && first != b &&
            std::uintptr_t(first + i) % width == 0) {
            for (; i < last; i += width) {
                prefetch(a + i, prefetch_distance);
                if (!fixed_b) prefetch(b + i, prefetch_distance);
                at(i).first.stream(first + i);
            }
            end_streaming();
        }
    }
#endif
    if constexpr (!is_one<V> && (is_cheap || is_short<Kernel>)) {
        // For a cheap kernel, loads go ahead of stores: a load just after a store to the same place
        // in another 4 KB page stalls, and arrays of one size often lie that way.
        for (; i + 3 * width < last; i += 4 * width) {
            const Results<V> r[] = {at(i), at(i + width), at(i + 2 * width), at(i + 3 * width)};
            UF_UNROLL
            for (ptrdiff_t j = 0; j < 4; j++) {
                store_results<nout>(r[j], first + i + j * width, second + i + j * width);
                // Stores that go back and forth between cache lines cost an Intel core half as much
                // again, once the lines are not in its first-level cache.
                UF_KEEP_ORDER;
            }
        }
    }
    for (; i < last; i += width) {
        store_results<nout>(at(i), first + i, second + i);
        if constexpr (has_batches<Kernel>) {
            constexpr ptrdiff_t bytes = Kernel::batch * width;
            for (; UF_UNLIKELY(kernel.wants_batch) && i + bytes <= last; i += bytes)
                kernel.run_batch(a + i + width, fixed_b ? b : b + i + width, first + i + width,
                                 second + i + width);
        }
    }
    store_results<nout>(ends[0], first, second);
    store_results<nout>(ends[1], first + last, second + last);
    return kernel.errors;
}

template <class Op, bool fixed_b, class Kernel>
UF_INLINE unsigned run_kernel(const Kernel &kernel, char *const *args, ptrdiff_t n,
                              const ptrdiff_t *strides, uf_buffering *buffering) {
    static constexpr ptrdiff_t size = sizeof(typename Op::U), last = 1 + Op::nout;
    constexpr auto run =
        run_contiguous<typename Op::Register, Op::nout, Op::is_cheap, fixed_b, Kernel>;
    const bool dense_output = strides[2] == size && strides[last] == size;
    if (dense_output && strides[0] == size && (fixed_b || strides[1] == size))
        return run(&kernel, args[0], args[1], args[2], args[last], n);
    // Buffering element by element costs more than a cheap kernel does.
    const auto is_fast = [n](ptrdiff_t stride) {
        return Buffered::is_fast(n, stride, size) && (size < 8 || magnitude(stride) <= size);
    };
    if (Op::is_cheap && !(dense_output && is_fast(strides[0]) && is_fast(strides[1]))) {
        return uf_twins[Op::code][Op::type].function
                   ? run_twin<Op::code, Op::type>(args, n, strides)
                   : run_sequential<Op>(args, n, strides);
    }
    const uf_contiguous_kernel contiguous = {run, &kernel, size, Op::nout, fixed_b};
    return buffering(&contiguous, args, n, strides);
}

template <class Op> unsigned run_vectors(char *const *args, ptrdiff_t n, const ptrdiff_t *strides,
                                         uf_buffering *buffering) {
    using U = typename Op::U;
    if (strides[1] == 0) {
        return Op::with_kernel_for(One<U>::load(args[1]).raw, [&](const auto &kernel) {
            return run_kernel<Op, true>(kernel, args, n, strides, buffering);
        });
    }
    if constexpr (Op::commutes) {
        if (strides[0] == 0) {
            char *const swapped_args[] = {args[1], args[0], args[2]};
            const ptrdiff_t swapped_strides[] = {strides[1], 0, strides[2]};
            return run_vectors<Op>(swapped_args, n, swapped_strides, buffering);
        }
    }
    // With one lane, buffers gain nothing for the CPU's divider.
    if constexpr (is_one<typename Op::Register> && !Op::is_cheap)
        return run_sequential<Op>(args, n, strides);
    else
        return run_kernel<Op, false>(typename Op::template Kernel<typename Op::Register>{}, args, n,
                                     strides, buffering);
}

// An operation that leaves some pairs of operands to NumPy's loop must first sort them out. Where
// nearly all are such that gains nothing, so a sample decides who takes each stretch of a call.
template <class Op> unsigned run_by_stretches(char *const *args, ptrdiff_t n,
                                              const ptrdiff_t *strides, uf_buffering *buffering) {
    static constexpr ptrdiff_t stretch = 4096, samples = 24;
    const auto end_of = [n](ptrdiff_t start) {
        return n - start < 2 * stretch ? n : start + stretch;
    };
    // Ordinary data is known by its first two samples.
    const auto is_numpys = [&](ptrdiff_t start) {
        const ptrdiff_t stop = end_of(start), apart = (stop - start) / samples | 5;
        for (ptrdiff_t k = 0, ours = 0, i = start + apart / 2; i < stop; k++, i += apart) {
            ours += !Op::needs_numpy(args[0] + i * strides[0], args[1] + i * strides[1]);
            if (ours > 1 + k / 3) return false;
        }
        return true;
    };
    unsigned errors = 0;
    for (ptrdiff_t start = 0, stop; start < n; start = stop) {
        const bool by_numpy = is_numpys(start);
        for (stop = end_of(start); stop < n && is_numpys(stop) == by_numpy;) stop = end_of(stop);
        char *part[UF_LOOP_OPERANDS];
        for (int i = 0; i < 2 + Op::nout; i++) part[i] = args[i] + start * strides[i];
        if (by_numpy) call_twin<Op::code, Op::type>(part, stop - start, strides);
        else errors |= run_vectors<Op>(part, stop - start, strides, buffering);
    }
    return errors;
}

template <int nout, ptrdiff_t size>
UF_NOINLINE uf_order classify(char *const *args, ptrdiff_t n, const ptrdiff_t *strides) {
    constexpr ptrdiff_t sizes[] = {size, size, size, size};
    return uf_classify(args, n, strides, 2, nout, sizes);
}

template <class Op> UF_NOINLINE unsigned run_by_overlap(char *const *args, ptrdiff_t n,
                                                        const ptrdiff_t *strides,
                                                        uf_buffering *buffering) {
    using U = typename Op::U;
    // A reduction calls its loop for each row, so it is spared the test where that cannot help.
    if (!Op::reduces_in_any_order && strides[2] == 0) return run_sequential<Op>(args, n, strides);
    const uf_order order = classify<Op::nout, sizeof(U)>(args, n, strides);
    if (order == UF_INDEPENDENT || order == UF_FORWARDS) {
        if constexpr (leans_on_numpy<Op>) {
            const CaughtFlags flags;
            const unsigned errors = run_by_stretches<Op>(args, n, strides, buffering);
            return errors | flags.finish();
        } else {
            return run_vectors<Op>(args, n, strides, buffering);
        }
    }
    if constexpr (Op::reduces_in_any_order) {
        if (order == UF_REDUCTION && Buffered::is_fast(n, strides[1], sizeof(U))) {
            reduce<Op>(args[2], args[1], n, strides[1]);
            return 0;
        }
    }
    return run_sequential<Op>(args, n, strides);
}

// On a Skylake-X they do, by a fifth and for all that the core runs meanwhile. A cheap operation
// gains nothing from them in return.
#ifdef UF_TARGET_avx512
constexpr bool wide_registers_slow_the_clock = true;
#else
[[maybe_unused]] constexpr bool wide_registers_slow_the_clock = false;
#endif

// Whether a call that fits the cache has an input that lies half a cache line from its output. Each
// load of a whole line would then touch two, and no load of half a line would.
UF_INLINE bool suits_half_lines(char *const *args, ptrdiff_t n, const ptrdiff_t *strides,
                                ptrdiff_t size) {
    const auto is_half_off = [&](int input) {
        return strides[input] == size &&
               (std::uintptr_t(args[input]) - std::uintptr_t(args[2])) % 64 == 32;
    };
    return (is_half_off(0) || is_half_off(1)) && strides[2] == size && n * size < streamed_bytes;
}

template <class Op> unsigned shared_loop(char *const *args, ptrdiff_t n, const ptrdiff_t *strides,
                                         uf_buffering *buffering) {
    constexpr ptrdiff_t worth_setting_up = 12;
    constexpr ptrdiff_t lanes = sizeof(typename Op::Register) / sizeof(typename Op::U);
#ifdef UF_NARROWER_TABLE
    constexpr const uf_kernels &narrower = UF_NARROWER_TABLE;
    if constexpr (Op::is_cheap && wide_registers_slow_the_clock)
        return narrower.loops[Op::code][Op::type](args, n, strides);
    else if (n < lanes ||
             (Op::is_cheap && suits_half_lines(args, n, strides, sizeof(typename Op::U))))
        return narrower.loops[Op::code][Op::type](args, n, strides);
    else
#endif
        return n < worth_setting_up || n < lanes ? run_sequential<Op>(args, n, strides)
                                                 : run_by_overlap<Op>(args, n, strides, buffering);
}

// VBMI divides bytes in a way of its own, and streams the results of cheap operations. Its other
// loops are AVX-512's.
#ifdef UF_TARGET_avx512vbmi
template <class Op> constexpr bool borrows_loop = !Op::is_cheap && sizeof(typename Op::U) > 1;
#else
template <class Op> constexpr bool borrows_loop = false;
#endif

template <class Op> unsigned loop(char *const *args, ptrdiff_t n, const ptrdiff_t *strides) {
    if constexpr (borrows_loop<Op>)
        return uf_kernels_avx512.shared_loops[Op::code][Op::type](args, n, strides, run_buffered);
    else return shared_loop<Op>(args, n, strides, run_buffered);
}

}  // namespace
