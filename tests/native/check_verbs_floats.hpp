// The floating-point verbs: values in every rounding mode, and flags.
#pragma once

#include "check_verbs.hpp"

namespace {

// Out of the compiler's sight, so that it runs the plain instruction or library function.
template <class T> T opaque(T x) {
    const volatile T copy = x;
    return copy;
}
template <class F> F call(double (*function)(double), F x) { return F(opaque(function)(x)); }

template <class Signed, class F> Signed plain_cast(F x) { return opaque(Signed(opaque(x))); }

// Only `==` is sure to be quiet. It signals on a signalling NaN, as every comparison does.
template <class F> bool is_less(F a, F b) {
    const bool a_is_number = opaque(a == a), b_is_number = opaque(b == b);
    return a_is_number && b_is_number && opaque(a) < opaque(b);
}

// Clang's own conversion may give -0 for 0.
double plain_to_double(u64 x) { return x ? double(x) : opaque(0.0); }

Operands int52(Operands x) {
    const bool fits = x.a + int52_limit <= 2 * int52_limit;
    return {fits ? x.a : u64(std::int64_t(x.a) >> 12), 0};
}
template <class F, int power> Operands below_power(Operands x) {
    const F a = with_bits<F>(x.a), limit = std::ldexp(F(1), power);
    return {a >= -limit && (power == 51 ? a <= limit : a < limit) ? x.a : 0, 0};
}
template <class F> Operands quiet(Operands x) {
    const u64 nan = bits_of(std::numeric_limits<F>::quiet_NaN());
    const auto quietened = [&](u64 raw) { return std::isnan(with_bits<F>(raw)) ? nan : raw; };
    return {quietened(x.a), quietened(x.b)};
}
Operands whole_int52(Operands x) { return {bits_of(double(std::int64_t(int52(x).a))), 0}; }

// A loop that invites the vectoriser, which must not make a comparison signal.
template <class F> UF_NOINLINE void compare_all(const F *a, const F *b, Bits<F> *__restrict out) {
    for (int i = 0; i < 64; i++) {
        const One<F> x = {a[i]}, y = {b[i]};
        out[i] = (less(x, y) | less_equal(y, x)).raw;
    }
}
template <class F> void check_loop_is_quiet() {
    F a[64], b[64] = {};
    Bits<F> out[64];
    for (F &x : a) x = opaque(std::numeric_limits<F>::quiet_NaN());
    take_flags();
    opaque(compare_all<F>)(a, b, out);
    require(take_flags() == 0, "a loop of comparisons is quiet");
    for (auto mask : out) require(mask == 0, "NaN is unordered");
}

template <class F> Operands fits_unsigned(Operands x) {
    // Bochs 2.7 takes every double from 2^63 up to be out of range for `vcvttpd2uqq`.
    if (under_bochs && bits<F> == 64) return {below_power<F, 63>(x).a & ~u64(sign_bit<F>), 0};
    return {below_power<F, bits<F>>(x).a & ~u64(sign_bit<F>), 0};
}

[[maybe_unused]] Operands any_uint32(Operands x) {
    // From 2^31 up, Bochs 2.7 drops the lowest bit before `vcvtudq2ps` rounds.
    return {under_bochs && x.a & sign_bit<u32> ? x.a & ~u64(1) : x.a, 0};
}

template <class R> void check_floats() {
    using F = typename R::Lane;
    using Signed = std::make_signed_t<Bits<F>>;
    CHECK_BINARY(a + b, a + b);
    CHECK_BINARY(a - b, a - b);
    CHECK_BINARY(a * b, a * b);
    CHECK_BINARY(a / b, a / b);
    CHECK_BINARY(a * b - a, opaque(a * b) - a);  // not fused
    // A double has over twice the digits of a float, so rounding a root twice is harmless.
    CHECK_UNARY(sqrt(a), call(::sqrt, a));
    CHECK_UNARY(floor(a), call(::floor, a));
    CHECK_UNARY(ceil(a), call(::ceil, a));
    CHECK_UNARY(trunc(a), call(::trunc, a));
    CHECK_UNARY(rint(a), call(::rint, a));
    CHECK_BINARY(equal(a, b), mask_for<F>(a == b));
    CHECK_BINARY(less(a, b), mask_for<F>(is_less(a, b)));
    CHECK_BINARY(less_equal(a, b), mask_for<F>(is_less(a, b) || a == b));
    CHECK_BINARY(as<Bits<F>>(select(less(a, b), a, b)), is_less(a, b) ? bits_of(a) : bits_of(b));
    CHECK_WITHIN(2, quiet<F>, as<Bits<F>>(first_if_less(a, b)), bits_of(is_less(a, b) ? a : b));
    CHECK_WITHIN(2, quiet<F>, as<Bits<F>>(first_if_greater(a, b)), bits_of(is_less(b, a) ? a : b));
    CHECK_UNARY(as<Bits<F>>(a), bits_of(a));
    CHECK_UNARY(truncate_to_signed(a), plain_cast<Signed>(a));
    if constexpr (bits<F> == 32) {
        CHECK_WITHIN(1, (below_power<F, 31>), floor_to_signed(a), Signed(call(::floor, a)));
    } else {
        CHECK_WITHIN(1, (below_power<F, 51>), floor_to_int52(a), Signed(call(::floor, a)));
        CHECK_WITHIN(1, whole_int52, whole_to_int52(a), Signed(a));
        CHECK_UNARY(to_bits(from_bits(to_bits(a))), bits_of(a));
    }
    if constexpr (is_one<R>) check_loop_is_quiet<F>();
    else CHECK_BINARY(subtract_product(a, a, b), std::fma(-a, b, a));
    if constexpr (!is_one<R> && bits<F> == 64)
        CHECK_BINARY(add_product(a, a, b), std::fma(a, b, a));
#ifdef UF_CONVERTS_UNSIGNED
    if constexpr (!is_one<R>)
        CHECK_WITHIN(1, fits_unsigned<F>, truncate_to_unsigned(a), Bits<F>(a));
#endif
}

Operands nonzero_if_downwards(Operands x) {
    x = int52(x);
    return {x.a == 0 && fegetround() == FE_DOWNWARD ? 1 : x.a, 0};
}

template <class R> void check_conversions_to_floats() {
    if constexpr (bits<typename R::Lane> == 32) {
        CHECK_UNARY(signed_to_floats(a), float(std::int32_t(a)));
#ifdef UF_CONVERTS_UNSIGNED
        if constexpr (!is_one<R>)
            CHECK_WITHIN(1, any_uint32, unsigned_to_reals(a), float(std::int64_t(a)));
#endif
    } else {
        CHECK_UNARY(signed_to_doubles(a), double(std::int64_t(a)));
        CHECK_UNARY(to_doubles(a), plain_to_double(a));
        CHECK_WITHIN(1, nonzero_if_downwards, int52_to_doubles(a), double(std::int64_t(a)));
    }
}

}  // namespace
