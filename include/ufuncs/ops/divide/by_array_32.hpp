// Floor division of 32-bit lanes, each by its own divisor, in float64; rules.hpp says why that is
// exact. No lane is x / 0 or MIN / -1.
#pragma once

#include "rules.hpp"

#ifdef UF_VECTORS

namespace {

// The even lanes, then the odd. A lane, offset by 2^31 if it is signed,
// becomes the low bits of a double near 2^52, and a subtraction leaves its value.
template <bool is_signed> UF_INLINE Pair<Doubles> low_half_of(Pair<V64> offset_lanes) {
    return from_bits(join_halves(offset_lanes, Pair<V64>::splat(bits_of_2_52))) -
           Pair<Doubles>::splat(is_signed ? 0x1p52 + 0x1p31 : 0x1p52);
}

template <bool is_signed> UF_INLINE Divided<Pair<V32>> divide(Pair<V32> a, Pair<V32> b) {
    const Pair<V32> offset = Pair<V32>::splat(is_signed ? sign_bit<u32> : 0);
    const Pair<V64> x = as<u64>(a ^ offset), y = as<u64>(b ^ offset);
    const Pair<Doubles> even = low_half_of<is_signed>(x) / low_half_of<is_signed>(y);
    const Pair<Doubles> odd = low_half_of<is_signed>(x >> 32) / low_half_of<is_signed>(y >> 32);
    return with_remainder(a, b,
                          as<u32>(join_halves(floor_to_int52(even), floor_to_int52(odd) << 32)));
}

}  // namespace

#endif
