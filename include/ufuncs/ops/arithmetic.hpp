// Arithmetic. Integers wrap, and floats round once for each operation, as NumPy's do.
#pragma once

#include "operation.hpp"

namespace {
namespace op {

template <class T> struct add {
    template <class V> static UF_INLINE V apply(V a, V b) { return a + b; }
};

template <class T> struct subtract {
    template <class V> static UF_INLINE V apply(V a, V b) { return a - b; }
};

template <class T> struct multiply {
    template <class V> static UF_INLINE V apply(V a, V b) { return a * b; }
};

template <class T> struct divide {
    template <class V> static UF_INLINE V apply(V a, V b) { return a / b; }
};

template <class T> struct negative {
    template <class V> static UF_INLINE V apply(V a) {
        if constexpr (is_float<T>) {
            const auto raw = as<Bits<T>>(a);
            return as<T>(raw ^ raw.splat(sign_bit<T>));
        } else {
            return V::splat(0) - a;
        }
    }
};

template <class T> struct absolute {
    template <class V> static UF_INLINE V apply(V a) {
        if constexpr (is_float<T>) {
            const auto raw = as<Bits<T>>(a);
            return as<T>(and_not(raw, raw.splat(sign_bit<T>)));
        } else if constexpr (std::is_signed_v<T>) {
            return abs_signed(a);
        } else {
            return a;
        }
    }
};

template <class T> struct sqrt {
    template <class V> static UF_INLINE V apply(V a) { return verb::sqrt_(a); }
};

template <class T> struct floor {
    template <class V> static UF_INLINE V apply(V a) { return verb::floor_(a); }
};

template <class T> struct ceil {
    template <class V> static UF_INLINE V apply(V a) { return verb::ceil_(a); }
};

template <class T> struct trunc {
    template <class V> static UF_INLINE V apply(V a) { return verb::trunc_(a); }
};

template <class T> struct rint {
    template <class V> static UF_INLINE V apply(V a) { return verb::rint_(a); }
};

// The product of lanes that use only their lower halves, which one cheap instruction gives.
// For int32, the second operand must not be negative.
template <class T> struct multiply_halves {
    template <class V> static UF_INLINE V apply(V a, V b) {
        if constexpr (bits<T> == 32) return mul_int16_by_uint15(a, b);
        else if constexpr (std::is_signed_v<T>) return mul_signed_low_halves(a, b);
        else return mul_low_halves(a, b);
    }
};

}  // namespace op
}  // namespace
