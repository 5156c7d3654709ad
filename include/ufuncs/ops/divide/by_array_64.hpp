// Floor division of 64-bit lanes, each by its own divisor. Most real data is within 2^51, and takes
// one float64 division; rules.hpp says why that is exact. The rest takes long division.
#pragma once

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

template <bool is_signed>
UF_INLINE bool fit_doubles(Pair64 a, Pair64 b, Pair64 veto = Pair64::splat(0u)) {
    return all_within<is_signed, 51>(a, b, veto);
}

// Long division of the magnitudes in two digits, both estimated by one reciprocal. No lane is x / 0
// or MIN / -1.
//
// An estimate meets at most four roundings of 2^-52 each, in any rounding mode. The factor
// 1 - 2^-49 outweighs them, so it is never too large, and is too small by under 2^-48 of itself.
//
// Call the four steps in order. Together they are too long a chain for a core to overlap with the
// next, so it pays to take several registers through each step before the next step.
template <bool is_signed> class LongDivision {
    Pair64 negative_divisor_, negative_quotient_;
    Pair64 divisor_, rest_, high_, low_;
    PairedDoubles reciprocal_;

public:
    UF_INLINE void start(Pair64 a, Pair64 b) {
        if constexpr (is_signed) {
            const SignFold<Pair64> fold(b);
            negative_divisor_ = fold.negative, negative_quotient_ = fold.quotient_sign(a);
            a = fold.dividend(a), b = fold.negate(b);
        }
        rest_ = a, divisor_ = b;
        reciprocal_ = PairedDoubles::splat(1 - 0x1p-49) / to_doubles(b);
    }

    // high <= (a >> 32) / b < 2^32. Unless it is 0, b < 2^32 too, so half a multiply is enough.
    UF_INLINE void take_high_digit() {
        high_ = floor_to_int52(int52_to_doubles(rest_ >> 32) * reciprocal_);
        rest_ = rest_ - (mul_low_halves(high_, divisor_) << 32);
    }

    // high was too low by under 2, so rest / b < 2^34, and low is its floor or 1 less.
    UF_INLINE void take_low_digit() { low_ = floor_to_int52(to_doubles(rest_) * reciprocal_); }

    UF_INLINE Divided<Pair64> finish() const {
        const Pair64 left = rest_ - low_ * divisor_;
        const Pair64 was_exact = less_unsigned(left, divisor_);
        const Pair64 q = (high_ << 32) + low_ + Pair64::splat(1u) + was_exact;
        const Pair64 r = left - and_not(divisor_, was_exact);
        if constexpr (is_signed) {
            // If ~x = q * d + r, then x = ~q * d + (~r + d).
            const Pair64 unfolded = (r ^ negative_quotient_) + (divisor_ & negative_quotient_);
            return {q ^ negative_quotient_, (unfolded ^ negative_divisor_) - negative_divisor_};
        } else {
            return {q, r};
        }
    }

    static UF_INLINE Divided<Pair64> at_once(Pair64 a, Pair64 b) {
        LongDivision division;
        division.start(a, b);
        division.take_high_digit();
        division.take_low_digit();
        return division.finish();
    }
};

template <class Rules> struct ByArray64 {
    static constexpr bool is_signed = Rules::is_signed;
    static constexpr ptrdiff_t batch = 8;
    bool wants_batch = false;  // one full-range register is a sign of more
    unsigned errors = 0;

    UF_INLINE Results<Pair64> operator()(Pair64 a, Pair64 b) {
        // One test covers the usual case, since MIN does not fit a double either.
        const Pair64 zero = equal(b, Pair64::splat(0u));
        if (UF_UNLIKELY(!fit_doubles<is_signed>(a, b, zero))) {
            wants_batch = !fit_doubles<is_signed>(a, b);
            Rules::defuse(a, b, errors);
            if (wants_batch) return Rules::results_of(LongDivision<is_signed>::at_once(a, b));
        }
        const PairedDoubles x = int52_to_doubles(a), y = int52_to_doubles(b);
        return Rules::results_of(from_ratio(x, y, x / y));
    }

    UF_INLINE void run_batch(const char *a, const char *b, char *first, char *second) {
        constexpr ptrdiff_t width = sizeof(Pair64), last = (batch - 1) * width;
        wants_batch = !fit_doubles<is_signed>(Pair64::load(a + last), Pair64::load(b + last));
        LongDivision<is_signed> divisions[batch];
        UF_KEEP_LOOP
        for (ptrdiff_t i = 0; i < batch; i++) {
            Pair64 x = Pair64::load(a + i * width), y = Pair64::load(b + i * width);
            Rules::defuse(x, y, errors);
            divisions[i].start(x, y);
        }
        UF_KEEP_LOOP
        for (auto &division : divisions) division.take_high_digit();
        UF_KEEP_LOOP
        for (auto &division : divisions) division.take_low_digit();
        UF_KEEP_LOOP
        for (ptrdiff_t i = 0; i < batch; i++)
            store_results<Rules::nout>(Rules::results_of(divisions[i].finish()), first + i * width,
                                       second + i * width);
    }
};

}  // namespace

#endif
