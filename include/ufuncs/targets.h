/* The CPU targets in this build, and which of them this machine can run. */
#ifndef UFUNCS_TARGETS_H
#define UFUNCS_TARGETS_H

#include "kernels.h"

#if defined(__x86_64__) || defined(_M_X64)
#define UF_X86_64 1
#elif defined(__aarch64__) || defined(_M_ARM64)
#define UF_ARM64 1
#endif

/* The kernels are compiled with UF_TARGET_<name> defined, and UF_TABLE and UF_MACHINE naming what
 * they export. A macOS build asks for every target, whichever architectures it is for. */
#if defined(UF_TARGET_scalar) || (defined(UF_TARGET_neon) ? defined(UF_ARM64) : defined(UF_X86_64))
#define UF_BUILDS_TARGET 1
#endif

/* The target that takes rows of less than one of this one's registers. */
#if defined(UF_TARGET_avx512) || defined(UF_TARGET_avx512vbmi)
#define UF_NARROWER_TABLE uf_kernels_avx2
#endif

/* VBMI would give the interpreter too little to be worth a copy of it. */
#ifdef UF_TARGET_avx512vbmi
#undef UF_MACHINE
#define UF_MACHINE uf_machine_avx512
#endif

#if defined(UF_X86_64) && defined(_MSC_VER)
#include <intrin.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif
extern const uf_machine uf_single_machine;
extern const uf_kernels uf_kernels_scalar, uf_kernels_avx2, uf_kernels_avx512,
    uf_kernels_avx512vbmi, uf_kernels_neon;
#ifdef __cplusplus
}
#endif

typedef struct {
    const char *name;
    const uf_kernels *kernels;
    int (*is_supported)(
        void); /* by the CPU and by the operating system, which must save its registers */
} uf_target;

static inline int uf_always(void) { return 1; }

#if defined(UF_X86_64) && defined(_MSC_VER)
static inline int uf_has_avx2(void) {
    const int fma_osxsave_avx = 1 << 12 | 1 << 27 | 1 << 28;
    const int bmi1_avx2_bmi2 = 1 << 3 | 1 << 5 | 1 << 8; /* /arch:AVX2 may use all three */
    int highest[4], basic[4], extended[4];
    __cpuid(highest, 0);
    __cpuid(basic, 1);
    __cpuidex(extended, 7, 0);
    return highest[0] >= 7 && (basic[2] & fma_osxsave_avx) == fma_osxsave_avx &&
           (extended[1] & bmi1_avx2_bmi2) == bmi1_avx2_bmi2 && (_xgetbv(0) & 6) == 6;
}
#elif defined(UF_X86_64)
static inline int uf_has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __builtin_cpu_supports("bmi2");
}
static inline int uf_has_avx512(void) {
    return uf_has_avx2() && __builtin_cpu_supports("avx512f") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vl");
}
static inline int uf_has_avx512vbmi(void) {
    return uf_has_avx512() && __builtin_cpu_supports("avx512vbmi");
}
#endif

/* Slowest first. setup.py compiles the same list; a target missing there fails to link. */
static const uf_target uf_targets[] = {
    {"scalar", &uf_kernels_scalar, uf_always},
#if defined(UF_X86_64)
    {"avx2", &uf_kernels_avx2, uf_has_avx2},
#ifndef _MSC_VER
    {"avx512", &uf_kernels_avx512, uf_has_avx512},
    {"avx512vbmi", &uf_kernels_avx512vbmi, uf_has_avx512vbmi},
#endif
#elif defined(UF_ARM64)
    {"neon", &uf_kernels_neon, uf_always},
#endif
};
enum { UF_TARGET_COUNT = sizeof(uf_targets) / sizeof(uf_targets[0]) };

#endif
