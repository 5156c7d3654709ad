// Verbs that a vector target gets for free. They are templates, so a target that has an
// instruction for one overrides it with a plain function.
#pragma once

namespace {

template <class U> UF_INLINE Vec<U> operator*(Vec<U> a, Vec<U> b) {
    if constexpr (bits<U> == 8) {
        const V16 x = as<u16>(a), y = as<u16>(b), low = V16::splat(0xFF);
        return as<u8>(((x * y) & low) | ((x >> 8) * and_not(y, low)));
    } else {
        return mul_low_halves(a, b) +
               ((mul_low_halves(a >> 32, b) + mul_low_halves(a, b >> 32)) << 32);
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

template <class U> UF_INLINE Vec<U> less_unsigned(Vec<U> a, Vec<U> b) {
    const Vec<U> top = Vec<U>::splat(sign_bit<U>);
    return less_signed(a ^ top, b ^ top);
}

}  // namespace
