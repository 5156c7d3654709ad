/* The functions of the C library whose float64 results we can give from vectors. README.md says
 * how. */
#ifndef UFUNCS_LIBM_FUNCTIONS_H
#define UFUNCS_LIBM_FUNCTIONS_H

#include "../ops/twin.h"

/* X(name, inputs, results). `power` is NumPy's `pow`, which has shortcuts. */
#define UF_LIBM_FUNCTIONS(X) \
    X(sin, 1, 1)             \
    X(cos, 1, 1)             \
    X(sin_cos, 1, 2)         \
    X(exp, 1, 1)             \
    X(exp2, 1, 1)            \
    X(log, 1, 1)             \
    X(log2, 1, 1)            \
    X(pow, 2, 1)             \
    X(power, 2, 1)

#define UF_ENUMERATE_LIBM(name, nin, nout) UF_LIBM_##name,
enum { UF_LIBM_FUNCTIONS(UF_ENUMERATE_LIBM) UF_LIBM_COUNT };

typedef struct {
    const char *name;
    int nin, nout;
} uf_libm_function;

#define UF_DESCRIBE_LIBM(name, nin, nout) {#name, nin, nout},
UF_CONSTANT uf_libm_function uf_libm_functions[] = {UF_LIBM_FUNCTIONS(UF_DESCRIBE_LIBM)};

/* What a loop remembers of its last blocks. It starts at 0, and affects only the speed. */
typedef unsigned char uf_misses;

/* Gives the results and the flags of `originals`, which are loops of glibc's function, one for each
 * result. The operands are aligned and contiguous, but an input may have a stride of 0. An output
 * may start at or before an input that it overlaps. */
typedef void (*uf_libm_loop)(char *const *args, ptrdiff_t n, const ptrdiff_t *strides,
                             const uf_twin *originals, uf_misses *misses);

#endif
