// Conversions between integers and floats of one width. T is the operand's type.
#pragma once

#include "operation.hpp"

namespace {
namespace op {

template <class T> struct to_float {
    template <class V> static UF_INLINE auto apply(V a) {
        if constexpr (bits<T> == 32) return signed_to_floats(a);
        else if constexpr (std::is_signed_v<T>) return signed_to_doubles(a);
        else return to_doubles(a);
    }
};

// NumPy leaves a NaN or a value out of range to the CPU's conversion, and so does this.
template <class T> struct to_signed {
    template <class V> static UF_INLINE auto apply(V a) { return truncate_to_signed(a); }
};

}  // namespace op
}  // namespace
