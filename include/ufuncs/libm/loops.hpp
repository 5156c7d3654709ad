// The loop of each function. With no vectors, or another C library, it only calls the originals.
#pragma once

#include "originals.hpp"

#if defined(UF_VECTORS) && defined(__GLIBC__)
#define UF_ESTIMATES_LIBM 1
#include "block.hpp"
#include "pow.hpp"
#include "sin_cos.hpp"
#endif

namespace {
namespace libm {

#ifdef UF_ESTIMATES_LIBM

inline bool try_sin(const Block &block) { return try_kernel<1, 1>(Sin(), block); }
inline bool try_cos(const Block &block) { return try_kernel<1, 1>(Cos(), block); }
inline bool try_sin_cos(const Block &block) { return try_kernel<1, 2>(SinCos(), block); }
inline bool try_exp(const Block &block) { return try_kernel<1, 1>(Exp(), block); }
inline bool try_exp2(const Block &block) { return try_kernel<1, 1>(Exp2(), block); }
inline bool try_log(const Block &block) { return try_kernel<1, 1>(Log(), block); }
inline bool try_log2(const Block &block) { return try_kernel<1, 1>(Log2(), block); }

// The exponent if it is one value, and else a NaN.
inline double only_exponent(const Block &block) {
    return block.strides[1] ? __builtin_nan("") : One<double>::load(block.inputs[1]).raw;
}

inline bool try_pow(const Block &block) {
    const double y = only_exponent(block), size = __builtin_fabs(y);
    // These comparisons do not raise "invalid" for a NaN.
    if (__builtin_isgreaterequal(size, 2.) && __builtin_islessequal(size, WholePow::largest) &&
        y == __builtin_trunc(y))
        return try_kernel<1, 1>(WholePow(int(y)), block);
    return try_kernel<2, 1>(Pow(), block);
}

// For these exponents NumPy may not call pow, but take a square root or the like.
inline bool try_power(const Block &block) {
    const double y = only_exponent(block);
    return y != -1 && y != 0 && y != 0.5 && y != 1 && y != 2 && try_pow(block);
}

#define UF_LIBM_TRIAL(name) try_##name
#else
inline bool try_nothing(const Block &) { return false; }
#define UF_LIBM_TRIAL(name) try_nothing
#endif

#define UF_DEFINE_LIBM_LOOP(name, nin, nout) \
    constexpr uf_libm_loop name##_loop = in_blocks<UF_LIBM_##name, UF_LIBM_TRIAL(name)>;
UF_LIBM_FUNCTIONS(UF_DEFINE_LIBM_LOOP)

}  // namespace libm
}  // namespace
