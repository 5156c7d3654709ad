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

static inline int uf_disjoint(char *const *args, ptrdiff_t n, const ptrdiff_t *strides,
                              const ptrdiff_t *sizes, int a, int b) {
    return !uf_ranges_overlap(uf_range_of(args[a], 1, &n, strides + a, sizes[a]),
                              uf_range_of(args[b], 1, &n, strides + b, sizes[b]));
}

/* Columns of one array: equal strides, with each element in a gap of the other operand. */
static inline int uf_interleaved(const char *a, const char *b, ptrdiff_t stride, ptrdiff_t size) {
    const ptrdiff_t apart = (ptrdiff_t)((uintptr_t)b - (uintptr_t)a);
    const ptrdiff_t distance = apart < 0 ? -apart : apart;
    return distance >= size && distance + size <= (stride < 0 ? -stride : stride);
}

/* As in f(x[1:], out=x[:-1]): the input starts no earlier than the output, and moves as fast. */
static inline int uf_stays_ahead(const char *in, ptrdiff_t in_stride, const char *out,
                                 ptrdiff_t out_stride) {
    const ptrdiff_t lead = (ptrdiff_t)((uintptr_t)in - (uintptr_t)out);
    return out_stride > 0 ? lead >= 0 && in_stride >= out_stride
                          : lead <= 0 && in_stride <= out_stride;
}

static inline uf_order uf_classify(char *const *args, ptrdiff_t n, const ptrdiff_t *strides,
                                   int nin, int nout, const ptrdiff_t *sizes) {
    if (nin == 2 && nout == 1 && args[2] == args[0] && strides[0] == 0 && strides[2] == 0)
        return uf_disjoint(args, n, strides, sizes, 2, 1) ? UF_REDUCTION : UF_SEQUENTIAL;
    uf_order order = UF_INDEPENDENT;
    for (int out = nin; out < nin + nout; out++) {
        const ptrdiff_t size = sizes[out];
        if (strides[out] > -size && strides[out] < size) return UF_SEQUENTIAL;
        for (int other = 0; other < out; other++) {
            if (uf_disjoint(args, n, strides, sizes, out, other)) continue;
            if (sizes[other] != size) return UF_SEQUENTIAL;
            if (strides[other] == strides[out] &&
                ((other < nin && args[other] == args[out]) ||
                 uf_interleaved(args[out], args[other], strides[out], size)))
                continue;
            if (other >= nin ||
                !uf_stays_ahead(args[other], strides[other], args[out], strides[out]))
                return UF_SEQUENTIAL;
            order = UF_FORWARDS;
        }
    }
    return order;
}

#endif
