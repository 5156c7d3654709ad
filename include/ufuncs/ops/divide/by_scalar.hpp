// Floor division by one divisor of magnitude 2 or more: prepare a multiplier once, then multiply.
// The method is Granlund and Montgomery's, "Division by Invariant Integers using Multiplication".
//
// If m * d = 2^k + e with 0 <= e and x * e < 2^k, then floor(x * m / 2^k) = floor(x / d): the
// product exceeds x / d by less than 1 / d, too little to reach the next whole number.
// Below, N is the lane's width and 2^(l-1) < d <= 2^l.
//
// With k = N - 1 + l the multiplier fits a lane, but it serves every unsigned x only if
// e <= 2^(l-1). Otherwise (m - 1) * d falls short of 2^k by less than that, and so
// (x + 1) * (m - 1) / 2^k lies in [x / d, (x + 1) / d). This is Robison's "N-Bit Unsigned Division
// via N-Bit Multiply-Add". The largest x may stand in for x + 1, since that changes a quotient only
// if d divides 2^N - 1, and then e = d - 2^(l-1), which is small enough.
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

// An unsigned minimum of 64-bit lanes costs most targets more than rounding down would save.
template <class U, bool is_signed> constexpr bool may_round_down =
    !is_signed && (bits<U> == 16 || bits<U> == 32);

// Each multiplier starts as ceil(2^k / d), so e < d <= 2^l.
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
    } else if constexpr (may_round_down<U, is_signed>) {
        const u64 rounded_up = ceil_fraction(half, d);
        divisor.increment = U(rounded_up * d) > half;  // the low half of the product is e
        divisor.multiplier = rounded_up - divisor.increment;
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

// Only a divisor whose increment is 0 may do without `increments`.
template <class U, class V, bool is_signed, bool increments = may_round_down<U, is_signed>>
class ByMultiplier {
    using Multiplier = std::conditional_t<bits<U> == 8, u16, U>;

    SignFold<V> fold_;
    Multiplier multiplier_;
    U increment_;
    int shift_;

    UF_INLINE V unsigned_quotient(V x) const {
        if constexpr (bits<U> == 8) {
            return scale_bytes(x, multiplier_);
        } else {
            if constexpr (increments)
                x = min_unsigned(x, V::splat(U(all_ones<U> - increment_))) + V::splat(increment_);
            const V high = mul_high(x, V::splat(multiplier_));
            if constexpr (is_signed || may_round_down<U, is_signed>) return high >> shift_;
            else return (high + ((x - high) >> 1)) >> shift_;  // (high + x) / 2, without the carry
        }
    }

public:
    UF_INLINE explicit ByMultiplier(const Divisor &divisor)
        : fold_(V::splat(U(divisor.value))),
          multiplier_(Multiplier(divisor.multiplier)),
          increment_(U(divisor.increment)),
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
