// The four division operations, and which method each call takes.
#pragma once

#include "by_array_8_16.hpp"
#include "by_array_32.hpp"
#include "by_array_64.hpp"
#include "by_range.hpp"
#include "by_scalar.hpp"
#include "by_scalar_64.hpp"
#include "floats.hpp"

namespace {

// One lane, by the CPU's own divide. It is not x / 0 or MIN / -1.
template <bool is_signed, class U> UF_INLINE Divided<One<U>> divide(One<U> a, One<U> b) {
    if constexpr (is_signed) {
        using Signed = std::make_signed_t<U>;
        const Signed x = Signed(a.raw), y = Signed(b.raw);
        // Found while the divider works, since in a reduction each result waits for the last.
        const U signs_differ = mask_if<U>((x ^ y) < 0).raw;
        const U quotient = U(x / y), remainder = U(x % y);
        if (remainder == 0) return {{quotient}, {0}};
        return {{U(quotient + signs_differ)}, {U(remainder + (b.raw & signs_differ))}};
    } else {
        return {{U(a.raw / b.raw)}, {U(a.raw % b.raw)}};
    }
}

template <class Rules, class V> struct ByArray {
    unsigned errors = 0;

    UF_INLINE Results<V> operator()(V a, V b) {
        Rules::defuse(a, b, errors);
        return Rules::results_of(divide<Rules::is_signed>(a, b));
    }
};

#ifdef UF_VECTORS
template <class Rules> struct ByArray<Rules, Pair<V32>>
    : ByRange<Rules, WaysOf32<Rules::is_signed>> {};
template <class Rules> struct ByArray<Rules, Pair64> : ByRange<Rules, WaysOf64<Rules::is_signed>> {
};
#endif

// One divisor of 0, 1 or -1. These have no multiplier, and dividing by them is multiplying. No
// remainder is left, so floors and ceilings of either signedness can share the kernel.
template <class V, bool gives_quotient> struct ByUnit {
    bool may_overflow;
    unsigned errors;

    UF_INLINE Results<V> operator()(V a, V b) {
        using U = typename V::Lane;
        const V zero = V::splat(U(0));
        if constexpr (!gives_quotient) return {zero, zero};
        if (may_overflow && any(equal(a, V::splat(sign_bit<U>)))) errors = UF_OVERFLOWED;
        return {a * b, zero};
    }
};

template <uf_op code, class T> struct Division {
    using U = Bits<T>;
    using Register = std::conditional_t<(bits<U> >= 32), PairedLanes<U>, Lanes<U>>;
    using Edges = Rules<code, T>;
    static constexpr bool is_signed = Edges::is_signed;

    template <class V> using Kernel = ByArray<Edges, V>;

    template <class Method> struct FixedKernel {
        static constexpr bool is_short = bits<U> <= 32;
        Method divide_by;
        static constexpr unsigned errors = 0;

        UF_INLINE Results<Register> operator()(Register a, Register b) {
            return Edges::results_of(divide_by(a, b));
        }
    };

    template <class Run> static unsigned with_kernel_for(U divisor, Run run) {
        const bool negates = is_signed && divisor == all_ones<U>;
        if (divisor <= 1 || negates) {
            const unsigned errors = divisor == 0 ? unsigned(UF_DIVIDED_BY_ZERO) : 0;
            return run(
                ByUnit<Register, code != UF_remainder>{negates && Edges::reports_overflow, errors});
        }
        const Divisor prepared = prepare<T>(divisor);
        if constexpr (may_round_down<U, is_signed>) {
            using RoundedUp = ByMultiplier<U, Register, is_signed, false>;
            if (!prepared.increment) return run(FixedKernel<RoundedUp>{RoundedUp(prepared)});
        }
        using Method = FixedDivisor<U, Register, is_signed>;
        return run(FixedKernel<Method>{Method(prepared)});
    }
};

// As int64, with NumPy's rules for NaT: the quotient is 0 with an "invalid" flag, and the remainder
// is NaT. A zero divisor gives the same values. MIN / -1 cannot arise, since MIN is NaT.
template <uf_op code> struct TimeDivision {
    using Counts = Division<code, std::int64_t>;
    using U = u64;
    using Register = typename Counts::Register;
    static constexpr u64 nat = sign_bit<u64>;
    static constexpr uf_loop one_at_a_time = run_twin<code, UF_timedelta>;

    template <class V, class Inner, bool is_fixed> struct WithNaT {
        Inner divide;
        unsigned errors = 0;

        UF_INLINE Results<V> operator()(V a, V b) {
            const V nats = V::splat(nat), zero = V::splat(u64(0));
            const V is_nat = is_fixed ? equal(a, nats) : equal(a, nats) | equal(b, nats);
            const V is_void = is_fixed ? is_nat : is_nat | equal(b, zero);
            if (!UF_UNLIKELY(any(is_void))) return divide(a, b);
            if (code != UF_remainder && any(is_nat)) errors |= UF_INVALID;
            if (any(and_not(is_void, is_nat))) errors |= UF_DIVIDED_BY_ZERO;
            if (!is_fixed) b = and_not(b, is_void) - is_void;
            Results<V> results = divide(and_not(a, is_void), b);  // 0 and 0 where it is void
            V &remainder = code == UF_remainder ? results.first : results.second;
            remainder = remainder | (nats & is_void);
            return results;
        }
    };

    // Stands for the division where every lane is void.
    struct Zeros {
        UF_INLINE Results<Register> operator()(Register, Register) const {
            return {Register::splat(u64(0)), Register::splat(u64(0))};
        }
    };

    template <class V> using Kernel = WithNaT<V, typename Counts::template Kernel<V>, false>;

    template <class Run> static unsigned with_kernel_for(U divisor, Run run) {
        if (divisor == 0 || divisor == nat) {
            const unsigned errors = run(WithNaT<Register, Zeros, false>{});
            // For one divisor of zero, NumPy's `//` does not look for NaT.
            return code == UF_floor_divide && divisor == 0 ? unsigned(UF_DIVIDED_BY_ZERO) : errors;
        }
        return Counts::with_kernel_for(divisor, [&](auto kernel) {
            return run(WithNaT<Register, decltype(kernel), true>{kernel});
        });
    }
};

template <uf_op code, class T, class = void> struct DivisionOf : Division<code, T> {};
template <uf_op code> struct DivisionOf<code, uf_timedelta> : TimeDivision<code> {};
#ifdef UF_VECTORS
template <uf_op code, class T> struct DivisionOf<code, T, std::enable_if_t<is_float<T>>>
    : FloatDivision<code, T> {};
#endif

// A step of the interpreter: division by a prepared constant that is not 0, 1 or -1.
template <uf_op code, class T> struct ByConstant {
    template <class Accumulator>
    static UF_INLINE void run(Accumulator &all, const Divisor &divisor) {
        using U = Bits<T>;
        using V = typename Accumulator::template Register<U>;
        constexpr bool is_signed = std::is_signed_v<T>;
        const auto wanted = [](auto divided) UF_INLINE_LAMBDA {
            return Rules<code, T>::results_of(divided).first;
        };
#ifdef UF_VECTORS
        if constexpr (std::is_same_v<V, V64>) {
            // One choice of way serves the whole accumulator.
            FixedDivisor<u64, Pair64, is_signed> by(divisor);
            const Pair64 b = Pair64::splat(divisor.value);
            const Pair64 offset = Pair64::splat(is_signed ? u64(1) << 48 : 0);
            Pair64 merged = Pair64::splat(0u), moved = merged;
            all.each_pair([&](Pair64 a) UF_INLINE_LAMBDA { return merged = merged | a, a; });
            if (by.takes_31_bits(merged))
                return all.each_pair([&](Pair64 a)
                                         UF_INLINE_LAMBDA { return wanted(by.of_31_bits(a, b)); });
            all.each_pair([&](Pair64 a)
                              UF_INLINE_LAMBDA { return moved = moved | (a + offset), a; });
            if (by.takes_48_bits(moved - offset))
                return all.each_pair([&](Pair64 a)
                                         UF_INLINE_LAMBDA { return wanted(by.of_48_bits(a)); });
            return all.each_pair([&](Pair64 a)
                                     UF_INLINE_LAMBDA { return wanted(by.of_64_bits(a, b)); });
        }
#endif
        const ByMultiplier<U, V, is_signed> by(divisor);
        const V b = V::splat(U(divisor.value));
        all.template each<U>(
            [&](auto i) UF_INLINE_LAMBDA { all.set(i, wanted(by(all.template get<U>(i), b))); });
    }
};

namespace op {
template <class T> struct quotient_by : ByConstant<UF_floor_divide, T> {};
template <class T> struct remainder_by : ByConstant<UF_remainder, T> {};
template <class T> struct floor_divide : DivisionOf<UF_floor_divide, T> {};
template <class T> struct remainder : DivisionOf<UF_remainder, T> {};
template <class T> struct divmod : DivisionOf<UF_divmod, T> {};
template <class T> struct ceil_divide : DivisionOf<UF_ceil_divide, T> {};
}  // namespace op

}  // namespace
