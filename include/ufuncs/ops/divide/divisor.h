/* A divisor with its multipliers. It is the same on every target, so a program can keep it. */
#ifndef UFUNCS_DIVISOR_H
#define UFUNCS_DIVISOR_H

#include <stdint.h>

typedef struct {
    uint64_t value, multiplier;
    int shift;
    int increment; /* 1 if the multiplier was rounded down, and the dividend must make up for it */
    int is_unit;   /* it is 0, 1 or -1, and only `value` is set */
    /* For the cheaper ways of by_scalar_64.hpp. */
    int fits_double, shift_31;
    uint64_t multiplier_31;
    double reciprocal;
} uf_divisor;

#endif
