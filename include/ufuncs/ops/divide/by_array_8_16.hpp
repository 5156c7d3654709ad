// Floor division of 8- and 16-bit lanes, each by its own divisor, in float32; rules.hpp says why
// that is exact. No lane is x / 0 or MIN / -1.
#pragma once

#include "rules.hpp"

#ifdef UF_VECTORS

namespace {

// Each 32-bit word gives up one field at a time. A signed field moves to
// the top of the word, which scales dividend and divisor alike.
template <bool is_signed, class U, int offset> UF_INLINE Floats field_of(V32 word) {
    constexpr int top = 32 - bits<U>;
    if constexpr (is_signed && offset < top) word = word << (top - offset);
    if constexpr (!is_signed && offset > 0) word = word >> offset;
    const V32 field = V32::splat(u32(all_ones<U>) << (is_signed ? top : 0));
    return signed_to_floats(offset == (is_signed ? 0 : top) ? word : word & field);
}

// A value with the floor of x / y. Every other field spares the divider, so both units work at
// once.
template <bool is_signed, class U, int offset> UF_INLINE Floats ratio_of(Floats x, Floats y) {
#ifdef UF_ROUGH_RECIPROCAL
    if constexpr (offset / bits<U> % 2 == 0) {
        // a / b is a multiple of 1 / |b|. Adding half of that keeps its floor, and leaves room for
        // an error of 2^-(N+1) of itself. The estimate's is 2^-14, and under 2^-20 once refined.
        const V32 half = as<u32>(Floats::splat(is_signed ? 0.5f * (1 << (32 - bits<U>)) : 0.5f));
        const Floats moved =
            x + as<float>(is_signed ? half | (as<u32>(y) & V32::splat(sign_bit<u32>)) : half);
        const Floats rough = rough_reciprocal(y);
        return bits<U> == 8 ? moved * rough
                            : moved * rough * subtract_product(Floats::splat(2), y, rough);
    }
#endif
    return x / y;
}

template <bool is_signed, class U, int offset = 0> UF_INLINE V32 divide_fields(V32 a, V32 b) {
    constexpr bool last = offset + bits<U> == 32;
    const Floats ratio = ratio_of<is_signed, U, offset>(field_of<is_signed, U, offset>(a),
                                                        field_of<is_signed, U, offset>(b));
    V32 q = is_signed ? floor_to_signed(ratio) : truncate_to_signed(ratio);
    if constexpr (is_signed && !last) q = q & V32::splat(all_ones<U>);
    if constexpr (offset > 0) q = q << offset;
    if constexpr (!last) q = q | divide_fields<is_signed, U, offset + bits<U>>(a, b);
    return q;
}

template <bool is_signed, class U> UF_INLINE Divided<Vec<U>> divide(Vec<U> a, Vec<U> b) {
    return with_remainder(a, b, as<U>(divide_fields<is_signed, U>(as<u32>(a), as<u32>(b))));
}

#ifdef UF_LOOKS_UP_BYTES

// The two bytes of floor(65535 / d), for d from 1 to 128. d = 128 has index 0.
struct Multipliers {
    alignas(64) u8 low[128], high[128];

    constexpr Multipliers() : low(), high() {
        for (int d = 1; d <= 128; d++)
            low[d % 128] = u8(65535 / d), high[d % 128] = u8(65535 / d >> 8);
    }
};

// With that multiplier, (x + 1) * m / 2^16 is under (x + 1) / d, by at most (x + 1) / 2^16 <= 1 /
// d. So its floor is that of x / d.
template <bool is_signed> UF_INLINE Divided<V8> divide(V8 a, V8 b) {
    static constexpr Multipliers multipliers;
    const SignFold<V8> fold(b);
    const V8 x = is_signed ? fold.dividend(a) : a, d = is_signed ? abs_signed(b) : b;
    const V16 low = as<u16>(look_up_128(multipliers.low, d)),
              high = as<u16>(look_up_128(multipliers.high, d));
    const V16 words = as<u16>(x), one = V16::splat(1);
    const V16 even = mul_high((words & V16::splat(0xFF)) + one, join_halves(low, high << 8));
    const V16 odd = mul_high((words >> 8) + one, join_halves(low >> 8, high));
    const V8 q = as<u8>(even | (odd << 8));
    if constexpr (is_signed) return with_remainder(a, b, q ^ fold.quotient_sign(a));
    // A divisor of 128 or more goes once or not at all.
    else return with_remainder(a, b, select(fold.negative, less_unsigned(a, b) + V8::splat(1), q));
}

#endif

}  // namespace

#endif
