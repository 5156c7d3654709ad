// The four division operations: NumPy's rules at the edges, and each result from one division.
#pragma once

#include "by_scalar.hpp"
#include "by_array_64.hpp"
#include "by_array.hpp"
#include "../../loop/elementwise.hpp"

namespace {

template <uf_op op, class T> struct Division {
    using U = std::make_unsigned_t<T>;
    using Register = std::conditional_t<(bits<U> >= 32), WideLanes<U>, Lanes<U>>;
    static constexpr int nout = op == UF_DIVMOD ? 2 : 1;
    static constexpr bool is_mask = false;
    static constexpr bool is_signed = std::is_signed_v<T>;
    static constexpr bool reports_overflow = is_signed && op != UF_REMAINDER;  // MIN % -1 is 0

    template <class V> static UF_INLINE Results<V> results_of(Divided<V> divided) {
        const V q = divided.quotient, r = divided.remainder;
        if constexpr (op == UF_REMAINDER) return {r, r};
        else if constexpr (op == UF_CEIL_DIVIDE)
            return {q + V::splat(U(1)) + equal(r, V::splat(U(0))), r};
        else return {q, r};
    }

    // x / 0 becomes 0 / 1 and MIN / -1 becomes MIN / 1, which give NumPy's results.
    template <class V> static UF_INLINE void defuse(V &a, V &b, unsigned &errors) {
        const V zero = equal(b, V::splat(U(0))), lowest = equal(a, V::splat(sign_bit<U>));
        const V overflow = is_signed ? lowest & equal(b, V::splat(all_ones<U>)) : V::splat(U(0));
        bool suspect;  // by the cheapest test that is seldom true in vain
        if constexpr (sizeof(V) == sizeof(U)) suspect = U(b.raw + is_signed) <= U(is_signed);
        else if constexpr (bits<U> >= 32 && is_signed) suspect = any(zero | lowest);
        else suspect = any(zero | overflow);
        if (UF_UNLIKELY(suspect)) {
            if (any(zero)) errors |= UF_DIVIDED_BY_ZERO;
            if (reports_overflow && any(overflow)) errors |= UF_OVERFLOWED;
            a = and_not(a, zero);
            b = b - zero - overflow - overflow;
        }
    }

    template <class V, class = void> struct Kernel {
        unsigned errors = 0;

        UF_INLINE Results<V> operator()(V a, V b) {
            defuse(a, b, errors);
            return results_of(divide<is_signed>(a, b));
        }
    };

#ifdef UF_VECTORS
    template <class Unused> struct Kernel<Wide64, Unused> {
        static constexpr ptrdiff_t batch = 8;
        bool wants_batch = false;  // one full-range register is a sign of more
        unsigned errors = 0;

        UF_INLINE Results<Wide64> operator()(Wide64 a, Wide64 b) {
            // One test covers the usual case, since MIN does not fit a double either.
            const Wide64 zero = equal(b, Wide64::splat(0u));
            if (UF_UNLIKELY(!fit_doubles<is_signed>(a, b, zero))) {
                wants_batch = !fit_doubles<is_signed>(a, b);
                defuse(a, b, errors);
                if (wants_batch) return results_of(LongDivision<is_signed>::at_once(a, b));
            }
            return results_of(divide<is_signed>(a, b));
        }

        UF_INLINE void run_batch(const char *a, const char *b, char *first, char *second) {
            constexpr ptrdiff_t width = sizeof(Wide64), last = (batch - 1) * width;
            wants_batch = !fit_doubles<is_signed>(Wide64::load(a + last), Wide64::load(b + last));
            LongDivision<is_signed> divisions[batch];
            UF_KEEP_LOOP
            for (ptrdiff_t i = 0; i < batch; i++) {
                Wide64 x = Wide64::load(a + i * width), y = Wide64::load(b + i * width);
                defuse(x, y, errors);
                divisions[i].start(x, y);
            }
            UF_KEEP_LOOP
            for (auto &division : divisions) division.take_high_digit();
            UF_KEEP_LOOP
            for (auto &division : divisions) division.take_low_digit();
            UF_KEEP_LOOP
            for (ptrdiff_t i = 0; i < batch; i++)
                store_results<nout>(results_of(divisions[i].finish()), first + i * width,
                                    second + i * width);
        }
    };
#endif

    struct FixedKernel {
        FixedDivisor<U, Register, is_signed> divide_by;
        static constexpr unsigned errors = 0;

        UF_INLINE Results<Register> operator()(Register a, Register b) {
            return results_of(divide_by(a, b));
        }
    };

    // One divisor of 0, 1 or -1. These have no multiplier, and dividing by them is multiplying.
    struct UnitKernel {
        bool negates;
        unsigned errors;

        UF_INLINE Results<Register> operator()(Register a, Register b) {
            if (reports_overflow && negates && any(equal(a, Register::splat(sign_bit<U>))))
                errors = UF_OVERFLOWED;
            return results_of(Divided<Register>{a * b, Register::splat(U(0))});
        }
    };

    template <class Run> static unsigned with_kernel_for(U divisor, Run run) {
        const bool negates = is_signed && divisor == all_ones<U>;
        if (divisor <= 1 || negates)
            return run(UnitKernel{negates, divisor == 0 ? unsigned(UF_DIVIDED_BY_ZERO) : 0});
        return run(FixedKernel{FixedDivisor<U, Register, is_signed>(divisor)});
    }
};

}  // namespace
