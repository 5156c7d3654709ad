// Floor division of floats, to NumPy's bits in any rounding mode. p is the precision.
//
// NumPy starts from C's fmod, which is exact and slow, and rounds only when it adds b to that. So
// its remainder is a - q * b rounded once, where q is the floor of a / b: one fused
// multiply-subtract. If |a / b| < 2^(p-1), the whole numbers beside it are floats, so the floor of
// the rounded ratio is q or q + 1. In the second case a - (q + 1) * b is under |b| and a multiple
// of b's last place (or a and b are within a factor of two), so it is exact, and adding b back is
// the one rounding.
#pragma once

#include "../twin.hpp"
#include "rules.hpp"

#ifdef UF_VECTORS

namespace {

template <uf_op code, class F> struct FloatDivision {
    using U = F;
    using Register = Vec<F>;
    using Raw = Vec<Bits<F>>;
    static constexpr uf_type type = bits<F> == 32 ? UF_float32 : UF_float64;
    static constexpr int precision = bits<F> == 32 ? 24 : 53, bias = bits<F> == 32 ? 127 : 1023;
    static constexpr uf_loop one_at_a_time = run_twin<code, type>;

    // The bits of magnitudes are in the order of their values, and comparing them raises no flag.
    static UF_INLINE Raw exponent(int e) { return Raw::splat(Bits<F>(e) << (precision - 1)); }
    static UF_INLINE Raw is_quiet_nan(Raw x) {
        constexpr Bits<F> least = Bits<F>(4 * bias + 3) << (precision - 2);
        return less_signed(Raw::splat(least - 1), x);
    }
    // So near 1 that no ratio or remainder of two such values overflows or is subnormal.
    static UF_INLINE Raw is_moderate(Raw x) {
        constexpr int reach = bias / 2 - 3;
        return less_unsigned(x - exponent(bias - reach), exponent(2 * reach));
    }

    // Infinities, zero divisors, extreme magnitudes and huge quotients. A quiet NaN passes through
    // the arithmetic silently, as it does through NumPy's.
    static UF_INLINE bool is_rare(Raw x, Raw y) {
        const Raw is_usual = (is_moderate(x) | equal(x, Raw::splat(0))) &
                             less_signed(x - y, exponent(precision - 2));
        return any(flipped((is_usual | is_quiet_nan(x)) & (is_moderate(y) | is_quiet_nan(y))));
    }

    // A quicker and stricter test: the divisor and the ratio each lie in a window of exponents,
    // whose size is a power of two. It also keeps the quotient under 2^(p-5).
    static UF_INLINE bool is_plain(Raw x, Raw y) {
        constexpr int window = (bias + 1) / 2, most = precision - (code == UF_remainder ? 2 : 6);
        const Raw moved = (y - exponent(bias - window / 2)) | (x - y + exponent(window - most));
        return !any(and_not(moved, exponent(window) - Raw::splat(1)));
    }

    template <class V> struct Kernel {
        unsigned errors = 0;

        UF_INLINE Results<V> by_numpy(V a, V b) {
            V operands[] = {a, b, a, a};
            char *const args[] = {(char *)operands, (char *)(operands + 1), (char *)(operands + 2),
                                  (char *)(operands + 3)};
            const ptrdiff_t strides[] = {sizeof(F), sizeof(F), sizeof(F), sizeof(F)};
            errors |= one_at_a_time(args, sizeof(V) / sizeof(F), strides);
            return {V::load(args[2]), V::load(args[3])};
        }

        static UF_INLINE Raw raw(V value) { return as<Bits<F>>(value); }
        static UF_INLINE V where(Raw mask, V value) { return as<F>(raw(value) & mask); }
        static UF_INLINE Raw size_of(V value) {
            return and_not(raw(value), Raw::splat(sign_bit<F>));
        }
        static UF_INLINE Raw sign_of(V value) { return raw(value) & Raw::splat(sign_bit<F>); }

        // NumPy finds the quotient as (a - fmod) / b, less one if that took b, and snaps it to a
        // whole number. Under 2^(p-5) its roundings add up to less than a half, so it finds the
        // true one.
        static UF_INLINE V as_numpy_finds(V quotient, V a, V b, V remainder) {
            const Raw zero = Raw::splat(0);
            const V turn =
                where(and_not(less_signed(raw(a) ^ raw(b), zero), equal(size_of(remainder), zero)),
                      V::splat(1));
            const V ratio = (a - subtract_product(a, quotient + turn, b)) / b - turn,
                    below = floor(ratio);
            return below + where(less(V::splat(0.5), ratio - below), V::splat(1));
        }

        UF_INLINE Results<V> operator()(V a, V b) {
            const bool plain = is_plain(size_of(a), size_of(b));
            if (UF_UNLIKELY(!plain && is_rare(size_of(a), size_of(b)))) return by_numpy(a, b);
            V quotient = floor(a / b), remainder = subtract_product(a, quotient, b);
            const Raw overshot = less(as<F>(raw(remainder) ^ sign_of(b)), V::splat(0));
            // The signs are set outright, since that of a zero depends on the rounding mode.
            remainder = as<F>(size_of(remainder + where(overshot, b)) | sign_of(b));
            if constexpr (code == UF_remainder) return {remainder, remainder};
            quotient = quotient - where(overshot, V::splat(1));
            if (UF_UNLIKELY(!plain)) quotient = as_numpy_finds(quotient, a, b, remainder);
            return {as<F>(size_of(quotient) | (sign_of(a) ^ sign_of(b))), remainder};
        }
    };

    template <class Run> static unsigned with_kernel_for(U, Run run) {
        return run(Kernel<Register>{});
    }
};

}  // namespace

#endif
