/* The one test of how the operands of a loop call share memory.
 * The kernels, the thread pool and composed ufuncs all decide by it. */
#ifndef UFUNCS_OVERLAP_H
#define UFUNCS_OVERLAP_H

#include <stddef.h>
#include <stdint.h>

typedef enum {
    UF_INDEPENDENT, /* elements may be computed in any order, or at once */
    UF_REDUCTION,   /* the output is the first input, one element, apart from the second input */
    UF_SEQUENTIAL   /* forwards, one element at a time */
} uf_order;

static inline int uf_disjoint(char *const *args, ptrdiff_t n, const ptrdiff_t *steps,
                              const ptrdiff_t *sizes, int a, int b) {
    const ptrdiff_t a_reach = (n - 1) * steps[a], b_reach = (n - 1) * steps[b];
    const ptrdiff_t b_start = (ptrdiff_t)((uintptr_t)args[b] - (uintptr_t)args[a]);
    return (a_reach > 0 ? a_reach : 0) + sizes[a] <= b_start + (b_reach < 0 ? b_reach : 0) ||
           b_start + (b_reach > 0 ? b_reach : 0) + sizes[b] <= (a_reach < 0 ? a_reach : 0);
}

/* Columns of one array: equal steps, with each element in a gap of the other operand. */
static inline int uf_interleaved(const char *a, const char *b, ptrdiff_t step, ptrdiff_t size) {
    const ptrdiff_t apart = (ptrdiff_t)((uintptr_t)b - (uintptr_t)a);
    const ptrdiff_t distance = apart < 0 ? -apart : apart;
    return distance >= size && distance + size <= (step < 0 ? -step : step);
}

static inline uf_order uf_classify(char *const *args, ptrdiff_t n, const ptrdiff_t *steps, int nin,
                                   int nout, const ptrdiff_t *sizes) {
    if (nin == 2 && nout == 1 && args[2] == args[0] && steps[0] == 0 && steps[2] == 0)
        return uf_disjoint(args, n, steps, sizes, 2, 1) ? UF_REDUCTION : UF_SEQUENTIAL;
    for (int out = nin; out < nin + nout; out++) {
        const ptrdiff_t size = sizes[out];
        if (steps[out] > -size && steps[out] < size) return UF_SEQUENTIAL;
        for (int other = 0; other < out; other++) {
            if (uf_disjoint(args, n, steps, sizes, out, other)) continue;
            if (steps[other] != steps[out] || sizes[other] != size) return UF_SEQUENTIAL;
            if (other < nin && args[other] == args[out]) continue;
            if (!uf_interleaved(args[out], args[other], steps[out], size)) return UF_SEQUENTIAL;
        }
    }
    return UF_INDEPENDENT;
}

#endif
