/* The one list of operations, with each one's facts. The enum, the kernel tables, the loops and
 * all that Python knows of an operation derive from it. */
#ifndef UFUNCS_OPERATIONS_H
#define UFUNCS_OPERATIONS_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    int64_t count; /* the least is NaT */
} uf_timedelta;

/* X(name, C++ type, NumPy's kind, argument) */
#define UF_TYPES(X, argument)                                                 \
    X(int8, int8_t, 'i', argument)                                            \
    X(uint8, uint8_t, 'u', argument)                                          \
    X(int16, int16_t, 'i', argument)                                          \
    X(uint16, uint16_t, 'u', argument)                                        \
    X(int32, int32_t, 'i', argument)                                          \
    X(uint32, uint32_t, 'u', argument) X(int64, int64_t, 'i', argument)       \
        X(uint64, uint64_t, 'u', argument) X(float32, float, 'f', argument)   \
            X(float64, double, 'f', argument) X(boolean, char, 'b', argument) \
                X(timedelta, uf_timedelta, 'm', argument)

/* The type `char` stands for bool, since a stored bool may be any byte. */
#define UF_ENUMERATE_TYPE(name, type, kind, argument) UF_##name,
typedef enum { UF_TYPES(UF_ENUMERATE_TYPE, ) UF_TYPE_COUNT } uf_type;

/* Sets of types. */
enum {
    UF_SIGNED = 1 << UF_int8 | 1 << UF_int16 | 1 << UF_int32 | 1 << UF_int64,
    UF_UNSIGNED = 1 << UF_uint8 | 1 << UF_uint16 | 1 << UF_uint32 | 1 << UF_uint64,
    UF_INTEGERS = UF_SIGNED | UF_UNSIGNED,
    UF_FLOATS = 1 << UF_float32 | 1 << UF_float64,
    UF_NUMBERS = UF_INTEGERS | UF_FLOATS,
    UF_DIVISIBLE = UF_NUMBERS | 1 << UF_timedelta,
    UF_BITS = UF_INTEGERS | 1 << UF_boolean,
    UF_WORDS = UF_INTEGERS & ~(1 << UF_int8 | 1 << UF_uint8),
    UF_CONVERTIBLE = 1 << UF_int32 | 1 << UF_int64 | 1 << UF_uint64,
    UF_FLOAT_BITS = 1 << UF_uint32 | 1 << UF_uint64
};

/* Errors, numbered as NumPy numbers its floating-point flags. */
enum { UF_DIVIDED_BY_ZERO = 1, UF_OVERFLOWED = 2, UF_UNDERFLOWED = 4, UF_INVALID = 8 };

/* Takes the inputs and then the outputs, as a NumPy inner loop does, with any overlap.
 * Returns error bits, and raises no floating-point flag but "inexact". */
typedef unsigned (*uf_loop)(char *const *args, ptrdiff_t n, const ptrdiff_t *strides);

typedef void (*uf_numpy_loop)(char **args, const ptrdiff_t *n, const ptrdiff_t *strides,
                              void *data);

/* An identity is -1, 0, 1 or this. */
enum { UF_NONE = 2 };

/* Facts. Those of algebra speak of integers: floats are never reordered. */
enum {
    UF_LOOPS = 1,      /* it has loops over any layout, so that it can be a ufunc */
    UF_COMMUTES = 2,   /* f(a, b) = f(b, a) */
    UF_ASSOCIATES = 4, /* f(f(a, b), c) = f(a, f(b, c)) */
    UF_IDEMPOTENT = 8, /* f(a, a) = a */
    UF_SATURATES = 16, /* f(a, ~identity) = ~identity, so a reduction can stop there */
    UF_SIGNLESS = 32,  /* signed and unsigned lanes give the same bits */
    UF_STEPS = 64,     /* the interpreter has steps for it */
    UF_COMPARES = 128, /* it gives a bool, which a step holds as a mask */
    UF_EXACT = 256,    /* on floats it raises no flag */
    UF_INTERNAL = 512, /* no program for the GPU holds it */
    UF_ANY_ORDER = UF_COMMUTES | UF_ASSOCIATES,
    UF_PICKS_ONE = UF_ANY_ORDER | UF_IDEMPOTENT,
    UF_TEST = UF_STEPS | UF_COMPARES | UF_EXACT,
    UF_LOWERED = UF_STEPS | UF_INTERNAL,
    UF_LATTICE = UF_PICKS_ONE | UF_SATURATES | UF_SIGNLESS
};

/* An operation that NumPy has bears NumPy's name. Its kernel is `op::name`, under ops/.
 * `errors` are those of its integer kernels. `cost` is about its time for each byte of an operand,
 * where `a & b` takes 1. */
/* clang-format off */
#define UF_OPERATIONS(X) \
    /* name         in out types        errors                              identity facts      cost */ \
    X(floor_divide, 2, 1, UF_DIVISIBLE, UF_DIVIDED_BY_ZERO | UF_OVERFLOWED, UF_NONE, UF_LOOPS, 2) \
    X(remainder,    2, 1, UF_DIVISIBLE, UF_DIVIDED_BY_ZERO,                 UF_NONE, UF_LOOPS, 2) \
    X(divmod,       2, 2, UF_DIVISIBLE, UF_DIVIDED_BY_ZERO | UF_OVERFLOWED, UF_NONE, UF_LOOPS, 2) \
    X(ceil_divide,  2, 1, UF_INTEGERS,  UF_DIVIDED_BY_ZERO | UF_OVERFLOWED, UF_NONE, UF_LOOPS, 2) \
    X(bitwise_and,  2, 1, UF_BITS,     0, -1,      UF_LOOPS | UF_STEPS | UF_LATTICE,      1) \
    X(bitwise_or,   2, 1, UF_BITS,     0, 0,       UF_STEPS | UF_LATTICE,                 1) \
    X(bitwise_xor,  2, 1, UF_BITS,     0, 0,       UF_STEPS | UF_ANY_ORDER | UF_SIGNLESS, 1) \
    X(invert,       1, 1, UF_BITS,     0, UF_NONE, UF_STEPS | UF_SIGNLESS,                1) \
    X(left_shift,   2, 1, UF_INTEGERS, 0, UF_NONE, UF_STEPS | UF_SIGNLESS,                1) \
    X(right_shift,  2, 1, UF_INTEGERS, 0, UF_NONE, UF_STEPS,                              1) \
    X(count_ones,   1, 1, UF_INTEGERS, 0, UF_NONE, UF_STEPS | UF_SIGNLESS,                3) \
    X(byteswap,     1, 1, UF_WORDS,    0, UF_NONE, UF_STEPS | UF_SIGNLESS,                1) \
    X(add,          2, 1, UF_NUMBERS,  0, 0,       UF_STEPS | UF_ANY_ORDER | UF_SIGNLESS, 1) \
    X(subtract,     2, 1, UF_NUMBERS,  0, UF_NONE, UF_STEPS | UF_SIGNLESS,                1) \
    X(multiply,     2, 1, UF_NUMBERS,  0, 1,       UF_STEPS | UF_ANY_ORDER | UF_SIGNLESS, 2) \
    X(divide,       2, 1, UF_FLOATS,   0, UF_NONE, UF_STEPS,                              8) \
    X(negative,     1, 1, UF_NUMBERS,  0, UF_NONE, UF_STEPS | UF_SIGNLESS | UF_EXACT,     1) \
    X(absolute,     1, 1, UF_NUMBERS,  0, UF_NONE, UF_STEPS | UF_EXACT,                   1) \
    X(sqrt,         1, 1, UF_FLOATS,   0, UF_NONE, UF_STEPS,                              8) \
    X(floor,        1, 1, UF_FLOATS,   0, UF_NONE, UF_STEPS | UF_EXACT,                   2) \
    X(ceil,         1, 1, UF_FLOATS,   0, UF_NONE, UF_STEPS | UF_EXACT,                   2) \
    X(trunc,        1, 1, UF_FLOATS,   0, UF_NONE, UF_STEPS | UF_EXACT,                   2) \
    X(rint,         1, 1, UF_FLOATS,   0, UF_NONE, UF_STEPS | UF_EXACT,                   2) \
    X(minimum,      2, 1, UF_NUMBERS,  0, UF_NONE, UF_STEPS | UF_PICKS_ONE | UF_EXACT,    1) \
    X(maximum,      2, 1, UF_NUMBERS,  0, UF_NONE, UF_STEPS | UF_PICKS_ONE | UF_EXACT,    1) \
    X(equal,        2, 1, UF_NUMBERS,  0, UF_NONE, UF_TEST | UF_COMMUTES | UF_SIGNLESS,   1) \
    X(not_equal,    2, 1, UF_NUMBERS,  0, UF_NONE, UF_TEST | UF_COMMUTES | UF_SIGNLESS,   1) \
    X(less,         2, 1, UF_NUMBERS,  0, UF_NONE, UF_TEST,                               1) \
    X(less_equal,   2, 1, UF_NUMBERS,  0, UF_NONE, UF_TEST,                               1) \
    X(where,        3, 1, UF_BITS,     0, UF_NONE, UF_STEPS | UF_SIGNLESS | UF_EXACT,     1) \
    /* These are for the CPU alone. Their kernels say what they do. */ \
    X(from_half,           1, 1, UF_FLOAT_BITS,  0, UF_NONE, UF_LOWERED,               4) \
    X(to_half,             1, 1, UF_FLOATS,      0, UF_NONE, UF_LOWERED,               6) \
    X(to_float,            1, 1, UF_CONVERTIBLE, 0, UF_NONE, UF_LOWERED,               1) \
    X(to_signed,           1, 1, UF_FLOATS,      0, UF_NONE, UF_LOWERED,               1) \
    X(multiply_halves,     2, 1, UF_CONVERTIBLE, 0, UF_NONE, UF_LOWERED,               1) \
    X(multiply_high_shift, 3, 1, UF_WORDS,       0, UF_NONE, UF_LOWERED | UF_SIGNLESS, 2) \
    X(quotient_by,         2, 1, UF_INTEGERS,    0, UF_NONE, UF_LOWERED,               4) \
    X(remainder_by,        2, 1, UF_INTEGERS,    0, UF_NONE, UF_LOWERED,               4) \
    X(shift_and,           3, 1, UF_INTEGERS,    0, UF_NONE, UF_LOWERED,               1) \
    X(shift_left_and,      3, 1, UF_INTEGERS,    0, UF_NONE, UF_LOWERED | UF_SIGNLESS, 1) \
    X(and_equal,           3, 1, UF_INTEGERS,    0, UF_NONE, UF_LOWERED | UF_SIGNLESS, 1) \
    X(xor_shifted,         2, 1, UF_INTEGERS,    0, UF_NONE, UF_LOWERED,               1) \
    X(spread,              3, 1, UF_INTEGERS,    0, UF_NONE, UF_LOWERED | UF_SIGNLESS, 1) \
    X(multiply_add,        3, 1, UF_INTEGERS,    0, UF_NONE, UF_LOWERED | UF_SIGNLESS, 2) \
    X(clamp,               3, 1, UF_NUMBERS,     0, UF_NONE, UF_LOWERED | UF_EXACT,    1)
/* clang-format on */

#define UF_ENUMERATE_OP(name, nin, nout, types, errors, identity, facts, cost) UF_##name,
typedef enum { UF_OPERATIONS(UF_ENUMERATE_OP) UF_OP_COUNT } uf_op;

typedef struct {
    const char *name;
    int nin, nout, types, errors, identity, facts, cost;
} uf_operation;

typedef struct {
    char kind;
    ptrdiff_t size;
} uf_type_facts;

#ifdef __cplusplus
#define UF_CONSTANT static constexpr
#else
#define UF_CONSTANT static const
#endif

#define UF_DESCRIBE_OP(name, nin, nout, types, errors, identity, facts, cost) \
    {#name, nin, nout, types, errors, identity, facts, cost},
UF_CONSTANT uf_operation uf_operations[] = {UF_OPERATIONS(UF_DESCRIBE_OP)};

#define UF_DESCRIBE_TYPE(name, type, kind, argument) {kind, sizeof(type)},
UF_CONSTANT uf_type_facts uf_types[] = {UF_TYPES(UF_DESCRIBE_TYPE, )};

/* Stores the low bits of `value` as an element of `size` bytes. */
static inline void uf_store_bits(char *to, uint64_t value, ptrdiff_t size) {
    const uint8_t as_8 = (uint8_t)value;
    const uint16_t as_16 = (uint16_t)value;
    const uint32_t as_32 = (uint32_t)value;
    if (size == 1) memcpy(to, &as_8, 1);
    else if (size == 2) memcpy(to, &as_16, 2);
    else if (size == 4) memcpy(to, &as_32, 4);
    else memcpy(to, &value, 8);
}

/* Whether a reduction may take its elements in any order, starting anew from the identity. */
#define UF_REDUCES_IN_ANY_ORDER(op, type)                                                      \
    ((uf_operations[op].facts & UF_ANY_ORDER) == UF_ANY_ORDER && uf_types[type].kind != 'f' && \
     uf_operations[op].identity != UF_NONE)

/* The total that no further element changes, for an operation that saturates. */
#define UF_SATURATED(op, type) (~uf_operations[op].identity & ((type) == UF_boolean ? 1 : -1))

#endif
