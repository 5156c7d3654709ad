// Comparisons, which give masks, and the operations that choose by one.
#pragma once

#include "operation.hpp"

namespace {

// Of two zeros NumPy gives the second on x86, and on Arm takes -0.0 for the lesser.
#if defined(__aarch64__) || defined(_M_ARM64)
constexpr bool orders_zeros = true;
#else
constexpr bool orders_zeros = false;
#endif

// NumPy passes on a NaN from either side.
template <bool wants_less, class V> UF_INLINE V extreme_float(V a, V b) {
    if constexpr (orders_zeros) {
        using U = Bits<typename V::Lane>;
        const auto tie = wants_less ? as<U>(a) | as<U>(b) : as<U>(a) & as<U>(b);
        b = select(equal(a, b), as<typename V::Lane>(tie), b);
    }
#ifdef UF_PICKS_FLOATS
    return select(equal(a, a), wants_less ? first_if_less(a, b) : first_if_greater(a, b), a);
#else
    return select((wants_less ? less(a, b) : less(b, a)) | flipped(equal(a, a)), a, b);
#endif
}

namespace op {

template <class T> struct equal {
    template <class V> static UF_INLINE auto apply(V a, V b) { return verb::equal_(a, b); }
};

template <class T> struct not_equal {
    template <class V> static UF_INLINE auto apply(V a, V b) { return flipped(verb::equal_(a, b)); }
};

template <class T> struct less {
    template <class V> static UF_INLINE auto apply(V a, V b) { return is_less<T>(a, b); }
};

template <class T> struct less_equal {
    template <class V> static UF_INLINE auto apply(V a, V b) {
        if constexpr (is_float<T>) return verb::less_equal_(a, b);
        else return flipped(is_less<T>(b, a));
    }
};

template <class T> struct where {
    template <class V> static UF_INLINE V apply(V mask, V yes, V no) {
        return select(mask, yes, no);
    }
};

template <class T> struct minimum {
    template <class V> static UF_INLINE V apply(V a, V b) {
        if constexpr (is_float<T>) return extreme_float<true>(a, b);
        else if constexpr (std::is_signed_v<T>) return min_signed(a, b);
        else return min_unsigned(a, b);
    }
};

template <class T> struct maximum {
    template <class V> static UF_INLINE V apply(V a, V b) {
        if constexpr (is_float<T>) return extreme_float<false>(a, b);
        else if constexpr (std::is_signed_v<T>) return max_signed(a, b);
        else return max_unsigned(a, b);
    }
};

}  // namespace op
}  // namespace
