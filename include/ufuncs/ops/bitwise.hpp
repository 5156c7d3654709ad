// Operations on bits.
#pragma once

#include "operation.hpp"

namespace {

// A constant count is under the width. Where a count for each lane is as cheap it is used, since
// x86 takes two instructions to shift by one count that is held in a register.
template <class V> constexpr bool shifts_each = bits<typename V::Lane> >= narrowest_shift_each;

template <class V> UF_INLINE V shifted_left(V a, Constant<V> count) {
    if constexpr (shifts_each<V>) return shift_left_each(a, V(count));
    else return a << int(count.value());
}

template <class T, class V> UF_INLINE V shifted_right(V a, V counts) {
    if constexpr (std::is_signed_v<T>) return shift_right_signed_each(a, counts);
    else return shift_right_each(a, counts);
}

template <class T, class V> UF_INLINE V shifted_right(V a, Constant<V> count) {
    if constexpr (shifts_each<V>) return shifted_right<T, V>(a, V(count));
    else if constexpr (std::is_signed_v<T>) return shift_right_signed(a, int(count.value()));
    else return a >> int(count.value());
}

namespace op {

template <class T> struct bitwise_and {
    template <class V> static UF_INLINE V apply(V a, V b) { return a & b; }
};

template <class T> struct bitwise_or {
    template <class V> static UF_INLINE V apply(V a, V b) { return a | b; }
};

template <class T> struct bitwise_xor {
    template <class V> static UF_INLINE V apply(V a, V b) { return a ^ b; }
};

template <class T> struct invert {
    template <class V> static UF_INLINE V apply(V a) { return flipped(a); }
};

// As in NumPy, a count that is negative, or the width or more, shifts every bit out.
template <class T> struct left_shift {
    template <class V> static UF_INLINE V apply(V a, V b) { return shift_left_each(a, b); }
    template <class V> static UF_INLINE V apply(V a, Constant<V> b) { return shifted_left(a, b); }
};

template <class T> struct right_shift {
    template <class V> static UF_INLINE V apply(V a, V b) { return shifted_right<T, V>(a, b); }
    template <class V> static UF_INLINE V apply(V a, Constant<V> b) {
        return shifted_right<T, V>(a, b);
    }
};

template <class T> struct count_ones {
    template <class V> static UF_INLINE V apply(V a) { return verb::count_ones_(a); }
};

template <class T> struct byteswap {
    template <class V> static UF_INLINE V apply(V a) { return reverse_bytes(a); }
};

}  // namespace op
}  // namespace
