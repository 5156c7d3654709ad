/* The one test of whether two strided views may share memory. */
#ifndef UFUNCS_BYTE_RANGE_H
#define UFUNCS_BYTE_RANGE_H

#include <stddef.h>
#include <stdint.h>

/* From a view's lowest byte to one past its highest. Addresses are integers here, since C does not
 * order pointers to different objects. */
typedef struct {
    uintptr_t start, stop;
} uf_byte_range;

/* A view with no elements gets a range that overlaps no other. */
static inline uf_byte_range uf_range_of(const char *data, int ndim, const ptrdiff_t *shape,
                                        const ptrdiff_t *strides, ptrdiff_t item_size) {
    const uf_byte_range empty = {0, 0};
    uf_byte_range range = {(uintptr_t)data, (uintptr_t)data + (uintptr_t)item_size};
    for (int axis = 0; axis < ndim; axis++) {
        if (shape[axis] == 0) return empty;
        const uintptr_t reach = (uintptr_t)(shape[axis] - 1) * (uintptr_t)strides[axis];
        range.start += strides[axis] < 0 ? reach : 0;
        range.stop += strides[axis] < 0 ? 0 : reach;
    }
    return range;
}

/* Views that interleave, such as two columns of one array, count as overlapping. */
static inline int uf_ranges_overlap(uf_byte_range a, uf_byte_range b) {
    return a.start < b.stop && b.start < a.stop;
}

#endif
