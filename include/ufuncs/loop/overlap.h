/* The one test of how the operands of a loop call share memory.
 * The kernels, the thread pool and composed ufuncs all decide by it. */
#ifndef UFUNCS_OVERLAP_H
#define UFUNCS_OVERLAP_H

#include <stddef.h>
#include <stdint.h>

#include "../byte_range.h"

typedef enum {
    UF_INDEPENDENT, /* elements may be computed in any order, or at once */
    UF_FORWARDS,    /* forwards, any number at a time: inputs are read before results reach them */
    UF_REDUCTION,   /* the output is the first input, one element, apart from the second input */
    UF_SEQUENTIAL   /* forwards, one element at a time */
} uf_order;

static inline int uf_disjoint(char *const *args, ptrdiff_t n, const ptrdiff_t *steps,
                              const ptrdiff_t *sizes, int a, int b) {
    return !uf_ranges_overlap(uf_range_of(args[a], 1, &n, steps + a, sizes[a]),
                              uf_range_of(args[b], 1, &n, steps + b, sizes[b]));
}

/* Columns of one array: equal steps, with each element in a gap of the other operand. */
static inline int uf_interleaved(const char *a, const char *b, ptrdiff_t step, ptrdiff_t size) {
    const ptrdiff_t apart = (ptrdiff_t)((uintptr_t)b - (uintptr_t)a);
    const ptrdiff_t distance = apart < 0 ? -apart : apart;
    return distance >= size && distance + size <= (step < 0 ? -step : step);
}

/* As in f(x[1:], out=x[:-1]): the input starts no earlier than the output, and moves as fast. */
static inline int uf_stays_ahead(const char *in, ptrdiff_t in_step, const char *out,
                                 ptrdiff_t out_step) {
    const ptrdiff_t lead = (ptrdiff_t)((uintptr_t)in - (uintptr_t)out);
    return out_step > 0 ? lead >= 0 && in_step >= out_step : lead <= 0 && in_step <= out_step;
}

static inline uf_order uf_classify(char *const *args, ptrdiff_t n, const ptrdiff_t *steps, int nin,
                                   int nout, const ptrdiff_t *sizes) {
    if (nin == 2 && nout == 1 && args[2] == args[0] && steps[0] == 0 && steps[2] == 0)
        return uf_disjoint(args, n, steps, sizes, 2, 1) ? UF_REDUCTION : UF_SEQUENTIAL;
    uf_order order = UF_INDEPENDENT;
    for (int out = nin; out < nin + nout; out++) {
        const ptrdiff_t size = sizes[out];
        if (steps[out] > -size && steps[out] < size) return UF_SEQUENTIAL;
        for (int other = 0; other < out; other++) {
            if (uf_disjoint(args, n, steps, sizes, out, other)) continue;
            if (sizes[other] != size) return UF_SEQUENTIAL;
            if (steps[other] == steps[out] &&
                ((other < nin && args[other] == args[out]) ||
                 uf_interleaved(args[out], args[other], steps[out], size)))
                continue;
            if (other >= nin || !uf_stays_ahead(args[other], steps[other], args[out], steps[out]))
                return UF_SEQUENTIAL;
            order = UF_FORWARDS;
        }
    }
    return order;
}

#endif
