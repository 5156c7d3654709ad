// Conversions between float16 and the wider floats. A float16 lies in the low bits of an integer
// lane as wide as the other float.
//
// They are NumPy's, which on x86 works on the bits: it rounds to even in every rounding mode, keeps
// a signalling NaN as it is, and judges underflow before rounding. F16C does none of these.
#pragma once

#include "operation.hpp"

namespace {

// How the fields of a float16 lie in a wider float, whose bits are a U.
template <class U> struct HalfWithin {
    using Float = std::conditional_t<bits<U> == 32, float, double>;
    static constexpr int fraction_bits = bits<U> == 32 ? 23 : 52;
    static constexpr int spare_bits = fraction_bits - 10;  // that a float16's fraction lacks
    static constexpr U bias = bits<U> == 32 ? 127 : 1023;
    static constexpr U exponent_one = U(1) << fraction_bits;
    static constexpr U rebias = (bias - 15) * exponent_one;   // from a float16's exponent
    static constexpr U least_normal = rebias + exponent_one;  // 2^-14
    static constexpr U half_infinity = 0x7C00, infinity = (2 * bias + 1) * exponent_one;
    // 65520, half way from the greatest float16 to the next power of two.
    static constexpr U least_overflow = rebias + ((2 * half_infinity - 1) << (spare_bits - 1));
};

namespace op {

template <class T> struct from_half {
    using Fields = HalfWithin<T>;
    using Float = typename Fields::Float;

    template <class V> static UF_INLINE auto apply(V a) {
        const V magnitude = a & V::splat(0x7FFF), rebias = V::splat(Fields::rebias);
        const V moved = (magnitude << Fields::spare_bits) + rebias;
        // Adding the difference of the biases again turns an exponent of all ones into the same.
        const V is_special = less_signed(V::splat(Fields::half_infinity - 1), magnitude);
        const V normal = moved + (is_special & rebias);
        // A subnormal is 2^-14 * 1.fraction less 2^-14, exactly. Rounding downwards makes 0
        // negative.
        const V with_one = moved + V::splat(Fields::exponent_one);
        const V difference = as<T>(as<Float>(with_one) - as<Float>(V::splat(Fields::least_normal)));
        const V subnormal = and_not(difference, V::splat(sign_bit<T>));
        const V sign = (a ^ magnitude) << (bits<T> - 16);
        return as<Float>(select(less_signed(magnitude, V::splat(0x400)), subnormal, normal) | sign);
    }
};

// It takes the whole accumulator, and returns error bits.
template <class T> struct to_half {
    using U = Bits<T>;
    using Fields = HalfWithin<U>;

    // For zero, and for a magnitude whose result is normal and finite. Adding just under half a
    // unit, and the last bit that is kept, rounds to even. A carry moves on to the next exponent.
    template <class V> static UF_INLINE V of_ordinary(V magnitude) {
        const V rebias = V::splat(Fields::rebias), moved = max_signed(magnitude, rebias) - rebias;
        const V is_odd = (moved >> Fields::spare_bits) & V::splat(1);
        const V under_half = V::splat((U(1) << (Fields::spare_bits - 1)) - 1);
        return (moved + under_half + is_odd) >> Fields::spare_bits;
    }

    // A subnormal result drops one more bit for each step of the exponent below that of 2^-14.
    // Dropping two more than the fraction has leaves 0, so no count need be greater.
    template <class V> static UF_INLINE V of_any(V magnitude, V &overflowed, V &underflowed) {
        const V zero = V::splat(0), one = V::splat(1), infinity = V::splat(Fields::infinity);
        const V normal_exponent = V::splat(Fields::bias - 14);
        const V exponent = min_signed(magnitude >> Fields::fraction_bits, normal_exponent);
        const V moved = magnitude - ((exponent - one) << Fields::fraction_bits);
        const V count = min_signed(normal_exponent - exponent + V::splat(Fields::spare_bits),
                                   V::splat(Fields::fraction_bits + 2));
        const V dropped = shift_left_each(one, count) - one;
        const V is_odd = shift_right_each(moved, count) & one;
        const V rounded = shift_right_each(moved + (dropped >> 1) + is_odd, count);

        const V is_large = less_signed(V::splat(Fields::least_overflow - 1), magnitude);
        overflowed = overflowed | (is_large & less_signed(magnitude, infinity));
        const V is_tiny = less_signed(zero, magnitude) & less_signed(exponent, normal_exponent);
        underflowed = underflowed | (is_tiny & moved & dropped);

        // A NaN keeps the top of its payload. If that is 0 it becomes 1, or it would be infinite.
        const V payload = (magnitude >> Fields::spare_bits) & V::splat(0x3FF);
        const V nan_bits = max_signed(payload, one) & less_signed(infinity, magnitude);
        return select(is_large, V::splat(Fields::half_infinity) | nan_bits, rounded);
    }

    template <class Accumulator> static UF_INLINE unsigned run(Accumulator &all) {
        using V = typename Accumulator::template Register<U>;
        const V sign = V::splat(sign_bit<U>), one = V::splat(1);
        const auto convert = [&](auto of_magnitude) UF_INLINE_LAMBDA {
            all.template each<U>([&](int i) UF_INLINE_LAMBDA {
                const V a = all.template get<U>(i);
                all.set(i, of_magnitude(and_not(a, sign)) | ((a & sign) >> (bits<U> - 16)));
            });
        };
        V unusual = V::splat(0);
        all.template each<U>([&](int i) UF_INLINE_LAMBDA {
            // The sign bit is set by a magnitude that overflows, or by a tiny one that is not zero.
            const V magnitude = and_not(all.template get<U>(i), sign);
            unusual = unusual | (V::splat(Fields::least_overflow - 1) - magnitude) |
                      and_not(magnitude - V::splat(Fields::least_normal), magnitude - one);
        });
        if (!any(unusual & sign)) {
            convert([](V magnitude) UF_INLINE_LAMBDA { return of_ordinary(magnitude); });
            return 0;
        }
        V overflowed = V::splat(0), underflowed = overflowed;
        convert([&](V magnitude)
                    UF_INLINE_LAMBDA { return of_any(magnitude, overflowed, underflowed); });
        return any(overflowed) * UF_OVERFLOWED | any(underflowed) * UF_UNDERFLOWED;
    }
};

}  // namespace op
}  // namespace
