// Floor division where each lane has its own divisor. No lane is x / 0 or MIN / -1.
//
// Vectors have no integer divide, so they divide in floating point. With p bits of precision that
// is exact for |a| < 2^(p-1), in any rounding mode: a whole quotient is representable, and any
// other is at least 1/|b| from a whole number, while rounding moves it less than |a/b| * 2^(1-p).
// No value is subnormal, so flush-to-zero changes nothing either.
#pragma once

#include "signs.hpp"

namespace {

template <bool is_signed, class U> UF_INLINE Divided<One<U>> divide(One<U> a, One<U> b) {
    if constexpr (is_signed) {
        using Signed = std::make_signed_t<U>;
        const Signed x = Signed(a.raw), y = Signed(b.raw);
        const U rounded_up = U(0) - U((x % y != 0) & ((x ^ y) < 0));
        return {{U(U(x / y) + rounded_up)}, {U(U(x % y) + (b.raw & rounded_up))}};
    } else {
        return {{U(a.raw / b.raw)}, {U(a.raw % b.raw)}};
    }
}

#ifdef UF_VECTORS

// 8 and 16 bits, in float32: each 32-bit word gives up one field at a time. A signed field moves to
// the top of the word, which scales dividend and divisor alike.
template <bool is_signed, class U, int offset> UF_INLINE Floats field_of(V32 word) {
    constexpr int top = 32 - bits<U>;
    if constexpr (is_signed && offset < top) word = word << (top - offset);
    if constexpr (!is_signed && offset > 0) word = word >> offset;
    const V32 mask = V32::splat(u32(all_ones<U>) << (is_signed ? top : 0));
    return signed_to_floats(offset == (is_signed ? 0 : top) ? word : word & mask);
}

template <bool is_signed, class U, int offset = 0> UF_INLINE V32 divide_fields(V32 a, V32 b) {
    constexpr bool last = offset + bits<U> == 32;
    const Floats ratio = field_of<is_signed, U, offset>(a) / field_of<is_signed, U, offset>(b);
    V32 q = is_signed ? floor_to_signed(ratio) : truncate_to_signed(ratio);
    if constexpr (is_signed && !last) q = q & V32::splat(all_ones<U>);
    if constexpr (offset > 0) q = q << offset;
    if constexpr (!last) q = q | divide_fields<is_signed, U, offset + bits<U>>(a, b);
    return q;
}

template <bool is_signed, class U> UF_INLINE Divided<Vec<U>> divide(Vec<U> a, Vec<U> b) {
    return with_remainder(a, b, as<U>(divide_fields<is_signed, U>(as<u32>(a), as<u32>(b))));
}

// 32 bits, in float64: the even lanes, then the odd. A lane, offset by 2^31 if it is signed,
// becomes the low bits of a double near 2^52, and a subtraction leaves its value.
template <bool is_signed> UF_INLINE WideDoubles low_half_of(Wide64 offset_lanes) {
    return from_bits(join_halves(offset_lanes, Wide64::splat(bits_of_2_52))) -
           WideDoubles::splat(is_signed ? 0x1p52 + 0x1p31 : 0x1p52);
}

template <bool is_signed> UF_INLINE Divided<Pair<V32>> divide(Pair<V32> a, Pair<V32> b) {
    const Pair<V32> offset = Pair<V32>::splat(is_signed ? sign_bit<u32> : 0);
    const Wide64 x = as<u64>(a ^ offset), y = as<u64>(b ^ offset);
    const WideDoubles even = low_half_of<is_signed>(x) / low_half_of<is_signed>(y);
    const WideDoubles odd = low_half_of<is_signed>(x >> 32) / low_half_of<is_signed>(y >> 32);
    return with_remainder(a, b,
                          as<u32>(join_halves(floor_to_small(even), floor_to_small(odd) << 32)));
}

// 64 bits. Most real data fits a double with room to spare; divide_long.hpp takes the rest.
template <bool is_signed>
UF_INLINE bool fit_doubles(Wide64 a, Wide64 b, Wide64 veto = Wide64::splat(0u)) {
    return all_within<is_signed, 51>(a, b, veto);
}

template <bool is_signed> UF_INLINE Divided<Wide64> divide(Wide64 a, Wide64 b) {
    const WideDoubles x = small_to_doubles(a), y = small_to_doubles(b);
    return from_ratio(x, y, x / y);
}

#endif

}  // namespace
