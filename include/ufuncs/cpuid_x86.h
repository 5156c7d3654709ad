/* Which targets an x86-64 machine can run. It asks the CPU itself, since the compilers' own tests
 * differ, and some always say no when linked without their run-time library. */
#ifndef UFUNCS_CPUID_X86_H
#define UFUNCS_CPUID_X86_H

#ifdef _MSC_VER
#include <intrin.h>
#endif
#ifdef __APPLE__
#include <stdio.h>
#include <sys/sysctl.h>
#endif

typedef struct {
    unsigned a, b, c, d;
} uf_registers;

static inline uf_registers uf_cpuid(int leaf) {
#ifdef _MSC_VER
    int words[4];
    __cpuidex(words, leaf, 0);
    const uf_registers r = {(unsigned)words[0], (unsigned)words[1], (unsigned)words[2],
                            (unsigned)words[3]};
#else
    uf_registers r;
    __asm__("cpuid" : "=a"(r.a), "=b"(r.b), "=c"(r.c), "=d"(r.d) : "a"(leaf), "c"(0));
#endif
    return r;
}

/* A bit for each kind of register that the operating system saves. It faults without OSXSAVE. */
static inline unsigned uf_saved_registers(void) {
#ifdef _MSC_VER
    return (unsigned)_xgetbv(0);
#else
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
#endif
}

static inline int uf_has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

static inline int uf_has_avx2(void) {
    const unsigned fma_osxsave_avx = 1u << 12 | 1u << 27 | 1u << 28, xmm_ymm = 0x06;
    const unsigned bmi1_avx2_bmi2 = 1u << 3 | 1u << 5 | 1u << 8; /* MSVC may use all three */
    return uf_cpuid(0).a >= 7 && uf_has_all(uf_cpuid(1).c, fma_osxsave_avx) &&
           uf_has_all(uf_cpuid(7).b, bmi1_avx2_bmi2) && uf_has_all(uf_saved_registers(), xmm_ymm);
}

static inline int uf_saves_avx512(void) {
#ifdef __APPLE__
    /* macOS turns these registers on only when a thread first uses them, so it must be asked.
     * Before Darwin 21.3, which is macOS 12.2, a signal could spoil the mask registers. */
    char release[64] = "";
    int enabled = 0, major = 0, minor = 0;
    size_t release_size = sizeof(release) - 1, enabled_size = sizeof(enabled);
    return sysctlbyname("hw.optional.avx512f", &enabled, &enabled_size, NULL, 0) == 0 && enabled &&
           sysctlbyname("kern.osrelease", release, &release_size, NULL, 0) == 0 &&
           sscanf(release, "%d.%d", &major, &minor) == 2 && 100 * major + minor >= 2103;
#else
    const unsigned masks_zmm = 0xE0;
    return uf_has_all(uf_saved_registers(), masks_zmm);
#endif
}

static inline int uf_has_avx512(void) {
    const unsigned f_dq_bw_vl = 1u << 16 | 1u << 17 | 1u << 30 | 1u << 31;
    return uf_has_avx2() && uf_has_all(uf_cpuid(7).b, f_dq_bw_vl) && uf_saves_avx512();
}

static inline int uf_has_avx512vbmi(void) {
    const unsigned vbmi = 1u << 1;
    return uf_has_avx512() && uf_has_all(uf_cpuid(7).c, vbmi);
}

/* AMD's family 0x19, which is written as 0xF plus 0xA. */
static inline int uf_is_zen_3_or_4(void) {
    const unsigned auth_of_authentic_amd = 0x68747541, family_bits = 0x0FF00F00;
    return uf_cpuid(0).b == auth_of_authentic_amd && (uf_cpuid(1).a & family_bits) == 0x00A00F00;
}

#endif
