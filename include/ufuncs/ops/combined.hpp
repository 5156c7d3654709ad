// Runs of operations that many programs hold, each as one step. That saves a dispatch, and where
// a value is used twice a trip through memory.
#pragma once

#include "bitwise.hpp"
#include "compare.hpp"

namespace {
namespace op {

// A bit field.
template <class T> struct shift_and {
    template <class V> static UF_INLINE V apply(V a, Constant<V> count, Constant<V> kept) {
        return shifted_right<T, V>(a, count) & V(kept);
    }
};

template <class T> struct shift_left_and {
    template <class V> static UF_INLINE V apply(V a, Constant<V> count, Constant<V> kept) {
        return shifted_left(a, count) & V(kept);
    }
};

// Tests some bits, as in a flag or the prefix of an address.
template <class T> struct and_equal {
    template <class V> static UF_INLINE V apply(V a, Constant<V> kept, Constant<V> wanted) {
        return verb::equal_(a & V(kept), V(wanted));
    }
};

// The mixing step of hashes and Gray codes.
template <class T> struct xor_shifted {
    template <class V> static UF_INLINE V apply(V a, Constant<V> count) {
        return a ^ shifted_right<T, V>(a, count);
    }
};

// Moves groups of bits apart, as in a Morton code.
template <class T> struct spread {
    template <class V> static UF_INLINE V apply(V a, Constant<V> count, Constant<V> kept) {
        return (a | shifted_left(a, count)) & V(kept);
    }
};

template <class T> struct multiply_add {
    template <class V> static UF_INLINE V apply(V a, Constant<V> factor, V b) {
        return a * V(factor) + b;
    }
};

// For floats the bounds are not NaN, and a value equal to one stays as it is, as in np.clip.
template <class T> struct clamp {
    template <class V> static UF_INLINE V apply(V a, Constant<V> low, Constant<V> high) {
        if constexpr (is_float<T> && !orders_zeros)
            return first_if_less(V(high), first_if_greater(V(low), a));
        else return minimum<T>::apply(maximum<T>::apply(a, V(low)), V(high));
    }
};

// Unsigned division by a multiplier that suits the range of `a`.
template <class T> struct multiply_high_shift {
    template <class V> static UF_INLINE V apply(V a, Constant<V> factor, Constant<V> count) {
        return shifted_right<T, V>(mul_high(a, V(factor)), count);
    }
};

}  // namespace op

}  // namespace
