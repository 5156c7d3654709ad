// Floating point on NEON.
#pragma once

#include "integers.hpp"
#include "../derived.hpp"

namespace {

// Views of one register, which cost nothing.
UF_INLINE float32x4_t fp(Floats a) { return vreinterpretq_f32_u8(a.raw); }
UF_INLINE float64x2_t fp(Doubles a) { return vreinterpretq_f64_u8(a.raw); }
UF_INLINE Floats from_f32(float32x4_t a) { return {vreinterpretq_u8_f32(a)}; }
UF_INLINE Doubles from_f64(float64x2_t a) { return {vreinterpretq_u8_f64(a)}; }

UF_INLINE Floats operator+(Floats a, Floats b) { return from_f32(vaddq_f32(fp(a), fp(b))); }
UF_INLINE Floats operator-(Floats a, Floats b) { return from_f32(vsubq_f32(fp(a), fp(b))); }
UF_INLINE Floats operator*(Floats a, Floats b) { return from_f32(vmulq_f32(fp(a), fp(b))); }
UF_INLINE Floats operator/(Floats a, Floats b) { return from_f32(vdivq_f32(fp(a), fp(b))); }
UF_INLINE Floats sqrt(Floats a) { return from_f32(vsqrtq_f32(fp(a))); }
UF_INLINE Floats floor(Floats a) { return from_f32(vrndmq_f32(fp(a))); }
UF_INLINE Floats ceil(Floats a) { return from_f32(vrndpq_f32(fp(a))); }
UF_INLINE Floats trunc(Floats a) { return from_f32(vrndq_f32(fp(a))); }
UF_INLINE Floats rint(Floats a) { return from_f32(vrndiq_f32(fp(a))); }

UF_INLINE Floats subtract_product(Floats a, Floats b, Floats c) {
    return from_f32(vfmsq_f32(fp(a), fp(b), fp(c)));
}
UF_INLINE Doubles subtract_product(Doubles a, Doubles b, Doubles c) {
    return from_f64(vfmsq_f64(fp(a), fp(b), fp(c)));
}
UF_INLINE Doubles add_product(Doubles a, Doubles b, Doubles c) {
    return from_f64(vfmaq_f64(fp(a), fp(b), fp(c)));
}

UF_INLINE Doubles operator+(Doubles a, Doubles b) { return from_f64(vaddq_f64(fp(a), fp(b))); }
UF_INLINE Doubles operator-(Doubles a, Doubles b) { return from_f64(vsubq_f64(fp(a), fp(b))); }
UF_INLINE Doubles operator*(Doubles a, Doubles b) { return from_f64(vmulq_f64(fp(a), fp(b))); }
UF_INLINE Doubles operator/(Doubles a, Doubles b) { return from_f64(vdivq_f64(fp(a), fp(b))); }
UF_INLINE Doubles sqrt(Doubles a) { return from_f64(vsqrtq_f64(fp(a))); }
UF_INLINE Doubles floor(Doubles a) { return from_f64(vrndmq_f64(fp(a))); }
UF_INLINE Doubles ceil(Doubles a) { return from_f64(vrndpq_f64(fp(a))); }
UF_INLINE Doubles trunc(Doubles a) { return from_f64(vrndq_f64(fp(a))); }
UF_INLINE Doubles rint(Doubles a) { return from_f64(vrndiq_f64(fp(a))); }

UF_INLINE V32 equal(Floats a, Floats b) { return v32(vceqq_f32(fp(a), fp(b))); }
UF_INLINE V64 equal(Doubles a, Doubles b) { return v64(vceqq_f64(fp(a), fp(b))); }

// NEON's ordering comparisons signal on any NaN. Its minimum passes a NaN on quietly, and a NaN
// equals nothing.
UF_INLINE V32 less_equal(Floats a, Floats b) { return equal(a, from_f32(vminq_f32(fp(a), fp(b)))); }
UF_INLINE V64 less_equal(Doubles a, Doubles b) {
    return equal(a, from_f64(vminq_f64(fp(a), fp(b))));
}
UF_INLINE V32 less(Floats a, Floats b) { return and_not(less_equal(a, b), equal(a, b)); }
UF_INLINE V64 less(Doubles a, Doubles b) { return and_not(less_equal(a, b), equal(a, b)); }

UF_INLINE Floats signed_to_floats(V32 a) { return from_f32(vcvtq_f32_s32(s(a))); }
UF_INLINE V32 truncate_to_signed(Floats a) { return from_s32(vcvtq_s32_f32(fp(a))); }
UF_INLINE V32 floor_to_signed(Floats a) { return from_s32(vcvtmq_s32_f32(fp(a))); }

UF_INLINE Doubles to_doubles(V64 a) { return from_f64(vcvtq_f64_u64(u(a))); }
UF_INLINE Doubles signed_to_doubles(V64 a) { return from_f64(vcvtq_f64_s64(s(a))); }
UF_INLINE Doubles int52_to_doubles(V64 a) { return signed_to_doubles(a); }
UF_INLINE V64 truncate_to_signed(Doubles a) { return from_s64(vcvtq_s64_f64(fp(a))); }
UF_INLINE V64 floor_to_int52(Doubles a) { return from_s64(vcvtmq_s64_f64(fp(a))); }
UF_INLINE V64 whole_to_int52(Doubles a) { return floor_to_int52(a); }

}  // namespace
