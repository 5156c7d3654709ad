// exp and exp2, as 2^(k / 256) * e^r, for an integer k and |r| <= ln(2) / 512 < 0.00136.
#pragma once

#include "arithmetic.hpp"

namespace {
namespace libm {

// glibc's e_exp_data.c gives 0.511 ULP for both functions, with or without FMA.
constexpr double glibc_exp_error = 0.011;

// Rounding r costs 2^-63, since |r| < 2^-9, and so does rounding `excess`. That is 0.001 each. We
// omit r * power.low, which is 0.0014, and r^6 / 720, which is 0.0001. All other roundings are of
// terms under r^2.
constexpr double own_exp_error = 0.004;

// `rounded` is rounder + k. The result must be normal, since its exponent is set by an addition.
UF_INLINE Estimate scaled_exp(Reals rounded, Reals r, Reals stretch) {
    // Row j has 2^(j / 256) as high * (1 + low).
    const Sum power = Rows::at<8>(to_bits(rounded)).of(exp_table);
    const Reals series = polynomial(r, 1. / 2, 1. / 6, 1. / 24, 1. / 120);
    const Reals excess = r + add_product(power.low, r * r, series);
    const Sum y = sum_with_product(power.high, power.high, excess);
    return {from_bits(to_bits(y.high) + (to_bits(rounded) >> 8 << 52)), rounds_alike(y, stretch)};
}

// e^(x + rest), where `rest` is at most an ULP of x, and may be left out.
template <class... Rest> UF_INLINE Estimate exp_of(Reals x, Reals stretch, Rest... rest) {
    const Reals rounded = add_product(real(rounder), x, real(256 * inverse_of_ln2.high));
    const Reals k = rounded - real(rounder);
    // This is exact: unless k is 0, it is a multiple of 2^-62 that is under 2^-9.
    Reals r = subtract_product(x, k, real(ln2.high / 256));
    if constexpr (sizeof...(rest)) r = r + subtract_product(rest..., k, real(ln2.low / 256));
    else r = subtract_product(r, k, real(ln2.low / 256));
    const Estimate y = scaled_exp(rounded, r, stretch);
    return {y.value, y.is_certain & less(absolute(x), real(708))};
}

struct Exp {
    UF_INLINE Estimate operator()(Reals x) const {
        return exp_of(x, real(stretch_for(glibc_exp_error + own_exp_error)));
    }
};

struct Exp2 {
    UF_INLINE Estimate operator()(Reals x) const {
        const Reals rounded = add_product(real(rounder), x, real(256));
        const Reals exact_rest = subtract_product(x, rounded - real(rounder), real(1. / 256));
        const Reals r = add_product(exact_rest * real(ln2.low), exact_rest, real(ln2.high));
        const Estimate y =
            scaled_exp(rounded, r, real(stretch_for(glibc_exp_error + own_exp_error)));
        return {y.value, y.is_certain & less(absolute(x), real(1021))};
    }
};

}  // namespace libm
}  // namespace
