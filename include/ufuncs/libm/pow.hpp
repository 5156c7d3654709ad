// pow: by multiplying if the exponent is one small integer, and else as e^(y ln(x)).
#pragma once

#include "exp.hpp"
#include "log.hpp"

namespace {
namespace libm {

// glibc's e_pow.c gives the error of its exp, and this for each unit of |y ln(x)|: its logarithm
// errs by 1.5 * 2^-68 without FMA.
constexpr double glibc_pow_error = 1.5 * 0x1p-15;

struct Pow {
    // The product with y has three roundings, of terms under 2.9e-6 of it.
    static constexpr double growth = glibc_pow_error + precise_log_error + 0.9e-5;
    static constexpr double least_doubt = glibc_exp_error + own_exp_error;
    // `stretch_for` is convex, so it lies under its chord from 0 to 708, where `exp_of` ends.
    static constexpr double least_stretch = stretch_for(least_doubt);
    static constexpr double slope = (stretch_for(least_doubt + 708 * growth) - least_stretch) / 708;

    UF_INLINE Estimate operator()(Stored x, Reals y) const {
        const Sum ln = precise_log_of(x), exponent = product_with_rest(ln.high, y, ln.low * y);
        const Reals stretch = polynomial(absolute(exponent.high), least_stretch, slope);
        const Estimate power = exp_of(exponent.high, stretch, exponent.low);
        return {power.value, power.is_certain & is_positive_normal(x)};
    }
};

// Squares and multiplies, with about 100 bits. The base may be negative.
class WholePow {
    // Within 2^-128 and 2^128, |y ln(x)| is under 89, and no step comes near overflow or underflow.
    // Our own error is under 2^-30 ULP.
    static constexpr double limit = 0x1p128, doubt = glibc_exp_error + 89 * glibc_pow_error;

    u32 magnitude_, top_bit_ = 2;
    bool is_negative_;

    // The value is high - shortfall. Holding its low part so spares a change of sign.
    struct Product {
        Reals high, shortfall;
    };

    static UF_INLINE Product times(Product a, Reals b, Reals shortfall_factor) {
        const Reals high = a.high * b;
        return {high,
                add_product(subtract_product(high, a.high, b), a.shortfall, shortfall_factor)};
    }

public:
    static constexpr double largest = 64;

    // The magnitude of the exponent is from 2 to `largest`.
    explicit WholePow(int exponent) : magnitude_(magnitude(exponent)), is_negative_(exponent < 0) {
        while (2 * top_bit_ <= magnitude_) top_bit_ *= 2;
    }

    UF_INLINE Estimate operator()(Reals x) const {
        Product power = {x * x, subtract_product(x * x, x, x)};
        for (u32 bit = top_bit_ / 2;;) {
            if (magnitude_ & bit) power = times(power, x, x);
            if ((bit /= 2) == 0) break;
            power = times(power, power.high, power.high + power.high);
        }
        if (is_negative_) {
            const Reals inverse = real(1) / power.high;
            const Reals excess = add_product(real(-1), inverse, power.high);
            power = {inverse, inverse * subtract_product(excess, inverse, power.shortfall)};
        }
        const Reals high = power.high - power.shortfall, size = absolute(high);
        const Sum y = {high, (power.high - high) - power.shortfall};
        const Words is_moderate = less(real(1 / limit), size) & less(size, real(limit));
        return {high, rounds_alike(y, real(stretch_for(doubt))) & is_moderate};
    }
};

}  // namespace libm
}  // namespace
