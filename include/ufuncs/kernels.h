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

/* Takes a simplified box. */
typedef void (*uf_box_kernel)(const uf_box *box);

typedef struct {
    uf_loop loops[UF_OP_COUNT][UF_TYPE_COUNT]; /* null where the list gives none */
    uf_box_kernel copy;                        /* dst = src; they are disjoint */
    uf_box_kernel swap;                        /* dst, src = src, dst; they are disjoint */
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
