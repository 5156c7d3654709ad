// Floor division by one divisor of magnitude 2 or more: prepare a multiplier once, then multiply.
// The method is Granlund and Montgomery's, "Division by Invariant Integers using Multiplication".
//
// If m * d = 2^k + e with 0 <= e and x * e < 2^k, then floor(x * m / 2^k) = floor(x / d): the
// product exceeds x / d by less than 1 / d, too little to reach the next whole number.
// Below, N is the lane's width and 2^(l-1) < d <= 2^l.
#pragma once

#include "divisor.h"
#include "rules.hpp"

namespace {

inline int ceil_log2(u64 d) {
#if defined(__GNUC__) || defined(__clang__)
    return 64 - __builtin_clzll(d - 1);
#else
    int l = 1;
    while (l < 64 && (d - 1) >> l) l++;
    return l;
#endif
}

// ceil(high * 2^N / d), for high < d.
template <class U> U ceil_fraction(U high, U d) {
    if constexpr (bits<U> < 64) {
        return U(((u64(high) << bits<U>)+d - 1) / d);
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

using Divisor = uf_divisor;

// Each multiplier is ceil(2^k / d), so e < d <= 2^l.
template <class T> UF_INLINE Divisor prepare(Bits<T> value) {
    using U = Bits<T>;
    constexpr bool is_signed = std::is_signed_v<T>;
    const U d = is_signed && value >= sign_bit<U> ? U(U(0) - value) : value;
    Divisor divisor = {};
    divisor.value = value;
    divisor.shift = ceil_log2(d) - 1;
    const U half = U(U(1) << divisor.shift);
    if constexpr (bits<U> == 8) {
        divisor.multiplier = ceil_fraction<u16>(1, d);  // k = 16, and x and e are under 2^8
    } else if constexpr (is_signed) {
        divisor.multiplier = ceil_fraction(half, d);  // k = N - 1 + l, and x <= 2^(N-1)
    } else {
        // k = N + l, and x < 2^N. The multiplier's top bit, 2^N, is applied by adding x.
        divisor.multiplier = ceil_fraction(U(half - d + half), d);
    }
    if constexpr (bits<U> == 64) {
        divisor.fits_double = d < int52_limit;
        divisor.shift_31 = value < sign_bit<u32> ? 32 + divisor.shift : 0;
        divisor.multiplier_31 = ((u64(1) << divisor.shift_31) - 1) / value + 1;
        divisor.reciprocal = 1 / double(std::int64_t(value));
    }
    return divisor;
}

template <class U, class V, bool is_signed> class ByMultiplier {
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
    UF_INLINE explicit ByMultiplier(const Divisor &divisor)
        : fold_(V::splat(U(divisor.value))),
          multiplier_(Multiplier(divisor.multiplier)),
          shift_(divisor.shift) {}

    UF_INLINE Divided<V> operator()(V a, V b) const {
        if constexpr (!is_signed) return with_remainder(a, b, unsigned_quotient(a));
        else
            return with_remainder(a, b,
                                  unsigned_quotient(fold_.dividend(a)) ^ fold_.quotient_sign(a));
    }
};

template <class U, class V, bool is_signed> struct FixedDivisor : ByMultiplier<U, V, is_signed> {
    using ByMultiplier<U, V, is_signed>::ByMultiplier;
};

}  // namespace
