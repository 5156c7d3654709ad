// Floor division of floats, to NumPy's bits in any rounding mode. p is the precision.
//
// NumPy starts from C's fmod, which is exact and slow, and rounds only when it adds b to that. So
// its remainder is a - q * b rounded once, where q is the floor of a / b: one fused
// multiply-subtract. If |a / b| < 2^(p-1), the whole numbers beside it are floats, so the floor of
// the rounded ratio is q or q + 1. In the second case a - (q + 1) * b is under |b| and a multiple
// of b's last place (or a and b are within a factor of two), so it is exact, and adding b back is
// the one rounding. A larger ratio is first brought down, by taking multiples of b from a.
#pragma once

#include "../twin.hpp"
#include "rules.hpp"

#ifdef UF_VECTORS

namespace {

template <uf_op code, class F> struct FloatDivision {
    using U = F;
    using V = Vec<F>;
    using Register = V;
    using Raw = Vec<Bits<F>>;
    static constexpr uf_type type = bits<F> == 32 ? UF_float32 : UF_float64;
    static constexpr int precision = bits<F> == 32 ? 24 : 53, bias = bits<F> == 32 ? 127 : 1023;
    static constexpr int nout = uf_operations[code].nout;
    static constexpr ptrdiff_t batch_bytes = 512;
    static constexpr uf_loop one_at_a_time = run_twin<code, type>;

    static constexpr Bits<F> exponent(int e) { return Bits<F>(e) << (precision - 1); }
    static UF_INLINE Raw raw(V value) { return as<Bits<F>>(value); }
    static UF_INLINE V where(Raw mask, V value) { return as<F>(raw(value) & mask); }
    static UF_INLINE Raw sign_of(V value) { return raw(value) & Raw::splat(sign_bit<F>); }

    // The bits of magnitudes are in the order of their values, and comparing them raises no flag.
    // Below, x and y are the magnitudes of a and b.
    template <class R> static UF_INLINE auto size_of(R value) {
        using Integers = decltype(as<Bits<F>>(value));
        return and_not(as<Bits<F>>(value), Integers::splat(sign_bit<F>));
    }
    template <class R> static UF_INLINE R is_quiet_nan(R x) {
        constexpr Bits<F> least = Bits<F>(4 * bias + 3) << (precision - 2);
        return less_signed(R::splat(least - 1), x);
    }
    // So near 1 that no ratio or remainder of two such values overflows or is subnormal.
    template <class R> static UF_INLINE R is_moderate(R x) {
        constexpr int reach = bias / 2 - 3;
        return less_unsigned(x - R::splat(exponent(bias - reach)), R::splat(exponent(2 * reach)));
    }

    // Infinities, zero divisors and extreme magnitudes, whose flags depend on how NumPy was built.
    // A quiet NaN passes through the arithmetic silently, as it does through NumPy's.
    template <class R> static UF_INLINE R is_rare(R x, R y) {
        return flipped((is_moderate(x) | equal(x, R::splat(0)) | is_quiet_nan(x)) &
                       (is_moderate(y) | is_quiet_nan(y)));
    }
    static UF_INLINE bool needs_numpy(const char *a, const char *b) {
        return any(is_rare(size_of(One<F>::load(a)), size_of(One<F>::load(b))));
    }

    // Where it is not, the ratio is under 2^(p-2).
    static UF_INLINE Raw is_huge(Raw x, Raw y) {
        const Raw is_far_above = less_signed(Raw::splat(exponent(precision - 2) - 1), x - y);
        return and_not(is_far_above, is_quiet_nan(x));
    }

    // A quick test that no lane is rare or huge: the divisor and the ratio each lie in a window of
    // exponents, whose size is a power of two. It also keeps the quotient under 2^(p-5).
    // The ratio is not tested in the lanes of `excused`.
    static UF_INLINE bool is_plain(Raw x, Raw y, Raw excused) {
        constexpr int window = (bias + 1) / 2, most = precision - (code == UF_remainder ? 2 : 6);
        const Raw moved = (y - Raw::splat(exponent(bias - window / 2))) |
                          and_not(x - y + Raw::splat(exponent(window - most)), excused);
        return !any(and_not(moved, Raw::splat(exponent(window) - 1)));
    }

    // A value that differs from a by a multiple of b, and whose ratio to b is not huge.
    //
    // Each round divides by b times a power of two, chosen to leave a ratio under 2^(p-2). What
    // remains is smaller than that divisor and a multiple of its last place, so it is exact.
    static UF_INLINE V reduced(V a, V b) {
        const Raw y = size_of(b), exponents = Raw::splat(exponent(2 * bias + 1));
        for (Raw huge; any(huge = is_huge(size_of(a), y));) {
            const Raw excess = (size_of(a) - y - Raw::splat(exponent(precision - 3))) & exponents;
            const V divisor = as<F>(y + (excess & huge));
            a = subtract_product(a, trunc(a / divisor), divisor);
        }
        return a;
    }

    // NumPy finds the quotient as (a - fmod) / b, less one if that took b, and snaps it to a whole
    // number. Under 2^(p-5) its roundings add up to less than a half, so it finds the true one.
    // `quotient` is the true one of `rest`, and fmod is a float, so it comes out exact.
    static UF_INLINE V as_numpy_finds(V a, V b, V rest, V quotient, V remainder) {
        const Raw zero = Raw::splat(0);
        const V turn =
            where(and_not(less_signed(raw(a) ^ raw(b), zero), equal(size_of(remainder), zero)),
                  V::splat(1));
        const V ratio = (a - subtract_product(rest, quotient + turn, b)) / b - turn,
                below = floor(ratio);
        return below + where(less(V::splat(0.5), ratio - below), V::splat(1));
    }

    // No lane is rare. `rest` is a, reduced if it has to be.
    static UF_INLINE Results<V> divide(V a, V b, V rest, bool plain) {
        V quotient = floor(rest / b), remainder = subtract_product(rest, quotient, b);
        const Raw overshot = less(as<F>(raw(remainder) ^ sign_of(b)), V::splat(0));
        // The signs are set outright, since that of a zero depends on the rounding mode.
        remainder = as<F>(size_of(remainder + where(overshot, b)) | sign_of(b));
        if constexpr (code == UF_remainder) return {remainder, remainder};
        quotient = quotient - where(overshot, V::splat(1));
        if (UF_UNLIKELY(!plain)) quotient = as_numpy_finds(a, b, rest, quotient, remainder);
        return {as<F>(size_of(quotient) | (sign_of(a) ^ sign_of(b))), remainder};
    }

    // Takes any values, in whole registers. The rare pairs are set aside, and go to NumPy's loop in
    // one call. Returns whether any pair was rare or huge.
    static UF_NOINLINE bool divide_any(const char *a, const char *b, bool fixed_b, char *first,
                                       char *second, ptrdiff_t bytes) {
        constexpr ptrdiff_t size = sizeof(F);
        Bits<F> aside[4][batch_bytes / size];  // the operands, then the results
        ptrdiff_t offsets[batch_bytes / size], count = 0;
        Raw huge = Raw::splat(0);
        UF_KEEP_LOOP
        for (ptrdiff_t at = 0; at < bytes; at += sizeof(V)) {
            V x = V::load(a + at), y = fixed_b ? V::splat(One<F>::load(b).raw) : V::load(b + at);
            const Raw rare = is_rare(size_of(x), size_of(y));
            if (any(rare)) {
                Bits<F> lanes[3][sizeof(V) / size];
                x.store((char *)lanes[0]), y.store((char *)lanes[1]), rare.store((char *)lanes[2]);
                // Each pair is written and only a rare one kept, since a branch would be a guess.
                UF_UNROLL
                for (size_t i = 0; i < sizeof(V) / size; i++) {
                    aside[0][count] = lanes[0][i], aside[1][count] = lanes[1][i];
                    offsets[count] = at + ptrdiff_t(i) * size;
                    count += ptrdiff_t(lanes[2][i] & 1);
                }
                x = select(rare, V::splat(1), x), y = select(rare, V::splat(1), y);
            }
            huge = huge | is_huge(size_of(x), size_of(y));
            store_results<nout>(divide(x, y, reduced(x, y), false), first + at, second + at);
        }
        if (count == 0) return any(huge);
        char *const args[] = {(char *)aside[0], (char *)aside[1], (char *)aside[2],
                              (char *)aside[3]};
        const ptrdiff_t strides[] = {size, size, size, size};
        call_twin<code, type>(args, count, strides);
        UF_KEEP_LOOP
        for (ptrdiff_t i = 0; i < count; i++) {
            const Results<One<Bits<F>>> results = {{aside[2][i]}, {aside[1 + nout][i]}};
            store_results<nout>(results, first + offsets[i], second + offsets[i]);
        }
        return true;
    }

    template <class> struct Kernel {
        static constexpr ptrdiff_t batch = batch_bytes / sizeof(V);
        static constexpr unsigned errors = 0;
        bool fixed_b = false;
        bool wants_batch = false;  // one rare or huge pair is a sign of more

        UF_INLINE Results<V> operator()(V a, V b) {
            const Raw x = size_of(a), y = size_of(b), zero = Raw::splat(0);
            // Zeros and NaN are common dividends, and need no more work than others.
            const bool plain = !UF_UNLIKELY(!is_plain(x, y, zero)) ||
                               is_plain(x, y, equal(x, zero) | is_quiet_nan(x));
            if (UF_UNLIKELY(!plain && any(is_rare(x, y) | is_huge(x, y)))) {
                V held[] = {a, b, a, a};
                wants_batch = divide_any((char *)held, (char *)(held + 1), false,
                                         (char *)(held + 2), (char *)(held + 3), sizeof(V));
                return {held[2], held[3]};
            }
            return divide(a, b, a, plain);
        }

        UF_INLINE void run_batch(const char *a, const char *b, char *first, char *second) {
            wants_batch = divide_any(a, b, fixed_b, first, second, batch_bytes);
        }
    };

    template <class Run> static unsigned with_kernel_for(U, Run run) {
        return run(Kernel<V>{true});
    }
};

}  // namespace

#endif
