// Floor division of 64-bit lanes, each by its own divisor. Most real data is within 2^51, and takes
// one float64 division; rules.hpp says why that is exact. The rest takes long division.
#pragma once

#include "by_reciprocal.hpp"
#include "rules.hpp"

#ifdef UF_VECTORS

namespace {

using Pair64 = PairedLanes<u64>;
using PairedDoubles = Pair<Doubles>;

// Whether every lane is in [-2^power, 2^power), or in [0, 2^power) if unsigned, and no lane of the
// mask `veto` is set.
template <bool is_signed, int power>
UF_INLINE bool all_within(Pair64 a, Pair64 b, Pair64 veto = Pair64::splat(0u)) {
    const Pair64 offset = Pair64::splat(is_signed ? u64(1) << power : 0);
    const Pair64 merged = (a + offset) | (b + offset) | veto;
    return !any((merged.low | merged.high) >> (power + is_signed));
}
template <bool is_signed, int power> UF_INLINE bool all_within(Pair64 a) {
    return all_within<is_signed, power>(a, a);
}

// For a and b within 2^51. The product is at most |a| + |b| <= 2^52 in magnitude, so it is exact.
UF_INLINE Divided<Pair64> from_ratio(PairedDoubles a, PairedDoubles b, PairedDoubles ratio) {
    const PairedDoubles quotient = floor(ratio);
    return {whole_to_int52(quotient), whole_to_int52(a - quotient * b)};
}

// Long division of the magnitudes in two digits, both estimated by one reciprocal. No lane is x / 0
// or MIN / -1.
//
// An estimate meets at most four roundings of 2^-52 each, in any rounding mode. The factor
// 1 - 2^-49 outweighs them, so it is never too large, and is too small by under 2^-48 of itself.
//
// Call the four steps in order.
#ifdef UF_CONVERTS_UNSIGNED
template <bool is_signed> using LongDivision = ByReciprocal<is_signed, u64>;
#else
template <bool is_signed> class LongDivision {
    Magnitudes<is_signed, Pair64> operands_;
    Pair64 high_, low_;
    PairedDoubles reciprocal_;

public:
    UF_INLINE void start(Pair64 a, Pair64 b) {
        operands_.start(a, b);
        reciprocal_ = PairedDoubles::splat(1 - 0x1p-49) / to_doubles(operands_.divisor);
    }

    // high <= (a >> 32) / b < 2^32. Unless it is 0, b < 2^32 too, so half a multiply is enough.
    UF_INLINE void take_high_digit() {
        high_ = floor_to_int52(int52_to_doubles(operands_.rest >> 32) * reciprocal_);
        operands_.rest = operands_.rest - (mul_low_halves(high_, operands_.divisor) << 32);
    }

    // high was too low by under 2, so rest / b < 2^34, and low is its floor or 1 less.
    UF_INLINE void take_low_digit() {
        low_ = floor_to_int52(to_doubles(operands_.rest) * reciprocal_);
    }

    UF_INLINE Divided<Pair64> finish() const { return operands_.finish(high_ << 32, low_); }
};
#endif

template <bool is_signed> struct WaysOf64 {
    using V = Pair64;
    using FullRange = LongDivision<is_signed>;

    static UF_INLINE bool fit_floats(V a, V b, V veto) {
        return all_within<is_signed, 51>(a, b, veto);
    }

    static UF_INLINE Divided<V> in_floats(V a, V b) {
        const PairedDoubles x = int52_to_doubles(a), y = int52_to_doubles(b);
        return from_ratio(x, y, x / y);
    }
};

}  // namespace

#endif
