// Floor division of full-range 32- and 64-bit lanes by one reciprocal in floats of the same width,
// for targets that convert unsigned lanes both ways. No lane is x / 0 or MIN / -1.
//
// With p bits of precision, an estimate meets four roundings of 2^(1-p) each, in any rounding mode.
// The factor 1 - 2^(4-p) outweighs them, so it is never too large, and is too small by under
// 2^(5-p) of itself. So the first leaves a quotient under 2^17, the second gives that or 1 less,
// and one comparison settles which.
#pragma once

#include "rules.hpp"

#ifdef UF_CONVERTS_UNSIGNED

namespace {

// It has the steps of LongDivision in by_array_64.hpp.
template <bool is_signed, class U> class ByReciprocal {
    using V = Pair<Vec<U>>;
    using F = std::conditional_t<bits<U> == 32, float, double>;
    Magnitudes<is_signed, V> operands_;
    V high_, low_;
    Pair<Vec<F>> reciprocal_;

    UF_INLINE V estimate() const {
        return truncate_to_unsigned(unsigned_to_reals(operands_.rest) * reciprocal_);
    }

public:
    UF_INLINE void start(V a, V b) {
        constexpr F factor = F(1 - (bits<U> == 32 ? 0x1p-20 : 0x1p-49));
        operands_.start(a, b);
        reciprocal_ = Pair<Vec<F>>::splat(factor) / unsigned_to_reals(operands_.divisor);
    }
    UF_INLINE void take_high_digit() {
        high_ = estimate();
        operands_.rest = operands_.rest - high_ * operands_.divisor;
    }
    UF_INLINE void take_low_digit() { low_ = estimate(); }
    UF_INLINE Divided<V> finish() const { return operands_.finish(high_, low_); }
};

}  // namespace

#endif
