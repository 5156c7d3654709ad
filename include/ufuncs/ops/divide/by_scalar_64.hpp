// Floor division of 64-bit lanes by one divisor. A 64-bit multiply takes four vector ones, and most
// real data needs far fewer bits, so there are three ways.
#pragma once

#include "by_array_64.hpp"
#include "by_scalar.hpp"

#ifdef UF_VECTORS

namespace {

template <bool is_signed> class FixedDivisor<u64, Pair64, is_signed> {
    ByMultiplier<u64, V64, is_signed> by_multiplier_;
    Divisor divisor_;
    bool fits_31_bits_, fits_48_bits_;

public:
    UF_INLINE explicit FixedDivisor(const Divisor &divisor)
        : by_multiplier_(divisor),
          divisor_(divisor),
          fits_31_bits_(divisor.value < sign_bit<u32>),
          fits_48_bits_(divisor.fits_double) {}

    // Whether the cheap ways serve these values. Once one has failed it is not tried again.
    UF_INLINE bool takes_31_bits(Pair64 a) {
        return fits_31_bits_ = fits_31_bits_ && all_within<false, 31>(a);
    }
    UF_INLINE bool takes_48_bits(Pair64 a) {
        return fits_48_bits_ = fits_48_bits_ && all_within<is_signed, 48>(a);
    }

    // As for int32: k = 31 + l, x < 2^31, and the multiplier fits 32 bits.
    UF_INLINE Divided<Pair64> of_31_bits(Pair64 a, Pair64 b) const {
        const Pair64 q =
            mul_low_halves(a, Pair64::splat(divisor_.multiplier_31)) >> divisor_.shift_31;
        return {q, a - mul_low_halves(q, b)};
    }

    // a / d is a multiple of 1 / |d|. Adding half of that keeps its floor, and puts it 1 / (2 |d|)
    // or more from any whole number. Three roundings move it under 1 / (4 |d|).
    UF_INLINE Divided<Pair64> of_48_bits(Pair64 a) const {
        const PairedDoubles x = int52_to_doubles(a);
        const PairedDoubles half_step = PairedDoubles::splat(0.5 * magnitude(divisor_.reciprocal));
        return from_ratio(x, PairedDoubles::splat(double(std::int64_t(divisor_.value))),
                          x * PairedDoubles::splat(divisor_.reciprocal) + half_step);
    }

    UF_INLINE Divided<Pair64> of_64_bits(Pair64 a, Pair64 b) const {
        const Divided<V64> low = by_multiplier_(a.low, b.low),
                           high = by_multiplier_(a.high, b.high);
        return {{low.quotient, high.quotient}, {low.remainder, high.remainder}};
    }

    UF_INLINE Divided<Pair64> operator()(Pair64 a, Pair64 b) {
        if (takes_31_bits(a)) return of_31_bits(a, b);
        return takes_48_bits(a) ? of_48_bits(a) : of_64_bits(a, b);
    }
};

}  // namespace

#endif
