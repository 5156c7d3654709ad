// What both kinds of divisor share: the result of a division, and the handling of signs.
#pragma once

#include "../../simd/target.hpp"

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

#ifdef UF_VECTORS

using Wide64 = WideLanes<u64>;
using WideDoubles = Pair<Doubles>;

// Whether every lane is in [-2^power, 2^power), or in [0, 2^power) if unsigned, and no lane of the
// mask `veto` is set.
template <bool is_signed, int power>
UF_INLINE bool all_within(Wide64 a, Wide64 b, Wide64 veto = Wide64::splat(0u)) {
    const Wide64 offset = Wide64::splat(is_signed ? u64(1) << power : 0);
    const Wide64 merged = (a + offset) | (b + offset) | veto;
    return !any((merged.low | merged.high) >> (power + is_signed));
}
template <bool is_signed, int power> UF_INLINE bool all_within(Wide64 a) {
    return all_within<is_signed, power>(a, a);
}

// For small a and b. The product is at most |a| + |b| <= 2^52 in magnitude, so it is exact.
UF_INLINE Divided<Wide64> from_ratio(WideDoubles a, WideDoubles b, WideDoubles ratio) {
    const WideDoubles quotient = floor(ratio);
    return {whole_to_small(quotient), whole_to_small(a - quotient * b)};
}

#endif

}  // namespace
