// Floor quotients where each lane has its own divisor. No lane is x / 0 or MIN / -1.
//
// Vectors have no integer divide, so they divide in floating point. With p bits of precision that
// is exact for |a| < 2^(p-1), in any rounding mode: a whole quotient is representable, and any
// other is at least 1/|b| from a whole number, while rounding moves it less than |a/b| * 2^(1-p).
// No value is subnormal, so flush-to-zero changes nothing either.
#pragma once

#include "sign_fold.hpp"

namespace {

template <bool is_signed, class U> UF_INLINE One<U> floor_quotient(One<U> a, One<U> b) {
    if constexpr (is_signed) {
        using Signed = std::make_signed_t<U>;
        const Signed x = Signed(a.raw), y = Signed(b.raw);
        const bool rounded_up = (x % y != 0) & ((x ^ y) < 0);
        return {U(x / y - rounded_up)};
    } else {
        return {U(a.raw / b.raw)};
    }
}

#ifdef UF_VECTORS

// 8 and 16 bits, in float32: each 32-bit word gives up one field at a time. A signed field moves to
// the top of the word, which scales dividend and divisor alike.
template <bool is_signed, class U, int offset = 0> UF_INLINE V32 divide_fields(V32 a, V32 b) {
    constexpr int top = 32 - bits<U>;
    const auto field = [](V32 word) {
        if constexpr (is_signed) word = offset == top ? word : word << (top - offset);
        else word = offset == 0 ? word : word >> offset;
        const V32 mask = V32::splat(u32(all_ones<U>) << (is_signed ? top : 0));
        return signed_to_floats(offset == (is_signed ? 0 : top) ? word : word & mask);
    };
    const Floats ratio = field(a) / field(b);
    V32 q = is_signed ? floor_to_signed(ratio) : truncate_to_signed(ratio);
    if constexpr (is_signed && offset < top) q = q & V32::splat(all_ones<U>);
    if constexpr (offset > 0) q = q << offset;
    if constexpr (offset < top) q = q | divide_fields<is_signed, U, offset + bits<U>>(a, b);
    return q;
}

template <bool is_signed, class U> UF_INLINE Vec<U> floor_quotient(Vec<U> a, Vec<U> b) {
    return as<U>(divide_fields<is_signed, U>(as<u32>(a), as<u32>(b)));
}

// 32 bits, in float64: the even lanes, then the odd. A lane, offset by 2^31 if it is signed,
// becomes the low bits of a double near 2^52, and subtraction leaves its value.
template <bool is_signed> UF_INLINE V32 floor_quotient(V32 a, V32 b) {
    const V32 offset = V32::splat(is_signed ? sign_bit<u32> : 0);
    const V64 x = as<u64>(a ^ offset), y = as<u64>(b ^ offset);
    const auto low_half = [](V64 pair) {
        return from_bits(join_halves(pair, V64::splat(bits_of_2_52))) -
               Doubles::splat(is_signed ? 0x1p52 + 0x1p31 : 0x1p52);
    };
    const V64 even = floor_to_small(low_half(x) / low_half(y));
    const V64 odd = floor_to_small(low_half(x >> 32) / low_half(y >> 32));
    return as<u32>(join_halves(even, odd << 32));
}

// Unsigned 64 bits, full range: long division in two digits, each estimated by one reciprocal.
//
// An estimate meets at most four roundings of 2^-52 each. The factor 1 - 2^-49 outweighs them, so
// it is never too large, and is too small by less than 2^-48 of itself.
UF_INLINE V64 long_quotient(V64 a, V64 b) {
    const Doubles reciprocal = Doubles::splat(1 - 0x1p-49) / to_doubles(b);
    // high <= (a >> 32) / b < 2^32. Unless it is 0, b < 2^32 too, so half a multiply is enough.
    const V64 high = floor_to_small(small_to_doubles(a >> 32) * reciprocal);
    const V64 rest = a - (mul_low_halves(high, b) << 32);
    // high fell short by less than 2, so rest / b < 2^34, and low falls short of its floor by 0 or 1.
    const V64 low = floor_to_small(to_doubles(rest) * reciprocal);
    const V64 was_exact = less_unsigned(rest - low * b, b);
    return (high << 32) + low + V64::splat(1) + was_exact;
}

// 64 bits. Most real data fits a double with room to spare, so each vector is tested for that.
template <bool is_signed> UF_INLINE V64 floor_quotient(V64 a, V64 b) {
    const V64 offset = V64::splat(is_signed ? small_limit : 0);
    if (!any(((a + offset) | (b + offset)) >> (is_signed ? 52 : 51))) {
        return floor_to_small(small_to_doubles(a) / small_to_doubles(b));
    }
    if constexpr (is_signed) {
        const SignFold<V64> fold(b);
        const V64 divisor = fold.negate(b);
        return fold.quotient(a, [divisor](V64 dividend) { return long_quotient(dividend, divisor); });
    } else {
        return long_quotient(a, b);
    }
}

#endif

}  // namespace
