// Arithmetic with more than 53 bits, and the test of whether glibc must round as we do.
//
// In the comments of this folder, errors are in units of 2^-53 of the result, which is at most one
// ULP. Rounding a value that is a fraction f of the result costs at most f of those.
#pragma once

#include "../simd/target.hpp"
#include "tables.hpp"

namespace {
namespace libm {

// The chains of dependent steps are long, so two registers go through them together.
using Reals = Pair<Doubles>;
using Words = Pair<V64>;
constexpr ptrdiff_t lanes = sizeof(Reals) / sizeof(double);

UF_INLINE Reals real(double value) { return Reals::splat(value); }
UF_INLINE Words word(u64 value) { return Words::splat(value); }
UF_INLINE Reals absolute(Reals x) { return from_bits(and_not(to_bits(x), word(sign_bit<u64>))); }

// An operand that is still in memory.
struct Stored {
    const char *address;
    UF_INLINE operator Reals() const { return Reals::load(address); }
};

// The value high + low.
struct Sum {
    Reals high, low;
};

// It is exact if a is zero, or if its exponent is at least that of b (Dekker).
UF_INLINE Sum ordered_sum(Reals a, Reals b) {
    const Reals high = a + b;
    return {high, (a - high) + b};
}

// a + b * c, where `high` is the double nearest to that. If it lies within a factor of two of a, or
// a is zero, their difference is exact (Sterbenz), so only `low` is rounded: by 2^-53 of itself.
UF_INLINE Sum sum_with_product(Reals a, Reals b, Reals c) {
    const Reals high = add_product(a, b, c);
    return {high, add_product(a - high, b, c)};
}

// a * b + rest, where `high` is the double nearest to that. Only `low` is rounded, by 2^-53 of the
// larger of itself and `rest`, twice.
UF_INLINE Sum product_with_rest(Reals a, Reals b, Reals rest) {
    const Reals high = add_product(rest, a, b);
    return {high, rest - subtract_product(high, a, b)};
}

// The polynomial with these coefficients, the constant first.
template <class... Higher> UF_INLINE Reals polynomial(Reals x, double first, Higher... higher) {
    if constexpr (sizeof...(higher) == 0) return real(first);
    else return add_product(real(first), x, polynomial(x, higher...));
}

// Adding this to a magnitude under 2^51 rounds it to an integer, which is then the sum's low bits.
constexpr double rounder = 0x1.8p52;

// The rows of a table at these indices.
class Rows {
    static_assert(sizeof(Split) == 1 << 4);
    u64 offsets_[lanes];

public:
    // Only the low `bits` of each word count. So any word gives some row.
    template <int bits> static UF_INLINE Rows at(Words words) {
        Rows rows;
        ((words << 4) & word(((1 << bits) - 1) << 4)).store((char *)rows.offsets_);
        return rows;
    }

    // The indices are bits 44 to 51 of x - first, where `first` has no bit under 40. They come from
    // memory through the integer unit, which is idle, so the rows need not wait for any vector.
    static UF_INLINE Rows by_fraction(Stored x, u64 first) {
        Rows rows;
#pragma GCC unroll 16
        for (int i = 0; i < lanes; i++) {
            u64 offset = (One<u16>::load(x.address + 8 * i + 5).raw - u32(first >> 40)) & 0xFF0;
            UF_HIDE_VALUE(offset);
            rows.offsets_[i] = offset;
        }
        return rows;
    }

    UF_INLINE Sum of(const Split *table) const {
        const auto half = [&](const u64 *offsets) UF_INLINE_LAMBDA {
            V64 even = as<u64>(gather_segments((const char *)table, offsets));
            V64 odd = as<u64>(gather_segments((const char *)table, offsets + 1));
            zip_segments(even, odd);
            return pair_of(from_bits(even), from_bits(odd));
        };
        const Reals first = half(offsets_), second = half(offsets_ + lanes / 2);
        return {{first.low, second.low}, {first.high, second.high}};
    }
};

// A result, and the mask of the lanes in which it is certainly glibc's.
struct Estimate {
    Reals value;
    Words is_certain;
};

struct Estimates {
    Estimate first, second;
};

// `doubt` is the sum of two errors, in ULP: ours, and glibc's before its last rounding. If y is
// further than that from any midpoint between doubles, both round to the same double.
constexpr double stretch_for(double doubt) { return 0.5 / (0.5 - doubt); }

// So this asks whether |y.low| is at most 0.5 - doubt of the gap to the next double on its side
// (Ziv). Below a power of two that gap is half as wide, and so is the ULP of y. A NaN fails.
UF_INLINE Words rounds_alike(Sum y, Reals stretch) {
    return equal(add_product(y.high, y.low, stretch), y.high);
}

}  // namespace libm
}  // namespace
