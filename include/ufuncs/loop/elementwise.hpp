// Runs a binary operation over whatever layout NumPy hands to a loop. `Op` is a Looped.
#pragma once

#include "../ops/twin.hpp"
#include "../targets.h"
#include "gather.hpp"
#include "looped.hpp"
#include "overlap.h"
#include "reduce.hpp"

namespace {

template <class Op>
UF_INLINE unsigned run_one_lane(char *const *args, ptrdiff_t n, const ptrdiff_t *steps) {
    using V = One<typename Op::U>;
    constexpr int last = 1 + Op::nout;
    typename Op::template Kernel<V> kernel;
    const char *a = args[0], *b = args[1];
    char *first = args[2], *second = args[last];
    const ptrdiff_t a_step = steps[0], b_step = steps[1];
    const ptrdiff_t first_step = steps[2], second_step = steps[last];
    if (Op::nout == 1 && a_step == first_step && a + a_step == first && n > 0) {
        // In reduce and accumulate each result is the next input, so it stays in a register.
        for (V carried = V::load(a); n > 0; n--, b += b_step, first += first_step) {
            carried = kernel(carried, V::load(b)).first;
            carried.store(first);
        }
    } else {
        for (; n > 0; n--, a += a_step, b += b_step, first += first_step, second += second_step)
            store_results<Op::nout>(kernel(V::load(a), V::load(b)), first, second);
    }
    return kernel.errors;
}

// Right for any overlap, since each element is stored before the next is loaded.
template <class Op>
UF_NOINLINE unsigned run_sequential(char *const *args, ptrdiff_t n, const ptrdiff_t *steps) {
    if constexpr (has_one_at_a_time<Op>) return Op::one_at_a_time(args, n, steps);
    else return run_one_lane<Op>(args, n, steps);
}

// In bytes of one operand.
[[maybe_unused]] constexpr ptrdiff_t streamed_bytes = 24 << 20, prefetch_distance = 2048;

// A kernel may ask for several registers at a time.
template <class Kernel, class = void> constexpr bool has_batches = false;
template <class Kernel> constexpr bool has_batches<Kernel, std::void_t<decltype(Kernel::batch)>> =
    true;

// At least one register's worth, with no partial loads and no filler lanes: the first and last
// registers overlap the aligned ones between. They are stored last, so that in place no result is
// read back. No register is loaded after a result is stored over it, so inputs may lie ahead of
// outputs too.
template <class Op, bool fixed_b, class Kernel>
UF_NOINLINE unsigned run_contiguous(Kernel kernel, const char *a, const char *b, char *first,
                                    char *second, ptrdiff_t n) {
    using U = typename Op::U;
    using V = typename Op::Register;
    constexpr ptrdiff_t width = sizeof(V), size = sizeof(U);
    const V only_b = V::splat(One<U>::load(b).raw);
    const ptrdiff_t last = n * size - width;
    const auto at = [&](ptrdiff_t i) UF_INLINE_LAMBDA {
        return kernel(V::load(a + i), fixed_b ? only_b : V::load(b + i));
    };
    const Results<V> head = at(0), tail = at(last);
    ptrdiff_t i = width - ptrdiff_t(std::uintptr_t(first) % width) / size * size;
#ifdef UF_VECTORS
    if constexpr (Op::is_cheap && Op::nout == 1 && streaming_pays) {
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
    if constexpr (Op::is_cheap || (fixed_b && size <= 4 && !is_float<U>)) {
        // For a cheap kernel, loads go ahead of stores: a load just after a store to the same place
        // in another 4 KB page stalls, and arrays of one size often lie that way.
        for (; i + 3 * width < last; i += 4 * width) {
            const Results<V> r[] = {at(i), at(i + width), at(i + 2 * width), at(i + 3 * width)};
            for (ptrdiff_t j = 0; j < 4; j++)
                store_results<Op::nout>(r[j], first + i + j * width, second + i + j * width);
        }
    }
    for (; i < last; i += width) {
        store_results<Op::nout>(at(i), first + i, second + i);
        if constexpr (has_batches<Kernel>) {
            constexpr ptrdiff_t bytes = Kernel::batch * width;
            for (; kernel.wants_batch && i + bytes <= last; i += bytes)
                kernel.run_batch(a + i + width, b + i + width, first + i + width,
                                 second + i + width);
        }
    }
    store_results<Op::nout>(head, first, second);
    store_results<Op::nout>(tail, first + last, second + last);
    return kernel.errors;
}

// Strided operands pass through buffers that stay in the first-level cache.
template <class Op, bool fixed_b, class Kernel>
UF_NOINLINE unsigned run_strided(const Kernel &kernel, char *const *args, ptrdiff_t n,
                                 const ptrdiff_t *steps) {
    using U = typename Op::U;
    Gather<U> a(args[0], steps[0], n), b(args[1], fixed_b ? ptrdiff_t(sizeof(U)) : steps[1], n);
    Scatter<U> first(args[2], steps[2]), second(args[1 + Op::nout], steps[1 + Op::nout]);
    unsigned errors = 0;
    for (ptrdiff_t start = 0, count; start < n; start += count) {
        count = next_block<U>(n - start);
        errors |= run_contiguous<Op, fixed_b>(kernel, a.read(start, count),
                                              fixed_b ? args[1] : b.read(start, count),
                                              first.place(start), second.place(start), count);
        first.write(start, count);
        if constexpr (Op::nout == 2) second.write(start, count);
    }
    return errors;
}

template <class Op, bool fixed_b, class Kernel>
UF_INLINE unsigned run_kernel(const Kernel &kernel, char *const *args, ptrdiff_t n,
                              const ptrdiff_t *steps) {
    using U = typename Op::U;
    constexpr ptrdiff_t size = sizeof(U), last = 1 + Op::nout;
    const bool dense_output = steps[2] == size && steps[last] == size;
    if (dense_output && steps[0] == size && (fixed_b || steps[1] == size))
        return run_contiguous<Op, fixed_b>(kernel, args[0], args[1], args[2], args[last], n);
    // Buffering element by element costs more than a cheap kernel does.
    const auto is_fast = [n](ptrdiff_t step) {
        return Gather<U>::is_fast(step, n) && (size < 8 || magnitude(step) <= size);
    };
    if (Op::is_cheap && !(dense_output && is_fast(steps[0]) && is_fast(steps[1]))) {
        return uf_twins[Op::code][Op::type].function ? run_twin<Op::code, Op::type>(args, n, steps)
                                                     : run_sequential<Op>(args, n, steps);
    }
    return run_strided<Op, fixed_b>(kernel, args, n, steps);
}

template <class Op> unsigned run_vectors(char *const *args, ptrdiff_t n, const ptrdiff_t *steps) {
    using U = typename Op::U;
    if (steps[1] == 0) {
        return Op::with_kernel_for(One<U>::load(args[1]).raw, [&](const auto &kernel) {
            return run_kernel<Op, true>(kernel, args, n, steps);
        });
    }
    if constexpr (Op::commutes) {
        if (steps[0] == 0) {
            char *const swapped_args[] = {args[1], args[0], args[2]};
            const ptrdiff_t swapped_steps[] = {steps[1], 0, steps[2]};
            return run_vectors<Op>(swapped_args, n, swapped_steps);
        }
    }
    return run_kernel<Op, false>(typename Op::template Kernel<typename Op::Register>{}, args, n,
                                 steps);
}

template <class Op>
UF_NOINLINE unsigned run_by_overlap(char *const *args, ptrdiff_t n, const ptrdiff_t *steps) {
    using U = typename Op::U;
    constexpr ptrdiff_t sizes[] = {sizeof(U), sizeof(U), sizeof(U), sizeof(U)};
    const uf_order order = uf_classify(args, n, steps, 2, Op::nout, sizes);
    if (order == UF_INDEPENDENT || order == UF_FORWARDS) return run_vectors<Op>(args, n, steps);
    if constexpr (Op::reduces_in_any_order) {
        if (order == UF_REDUCTION && Gather<U>::is_fast(steps[1], n)) {
            reduce<Op>(args[2], args[1], n, steps[1]);
            return 0;
        }
    }
    return run_sequential<Op>(args, n, steps);
}

// On a Skylake-X they do, by a fifth and for all that the core runs meanwhile. A cheap operation
// gains nothing from them in return.
#ifdef UF_TARGET_avx512
constexpr bool wide_registers_slow_the_clock = true;
#else
[[maybe_unused]] constexpr bool wide_registers_slow_the_clock = false;
#endif

template <class Op> unsigned loop(char *const *args, ptrdiff_t n, const ptrdiff_t *steps) {
    constexpr ptrdiff_t worth_setting_up = 12;
    constexpr ptrdiff_t lanes = sizeof(typename Op::Register) / sizeof(typename Op::U);
#ifdef UF_NARROWER_TABLE
    constexpr const uf_kernels &narrower = UF_NARROWER_TABLE;
    if constexpr (Op::is_cheap && wide_registers_slow_the_clock)
        return narrower.loops[Op::code][Op::type](args, n, steps);
    else if (n < lanes) return narrower.loops[Op::code][Op::type](args, n, steps);
    else
#endif
        return n < worth_setting_up || n < lanes ? run_sequential<Op>(args, n, steps)
                                                 : run_by_overlap<Op>(args, n, steps);
}

}  // namespace
