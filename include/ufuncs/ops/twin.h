/* NumPy's own loop for each operation and type, where it has one. */
#ifndef UFUNCS_TWIN_H
#define UFUNCS_TWIN_H

#include "../operations.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    uf_numpy_loop function;
    void *data;
} uf_twin;

/* The float kernels leave their rare cases to NumPy, so whoever calls those fills this in first. */
extern uf_twin uf_twins[UF_OP_COUNT][UF_TYPE_COUNT];

#ifdef __cplusplus
}
#endif

#endif
