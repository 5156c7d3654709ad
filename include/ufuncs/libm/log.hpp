// log and log2. With x = 2^k * z, and a short c near 1 / z, ln(x) = k ln(2) - ln(c) + ln(1 + r),
// where r = z * c - 1. make_tables.py checks that |r| <= 3 / 1024 and |r| <= 1.01 |ln(z)|, and
// 0.7 < z < 1.42, so |ln(x)| is hardly less than |ln(z)|.
#pragma once

#include "arithmetic.hpp"

namespace {
namespace libm {

// ln(x) = sum + (ln(1 + r) - r), with an error under 2^-84 + |k| * 2^-94, or none if x is beside 1.
struct ReducedLog {
    Sum sum;
    Reals r;
};

UF_INLINE ReducedLog reduce_log(Stored x) {
    // The top 12 bits are k + 1023, and the next 8 are the row.
    const Words moved = to_bits(Reals(x)) + word((u64(1023) << 52) - first_log_bits);
    const Reals z = from_bits((moved & word((u64(1) << 52) - 1)) + word(first_log_bits));
    const Reals k = from_bits(moved >> 52 | word(bits_of_2_52)) - real(0x1p52 + 1023);

    // A row has -ln(c) to 42 bits after the point, and then c + 2^32 * (the rest of -ln(c)).
    const Sum row = Rows::by_fraction(x, first_log_bits).of(log_table);
    const Reals c = from_bits(to_bits(row.low) & word(all_ones<u64> << 43));
    // Both are exact: a multiple of 2^-61 under 2^-8, and one of 2^-42 under 2^10.
    const Reals r = add_product(real(-1), z, c);
    const Reals head = add_product(row.high, k, real(ln2_in_42_bits.high));

    const Sum sum = ordered_sum(head, r);
    const Reals low = add_product(sum.low, row.low - c, real(0x1p-32));
    return {{sum.high, add_product(low, k, real(ln2_in_42_bits.low))}, r};
}

// The term in r^2 is under 0.0015 of the result, and has three roundings, of which that of the
// series costs half, or all if it is past 0.5. The series omits r^8 / 8, which is 0.0022.
constexpr double own_log_error = 0.007;

// `low` is under 0.0015 of `high`.
UF_INLINE Sum log_of(Stored x) {
    const auto [sum, r] = reduce_log(x);
    const Reals series = polynomial(r, -1. / 2, 1. / 3, -1. / 4, 1. / 5, -1. / 6, 1. / 7);
    return {sum.high, add_product(sum.low, r * r, series)};
}

// Here the term in r^2 is exact. That in r^3 is under 2.9e-6 of the result, and has five roundings,
// one of them of 1 / 3. The series omits r^9 / 9, which is 5.5e-6, and the table errs by 2e-7.
constexpr double precise_log_error = 2.1e-5;

// `low` is under 2.9e-6 of `high`.
UF_INLINE Sum precise_log_of(Stored x) {
    const auto [sum, r] = reduce_log(x);
    const Sum square = sum_with_product(sum.high, r * real(-0.5), r);
    const Reals series = polynomial(r, 1. / 3, -1. / 4, 1. / 5, -1. / 6, 1. / 7, -1. / 8);
    return {square.high, add_product(sum.low + square.low, r * r * r, series)};
}

// The sum takes the bits of the positive normal numbers, and only those, to the lowest integers.
UF_INLINE Words is_positive_normal(Reals x) {
    constexpr u64 least = u64(1) << 52, infinity = u64(0x7FF) << 52;
    return less_signed(to_bits(x) + word(sign_bit<u64> - least),
                       word(sign_bit<u64> + infinity - least));
}

struct Log {
    static constexpr double glibc_error = 0.020;  // e_log.c gives 0.520 ULP without FMA

    UF_INLINE Estimate operator()(Stored x) const {
        const Sum parts = log_of(x), y = ordered_sum(parts.high, parts.low);
        const Reals stretch = real(stretch_for(glibc_error + own_log_error));
        return {y.high, rounds_alike(y, stretch) & is_positive_normal(x)};
    }
};

struct Log2 {
    static constexpr double glibc_error = 0.050;  // e_log2.c gives 0.550 ULP without FMA
    // There are three more roundings, of terms under 0.0015 of the result, and a product as small
    // is omitted.
    static constexpr double own_error = own_log_error + 0.006;

    UF_INLINE Estimate operator()(Stored x) const {
        const Sum ln = log_of(x);
        const Reals factor = real(inverse_of_ln2.high);
        const Reals rest = add_product(ln.high * real(inverse_of_ln2.low), ln.low, factor);
        const Sum y = product_with_rest(ln.high, factor, rest);
        const Reals stretch = real(stretch_for(glibc_error + own_error));
        return {y.high, rounds_alike(y, stretch) & is_positive_normal(x)};
    }
};

}  // namespace libm
}  // namespace
