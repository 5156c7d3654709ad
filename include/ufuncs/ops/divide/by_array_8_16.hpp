// Floor division of 8- and 16-bit lanes, each by its own divisor, in float32; rules.hpp says why
// that is exact. No lane is x / 0 or MIN / -1.
#pragma once

#include "rules.hpp"

#ifdef UF_VECTORS

namespace {

// Each 32-bit word gives up one field at a time. A signed field moves to
// the top of the word, which scales dividend and divisor alike.
template <bool is_signed, class U, int offset> UF_INLINE Floats field_of(V32 word) {
    constexpr int top = 32 - bits<U>;
    if constexpr (is_signed && offset < top) word = word << (top - offset);
    if constexpr (!is_signed && offset > 0) word = word >> offset;
    const V32 field = V32::splat(u32(all_ones<U>) << (is_signed ? top : 0));
    return signed_to_floats(offset == (is_signed ? 0 : top) ? word : word & field);
}

template <bool is_signed, class U, int offset = 0> UF_INLINE V32 divide_fields(V32 a, V32 b) {
    constexpr bool last = offset + bits<U> == 32;
    const Floats ratio = field_of<is_signed, U, offset>(a) / field_of<is_signed, U, offset>(b);
    V32 q = is_signed ? floor_to_signed(ratio) : truncate_to_signed(ratio);
    if constexpr (is_signed && !last) q = q & V32::splat(all_ones<U>);
    if constexpr (offset > 0) q = q << offset;
    if constexpr (!last) q = q | divide_fields<is_signed, U, offset + bits<U>>(a, b);
    return q;
}

template <bool is_signed, class U> UF_INLINE Divided<Vec<U>> divide(Vec<U> a, Vec<U> b) {
    return with_remainder(a, b, as<U>(divide_fields<is_signed, U>(as<u32>(a), as<u32>(b))));
}

}  // namespace

#endif
