// Two registers that act as one. A long chain of dependent steps leaves a core mostly idle; this
// interleaves two such chains, and halves the tests and branches for each element.
#pragma once

namespace {

template <class R> struct Pair {
    using Lane = typename R::Lane;
    R low, high;

    template <class T> static UF_INLINE Pair splat(T value) {
        return {R::splat(value), R::splat(value)};
    }
    static UF_INLINE Pair load(const char *from) {
        return {R::load(from), R::load(from + sizeof(R))};
    }
    UF_INLINE void store(char *to) const {
        low.store(to);
        high.store(to + sizeof(R));
    }
};

template <class R> UF_INLINE Pair<R> pair_of(R low, R high) { return {low, high}; }
template <class R> UF_INLINE bool any(Pair<R> a) { return any(a.low | a.high); }
template <class R> UF_INLINE bool any_zero(Pair<R> a) {
    // Only AVX-512 has a cheap minimum of 64-bit lanes.
    if constexpr (sizeof(typename R::Lane) < 8 || sizeof(R) == 64)
        return any_zero(min_unsigned(a.low, a.high));
    else return any(equal(a.low, R::splat(0)) | equal(a.high, R::splat(0)));
}
template <class R> UF_INLINE u32 mask_bits(Pair<R> mask) {
    return mask_bits(mask.low) | mask_bits(mask.high) << (sizeof(R) / 8);
}
template <class To, class R> UF_INLINE auto as(Pair<R> a) {
    return pair_of(as<To>(a.low), as<To>(a.high));
}
template <class R> UF_INLINE Pair<R> operator<<(Pair<R> a, int n) {
    return {a.low << n, a.high << n};
}
template <class R> UF_INLINE Pair<R> operator>>(Pair<R> a, int n) {
    return {a.low >> n, a.high >> n};
}

#define UF_UNARY(verb) \
    template <class R> UF_INLINE auto verb(Pair<R> a) { return pair_of(verb(a.low), verb(a.high)); }
#define UF_BINARY(verb)                                            \
    template <class R> UF_INLINE auto verb(Pair<R> a, Pair<R> b) { \
        return pair_of(verb(a.low, b.low), verb(a.high, b.high));  \
    }
#define UF_TERNARY(verb)                                                         \
    template <class R> UF_INLINE Pair<R> verb(Pair<R> a, Pair<R> b, Pair<R> c) { \
        return {verb(a.low, b.low, c.low), verb(a.high, b.high, c.high)};        \
    }

// clang-format off
UF_BINARY(operator+) UF_BINARY(operator-) UF_BINARY(operator*) UF_BINARY(operator/)
UF_BINARY(operator&) UF_BINARY(operator|) UF_BINARY(operator^) UF_BINARY(and_not)
UF_BINARY(equal) UF_BINARY(less_signed) UF_BINARY(less_unsigned) UF_BINARY(min_unsigned)
UF_BINARY(mul_high) UF_BINARY(mul_low_halves) UF_BINARY(join_halves)
UF_BINARY(less) UF_TERNARY(add_product) UF_TERNARY(subtract_product)
UF_UNARY(from_bits) UF_UNARY(to_bits) UF_UNARY(to_doubles) UF_UNARY(int52_to_doubles)
UF_UNARY(floor) UF_UNARY(floor_to_int52) UF_UNARY(whole_to_int52)
UF_UNARY(signed_to_floats) UF_UNARY(floor_to_signed) UF_UNARY(truncate_to_signed)
UF_UNARY(abs_signed) UF_UNARY(unsigned_to_reals) UF_UNARY(truncate_to_unsigned)
// clang-format on

#undef UF_UNARY
#undef UF_BINARY
#undef UF_TERNARY

}  // namespace
