/* Two views of one shape, measured in bytes: what the copying kernels work on.
 * An element's own bytes are one more axis, so a box knows nothing of dtypes. */
#ifndef UFUNCS_BOX_H
#define UFUNCS_BOX_H

#include <stddef.h>

enum { UF_MAX_AXES = 65 };             /* NumPy's 64, and the bytes */
enum { UF_SCRATCH_BYTES = 384 << 10 }; /* fits a second-level cache */

/* An axis of one view, and of two. */
typedef struct {
    ptrdiff_t length, stride;
} uf_extent;

typedef struct {
    ptrdiff_t length, dst_step, src_step;
} uf_axis;

typedef struct {
    char *dst, *src;
    char *scratch; /* null, or UF_SCRATCH_BYTES that a transposition may use */
    int ndim;
    int is_cold; /* dst is in no cache, and too large to stay in one */
    uf_axis axes[UF_MAX_AXES];
} uf_box;

static inline void uf_box_start(uf_box *box, char *dst, char *src) {
    box->dst = dst;
    box->src = src;
    box->scratch = NULL;
    box->ndim = box->is_cold = 0;
}

/* Keeps the axes in dst's memory order, running forwards in dst. `length` is at least 1. */
static inline void uf_box_add_axis(uf_box *box, ptrdiff_t length, ptrdiff_t dst_step,
                                   ptrdiff_t src_step) {
    if (length == 1) return;
    if (dst_step < 0) {
        box->dst += (length - 1) * dst_step;
        box->src += (length - 1) * src_step;
        dst_step = -dst_step;
        src_step = -src_step;
    }
    uf_axis *place = box->axes + box->ndim++;
    for (; place > box->axes && place[-1].dst_step < dst_step; place--) place[0] = place[-1];
    place->length = length;
    place->dst_step = dst_step;
    place->src_step = src_step;
}

/* Merges axes that step as one. Afterwards the last axis is a run of bytes, perhaps of length 1,
 * that is contiguous in both views. */
static inline void uf_box_simplify(uf_box *box, ptrdiff_t item_size) {
    const uf_axis bytes = {item_size, 1, 1};
    int kept = 0;
    box->axes[box->ndim] = bytes;
    for (int i = 1; i <= box->ndim; i++) {
        uf_axis inner = box->axes[i];
        const uf_axis outer = box->axes[kept];
        if (outer.dst_step == inner.length * inner.dst_step &&
            outer.src_step == inner.length * inner.src_step)
            inner.length *= outer.length;
        else kept++;
        box->axes[kept] = inner;
    }
    box->ndim = kept + 1;
}

static inline ptrdiff_t uf_box_bytes(const uf_box *box) {
    ptrdiff_t bytes = 1;
    for (int i = 0; i < box->ndim; i++) bytes *= box->axes[i].length;
    return bytes;
}

/* True if no byte of a simplified box's dst is reached twice. */
static inline int uf_box_writes_once(const uf_box *box) {
    ptrdiff_t extent = 1;
    for (int i = box->ndim - 1; i >= 0; i--) {
        if (box->axes[i].dst_step < extent) return 0;
        extent += (box->axes[i].length - 1) * box->axes[i].dst_step;
    }
    return 1;
}

/* True if some axis of a simplified box is tighter in src than one that is tighter in dst. */
static inline int uf_box_is_transposed(const uf_box *box) {
    ptrdiff_t widest = 0;
    for (int i = box->ndim - 2; i >= 0; i--) {
        const ptrdiff_t step = box->axes[i].src_step, distance = step < 0 ? -step : step;
        if (distance != 0 && distance < widest) return 1;
        if (distance > widest) widest = distance;
    }
    return 0;
}

/* An axis's bytes in the view where it is tighter. Cutting the largest spares both views' runs. */
static inline ptrdiff_t uf_box_reach(const uf_box *box, int axis) {
    const uf_axis a = box->axes[axis];
    const ptrdiff_t distance = a.src_step < 0 ? -a.src_step : a.src_step;
    return (a.length - 1) * (1 + (distance < a.dst_step ? distance : a.dst_step));
}

/* Narrows one axis to `length` positions from `start`. */
static inline void uf_box_slice(uf_box *box, int axis, ptrdiff_t start, ptrdiff_t length) {
    box->dst += start * box->axes[axis].dst_step;
    box->src += start * box->axes[axis].src_step;
    box->axes[axis].length = length;
}

#endif
