// The vocabulary on 64-bit Arm NEON.
#pragma once

#include <arm_neon.h>

#include "scalar.hpp"

namespace {

constexpr ptrdiff_t vector_bytes = 16;

template <class U> struct Vec {
    uint8x16_t raw;

    static Vec splat(U value) {
        if constexpr (bits<U> == 8) return {vdupq_n_u8(value)};
        else if constexpr (bits<U> == 16) return {vreinterpretq_u8_u16(vdupq_n_u16(value))};
        else if constexpr (bits<U> == 32) return {vreinterpretq_u8_u32(vdupq_n_u32(value))};
        else return {vreinterpretq_u8_u64(vdupq_n_u64(value))};
    }
    static Vec load(const char *from) { return {vld1q_u8((const u8 *)from)}; }
    void store(char *to) const { vst1q_u8((u8 *)to, raw); }
};
using V8 = Vec<u8>;
using V16 = Vec<u16>;
using V32 = Vec<u32>;
using V64 = Vec<u64>;

// NEON has a type for each kind of lane. These views of one register cost nothing.
inline int8x16_t s(V8 a) { return vreinterpretq_s8_u8(a.raw); }
inline int16x8_t s(V16 a) { return vreinterpretq_s16_u8(a.raw); }
inline int32x4_t s(V32 a) { return vreinterpretq_s32_u8(a.raw); }
inline int64x2_t s(V64 a) { return vreinterpretq_s64_u8(a.raw); }
inline uint16x8_t u(V16 a) { return vreinterpretq_u16_u8(a.raw); }
inline uint32x4_t u(V32 a) { return vreinterpretq_u32_u8(a.raw); }
inline uint64x2_t u(V64 a) { return vreinterpretq_u64_u8(a.raw); }
inline V16 v16(uint16x8_t a) { return {vreinterpretq_u8_u16(a)}; }
inline V32 v32(uint32x4_t a) { return {vreinterpretq_u8_u32(a)}; }
inline V64 v64(uint64x2_t a) { return {vreinterpretq_u8_u64(a)}; }

inline void prefetch(const char *, ptrdiff_t) {}  // not measured on Arm

template <class To, class U> Vec<To> as(Vec<U> a) { return {a.raw}; }
template <class U> Vec<U> operator&(Vec<U> a, Vec<U> b) { return {vandq_u8(a.raw, b.raw)}; }
template <class U> Vec<U> operator|(Vec<U> a, Vec<U> b) { return {vorrq_u8(a.raw, b.raw)}; }
template <class U> Vec<U> operator^(Vec<U> a, Vec<U> b) { return {veorq_u8(a.raw, b.raw)}; }
template <class U> Vec<U> and_not(Vec<U> a, Vec<U> b) { return {vbicq_u8(a.raw, b.raw)}; }
template <class U> bool any(Vec<U> a) { return vmaxvq_u32(u(as<u32>(a))) != 0; }

inline V8 operator+(V8 a, V8 b) { return {vaddq_u8(a.raw, b.raw)}; }
inline V16 operator+(V16 a, V16 b) { return v16(vaddq_u16(u(a), u(b))); }
inline V32 operator+(V32 a, V32 b) { return v32(vaddq_u32(u(a), u(b))); }
inline V64 operator+(V64 a, V64 b) { return v64(vaddq_u64(u(a), u(b))); }
inline V8 operator-(V8 a, V8 b) { return {vsubq_u8(a.raw, b.raw)}; }
inline V16 operator-(V16 a, V16 b) { return v16(vsubq_u16(u(a), u(b))); }
inline V32 operator-(V32 a, V32 b) { return v32(vsubq_u32(u(a), u(b))); }
inline V64 operator-(V64 a, V64 b) { return v64(vsubq_u64(u(a), u(b))); }

inline V8 equal(V8 a, V8 b) { return {vceqq_u8(a.raw, b.raw)}; }
inline V16 equal(V16 a, V16 b) { return v16(vceqq_u16(u(a), u(b))); }
inline V32 equal(V32 a, V32 b) { return v32(vceqq_u32(u(a), u(b))); }
inline V64 equal(V64 a, V64 b) { return v64(vceqq_u64(u(a), u(b))); }
inline V8 less_signed(V8 a, V8 b) { return {vcltq_s8(s(a), s(b))}; }
inline V16 less_signed(V16 a, V16 b) { return v16(vcltq_s16(s(a), s(b))); }
inline V32 less_signed(V32 a, V32 b) { return v32(vcltq_s32(s(a), s(b))); }
inline V64 less_signed(V64 a, V64 b) { return v64(vcltq_s64(s(a), s(b))); }

inline V16 operator<<(V16 a, int n) { return v16(vshlq_u16(u(a), vdupq_n_s16(short(n)))); }
inline V32 operator<<(V32 a, int n) { return v32(vshlq_u32(u(a), vdupq_n_s32(n))); }
inline V64 operator<<(V64 a, int n) { return v64(vshlq_u64(u(a), vdupq_n_s64(n))); }
template <class U> Vec<U> operator>>(Vec<U> a, int n) { return a << -n; }

inline V8 operator*(V8 a, V8 b) { return {vmulq_u8(a.raw, b.raw)}; }
inline V16 operator*(V16 a, V16 b) { return v16(vmulq_u16(u(a), u(b))); }
inline V32 operator*(V32 a, V32 b) { return v32(vmulq_u32(u(a), u(b))); }
inline V16 mul_high(V16 a, V16 b) {
    const V32 low = v32(vmull_u16(vget_low_u16(u(a)), vget_low_u16(u(b))));
    return v16(vuzp2q_u16(u(as<u16>(low)), u(as<u16>(v32(vmull_high_u16(u(a), u(b)))))));
}
inline V32 mul_high(V32 a, V32 b) {
    const V64 low = v64(vmull_u32(vget_low_u32(u(a)), vget_low_u32(u(b))));
    return v32(vuzp2q_u32(u(as<u32>(low)), u(as<u32>(v64(vmull_high_u32(u(a), u(b)))))));
}
// Two scalar multiplies replace a dozen vector steps.
inline V64 mul_high(V64 a, V64 b) {
    const u64 first = mul_high(One<u64>{vgetq_lane_u64(u(a), 0)}, {vgetq_lane_u64(u(b), 0)}).raw;
    const u64 second = mul_high(One<u64>{vgetq_lane_u64(u(a), 1)}, {vgetq_lane_u64(u(b), 1)}).raw;
    return v64(vcombine_u64(vcreate_u64(first), vcreate_u64(second)));
}
inline V64 mul_low_halves(V64 a, V64 b) { return v64(vmull_u32(vmovn_u64(u(a)), vmovn_u64(u(b)))); }
inline V64 join_halves(V64 low, V64 high) {
    return v64(vbslq_u64(vdupq_n_u64(all_ones<u32>), u(low), u(high)));
}

struct Floats {
    float32x4_t raw;
};
inline Floats signed_to_floats(V32 a) { return {vcvtq_f32_s32(s(a))}; }
inline Floats operator/(Floats a, Floats b) { return {vdivq_f32(a.raw, b.raw)}; }
inline V32 truncate_to_signed(Floats a) { return {vreinterpretq_u8_s32(vcvtq_s32_f32(a.raw))}; }
inline V32 floor_to_signed(Floats a) { return {vreinterpretq_u8_s32(vcvtmq_s32_f32(a.raw))}; }

struct Doubles {
    float64x2_t raw;
    static Doubles splat(double value) { return {vdupq_n_f64(value)}; }
};
inline Doubles from_bits(V64 a) { return {vreinterpretq_f64_u8(a.raw)}; }
inline Doubles operator+(Doubles a, Doubles b) { return {vaddq_f64(a.raw, b.raw)}; }
inline Doubles operator-(Doubles a, Doubles b) { return {vsubq_f64(a.raw, b.raw)}; }
inline Doubles operator*(Doubles a, Doubles b) { return {vmulq_f64(a.raw, b.raw)}; }
inline Doubles operator/(Doubles a, Doubles b) { return {vdivq_f64(a.raw, b.raw)}; }
inline Doubles to_doubles(V64 a) { return {vcvtq_f64_u64(u(a))}; }
inline Doubles small_to_doubles(V64 a) { return {vcvtq_f64_s64(s(a))}; }
inline Doubles floor(Doubles a) { return {vrndmq_f64(a.raw)}; }
inline V64 floor_to_small(Doubles a) { return {vreinterpretq_u8_s64(vcvtmq_s64_f64(a.raw))}; }
inline V64 whole_to_small(Doubles a) { return floor_to_small(a); }

// result[i] = a[index[i]].
class Permutation {
    V8 index_;

public:
    Permutation() = default;
    explicit Permutation(V8 index) : index_(index) {}
    V8 operator()(V8 a) const { return {vqtbl1q_u8(a.raw, index_.raw)}; }
};

}  // namespace
