// What every method of division shares: NumPy's rules at the edges, and the handling of signs.
//
// Vectors have no integer divide, so several methods divide in floating point. With p bits of
// precision that is exact for |a| <= 2^(p-1), in any rounding mode: a whole quotient is
// representable, and any other is at least 1/|b| from a whole number, while rounding moves it less
// than |a/b| * 2^(1-p). No value is subnormal, so flush-to-zero changes nothing either.
#pragma once

#include "../operation.hpp"

namespace {

// A floor quotient and its remainder. The compiler drops the steps of whichever goes unused.
template <class V> struct Divided { V quotient, remainder; };

// The product may wrap, but the remainder fits its lane, so it comes out right.
template <class V> UF_INLINE Divided<V> with_remainder(V a, V b, V quotient) {
    return {quotient, a - quotient * b};
}

// Signed floor division by way of one unsigned division.
//
// Negating both operands makes the divisor positive. Then for x < 0, floor(x / d) = ~(~x / d),
// where ~x = -x - 1 is not negative. So the unsigned dividend is at most 2^(N-1).
template <class V> struct SignFold {
    V negative;  // where the divisor is

    UF_INLINE explicit SignFold(V divisor) : negative(less_signed(divisor, V::splat(0))) {}

    // -x where the divisor is negative. MIN becomes 2^(N-1), read as unsigned.
    UF_INLINE V negate(V x) const { return (x ^ negative) - negative; }

    // The sign of negate(a), taken before the subtraction that may wrap.
    UF_INLINE V quotient_sign(V a) const { return less_signed(a ^ negative, negative); }

    UF_INLINE V dividend(V a) const { return negate(a) ^ quotient_sign(a); }
};

// The start and the end of a long division of magnitudes.
template <bool is_signed, class V> struct Magnitudes {
    V rest, divisor, negative_divisor, negative_quotient;

    UF_INLINE void start(V a, V b) {
        if constexpr (is_signed) {
            const SignFold<V> fold(b);
            negative_divisor = fold.negative, negative_quotient = fold.quotient_sign(a);
            a = fold.dividend(a), b = abs_signed(b);
        }
        rest = a, divisor = b;
    }

    // `taken` divisors have left `rest`, and `guess` is its quotient or 1 less.
    UF_INLINE Divided<V> finish(V taken, V guess) const {
        const V left = rest - guess * divisor, was_exact = less_unsigned(left, divisor);
        const V q = taken + guess + V::splat(1u) + was_exact,
                r = left - and_not(divisor, was_exact);
        if constexpr (is_signed) {
            // If ~x = q * d + r, then x = ~q * d + (~r + d).
            const V unfolded = (r ^ negative_quotient) + (divisor & negative_quotient);
            return {q ^ negative_quotient, (unfolded ^ negative_divisor) - negative_divisor};
        } else {
            return {q, r};
        }
    }
};

template <uf_op code, class T> struct Rules {
    using U = Bits<T>;
    static constexpr int nout = uf_operations[code].nout;
    static constexpr bool is_signed = std::is_signed_v<T>;
    static constexpr bool reports_overflow =
        is_signed && uf_operations[code].errors & UF_OVERFLOWED;

    template <class V> static UF_INLINE Results<V> results_of(Divided<V> divided) {
        const V q = divided.quotient, r = divided.remainder;
        if constexpr (code == UF_remainder) return {r, r};
        else if constexpr (code == UF_ceil_divide)
            return {q + V::splat(U(1)) + equal(r, V::splat(U(0))), r};
        else return {q, r};
    }

    // x / 0 becomes 0 / 1 and MIN / -1 becomes MIN / 1, which give NumPy's results.
    template <class V> static UF_INLINE void defuse(V &a, V &b, unsigned &errors) {
        const V lowest = a ^ V::splat(sign_bit<U>);  // zero for MIN
        bool suspect;  // by the cheapest test that is seldom true in vain
        if constexpr (sizeof(V) == sizeof(U)) suspect = U(b.raw + is_signed) <= U(is_signed);
        else if constexpr (!is_signed) suspect = any_zero(b);
        else if constexpr (bits<U> == 64) suspect = int(any_zero(b)) | int(any_zero(lowest));
        else suspect = any_zero(min_unsigned(b, lowest | flipped(b)));
        if (UF_UNLIKELY(suspect)) {
            const V none = V::splat(U(0)), zero = equal(b, none);
            const V overflow = is_signed ? equal(lowest | flipped(b), none) : none;
            if (any(zero)) errors |= UF_DIVIDED_BY_ZERO;
            if (reports_overflow && any(overflow)) errors |= UF_OVERFLOWED;
            a = and_not(a, code == UF_remainder ? zero | overflow : zero);  // 0 takes a quicker way
            b = b - zero - overflow - overflow;
        }
    }
};

}  // namespace
