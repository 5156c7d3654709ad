// Changes of width on NEON.
#pragma once

#include "floats.hpp"

namespace {

// The lanes of the low half of `a`, each extended until it is a To.
template <class To, bool is_signed, class U> UF_INLINE Vec<To> extend_low(Vec<U> a) {
    if constexpr (bits<U> == bits<To>) return a;
    else if constexpr (bits<U> == 8)
        return extend_low<To, is_signed>(is_signed ? from_s16(vmovl_s8(vget_low_s8(s(a))))
                                                   : v16(vmovl_u8(vget_low_u8(u(a)))));
    else if constexpr (bits<U> == 16)
        return extend_low<To, is_signed>(is_signed ? from_s32(vmovl_s16(vget_low_s16(s(a))))
                                                   : v32(vmovl_u16(vget_low_u16(u(a)))));
    else
        return extend_low<To, is_signed>(is_signed ? from_s64(vmovl_s32(vget_low_s32(s(a))))
                                                   : v64(vmovl_u32(vget_low_u32(u(a)))));
}

template <class R, class From>
UF_INLINE std::enable_if_t<!is_one<R>, R> load_widened(const char *from) {
    using To = typename R::Lane;
    static_assert(widens_to<From, To> && sizeof(R) == vector_bytes);
    using Part = typename UnsignedOfSize<vector_bytes / sizeof(To) * sizeof(From)>::Type;
    const Vec<From> x = as<From>(Vec<Part>::splat(One<Part>::load(from).raw));
    if constexpr (std::is_same_v<From, float>) return from_f64(vcvt_f64_f32(vget_low_f32(fp(x))));
    else return extend_low<To, std::is_signed_v<From>>(as<Bits<From>>(x));
}

UF_INLINE V8 narrow(V16 low, V16 high) { return v8(vuzp1q_u8(u(as<u8>(low)), u(as<u8>(high)))); }
UF_INLINE V16 narrow(V32 low, V32 high) {
    return v16(vuzp1q_u16(u(as<u16>(low)), u(as<u16>(high))));
}
UF_INLINE V32 narrow(V64 low, V64 high) {
    return v32(vuzp1q_u32(u(as<u32>(low)), u(as<u32>(high))));
}

UF_INLINE Floats narrow(Doubles low, Doubles high) {
    return from_f32(vcvt_high_f32_f64(vcvt_f32_f64(fp(low)), fp(high)));
}
// Vectors lack this conversion. With 32 fraction bits an int64 saturates, and raises "invalid",
// just where an int32 does, and a whole number ends up in the high half.
UF_INLINE V32 narrow_to_int32(Doubles low, Doubles high) {
    const V64 first = from_s64(vcvtq_n_s64_f64(fp(trunc(low)), 32));
    const V64 second = from_s64(vcvtq_n_s64_f64(fp(trunc(high)), 32));
    return v32(vuzp2q_u32(u(as<u32>(first)), u(as<u32>(second))));
}

}  // namespace
