/* The hardware's floating-point flags, as error bits. */
#ifndef UFUNCS_FLOAT_ERRORS_H
#define UFUNCS_FLOAT_ERRORS_H

#include <fenv.h>
#include <float.h>

#include "operations.h"

/* Returns the flags that are raised, and lowers them. */
static inline unsigned uf_take_float_errors(void) {
    const int flags = fetestexcept(FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID);
    if (!flags) return 0;
    feclearexcept(flags);
    return (flags & FE_DIVBYZERO ? UF_DIVIDED_BY_ZERO : 0) |
           (flags & FE_OVERFLOW ? UF_OVERFLOWED : 0) | (flags & FE_UNDERFLOW ? UF_UNDERFLOWED : 0) |
           (flags & FE_INVALID ? UF_INVALID : 0);
}

/* NumPy reads the flags after a loop, on the calling thread, and applies errstate. They are raised
 * by real arithmetic: feraiseexcept may also set x87 flags, which NumPy on Windows never lowers. */
static inline void uf_raise_float_errors(unsigned errors) {
    volatile double zero = 0, huge = DBL_MAX, tiny = DBL_MIN, result = 0;
    if (errors & UF_DIVIDED_BY_ZERO) result = 1 / zero;
    if (errors & UF_OVERFLOWED) result = huge * huge;
    if (errors & UF_UNDERFLOWED) result = tiny * tiny;
    if (errors & UF_INVALID) result = zero / zero;
    (void)result;
}

#endif
