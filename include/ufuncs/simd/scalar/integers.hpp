// The register of one lane, and its integer verbs. `One` is the whole scalar target, and every
// other target uses it for short and overlapping calls.
#pragma once

#include "../lanes.hpp"

namespace {

template <class T> struct One {
    using Lane = T;
    T raw;

    static UF_INLINE One splat(T value) { return {value}; }
    static UF_INLINE One load(const char *from) {
        One x;
        std::memcpy(&x.raw, from, sizeof(T));
        return x;
    }
    UF_INLINE void store(char *to) const { std::memcpy(to, &raw, sizeof(T)); }
};

template <class R> constexpr bool is_one = std::is_same_v<R, One<typename R::Lane>>;

template <class To, class T> UF_INLINE One<To> as(One<T> a) {
    static_assert(sizeof(To) == sizeof(T));
    return One<To>::load((const char *)&a.raw);
}

template <class U> UF_INLINE auto signed_value(One<U> a) { return std::make_signed_t<U>(a.raw); }
template <class U> UF_INLINE One<U> mask_if(bool holds) { return {U(U(0) - U(holds))}; }

template <class U> UF_INLINE One<U> operator&(One<U> a, One<U> b) { return {U(a.raw & b.raw)}; }
template <class U> UF_INLINE One<U> operator|(One<U> a, One<U> b) { return {U(a.raw | b.raw)}; }
template <class U> UF_INLINE One<U> operator^(One<U> a, One<U> b) { return {U(a.raw ^ b.raw)}; }
template <class U> UF_INLINE One<U> and_not(One<U> a, One<U> b) { return {U(a.raw & ~b.raw)}; }
template <class U> UF_INLINE bool any(One<U> a) { return a.raw != 0; }
template <class T> UF_INLINE One<T> select(One<Bits<T>> mask, One<T> yes, One<T> no) {
    return as<T>((as<Bits<T>>(yes) & mask) | and_not(as<Bits<T>>(no), mask));
}

template <class T> UF_INLINE One<T> operator+(One<T> a, One<T> b) { return {T(a.raw + b.raw)}; }
template <class T> UF_INLINE One<T> operator-(One<T> a, One<T> b) { return {T(a.raw - b.raw)}; }
template <class T> UF_INLINE One<T> operator*(One<T> a, One<T> b) {
    return {T(std::common_type_t<T, unsigned>(a.raw) * b.raw)};  // as int, u16 would overflow
}

template <class T> UF_INLINE One<Bits<T>> equal(One<T> a, One<T> b) {
    return mask_if<Bits<T>>(a.raw == b.raw);
}
template <class U> UF_INLINE One<U> less_signed(One<U> a, One<U> b) {
    return mask_if<U>(signed_value(a) < signed_value(b));
}
template <class U> UF_INLINE One<U> less_unsigned(One<U> a, One<U> b) {
    return mask_if<U>(a.raw < b.raw);
}

template <class U> UF_INLINE One<U> min_signed(One<U> a, One<U> b) {
    return {signed_value(a) < signed_value(b) ? a.raw : b.raw};
}
template <class U> UF_INLINE One<U> max_signed(One<U> a, One<U> b) {
    return {signed_value(a) < signed_value(b) ? b.raw : a.raw};
}
template <class U> UF_INLINE One<U> min_unsigned(One<U> a, One<U> b) {
    return {a.raw < b.raw ? a.raw : b.raw};
}
template <class U> UF_INLINE One<U> max_unsigned(One<U> a, One<U> b) {
    return {a.raw < b.raw ? b.raw : a.raw};
}
template <class U> UF_INLINE One<U> abs_signed(One<U> a) {
    const One<U> negative = mask_if<U>(signed_value(a) < 0);
    return (a ^ negative) - negative;
}

template <class U> UF_INLINE One<U> operator<<(One<U> a, int n) { return {U(a.raw << n)}; }
template <class U> UF_INLINE One<U> operator>>(One<U> a, int n) { return {U(a.raw >> n)}; }
template <class U> UF_INLINE One<U> shift_right_signed(One<U> a, int n) {
    return {U(signed_value(a) >> n)};
}
template <class U> UF_INLINE One<U> shift_left_each(One<U> a, One<U> counts) {
    const int count = int(counts.raw % bits<U>);
    // In two parts: for SSE2, Clang makes 2^count from a float, and 2^31 would raise "invalid".
    a = bits<U> == 32 ? a << (count & 15) << (count & 16) : a << count;
    return a & mask_if<U>(counts.raw < bits<U>);
}
template <class U> UF_INLINE One<U> shift_right_each(One<U> a, One<U> counts) {
    return (a >> int(counts.raw % bits<U>)) & mask_if<U>(counts.raw < bits<U>);
}
template <class U> UF_INLINE One<U> shift_right_signed_each(One<U> a, One<U> counts) {
    return shift_right_signed(a, int(smaller(counts.raw, U(bits<U> - 1))));
}

// Compilers know these two patterns, and use the instruction where there is one.
template <class U> UF_INLINE One<U> count_ones(One<U> a) {
    u64 x = a.raw;
    x -= x >> 1 & 0x5555555555555555;
    x = (x & 0x3333333333333333) + (x >> 2 & 0x3333333333333333);
    x = (x + (x >> 4)) & 0x0F0F0F0F0F0F0F0F;
    return {U(x * 0x0101010101010101 >> 56)};
}
template <class U> UF_INLINE One<U> reverse_bytes(One<U> a) {
    static_assert(bits<U> >= 16);
    if constexpr (bits<U> >= 64) a = a << 32 | a >> 32;
    if constexpr (bits<U> >= 32) {
        const One<U> even = {U(0x0000FFFF0000FFFF)};
        a = (a & even) << 16 | (a >> 16 & even);
    }
    const One<U> even = {U(0x00FF00FF00FF00FF)};
    return (a & even) << 8 | (a >> 8 & even);
}

template <class U> UF_INLINE One<U> join_halves(One<U> low, One<U> high) {
    const One<U> low_half = {all_ones<HalfBits<U>>};
    return (low & low_half) | and_not(high, low_half);
}

UF_INLINE One<u64> mul_low_halves(One<u64> a, One<u64> b) { return {u64(u32(a.raw)) * u32(b.raw)}; }
UF_INLINE One<u64> mul_signed_low_halves(One<u64> a, One<u64> b) {
    return {u64(std::int64_t(std::int32_t(a.raw)) * std::int32_t(b.raw))};
}
UF_INLINE One<u32> mul_int16_by_uint15(One<u32> a, One<u32> b) { return a * b; }

// The high half of a 64-bit product from four 32-bit ones. No sum wraps: each is at most
// (2^32 - 1)^2 + 2^32 - 1.
template <class V> UF_INLINE V mul_high_by_halves(V a, V b) {
    const V a_high = a >> 32, b_high = b >> 32;
    const V first = mul_low_halves(a_high, b) + (mul_low_halves(a, b) >> 32);
    const V second = mul_low_halves(a, b_high) + (first & V::splat(all_ones<u32>));
    return mul_low_halves(a_high, b_high) + (first >> 32) + (second >> 32);
}

template <class U> UF_INLINE One<U> mul_high(One<U> a, One<U> b) {
    return {U(u64(a.raw) * b.raw >> bits<U>)};
}
UF_INLINE One<u64> mul_high(One<u64> a, One<u64> b) {
#ifdef __SIZEOF_INT128__
    return {u64(__uint128_t(a.raw) * b.raw >> 64)};
#else
    return mul_high_by_halves(a, b);
#endif
}

UF_INLINE One<u8> scale_bytes(One<u8> a, u16 fraction) { return {u8(u32(a.raw) * fraction >> 16)}; }

}  // namespace
