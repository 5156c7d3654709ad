// sin and cos. With x = k pi / 256 + r, and the sine S and cosine C of the first term,
// sin(x) = S + C r + S (cos(r) - 1) + C (sin(r) - r), where |r| <= pi / 512 + 2^-26 < 0.00614.
#pragma once

#include "arithmetic.hpp"

namespace {
namespace libm {

class Angle {
    // glibc's s_sin.c gives 0.55 ULP for both functions. Its worst range has 0.548.
    static constexpr double glibc_error = 0.050;
    // The result is at least |S| / 2, and about |C r| or more. So each last term is under 4e-5
    // of it, and their dozen roundings cost 0.0004. The terms that are omitted, of which the
    // largest is S r (the rest of r), cost 0.0001, and the reduction 0.0005.
    static constexpr double own_error = 0.001;

    Sum sine_, cosine_;  // S and C
    Reals r_, sine_excess_, cosine_excess_, least_result_;

    // For the cosine, C takes the place of S, and -S that of C.
    template <bool is_cosine> UF_INLINE Estimate turned(Sum s, Sum c) const {
        const auto add_slope = [](Reals a, Reals slope, Reals step) UF_INLINE_LAMBDA {
            return is_cosine ? subtract_product(a, slope, step) : add_product(a, slope, step);
        };
        // As in `sum_with_product`, since this is within a factor of two of S, unless that is 0.
        const Reals high = add_slope(s.high, c.high, r_);
        const Sum linear = {high, add_slope(s.high - high, c.high, r_)};
        Reals rest = add_slope(s.low, c.low, r_);
        rest = add_product(add_slope(rest, c.high, sine_excess_), s.high, cosine_excess_);
        const Sum y = ordered_sum(linear.high, linear.low + rest);
        const Words is_reduced_well = less(least_result_, absolute(linear.high));
        return {y.high,
                rounds_alike(y, real(stretch_for(glibc_error + own_error))) & is_reduced_well};
    }

public:
    UF_INLINE explicit Angle(Reals x) {
        const Reals rounded = add_product(real(rounder), x, real(256 / pi.high));
        const Reals k = rounded - real(rounder);
        // Row j has sin(j pi / 256), for a turn and a quarter.
        const Rows rows = Rows::at<9>(to_bits(rounded));
        sine_ = rows.of(sine_table), cosine_ = rows.of(sine_table + 128);
        // This is exact: unless k is 0, it is a multiple of 2^-60 that is under 2^-7.
        const Reals rough = subtract_product(x, k, real(pi.high / 256));
        // The second product is under |x| * 2^-54.5. Two roundings of that size, and what pi has
        // beyond its two parts, leave r wrong by less than |x| * 2^-106.
        const Sum r = sum_with_product(rough, k, real(-pi.low / 256));
        // This is at least |x| * 2^-42, so a result above it errs by under 2^-64 of itself. It also
        // leaves out zeros, subnormal numbers, and all from 2^26, where glibc reduces otherwise.
        // And glibc's own reduction costs it nothing above this. Below, it can break its bound:
        // its cosine of 0x1.921fb54442d19p+0 errs by 0.56 ULP.
        least_result_ = add_product(real(0x1p-34), x * x, real(0x1p-52));

        const Reals square = r.high * r.high;
        r_ = r.high;
        sine_excess_ =
            add_product(r.low, square * r.high, polynomial(square, -1. / 6, 1. / 120, -1. / 5040));
        cosine_excess_ = square * polynomial(square, -1. / 2, 1. / 24, -1. / 720);
    }

    UF_INLINE Estimate sine() const { return turned<false>(sine_, cosine_); }
    UF_INLINE Estimate cosine() const { return turned<true>(cosine_, sine_); }
};

struct Sin {
    UF_INLINE Estimate operator()(Reals x) const { return Angle(x).sine(); }
};

struct Cos {
    UF_INLINE Estimate operator()(Reals x) const { return Angle(x).cosine(); }
};

struct SinCos {
    UF_INLINE Estimates operator()(Reals x) const {
        const Angle angle(x);
        return {angle.sine(), angle.cosine()};
    }
};

}  // namespace libm
}  // namespace
