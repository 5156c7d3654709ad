// Verbs that a vector target gets for free. They are templates, so a target that has an
// instruction for one overrides it with a plain function.
#pragma once

namespace {

template <class U> UF_INLINE Vec<U> operator*(Vec<U> a, Vec<U> b) {
    if constexpr (bits<U> == 8) {
        const V16 x = as<u16>(a), y = as<u16>(b), low = V16::splat(0xFF);
        return as<u8>(((x * y) & low) | ((x >> 8) * and_not(y, low)));
    } else {
        return mul_low_halves(a, b) + ((mul_low_halves(a >> 32, b) + mul_low_halves(a, b >> 32)) << 32);
    }
}

template <class U> UF_INLINE Vec<U> mul_high(Vec<U> a, Vec<U> b) {
    if constexpr (bits<U> == 32) {
        const V64 x = as<u64>(a), y = as<u64>(b);
        return as<u32>(join_halves(mul_low_halves(x, y) >> 32, mul_low_halves(x >> 32, y >> 32)));
    } else {
        return mul_high_by_halves(a, b);
    }
}

// a * fraction / 2^16, rounded down.
UF_INLINE V8 scale_bytes(V8 a, u16 fraction) {
    const V16 x = as<u16>(a), f = V16::splat(fraction);
    return as<u8>(mul_high(x & V16::splat(0xFF), f) | (mul_high(x >> 8, f) << 8));
}

template <class V> UF_INLINE V less_unsigned(V a, V b) {
    const V top = V::splat(sign_bit<typename V::Lane>);
    return less_signed(a ^ top, b ^ top);
}

// From 2^52 to 2^53 doubles are 1 apart, so there an integer's bits are a double's low bits.
// "Small" is signed and in [-2^51, 2^51], which an offset of 1.5 * 2^52 brings into that range.
constexpr u64 bits_of_2_52 = 0x4330000000000000, bits_of_2_84 = 0x4530000000000000;
constexpr u64 small_limit = u64(1) << 51;

template <class V> UF_INLINE Doubles small_to_doubles(V a) {
    return from_bits(a + V::splat(bits_of_2_52 + small_limit)) - Doubles::splat(0x1.8p52);
}

template <class D> UF_INLINE V64 floor_to_small(D a) {
    return to_bits(floor(a) + D::splat(0x1.8p52)) - V64::splat(bits_of_2_52 + small_limit);
}

// Any unsigned value. Only the last addition rounds.
template <class V, class D = std::conditional_t<true, Doubles, V>> UF_INLINE D to_doubles(V a) {
    const D high = from_bits((a >> 32) | V::splat(bits_of_2_84)) - D::splat(0x1p84 + 0x1p52);
    return high + from_bits(join_halves(a, V::splat(bits_of_2_52)));
}

}  // namespace
