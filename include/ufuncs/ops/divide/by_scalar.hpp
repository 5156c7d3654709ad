// Floor division by one divisor of magnitude 2 or more: prepare a multiplier once, then multiply.
// The method is Granlund and Montgomery's, "Division by Invariant Integers using Multiplication".
//
// If m * d = 2^k + e with 0 <= e and x * e < 2^k, then floor(x * m / 2^k) = floor(x / d): the
// product exceeds x / d by less than 1 / d, too little to reach the next whole number.
// Below, N is the lane's width and 2^(l-1) < d <= 2^l.
#pragma once

#include "signs.hpp"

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
    explicit ByMultiplier(U divisor) : fold_(V::splat(divisor)) {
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

#ifdef UF_VECTORS

// A 64-bit multiply takes four vector ones, and most real data needs far fewer bits. So there
// are three ways, and a call drops to a dearer one for good when a register's values need it.
template <bool is_signed> class FixedDivisor<u64, Wide64, is_signed> {
    ByMultiplier<u64, V64, is_signed> by_multiplier_;
    bool is_short_, is_small_;
    int short_shift_;
    u64 short_multiplier_;
    double divisor_, reciprocal_;

public:
    explicit FixedDivisor(u64 divisor)
        : by_multiplier_(divisor),
          is_short_(divisor < sign_bit<u32>),
          is_small_(all_within<is_signed, 51>(Wide64::splat(divisor))),
          short_shift_(is_short_ ? 31 + ceil_log2(divisor) : 0),
          short_multiplier_(((u64(1) << short_shift_) - 1) / divisor + 1),
          divisor_(double(std::int64_t(divisor))),
          reciprocal_(1 / divisor_) {}

    UF_INLINE Divided<Wide64> operator()(Wide64 a, Wide64 b) {
        is_short_ = is_short_ && all_within<false, 31>(a);
        if (is_short_) {
            // As for int32: k = 31 + l, x < 2^31, and the multiplier fits 32 bits.
            const Wide64 q = mul_low_halves(a, Wide64::splat(short_multiplier_)) >> short_shift_;
            return {q, a - mul_low_halves(q, b)};
        }
        is_small_ = is_small_ && all_within<is_signed, 48>(a);
        if (is_small_) {
            // a / d is a multiple of 1 / |d|. Adding half of that keeps its floor, and puts it
            // 1 / (2 |d|) or more from any whole number. Three roundings move it under 1 / (4 |d|).
            const WideDoubles x = small_to_doubles(a);
            const WideDoubles half_step = WideDoubles::splat(0.5 * magnitude(reciprocal_));
            return from_ratio(x, WideDoubles::splat(divisor_),
                              x * WideDoubles::splat(reciprocal_) + half_step);
        }
        const Divided<V64> low = by_multiplier_(a.low, b.low),
                           high = by_multiplier_(a.high, b.high);
        return {{low.quotient, high.quotient}, {low.remainder, high.remainder}};
    }
};

#endif

}  // namespace
