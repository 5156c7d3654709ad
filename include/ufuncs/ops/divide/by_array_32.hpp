// Floor division of 32-bit lanes, each by its own divisor. Much real data is within 2^23, and takes
// one float32 division; the rest takes float64, or a reciprocal. rules.hpp says why that is exact.
#pragma once

#include "by_reciprocal.hpp"
#include "rules.hpp"

#ifdef UF_VECTORS

namespace {

// The even lanes, then the odd. A lane, offset by 2^31 if it is signed,
// becomes the low bits of a double near 2^52, and a subtraction leaves its value.
template <bool is_signed> UF_INLINE Pair<Doubles> low_half_of(Pair<V64> offset_lanes) {
    return from_bits(join_halves(offset_lanes, Pair<V64>::splat(bits_of_2_52))) -
           Pair<Doubles>::splat(is_signed ? 0x1p52 + 0x1p31 : 0x1p52);
}

template <bool is_signed> UF_INLINE Divided<Pair<V32>> in_doubles(Pair<V32> a, Pair<V32> b) {
    const Pair<V32> offset = Pair<V32>::splat(is_signed ? sign_bit<u32> : 0);
    const Pair<V64> x = as<u64>(a ^ offset), y = as<u64>(b ^ offset);
    const Pair<Doubles> even = low_half_of<is_signed>(x) / low_half_of<is_signed>(y);
    const Pair<Doubles> odd = low_half_of<is_signed>(x >> 32) / low_half_of<is_signed>(y >> 32);
    return with_remainder(a, b,
                          as<u32>(join_halves(floor_to_int52(even), floor_to_int52(odd) << 32)));
}

template <bool is_signed> struct WaysOf32 {
    using V = Pair<V32>;
#ifdef UF_CONVERTS_UNSIGNED
    using FullRange = ByReciprocal<is_signed, u32>;
#else
    using FullRange = void;
    static UF_INLINE Divided<V> at_once(V a, V b) { return in_doubles<is_signed>(a, b); }
#endif

    // Only the dividend counts: a divisor too large to convert exactly stays larger than it.
    static UF_INLINE bool fit_floats(V a, V, V veto) {
        const V moved = (is_signed ? a + V::splat(1u << 23) : a) | veto;
        return !any((moved.low | moved.high) & V32::splat(all_ones<u32> << (23 + is_signed)));
    }

    static UF_INLINE Divided<V> in_floats(V a, V b) {
        const V y = is_signed ? b : min_unsigned(b, V::splat(1u << 30));
        const auto ratio = signed_to_floats(a) / signed_to_floats(y);
        return with_remainder(a, b, is_signed ? floor_to_signed(ratio) : truncate_to_signed(ratio));
    }
};

}  // namespace

#endif
