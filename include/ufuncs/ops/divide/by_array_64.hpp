// Floor division of full-range 64-bit lanes, each by its own divisor: long division of the
// magnitudes in two digits, both estimated by one reciprocal. No lane is x / 0 or MIN / -1.
//
// An estimate meets at most four roundings of 2^-52 each, in any rounding mode. The factor
// 1 - 2^-49 outweighs them, so it is never too large, and is too small by under 2^-48 of itself.
#pragma once

#include "signs.hpp"

#ifdef UF_VECTORS

namespace {

// Call the four steps in order. Together they are too long a chain for a core to overlap with the
// next, so it pays to take several registers through each step before the next step.
template <bool is_signed> class LongDivision {
    Wide64 negative_divisor_, negative_quotient_;
    Wide64 divisor_, rest_, high_, low_;
    WideDoubles reciprocal_;

public:
    UF_INLINE void start(Wide64 a, Wide64 b) {
        if constexpr (is_signed) {
            const SignFold<Wide64> fold(b);
            negative_divisor_ = fold.negative, negative_quotient_ = fold.quotient_sign(a);
            a = fold.dividend(a), b = fold.negate(b);
        }
        rest_ = a, divisor_ = b;
        reciprocal_ = WideDoubles::splat(1 - 0x1p-49) / to_doubles(b);
    }

    // high <= (a >> 32) / b < 2^32. Unless it is 0, b < 2^32 too, so half a multiply is enough.
    UF_INLINE void take_high_digit() {
        high_ = floor_to_small(small_to_doubles(rest_ >> 32) * reciprocal_);
        rest_ = rest_ - (mul_low_halves(high_, divisor_) << 32);
    }

    // high fell short by under 2, so rest / b < 2^34, and low is its floor or 1 less.
    UF_INLINE void take_low_digit() { low_ = floor_to_small(to_doubles(rest_) * reciprocal_); }

    UF_INLINE Divided<Wide64> finish() const {
        const Wide64 left = rest_ - low_ * divisor_;
        const Wide64 was_exact = less_unsigned(left, divisor_);
        const Wide64 q = (high_ << 32) + low_ + Wide64::splat(1u) + was_exact;
        const Wide64 r = left - and_not(divisor_, was_exact);
        if constexpr (is_signed) {
            // If ~x = q * d + r, then x = ~q * d + (~r + d).
            const Wide64 unfolded = (r ^ negative_quotient_) + (divisor_ & negative_quotient_);
            return {q ^ negative_quotient_, (unfolded ^ negative_divisor_) - negative_divisor_};
        } else {
            return {q, r};
        }
    }

    static UF_INLINE Divided<Wide64> at_once(Wide64 a, Wide64 b) {
        LongDivision division;
        division.start(a, b);
        division.take_high_digit();
        division.take_low_digit();
        return division.finish();
    }
};

}  // namespace

#endif
