/* The CPU targets in this build, and which of them this machine can run. */
#ifndef UFUNCS_TARGETS_H
#define UFUNCS_TARGETS_H

#include "kernels.h"

#if defined(__x86_64__) || defined(_M_X64)
#define UF_X86_64 1
#elif defined(__aarch64__) || defined(_M_ARM64)
#define UF_ARM64 1
#endif

#if defined(UF_X86_64) && defined(_MSC_VER)
#include <intrin.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif
extern const uf_kernels uf_kernels_scalar, uf_kernels_avx2, uf_kernels_avx512, uf_kernels_neon;
#ifdef __cplusplus
}
#endif

typedef struct {
    const char *name;
    const uf_kernels *kernels;
    int supported; /* by the CPU and by the operating system, which must save its registers */
} uf_target;

enum { UF_MAX_TARGETS = 3 };

static inline void uf_set_target(uf_target *target, const char *name, const uf_kernels *kernels,
                                 int supported) {
    target->name = name;
    target->kernels = kernels;
    target->supported = supported;
}

#if defined(UF_X86_64) && defined(_MSC_VER)
static inline int uf_msvc_supports_avx2(void) {
    const int fma_osxsave_avx = 1 << 12 | 1 << 27 | 1 << 28;
    const int bmi1_avx2_bmi2 = 1 << 3 | 1 << 5 | 1 << 8; /* /arch:AVX2 may use all three */
    int highest[4], basic[4], extended[4];
    __cpuid(highest, 0);
    __cpuid(basic, 1);
    __cpuidex(extended, 7, 0);
    return highest[0] >= 7 && (basic[2] & fma_osxsave_avx) == fma_osxsave_avx &&
           (extended[1] & bmi1_avx2_bmi2) == bmi1_avx2_bmi2 && (_xgetbv(0) & 6) == 6;
}
#endif

/* Fills `targets`, slowest first, and returns their number. setup.py compiles the same list. */
static inline int uf_list_targets(uf_target *targets) {
    uf_target *next = targets;
    uf_set_target(next++, "scalar", &uf_kernels_scalar, 1);
#if defined(UF_X86_64) && defined(_MSC_VER)
    uf_set_target(next++, "avx2", &uf_kernels_avx2, uf_msvc_supports_avx2());
#elif defined(UF_X86_64)
    uf_set_target(next++, "avx2", &uf_kernels_avx2,
                  __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"));
    uf_set_target(next++, "avx512", &uf_kernels_avx512,
                  __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"));
#elif defined(UF_ARM64)
    uf_set_target(next++, "neon", &uf_kernels_neon, 1);
#endif
    return (int)(next - targets);
}

#endif
