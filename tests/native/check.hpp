// What the checks of a kernel table share.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <random>

#include "ufuncs/targets.h"

namespace {

bool under_bochs = false;  // then the inputs that it gets wrong are left out

const uf_kernels *kernels;
std::mt19937_64 rng(0);
long checked = 0;

ptrdiff_t below(ptrdiff_t n) { return ptrdiff_t(rng() % size_t(n)); }

void require(bool holds, const char *what, int op, int type, ptrdiff_t n) {
    if (holds) return;
    std::printf("FAILED: %s (operation %d, type %d, length %td)\n", what, op, type, n);
    std::exit(1);
}

class Fenced {
    static constexpr ptrdiff_t size = 1 << 18;
    char *start_;

public:
    Fenced() {
        const ptrdiff_t page = sysconf(_SC_PAGESIZE);
        start_ =
            (char *)mmap(nullptr, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) +
            page;
        require(mprotect(start_, size, PROT_READ | PROT_WRITE) == 0, "mapping memory", 0, 0, size);
    }
    char *against_a_fence(ptrdiff_t bytes) { return below(2) ? start_ : start_ + size - bytes; }
    char *place(ptrdiff_t n, ptrdiff_t step, ptrdiff_t item) {
        return against_a_fence((n - 1) * std::abs(step) + item) + (step < 0 ? (1 - n) * step : 0);
    }
} memory[5];

// Of at most `width` bits, and often near a power of two or a limit.
template <class T> T random_value(int width, bool negatives) {
    const uint64_t choice = rng();
    const int bits = choice & 1 ? width : 1 + int((choice >> 8) % width);
    uint64_t value = rng() >> (64 - bits);
    if ((choice & 6) == 0) value = (uint64_t(1) << (bits - 1)) + (choice >> 32) % 3 - 1;
    return T(negatives && choice & 8 ? 0 - value : value);
}

}  // namespace
