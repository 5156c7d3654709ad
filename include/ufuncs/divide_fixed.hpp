// Floor quotients by one divisor of magnitude 2 or more: prepare a multiplier once, then multiply.
// The method is Granlund and Montgomery's, "Division by Invariant Integers using Multiplication".
//
// If m * d = 2^k + e with 0 <= e and x * e < 2^k, then floor(x * m / 2^k) = floor(x / d): the
// product exceeds x / d by less than 1 / d, too little to reach the next whole number.
// Below, N is the lane's width and 2^(l-1) < d <= 2^l.
#pragma once

#include "sign_fold.hpp"

namespace {

inline int ceil_log2(u64 d) {
    int l = 1;
    u64 rest = d - 1;
    for (int step = 32; step > 0; step /= 2) {
        const int shift = rest >> step ? step : 0;
        rest >>= shift;
        l += shift;
    }
    return l;
}

// ceil(high * 2^N / d), for high < d.
template <class U> U ceil_fraction(U high, U d) {
    if constexpr (bits<U> < 64) {
        return U(((u64(high) << bits<U>) + d - 1) / d);
    } else {
#ifdef __SIZEOF_INT128__
        return U(((__uint128_t(high) << 64) + d - 1) / d);
#else
        U q = 0;
        for (int bit = 0; bit < 64; bit++) {
            const bool fits = high >= d - high;  // 2 * high >= d, without the overflow
            high = fits ? high - (d - high) : 2 * high;
            q = 2 * q + fits;
        }
        return q + (high != 0);
#endif
    }
}

template <class V, bool is_signed> class FixedDivisor {
    using U = typename V::Lane;
    using Multiplier = std::conditional_t<bits<U> == 8, u16, U>;

    SignFold<V> fold_;
    Multiplier multiplier_;
    int shift_;

    UF_INLINE V unsigned_quotient(V x) const {
        if constexpr (bits<U> == 8) {
            return scale_bytes(x, multiplier_);
        } else {
            const V high = mul_high(x, V::splat(multiplier_));
            if constexpr (is_signed) return high >> shift_;
            else return (high + ((x - high) >> 1)) >> shift_;  // (high + x) / 2, without the carry
        }
    }

public:
    explicit FixedDivisor(U divisor) : fold_(V::splat(divisor)) {
        const U d = is_signed && divisor >= sign_bit<U> ? U(U(0) - divisor) : divisor;
        shift_ = ceil_log2(d) - 1;
        const U half = U(U(1) << shift_);
        // Each multiplier is ceil(2^k / d), so e < d <= 2^l.
        if constexpr (bits<U> == 8) {
            multiplier_ = ceil_fraction<u16>(1, d);  // k = 16, and x and e are under 2^8
        } else if constexpr (is_signed) {
            multiplier_ = ceil_fraction(half, d);  // k = N - 1 + l, and x <= 2^(N-1)
        } else {
            // k = N + l, and x < 2^N. The multiplier's top bit, 2^N, is applied by adding x.
            multiplier_ = ceil_fraction(U(half - d + half), d);
        }
    }

    UF_INLINE V floor_quotient(V a) const {
        if constexpr (is_signed) return fold_.quotient(a, [this](V x) { return unsigned_quotient(x); });
        else return unsigned_quotient(a);
    }
};

}  // namespace
