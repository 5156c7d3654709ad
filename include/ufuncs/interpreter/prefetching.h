/* When the interpreter asks the cache for its operands' next blocks. That depends on who made the
 * CPU, and not on its instructions. */
#ifndef UFUNCS_PREFETCHING_H
#define UFUNCS_PREFETCHING_H

#include "program.h"

#if defined(__x86_64__) || defined(_M_X64)
#include "../cpuid_x86.h"
static inline int uf_is_intel(void) { return uf_cpuid(0).b == 0x756E6547; /* "Genu" */ }
#else
static inline int uf_is_intel(void) { return 0; }
#endif

/* Fetching the lines that will be written gains on a Skylake-X and a Sapphire Rapids, whose shared
 * cache is slow, and loses on a Zen 4. */
static inline uf_prefetching uf_choose_prefetching(void) {
    const uf_prefetching intel = {2 << 20, 1}, others = {8 << 20, 0};
    return uf_is_intel() ? intel : others;
}

#endif
