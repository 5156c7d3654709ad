// Verbs that a vector target gets for free. They are templates, so a target that has an
// instruction for one overrides it with a plain function. Include its integers first.
#pragma once

namespace {

using Floats = Vec<float>;
using Doubles = Vec<double>;

UF_INLINE Doubles from_bits(V64 a) { return as<double>(a); }
UF_INLINE V64 to_bits(Doubles a) { return as<u64>(a); }

// Two moves that may overlap, of the largest size that fits.
template <int move> UF_INLINE void copy_few(char *to, const char *from, ptrdiff_t bytes) {
    if constexpr (move > 1) {
        if (bytes < move) return copy_few<move / 2>(to, from, bytes);
    }
    std::memcpy(to, from, move);
    std::memcpy(to + bytes - move, from + bytes - move, move);
}
template <class U> UF_INLINE void store_first(Vec<U> a, char *to, ptrdiff_t bytes) {
    copy_few<vector_bytes / 2>(to, (const char *)&a, bytes);
}

template <class U> UF_INLINE bool any_zero(Vec<U> a) { return any(equal(a, Vec<U>::splat(0))); }

template <class U> UF_INLINE Vec<U> less_unsigned(Vec<U> a, Vec<U> b) {
    const Vec<U> top = Vec<U>::splat(sign_bit<U>);
    return less_signed(a ^ top, b ^ top);
}

template <class U> UF_INLINE Vec<U> min_signed(Vec<U> a, Vec<U> b) {
    return select(less_signed(a, b), a, b);
}
template <class U> UF_INLINE Vec<U> max_signed(Vec<U> a, Vec<U> b) {
    return select(less_signed(a, b), b, a);
}
template <class U> UF_INLINE Vec<U> min_unsigned(Vec<U> a, Vec<U> b) {
    return select(less_unsigned(a, b), a, b);
}
template <class U> UF_INLINE Vec<U> max_unsigned(Vec<U> a, Vec<U> b) {
    return select(less_unsigned(a, b), b, a);
}
template <class U> UF_INLINE Vec<U> abs_signed(Vec<U> a) {
    const Vec<U> negative = less_signed(a, Vec<U>::splat(0));
    return (a ^ negative) - negative;
}

template <class U> UF_INLINE Vec<U> join_halves(Vec<U> low, Vec<U> high) {
    using Half = HalfBits<U>;
    return as<U>(select(as<Half>(Vec<U>::splat(all_ones<Half>)), as<Half>(low), as<Half>(high)));
}

// Shift lanes of twice the width, and clear the bits that came from a neighbour.
template <class U> UF_INLINE Vec<U> operator<<(Vec<U> a, int n) {
    return as<U>(as<TwiceBits<U>>(a) << n) & Vec<U>::splat(U(all_ones<U> << n));
}
template <class U> UF_INLINE Vec<U> operator>>(Vec<U> a, int n) {
    return as<U>(as<TwiceBits<U>>(a) >> n) & Vec<U>::splat(U(all_ones<U> >> n));
}
// The moved sign bit should weigh -s, not s. Flipping it and subtracting s makes it so.
template <class U> UF_INLINE Vec<U> shift_right_signed(Vec<U> a, int n) {
    const Vec<U> sign = Vec<U>::splat(U(sign_bit<U> >> n));
    return ((a >> n) ^ sign) - sign;
}

// The even lanes, then the odd, in lanes of twice the width. The neighbour whose bits would move in
// is cleared first, so a count of the width or more leaves zero.
template <class U> UF_INLINE Vec<U> shift_left_each(Vec<U> a, Vec<U> counts) {
    using Twice = TwiceBits<U>;
    const Vec<Twice> x = as<Twice>(a), n = as<Twice>(counts), low = Vec<Twice>::splat(all_ones<U>);
    return as<U>(
        join_halves(shift_left_each(x, n & low), shift_left_each(and_not(x, low), n >> bits<U>)));
}
template <class U> UF_INLINE Vec<U> shift_right_each(Vec<U> a, Vec<U> counts) {
    using Twice = TwiceBits<U>;
    const Vec<Twice> x = as<Twice>(a), n = as<Twice>(counts), low = Vec<Twice>::splat(all_ones<U>);
    return as<U>(
        join_halves(shift_right_each(x & low, n & low), shift_right_each(x, n >> bits<U>)));
}
// For x < 0, x >> n = ~(~x >> n), and ~x has no sign to copy.
template <class U> UF_INLINE Vec<U> shift_right_signed_each(Vec<U> a, Vec<U> counts) {
    const Vec<U> negative = less_signed(a, Vec<U>::splat(0));
    return shift_right_each(a ^ negative, counts) ^ negative;
}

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
    static_assert(bits<U> == 64);
    return mul_high_by_halves(a, b);
}

template <class U> UF_INLINE Vec<U> mul_int16_by_uint15(Vec<U> a, Vec<U> b) {
    static_assert(bits<U> == 32);
    return a * b;
}

UF_INLINE V8 scale_bytes(V8 a, u16 fraction) {
    const V16 x = as<u16>(a), f = V16::splat(fraction);
    return as<u8>(mul_high(x & V16::splat(0xFF), f) | (mul_high(x >> 8, f) << 8));
}

}  // namespace
