/* The table of kernels that each CPU target exports: all that Cython sees of them. */
#ifndef UFUNCS_KERNELS_H
#define UFUNCS_KERNELS_H

#include <stddef.h>

#include "copy/box.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    UF_FLOOR_DIVIDE,
    UF_REMAINDER,
    UF_DIVMOD,
    UF_CEIL_DIVIDE,
    UF_BITWISE_AND,
    UF_OP_COUNT
} uf_op;

/* An integer type's index is 2 * log2(size), plus 1 if it is unsigned. */
typedef enum {
    UF_INT8,
    UF_UINT8,
    UF_INT16,
    UF_UINT16,
    UF_INT32,
    UF_UINT32,
    UF_INT64,
    UF_UINT64,
    UF_BOOL,
    UF_TYPE_COUNT
} uf_type;

enum { UF_DIVIDED_BY_ZERO = 1, UF_OVERFLOWED = 2 };

/* Takes two inputs and then the outputs, as a NumPy inner loop does, with any overlap.
 * Returns error bits, and raises no floating-point flag but "inexact". */
typedef unsigned (*uf_loop)(char *const *args, ptrdiff_t n, const ptrdiff_t *steps);

/* Takes a simplified box. */
typedef void (*uf_box_kernel)(const uf_box *box);

typedef struct {
    uf_loop loops[UF_OP_COUNT][UF_TYPE_COUNT]; /* null where an operation has no bool loop */
    uf_box_kernel copy;                        /* dst = src; they are disjoint */
    uf_box_kernel swap;                        /* dst, src = src, dst; they are disjoint */
    uf_box_kernel mirror; /* dst = src, where src is dst with some axes flipped */
} uf_kernels;

#ifdef __cplusplus
}
#endif

#endif
