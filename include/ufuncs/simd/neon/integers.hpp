// The register and its integer verbs on 64-bit Arm NEON.
#pragma once

#include <arm_neon.h>

#include "../scalar/widths.hpp"

namespace {

constexpr ptrdiff_t vector_bytes = 16;
constexpr int narrowest_shift_each = 8;

template <class T> struct Vec {
    using Lane = T;
    uint8x16_t raw;

    static UF_INLINE Vec splat(T value) {
        if constexpr (std::is_same_v<T, float>) return {vreinterpretq_u8_f32(vdupq_n_f32(value))};
        else if constexpr (std::is_same_v<T, double>)
            return {vreinterpretq_u8_f64(vdupq_n_f64(value))};
        else if constexpr (bits<T> == 8) return {vdupq_n_u8(value)};
        else if constexpr (bits<T> == 16) return {vreinterpretq_u8_u16(vdupq_n_u16(value))};
        else if constexpr (bits<T> == 32) return {vreinterpretq_u8_u32(vdupq_n_u32(value))};
        else return {vreinterpretq_u8_u64(vdupq_n_u64(value))};
    }
    static UF_INLINE Vec load(const char *from) { return {vld1q_u8((const u8 *)from)}; }
    UF_INLINE void store(char *to) const { vst1q_u8((u8 *)to, raw); }
    UF_INLINE void stream(char *to) const { store(to); }
};
using V8 = Vec<u8>;
using V16 = Vec<u16>;
using V32 = Vec<u32>;
using V64 = Vec<u64>;

// NEON has a type for each kind of lane. These views of one register cost nothing.
UF_INLINE int8x16_t s(V8 a) { return vreinterpretq_s8_u8(a.raw); }
UF_INLINE int16x8_t s(V16 a) { return vreinterpretq_s16_u8(a.raw); }
UF_INLINE int32x4_t s(V32 a) { return vreinterpretq_s32_u8(a.raw); }
UF_INLINE int64x2_t s(V64 a) { return vreinterpretq_s64_u8(a.raw); }
UF_INLINE uint8x16_t u(V8 a) { return a.raw; }
UF_INLINE uint16x8_t u(V16 a) { return vreinterpretq_u16_u8(a.raw); }
UF_INLINE uint32x4_t u(V32 a) { return vreinterpretq_u32_u8(a.raw); }
UF_INLINE uint64x2_t u(V64 a) { return vreinterpretq_u64_u8(a.raw); }
UF_INLINE V8 v8(uint8x16_t a) { return {a}; }
UF_INLINE V16 v16(uint16x8_t a) { return {vreinterpretq_u8_u16(a)}; }
UF_INLINE V32 v32(uint32x4_t a) { return {vreinterpretq_u8_u32(a)}; }
UF_INLINE V64 v64(uint64x2_t a) { return {vreinterpretq_u8_u64(a)}; }
UF_INLINE V8 from_s8(int8x16_t a) { return {vreinterpretq_u8_s8(a)}; }
UF_INLINE V16 from_s16(int16x8_t a) { return {vreinterpretq_u8_s16(a)}; }
UF_INLINE V32 from_s32(int32x4_t a) { return {vreinterpretq_u8_s32(a)}; }
UF_INLINE V64 from_s64(int64x2_t a) { return {vreinterpretq_u8_s64(a)}; }

UF_INLINE void end_streaming() {}
UF_INLINE void prefetch(const char *, ptrdiff_t) {}  // not measured on Arm

template <class To, class T> UF_INLINE Vec<To> as(Vec<T> a) { return {a.raw}; }
template <class U> UF_INLINE Vec<U> operator&(Vec<U> a, Vec<U> b) {
    return {vandq_u8(a.raw, b.raw)};
}
template <class U> UF_INLINE Vec<U> operator|(Vec<U> a, Vec<U> b) {
    return {vorrq_u8(a.raw, b.raw)};
}
template <class U> UF_INLINE Vec<U> operator^(Vec<U> a, Vec<U> b) {
    return {veorq_u8(a.raw, b.raw)};
}
template <class U> UF_INLINE Vec<U> and_not(Vec<U> a, Vec<U> b) { return {vbicq_u8(a.raw, b.raw)}; }
template <class U> UF_INLINE bool any(Vec<U> a) { return vmaxvq_u32(u(as<u32>(a))) != 0; }
UF_INLINE u32 mask_bits(V64 mask) {
    return u32((vgetq_lane_u64(u(mask), 0) & 1) | (vgetq_lane_u64(u(mask), 1) & 2));
}
template <class T> UF_INLINE Vec<T> select(Vec<Bits<T>> mask, Vec<T> yes, Vec<T> no) {
    return {vbslq_u8(mask.raw, yes.raw, no.raw)};
}

UF_INLINE V8 operator+(V8 a, V8 b) { return v8(vaddq_u8(u(a), u(b))); }
UF_INLINE V16 operator+(V16 a, V16 b) { return v16(vaddq_u16(u(a), u(b))); }
UF_INLINE V32 operator+(V32 a, V32 b) { return v32(vaddq_u32(u(a), u(b))); }
UF_INLINE V64 operator+(V64 a, V64 b) { return v64(vaddq_u64(u(a), u(b))); }
UF_INLINE V8 operator-(V8 a, V8 b) { return v8(vsubq_u8(u(a), u(b))); }
UF_INLINE V16 operator-(V16 a, V16 b) { return v16(vsubq_u16(u(a), u(b))); }
UF_INLINE V32 operator-(V32 a, V32 b) { return v32(vsubq_u32(u(a), u(b))); }
UF_INLINE V64 operator-(V64 a, V64 b) { return v64(vsubq_u64(u(a), u(b))); }

UF_INLINE V8 equal(V8 a, V8 b) { return v8(vceqq_u8(u(a), u(b))); }
UF_INLINE V16 equal(V16 a, V16 b) { return v16(vceqq_u16(u(a), u(b))); }
UF_INLINE V32 equal(V32 a, V32 b) { return v32(vceqq_u32(u(a), u(b))); }
UF_INLINE V64 equal(V64 a, V64 b) { return v64(vceqq_u64(u(a), u(b))); }
UF_INLINE V8 less_signed(V8 a, V8 b) { return v8(vcltq_s8(s(a), s(b))); }
UF_INLINE V16 less_signed(V16 a, V16 b) { return v16(vcltq_s16(s(a), s(b))); }
UF_INLINE V32 less_signed(V32 a, V32 b) { return v32(vcltq_s32(s(a), s(b))); }
UF_INLINE V64 less_signed(V64 a, V64 b) { return v64(vcltq_s64(s(a), s(b))); }
UF_INLINE V8 less_unsigned(V8 a, V8 b) { return v8(vcltq_u8(u(a), u(b))); }
UF_INLINE V16 less_unsigned(V16 a, V16 b) { return v16(vcltq_u16(u(a), u(b))); }
UF_INLINE V32 less_unsigned(V32 a, V32 b) { return v32(vcltq_u32(u(a), u(b))); }
UF_INLINE V64 less_unsigned(V64 a, V64 b) { return v64(vcltq_u64(u(a), u(b))); }

UF_INLINE V8 min_signed(V8 a, V8 b) { return from_s8(vminq_s8(s(a), s(b))); }
UF_INLINE V16 min_signed(V16 a, V16 b) { return from_s16(vminq_s16(s(a), s(b))); }
UF_INLINE V32 min_signed(V32 a, V32 b) { return from_s32(vminq_s32(s(a), s(b))); }
UF_INLINE V8 max_signed(V8 a, V8 b) { return from_s8(vmaxq_s8(s(a), s(b))); }
UF_INLINE V16 max_signed(V16 a, V16 b) { return from_s16(vmaxq_s16(s(a), s(b))); }
UF_INLINE V32 max_signed(V32 a, V32 b) { return from_s32(vmaxq_s32(s(a), s(b))); }
UF_INLINE V8 min_unsigned(V8 a, V8 b) { return v8(vminq_u8(u(a), u(b))); }
UF_INLINE V16 min_unsigned(V16 a, V16 b) { return v16(vminq_u16(u(a), u(b))); }
UF_INLINE V32 min_unsigned(V32 a, V32 b) { return v32(vminq_u32(u(a), u(b))); }
UF_INLINE V8 max_unsigned(V8 a, V8 b) { return v8(vmaxq_u8(u(a), u(b))); }
UF_INLINE V16 max_unsigned(V16 a, V16 b) { return v16(vmaxq_u16(u(a), u(b))); }
UF_INLINE V32 max_unsigned(V32 a, V32 b) { return v32(vmaxq_u32(u(a), u(b))); }
UF_INLINE V8 abs_signed(V8 a) { return from_s8(vabsq_s8(s(a))); }
UF_INLINE V16 abs_signed(V16 a) { return from_s16(vabsq_s16(s(a))); }
UF_INLINE V32 abs_signed(V32 a) { return from_s32(vabsq_s32(s(a))); }
UF_INLINE V64 abs_signed(V64 a) { return from_s64(vabsq_s64(s(a))); }

// The one shift reads the low byte of each count as signed, and goes right if it is negative.
UF_INLINE V8 shift_by(V8 a, V8 counts) { return v8(vshlq_u8(u(a), s(counts))); }
UF_INLINE V16 shift_by(V16 a, V16 counts) { return v16(vshlq_u16(u(a), s(counts))); }
UF_INLINE V32 shift_by(V32 a, V32 counts) { return v32(vshlq_u32(u(a), s(counts))); }
UF_INLINE V64 shift_by(V64 a, V64 counts) { return v64(vshlq_u64(u(a), s(counts))); }
UF_INLINE V8 shift_signed_by(V8 a, V8 counts) { return from_s8(vshlq_s8(s(a), s(counts))); }
UF_INLINE V16 shift_signed_by(V16 a, V16 counts) { return from_s16(vshlq_s16(s(a), s(counts))); }
UF_INLINE V32 shift_signed_by(V32 a, V32 counts) { return from_s32(vshlq_s32(s(a), s(counts))); }
UF_INLINE V64 shift_signed_by(V64 a, V64 counts) { return from_s64(vshlq_s64(s(a), s(counts))); }

// Counts that fit that byte, and shift as the given ones do. There is no 64-bit minimum, but a
// saturating shift caps at 127.
template <class U> UF_INLINE Vec<U> capped(Vec<U> counts) {
    if constexpr (bits<U> == 64) return v64(vshrq_n_u64(vqshlq_n_u64(u(counts), 57), 57));
    else return min_unsigned(counts, Vec<U>::splat(bits<U>));
}

UF_INLINE V8 operator<<(V8 a, int n) { return shift_by(a, V8::splat(u8(n))); }
UF_INLINE V16 operator<<(V16 a, int n) { return shift_by(a, V16::splat(u16(n))); }
UF_INLINE V32 operator<<(V32 a, int n) { return shift_by(a, V32::splat(u32(n))); }
UF_INLINE V64 operator<<(V64 a, int n) { return shift_by(a, V64::splat(u64(n))); }
UF_INLINE V8 operator>>(V8 a, int n) { return shift_by(a, V8::splat(u8(-n))); }
UF_INLINE V16 operator>>(V16 a, int n) { return shift_by(a, V16::splat(u16(-n))); }
UF_INLINE V32 operator>>(V32 a, int n) { return shift_by(a, V32::splat(u32(-n))); }
UF_INLINE V64 operator>>(V64 a, int n) { return shift_by(a, V64::splat(u64(-n))); }
UF_INLINE V8 shift_right_signed(V8 a, int n) { return shift_signed_by(a, V8::splat(u8(-n))); }
UF_INLINE V16 shift_right_signed(V16 a, int n) { return shift_signed_by(a, V16::splat(u16(-n))); }
UF_INLINE V32 shift_right_signed(V32 a, int n) { return shift_signed_by(a, V32::splat(u32(-n))); }
UF_INLINE V64 shift_right_signed(V64 a, int n) { return shift_signed_by(a, V64::splat(u64(-n))); }

UF_INLINE V8 shift_left_each(V8 a, V8 n) { return shift_by(a, capped(n)); }
UF_INLINE V16 shift_left_each(V16 a, V16 n) { return shift_by(a, capped(n)); }
UF_INLINE V32 shift_left_each(V32 a, V32 n) { return shift_by(a, capped(n)); }
UF_INLINE V64 shift_left_each(V64 a, V64 n) { return shift_by(a, capped(n)); }
UF_INLINE V8 shift_right_each(V8 a, V8 n) { return shift_by(a, V8::splat(0) - capped(n)); }
UF_INLINE V16 shift_right_each(V16 a, V16 n) { return shift_by(a, V16::splat(0) - capped(n)); }
UF_INLINE V32 shift_right_each(V32 a, V32 n) { return shift_by(a, V32::splat(0) - capped(n)); }
UF_INLINE V64 shift_right_each(V64 a, V64 n) { return shift_by(a, V64::splat(0) - capped(n)); }
UF_INLINE V8 shift_right_signed_each(V8 a, V8 n) {
    return shift_signed_by(a, V8::splat(0) - capped(n));
}
UF_INLINE V16 shift_right_signed_each(V16 a, V16 n) {
    return shift_signed_by(a, V16::splat(0) - capped(n));
}
UF_INLINE V32 shift_right_signed_each(V32 a, V32 n) {
    return shift_signed_by(a, V32::splat(0) - capped(n));
}
UF_INLINE V64 shift_right_signed_each(V64 a, V64 n) {
    return shift_signed_by(a, V64::splat(0) - capped(n));
}

UF_INLINE V8 count_ones(V8 a) { return {vcntq_u8(a.raw)}; }
UF_INLINE V16 count_ones(V16 a) { return v16(vpaddlq_u8(u(count_ones(as<u8>(a))))); }
UF_INLINE V32 count_ones(V32 a) { return v32(vpaddlq_u16(u(count_ones(as<u16>(a))))); }
UF_INLINE V64 count_ones(V64 a) { return v64(vpaddlq_u32(u(count_ones(as<u32>(a))))); }
UF_INLINE V16 reverse_bytes(V16 a) { return {vrev16q_u8(a.raw)}; }
UF_INLINE V32 reverse_bytes(V32 a) { return {vrev32q_u8(a.raw)}; }
UF_INLINE V64 reverse_bytes(V64 a) { return {vrev64q_u8(a.raw)}; }

UF_INLINE V8 operator*(V8 a, V8 b) { return v8(vmulq_u8(u(a), u(b))); }
UF_INLINE V16 operator*(V16 a, V16 b) { return v16(vmulq_u16(u(a), u(b))); }
UF_INLINE V32 operator*(V32 a, V32 b) { return v32(vmulq_u32(u(a), u(b))); }
UF_INLINE V16 mul_high(V16 a, V16 b) {
    const V32 low = v32(vmull_u16(vget_low_u16(u(a)), vget_low_u16(u(b))));
    return v16(vuzp2q_u16(u(as<u16>(low)), u(as<u16>(v32(vmull_high_u16(u(a), u(b)))))));
}
UF_INLINE V32 mul_high(V32 a, V32 b) {
    const V64 low = v64(vmull_u32(vget_low_u32(u(a)), vget_low_u32(u(b))));
    return v32(vuzp2q_u32(u(as<u32>(low)), u(as<u32>(v64(vmull_high_u32(u(a), u(b)))))));
}
// Two scalar multiplies replace a dozen vector steps.
UF_INLINE V64 mul_high(V64 a, V64 b) {
    const u64 first = mul_high(One<u64>{vgetq_lane_u64(u(a), 0)}, {vgetq_lane_u64(u(b), 0)}).raw;
    const u64 second = mul_high(One<u64>{vgetq_lane_u64(u(a), 1)}, {vgetq_lane_u64(u(b), 1)}).raw;
    return v64(vcombine_u64(vcreate_u64(first), vcreate_u64(second)));
}
UF_INLINE V64 mul_low_halves(V64 a, V64 b) {
    return v64(vmull_u32(vmovn_u64(u(a)), vmovn_u64(u(b))));
}
UF_INLINE V64 mul_signed_low_halves(V64 a, V64 b) {
    return from_s64(vmull_s32(vmovn_s64(s(a)), vmovn_s64(s(b))));
}

}  // namespace
