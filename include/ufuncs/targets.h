/* The CPU targets in this build, and which of them this machine can run. */
#ifndef UFUNCS_TARGETS_H
#define UFUNCS_TARGETS_H

#include "kernels.h"

#if defined(__x86_64__) || defined(_M_X64)
#define UF_X86_64 1
#elif defined(__aarch64__) || defined(_M_ARM64)
#define UF_ARM64 1
#endif

/* The kernels are compiled with UF_TARGET_<name> defined, and UF_OWN(uf_kernels) is then that
 * target's table. A macOS build asks for every target, whichever architectures it is for. */
#if defined(UF_TARGET_scalar)
#define UF_OWN(name) name##_scalar
#elif defined(UF_TARGET_avx2) && defined(UF_X86_64)
#define UF_OWN(name) name##_avx2
#elif defined(UF_TARGET_avx512) && defined(UF_X86_64)
#define UF_OWN(name) name##_avx512
#elif defined(UF_TARGET_avx512vbmi) && defined(UF_X86_64)
#define UF_OWN(name) name##_avx512vbmi
#elif defined(UF_TARGET_neon) && defined(UF_ARM64)
#define UF_OWN(name) name##_neon
#endif

/* The target that takes rows of less than one of this one's registers. */
#if defined(UF_TARGET_avx512) || defined(UF_TARGET_avx512vbmi)
#define UF_NARROWER_TABLE uf_kernels_avx2
#endif

#ifdef UF_X86_64
#include "cpuid_x86.h"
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
    int (*is_supported)(void); /* by the CPU and the operating system */
} uf_target;

static inline int uf_always(void) { return 1; }

/* For the targets that have streaming stores. On a Zen 4 they gain for `&`, but not for copies. */
static inline int uf_streamed_copies_pay(void) {
#ifdef UF_X86_64
    return !uf_is_zen_3_or_4();
#else
    return 1;
#endif
}

/* Slowest first. The build defines UF_WITH_<name> for each target that it links. */
static const uf_target uf_targets[] = {
    {"scalar", &uf_kernels_scalar, uf_always},
#if defined(UF_WITH_avx2) && defined(UF_X86_64)
    {"avx2", &uf_kernels_avx2, uf_has_avx2},
#endif
#if defined(UF_WITH_avx512) && defined(UF_X86_64)
    {"avx512", &uf_kernels_avx512, uf_has_avx512},
#endif
#if defined(UF_WITH_avx512vbmi) && defined(UF_X86_64)
    {"avx512vbmi", &uf_kernels_avx512vbmi, uf_has_avx512vbmi},
#endif
#if defined(UF_WITH_neon) && defined(UF_ARM64)
    {"neon", &uf_kernels_neon, uf_always},
#endif
};
enum { UF_TARGET_COUNT = sizeof(uf_targets) / sizeof(uf_targets[0]) };

#endif
