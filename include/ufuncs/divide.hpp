// The four division operations: NumPy's rules at the edges, and each result from a floor quotient.
#pragma once

#include "divide_fixed.hpp"
#include "divide_varying.hpp"
#include "elementwise.hpp"

namespace {

template <uf_op op, class T> struct Division {
    using U = std::make_unsigned_t<T>;
    static constexpr int nout = op == UF_DIVMOD ? 2 : 1;
    static constexpr bool is_mask = false;
    static constexpr bool is_signed = std::is_signed_v<T>;
    static constexpr bool reports_overflow = is_signed && op != UF_REMAINDER;  // MIN % -1 is 0

    template <class V> static UF_INLINE Results<V> from_quotient(V a, V b, V q) {
        if constexpr (op == UF_FLOOR_DIVIDE) {
            return {q, q};
        } else {
            const V product = q * b;  // may wrap, but the remainder fits, so it comes out right
            if constexpr (op == UF_REMAINDER) return {a - product, q};
            else if constexpr (op == UF_DIVMOD) return {q, a - product};
            else return {q + V::splat(1) + equal(a, product), q};
        }
    }

    // Any divisors. x / 0 becomes 0 / 1 and MIN / -1 becomes MIN / 1, which give NumPy's results.
    template <class V> class Kernel {
        V zero_seen_ = V::splat(0), overflow_seen_ = V::splat(0);

        UF_INLINE void defuse(V &a, V &b) {
            const V zero = equal(b, V::splat(0));
            zero_seen_ = zero_seen_ | zero;
            if constexpr (is_signed) {
                const V overflow = equal(a, V::splat(sign_bit<U>)) & equal(b, V::splat(all_ones<U>));
                overflow_seen_ = overflow_seen_ | overflow;
                b = b - overflow - overflow;
            }
            a = and_not(a, zero);
            b = b - zero;
        }

    public:
        UF_INLINE Results<V> operator()(V a, V b) {
            if constexpr (V::count > 1) defuse(a, b);
            else if (U(b.raw + is_signed) <= U(is_signed)) defuse(a, b);  // cheaper for one lane
            return from_quotient(a, b, floor_quotient<is_signed>(a, b));
        }
        unsigned errors() const {
            return (any(zero_seen_) ? UF_DIVIDED_BY_ZERO : 0) |
                   (reports_overflow && any(overflow_seen_) ? UF_OVERFLOWED : 0);
        }
    };

    template <class V> struct FixedKernel {
        FixedDivisor<V, is_signed> divisor;

        UF_INLINE Results<V> operator()(V a, V b) const {
            return from_quotient(a, b, divisor.floor_quotient(a));
        }
        unsigned errors() const { return 0; }
    };

    // One divisor of 0, 1 or -1. These have no multiplier, and dividing by them is multiplying.
    template <class V> struct UnitKernel {
        U divisor;
        V min_seen = V::splat(0);

        UF_INLINE Results<V> operator()(V a, V b) {
            min_seen = min_seen | equal(a, V::splat(sign_bit<U>));
            return {op == UF_REMAINDER ? V::splat(0) : a * b, V::splat(0)};
        }
        unsigned errors() const {
            if (divisor == 0) return UF_DIVIDED_BY_ZERO;
            return reports_overflow && divisor != 1 && any(min_seen) ? UF_OVERFLOWED : 0;
        }
    };

    template <class V, class Run> static unsigned with_kernel_for(U divisor, Run run) {
        if (divisor <= 1 || (is_signed && divisor == all_ones<U>)) return run(UnitKernel<V>{divisor});
        return run(FixedKernel<V>{FixedDivisor<V, is_signed>(divisor)});
    }
};

}  // namespace
