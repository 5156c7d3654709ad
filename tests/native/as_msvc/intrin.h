// Makes GCC take the branches that only MSVC takes. It is included ahead of each source, and stands
// in for MSVC's header of this name. It cannot show that MSVC itself accepts the code.
#pragma once

// The system's headers must still see GCC.
#include <bits/stdc++.h>
#include <fenv.h>
#include <float.h>
#include <immintrin.h>
#include <sys/mman.h>
#include <unistd.h>

#undef __GNUC__
#undef __SIZEOF_INT128__
#undef __x86_64__
#define _MSC_VER 1930
#define _M_X64 100
#define __forceinline inline __attribute__((always_inline))
#define __declspec(what) __attribute__((what))

static inline void __cpuidex(int *words, int leaf, int subleaf) {
    __asm__("cpuid"
            : "=a"(words[0]), "=b"(words[1]), "=c"(words[2]), "=d"(words[3])
            : "a"(leaf), "c"(subleaf));
}
