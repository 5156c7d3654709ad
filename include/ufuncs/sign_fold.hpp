// Signed floor division by way of one unsigned division.
//
// Negating both operands makes the divisor positive. Then for x < 0, floor(x / d) = ~(~x / d),
// where ~x = -x - 1 is not negative. So the unsigned dividend is at most 2^(N-1).
#pragma once

#include "simd/target.hpp"

namespace {

template <class V> class SignFold {
    V negative_;

public:
    explicit SignFold(V divisor) : negative_(less_signed(divisor, V::splat(0))) {}

    // -x where the divisor is negative. MIN becomes 2^(N-1), read as unsigned.
    V negate(V x) const { return (x ^ negative_) - negative_; }

    template <class Divide> UF_INLINE V quotient(V a, Divide by_magnitude) const {
        // The sign of negate(a), taken before the subtraction that may wrap.
        const V below_zero = less_signed(a ^ negative_, negative_);
        return by_magnitude(negate(a) ^ below_zero) ^ below_zero;
    }
};

}  // namespace
