// The integer verbs, against 128-bit arithmetic.
#pragma once

#include "check_verbs.hpp"

namespace {

template <class U> __int128 as_signed(U x) { return std::make_signed_t<U>(x); }
template <class U> __uint128_t as_unsigned(U x) { return x; }
template <class U> int capped_count(U count) { return count < bits<U> ? int(count) : bits<U>; }

template <class U> Operands with_near_count(Operands x) { return {x.a, x.b % (bits<U> + 2)}; }
Operands int16_and_uint15(Operands x) { return {u32(std::int16_t(x.a)), x.b % 0x8000}; }

// Bochs 2.7 takes a count of exactly 64 for 0 in `vpsravq`.
Operands without_count_64(Operands x) { return {x.a, x.b == 64 ? 65 : x.b}; }

int count;     // of a shift; the compiler cannot know it
u16 fraction;  // likewise

template <class R, int n> void check_constant_shifts() {
    CHECK_UNARY(a << n, as_unsigned(a) << n);
    CHECK_UNARY(a >> n, a >> n);
    CHECK_UNARY(shift_right_signed(a, n), as_signed(a) >> n);
}

template <class R> void check_shifts() {
    using U = typename R::Lane;
    check_constant_shifts<R, 0>();
    check_constant_shifts<R, 3>();
    check_constant_shifts<R, bits<U> - 1>();
    for (count = 0; count < bits<U>; count++) {
        CHECK_UNARY(a << count, as_unsigned(a) << count);
        CHECK_UNARY(a >> count, a >> count);
        CHECK_UNARY(shift_right_signed(a, count), as_signed(a) >> count);
    }
    for (auto confine : {unconfined, with_near_count<U>}) {
        CHECK_WITHIN(2, confine, shift_left_each(a, b), as_unsigned(a) << capped_count(b));
        CHECK_WITHIN(2, confine, shift_right_each(a, b), as_unsigned(a) >> capped_count(b));
        if (under_bochs && bits<U> == 64) confine = without_count_64;
        CHECK_WITHIN(2, confine, shift_right_signed_each(a, b), as_signed(a) >> capped_count(b));
    }
}

template <class R> void check_any() {
    char bytes[sizeof(R)] = {};
    require(!any(R::load(bytes)), "any of nothing");
    for (size_t bit = 0; bit < 8 * sizeof(R); bit++) {
        bytes[bit / 8] = char(1 << bit % 8);
        require(any(R::load(bytes)), "any of one bit");
        bytes[bit / 8] = 0;
    }
}

template <class R> void check_integers() {
    using U = typename R::Lane;
    CHECK_BINARY(a & b, a & b);
    CHECK_BINARY(a | b, a | b);
    CHECK_BINARY(a ^ b, a ^ b);
    CHECK_BINARY(and_not(a, b), a & ~b);
    CHECK_BINARY(a + b, a + b);
    CHECK_BINARY(a - b, a - b);
    CHECK_BINARY(a * b, as_unsigned(a) * b);
    CHECK_BINARY(equal(a, b), mask_for<U>(a == b));
    CHECK_BINARY(less_signed(a, b), mask_for<U>(as_signed(a) < as_signed(b)));
    CHECK_BINARY(less_unsigned(a, b), mask_for<U>(a < b));
    CHECK_BINARY(select(equal(a & R::splat(1), R::splat(0)), a, b), a & 1 ? b : a);
    CHECK_BINARY(min_signed(a, b), as_signed(a) < as_signed(b) ? a : b);
    CHECK_BINARY(max_signed(a, b), as_signed(a) > as_signed(b) ? a : b);
    CHECK_BINARY(min_unsigned(a, b), a < b ? a : b);
    CHECK_BINARY(max_unsigned(a, b), a > b ? a : b);
    CHECK_UNARY(abs_signed(a), magnitude(as_signed(a)));
    CHECK_UNARY(count_ones(a), __builtin_popcountll(a));
    check_shifts<R>();
    check_any<R>();
    if constexpr (bits<U> == 8) {
        for (u16 each : {0, 1, 255, 256, 21846, 32768, 65535}) {
            fraction = each;
            CHECK_UNARY(scale_bytes(a, fraction), a * fraction >> 16);
        }
    } else {
        CHECK_UNARY(reverse_bytes(a), __builtin_bswap64(a) >> (64 - bits<U>));
        CHECK_BINARY(mul_high(a, b), as_unsigned(a) * b >> bits<U>);
        CHECK_BINARY(join_halves(a, b), b - HalfBits<U>(b) + HalfBits<U>(a));
    }
    if constexpr (bits<U> == 32)
        CHECK_WITHIN(2, int16_and_uint15, mul_int16_by_uint15(a, b), as_signed(a) * b);
    if constexpr (bits<U> == 64) {
        CHECK_BINARY(mul_low_halves(a, b), as_unsigned(u32(a)) * u32(b));
        CHECK_BINARY(mul_signed_low_halves(a, b), as_signed(u32(a)) * as_signed(u32(b)));
        CHECK_BINARY(mul_high_by_halves(a, b), as_unsigned(a) * b >> 64);
    }
}

}  // namespace
