/* A program as the interpreter runs it, and the operands of one call.
 *
 * The elements of a call are numbered in one row, and taken a block at a time. Each stage of the
 * program runs over the whole block before the next stage starts. Most stages are steps of one lane
 * width, which work on an accumulator of eight registers, and so take the block a strip of that
 * size at a time. Values that outlive a step wait in places, which are small enough to stay in the
 * first-level cache.
 *
 * The first stages may be a setup, which computes once what is the same for all elements. Its
 * results, and inputs of that kind, then become immediates in the thread's own copy of the steps.
 */
#ifndef UFUNCS_PROGRAM_H
#define UFUNCS_PROGRAM_H

#include <stddef.h>
#include <stdint.h>

#include "../copy/box.h"
#include "../libm/functions.h"
#include "../operations.h"
#include "../ops/divide/divisor.h"

/* Beside the floating-point errors: an element was out of bounds, or the like. */
enum { UF_REJECTED = 16, UF_FLOAT_ERRORS = 15 };

enum {
    UF_BLOCK_BYTES = 4096, /* of the widest value in a block, at most */
    UF_CALL_OPERANDS = 8   /* the most that a stage hands to a loop */
};

/* The operations that only move values. Their numbers follow those of operations.h. */
enum { UF_load = UF_OP_COUNT, UF_store, UF_signal, UF_prefetch, UF_return };

/* Where a step finds an operand. */
typedef enum { UF_ACCUMULATOR, UF_MEMORY, UF_IMMEDIATE } uf_origin;

typedef union {
    char immediate[8];
    const uf_divisor *divisor;
    struct {
        int32_t place;
        int32_t advances; /* -1 if the place holds a block, 0 if only one strip */
    } memory;
} uf_source;

typedef void (*uf_step_function)(void); /* its true type is its machine's affair */

typedef struct {
    uf_step_function function;
    uf_source sources[4]; /* in order, less the accumulator; the last is a join's immediate */
} uf_step;

/* An immediate of a step, which is the value that lies in a place once the setup has run. */
typedef struct {
    int step, source, place;
    int divisor_type; /* if the value is to be prepared as a divisor; else -1 */
} uf_patch;

typedef struct {
    const uf_step *steps; /* each stage's are followed by one that returns */
    const uf_patch *patches;
    int step_count, patch_count;
} uf_step_list;

/* What identifies a step's function. `type` is the accumulator's, and `stored` is that in memory
 * for a move. A machine may also have steps with no accumulator among their operands, which spare
 * a load. */
typedef struct {
    int op, type, stored;
    uf_origin origins[3];
} uf_step_key;

typedef enum { UF_RUN_STEPS, UF_RUN_LOOP, UF_RUN_NUMPY, UF_RUN_LOOKUP } uf_stage_kind;

typedef struct {
    uf_stage_kind kind;
    unsigned muted; /* errors that np.errstate ignores here */
    int first_step, lane_bytes;
    uf_loop loop;
    uf_twin borrowed[2];    /* the second is for a cosine that shares a sine's stage */
    uf_libm_loop libm_loop; /* unless null, it runs in their place, and calls them */
    int table; /* of a look-up */
    /* Unless 0, the input after a borrowed loop's own. The loop runs only where its bytes are not
     * 0. Elsewhere the results are those of the next input, or 0 if there is none. */
    int mask;
    int nin, nout, places[UF_CALL_OPERANDS];
} uf_stage;

typedef enum { UF_OPERAND, UF_ONE_PASS, UF_ONE_BLOCK, UF_ONE_VALUE, UF_UNIFORM } uf_place_kind;

/* The operands come first: the inputs, then the outputs. */
typedef struct {
    uf_place_kind kind;
    int size;       /* of an element */
    uint64_t value; /* for UF_ONE_VALUE, as uf_store_bits leaves it */
} uf_place;

enum { UF_VECTOR_MACHINE, UF_SINGLE_MACHINE, UF_MACHINES };
/* Each machine has a list of steps, and the vector machine another for operands beyond the cache.
 */
enum { UF_PREFETCHING = UF_MACHINES, UF_STEP_LISTS };

typedef struct {
    ptrdiff_t cached_bytes; /* of a call's operands; up to this, it costs more than it gives */
    int includes_outputs;
} uf_prefetching;

typedef struct {
    int nin, nout, place_count, stage_count;
    const uf_place *places;
    const uf_stage *stages;
    uf_step_list lists[UF_STEP_LISTS];
    uf_prefetching prefetching;
    void (*prepare_divisor)(uf_divisor *divisor, int type, uint64_t value);
    int setup_count;                  /* of the first stages */
    int narrowest_lane, widest_value; /* in bytes */
    unsigned float_errors;            /* that the hardware's flags may report */
    unsigned muted;                   /* errors that np.errstate ignores in every stage */
    int calls_numpy;                  /* whose loops need aligned operands */
    int masked_operands;              /* the most that a loop with a mask takes */
    int writes_last;                  /* no input is read after an output is written */
} uf_program;

/* An operand, over axes of its own that number the call's elements in C order. */
typedef struct {
    char *data;
    int ndim; /* at least 1; no axis has length 1, unless it is the only one */
    const uf_extent *axes;
    int is_also_read; /* an output that is an input; implied if they start at one address */
} uf_operand;

typedef struct {
    const char *data;
    ptrdiff_t stride;
} uf_table;

typedef struct {
    const uf_program *program;
    const uf_operand *operands;
    const uf_table *tables;
    ptrdiff_t bytes; /* of all operands, in the whole call */
} uf_call;

/* Gives the function of a step, or null if there is no such step.
 *
 * With a `join`, it looks for one step that does the work of three: a store of the accumulator;
 * `key`, a term that does not read the accumulator; and `join`, which combines the term's result
 * with what was stored. Both keys are as those separate steps would have them. */
typedef uf_step_function uf_step_finder(const uf_step_key *key, const uf_step_key *join);

/* One way to run programs. `run` does elements start to stop and returns error bits. */
typedef struct {
    uf_step_finder *find_step;
    ptrdiff_t (*scratch_bytes)(const uf_program *program);
    unsigned (*run)(const uf_call *call, ptrdiff_t start, ptrdiff_t stop, char *scratch);
} uf_machine;

#endif
