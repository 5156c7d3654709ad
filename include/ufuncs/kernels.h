/* The table of kernels that each CPU target exports: all that Cython sees of them. */
#ifndef UFUNCS_KERNELS_H
#define UFUNCS_KERNELS_H

#include <stddef.h>

#include "copy/box.h"
#include "interpreter/program.h"
#include "operations.h"
#include "ops/twin.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { UF_LOOP_OPERANDS = 4 }; /* the most that a loop takes; kernels.cpp checks it */

/* A kernel of a binary operation, prepared for one call, that takes only contiguous operands. */
typedef struct {
    unsigned (*run)(const void *state, const char *a, const char *b, char *first, char *second,
                    ptrdiff_t n);
    const void *state;
    ptrdiff_t size; /* of an element */
    int nout;
    int fixed_b; /* `b` is one element */
} uf_contiguous_kernel;

/* Runs one over operands with any strides. */
typedef unsigned uf_buffering(const uf_contiguous_kernel *kernel, char *const *args, ptrdiff_t n,
                              const ptrdiff_t *strides);

/* A loop that is told how to buffer. So a target can take another's arithmetic, and still read
 * strided operands with its own instructions. */
typedef unsigned (*uf_shared_loop)(char *const *args, ptrdiff_t n, const ptrdiff_t *strides,
                                   uf_buffering *buffering);

/* Takes a simplified box. */
typedef void (*uf_box_kernel)(const uf_box *box);

typedef struct {
    uf_loop loops[UF_OP_COUNT][UF_TYPE_COUNT]; /* null where the list gives none */
    uf_shared_loop shared_loops[UF_OP_COUNT][UF_TYPE_COUNT];
    /* Only the scalar target has these two. There is an indexed loop where NumPy has one too. */
    uf_loop one_lane_loops[UF_OP_COUNT][UF_TYPE_COUNT];
    uf_loop indexed_loops[UF_OP_COUNT][UF_TYPE_COUNT];
    uf_libm_loop libm_loops[UF_LIBM_COUNT];
    uf_box_kernel copy;   /* dst = src; they are disjoint */
    uf_box_kernel swap;   /* dst, src = src, dst; they are disjoint */
    uf_box_kernel mirror; /* dst = src, where src is dst with some axes flipped */
    const uf_machine *machines[UF_MACHINES]; /* every target shares the scalar one's second */
    void (*prepare_divisor)(uf_divisor *divisor, int type, uint64_t value);
    uf_twin (*twins)[UF_TYPE_COUNT];
    int vector_bytes; /* 0 if it has no vectors */
} uf_kernels;

#ifdef __cplusplus
}
#endif

#endif
