// Floating point on one lane. `+`, `-`, `*` and `equal` are shared with the integers.
#pragma once

#include <math.h>

#if defined(__x86_64__) || defined(_M_X64)
#define UF_SCALAR_SSE2 1
#include <emmintrin.h>
#elif defined(__aarch64__) || defined(_M_ARM64)
#define UF_SCALAR_ARM64 1
#include <arm_neon.h>
#endif

#include "integers.hpp"

namespace {

UF_INLINE One<float> operator/(One<float> a, One<float> b) { return {a.raw / b.raw}; }
UF_INLINE One<double> operator/(One<double> a, One<double> b) { return {a.raw / b.raw}; }

// Without SSE4.1, GCC's inline code hands a signalling NaN back as it came, and may give -0 for 0
// when rounding downwards. A rounded value always has its operand's sign.
template <class F> UF_INLINE One<F> mend_rounding(F rounded, [[maybe_unused]] One<F> operand) {
#if defined(UF_SCALAR_SSE2) && !defined(__SSE4_1__)
    const One<F> quiet = {rounded == rounded ? rounded : rounded + 0};
    return select(One<Bits<F>>{sign_bit<F>}, operand, quiet);
#else
    return {rounded};
#endif
}

UF_INLINE One<float> floor(One<float> a) { return mend_rounding(::floorf(a.raw), a); }
UF_INLINE One<double> floor(One<double> a) { return mend_rounding(::floor(a.raw), a); }
UF_INLINE One<float> ceil(One<float> a) { return mend_rounding(::ceilf(a.raw), a); }
UF_INLINE One<double> ceil(One<double> a) { return mend_rounding(::ceil(a.raw), a); }
UF_INLINE One<float> trunc(One<float> a) { return mend_rounding(::truncf(a.raw), a); }
UF_INLINE One<double> trunc(One<double> a) { return mend_rounding(::trunc(a.raw), a); }
// GCC's inline `rint` for SSE2 is right only when rounding to nearest.
UF_INLINE One<float> rint(One<float> a) { return {::nearbyintf(a.raw)}; }
UF_INLINE One<double> rint(One<double> a) { return {::nearbyint(a.raw)}; }

// Compilers turn even `isless` into an instruction that signals on NaN, above all when they
// vectorise. So a pair with a NaN becomes two zeros first, by a mask that they cannot see through.
template <class F> UF_INLINE One<Bits<F>> zero_if_unordered(One<F> &a, One<F> &b) {
    static_assert(std::is_floating_point_v<F>);
    One<Bits<F>> ordered = equal(a, a) & equal(b, b);
    UF_HIDE_VALUE(ordered.raw);
    a = as<F>(as<Bits<F>>(a) & ordered);
    b = as<F>(as<Bits<F>>(b) & ordered);
    return ordered;
}
template <class F> UF_INLINE One<Bits<F>> less(One<F> a, One<F> b) {
    zero_if_unordered(a, b);
    return mask_if<Bits<F>>(a.raw < b.raw);
}
template <class F> UF_INLINE One<Bits<F>> less_equal(One<F> a, One<F> b) {
    const One<Bits<F>> ordered = zero_if_unordered(a, b);
    return ordered & mask_if<Bits<F>>(a.raw <= b.raw);
}

// For vectors too, unless their target has an instruction.
template <class R> UF_INLINE R first_if_less(R a, R b) { return select(less(a, b), a, b); }
template <class R> UF_INLINE R first_if_greater(R a, R b) { return select(less(b, a), a, b); }

// The instructions are named: C's `sqrt` brings a call to set errno, and a cast is undefined out of
// range.
#if defined(UF_SCALAR_SSE2)

UF_INLINE One<float> sqrt(One<float> a) { return {_mm_cvtss_f32(_mm_sqrt_ss(_mm_set_ss(a.raw)))}; }
UF_INLINE One<double> sqrt(One<double> a) {
    const __m128d x = _mm_set_sd(a.raw);
    return {_mm_cvtsd_f64(_mm_sqrt_sd(x, x))};
}
UF_INLINE One<u32> truncate_to_signed(One<float> a) {
    return {u32(_mm_cvttss_si32(_mm_set_ss(a.raw)))};
}
UF_INLINE One<u64> truncate_to_signed(One<double> a) {
    return {u64(_mm_cvttsd_si64(_mm_set_sd(a.raw)))};
}
UF_INLINE One<u32> narrow_to_int32(One<double> a) {
    return {u32(_mm_cvttsd_si32(_mm_set_sd(a.raw)))};
}

#elif defined(UF_SCALAR_ARM64)

UF_INLINE One<float> sqrt(One<float> a) { return {vget_lane_f32(vsqrt_f32(vdup_n_f32(a.raw)), 0)}; }
UF_INLINE One<double> sqrt(One<double> a) {
    return {vget_lane_f64(vsqrt_f64(vdup_n_f64(a.raw)), 0)};
}
UF_INLINE One<u32> truncate_to_signed(One<float> a) { return {u32(vcvts_s32_f32(a.raw))}; }
UF_INLINE One<u64> truncate_to_signed(One<double> a) { return {u64(vcvtd_s64_f64(a.raw))}; }
// No intrinsic names this one. With 32 fraction bits, an int64 overflows just where an int32 does.
UF_INLINE One<u32> narrow_to_int32(One<double> a) {
    return {u32(u64(vcvtd_n_s64_f64(trunc(a).raw, 32)) >> 32)};
}

#else

// A volatile operand leaves the compiler nothing to do but run the instruction.
template <class Signed, class F> UF_INLINE One<Bits<Signed>> cast_at_run_time(One<F> a) {
    const volatile F value = a.raw;
    return {Bits<Signed>(Signed(value))};
}
UF_INLINE One<float> sqrt(One<float> a) { return {::sqrtf(a.raw)}; }
UF_INLINE One<double> sqrt(One<double> a) { return {::sqrt(a.raw)}; }
UF_INLINE One<u32> truncate_to_signed(One<float> a) { return cast_at_run_time<std::int32_t>(a); }
UF_INLINE One<u64> truncate_to_signed(One<double> a) { return cast_at_run_time<std::int64_t>(a); }
UF_INLINE One<u32> narrow_to_int32(One<double> a) { return cast_at_run_time<std::int32_t>(a); }

#endif

UF_INLINE One<float> signed_to_floats(One<u32> a) { return {float(signed_value(a))}; }
UF_INLINE One<double> signed_to_doubles(One<u64> a) { return {double(signed_value(a))}; }
UF_INLINE One<double> int52_to_doubles(One<u64> a) { return signed_to_doubles(a); }
// Where x86 lacks the instruction, Clang uses a sum that gives -0 for 0 when rounding downwards.
UF_INLINE One<double> to_doubles(One<u64> a) {
    One<u64> result = as<u64>(One<double>{double(a.raw)});
    UF_HIDE_VALUE(result.raw);
    return as<double>(and_not(result, One<u64>{sign_bit<u64>}));
}

UF_INLINE One<u32> floor_to_signed(One<float> a) { return truncate_to_signed(floor(a)); }
UF_INLINE One<u64> floor_to_int52(One<double> a) { return truncate_to_signed(floor(a)); }
UF_INLINE One<u64> whole_to_int52(One<double> a) { return truncate_to_signed(a); }

UF_INLINE One<double> from_bits(One<u64> a) { return as<double>(a); }
UF_INLINE One<u64> to_bits(One<double> a) { return as<u64>(a); }

}  // namespace
