# The C interface of include/ufuncs.

from libc.stdint cimport uint64_t

cdef extern from "<stdlib.h>":
    pass  # the limited API no longer includes it, and NumPy's headers need it

cdef extern from "ufuncs/interpreter/program.h" nogil:
    enum:
        UF_REJECTED, UF_FLOAT_ERRORS, UF_CALL_OPERANDS
        UF_load, UF_store, UF_signal, UF_prefetch, UF_return
        UF_VECTOR_MACHINE, UF_SINGLE_MACHINE, UF_MACHINES, UF_PREFETCHING, UF_STEP_LISTS

    ctypedef enum uf_origin:
        UF_ACCUMULATOR, UF_MEMORY, UF_IMMEDIATE
    ctypedef enum uf_stage_kind:
        UF_RUN_STEPS, UF_RUN_LOOP, UF_RUN_NUMPY, UF_RUN_LOOKUP
    ctypedef enum uf_place_kind:
        UF_OPERAND, UF_ONE_PASS, UF_ONE_BLOCK, UF_ONE_VALUE, UF_UNIFORM

    ctypedef struct uf_divisor:
        pass

    ctypedef struct uf_source:
        char immediate[8]
        const uf_divisor *divisor
        int place "memory.place", advances "memory.advances"

    ctypedef void (*uf_step_function)() noexcept
    ctypedef unsigned (*uf_loop)(char **args, ptrdiff_t n, const ptrdiff_t *steps) noexcept
    ctypedef void (*uf_numpy_loop)(
        char **args, const ptrdiff_t *n, const ptrdiff_t *steps, void *data
    ) noexcept nogil

    ctypedef struct uf_step:
        uf_step_function function
        uf_source sources[4]

    ctypedef struct uf_patch:
        int step, source, place, divisor_type

    ctypedef struct uf_step_list:
        const uf_step *steps
        const uf_patch *patches
        int step_count, patch_count

    ctypedef struct uf_step_key:
        int op, type, stored
        uf_origin origins[3]

    ctypedef struct uf_twin:
        uf_numpy_loop function
        void *data

    enum: UF_LIBM_COUNT

    ctypedef struct uf_libm_function:
        const char *name
        int nin, nout

    const uf_libm_function *uf_libm_functions

    ctypedef unsigned char uf_misses
    ctypedef void (*uf_libm_loop)(
        char **args, ptrdiff_t n, const ptrdiff_t *strides, const uf_twin *originals,
        uf_misses *misses,
    ) noexcept

    ctypedef struct uf_stage:
        uf_stage_kind kind
        unsigned muted
        int first_step, lane_bytes, table, mask, nin, nout
        uf_loop loop
        uf_twin *borrowed
        uf_libm_loop libm_loop
        int *places

    ctypedef struct uf_place:
        uf_place_kind kind
        int size
        unsigned long long value

    ctypedef struct uf_prefetching:
        pass

    ctypedef struct uf_program:
        uf_prefetching prefetching
        int nin, nout, place_count, stage_count, narrowest_lane, widest_value, masked_operands
        const uf_place *places
        const uf_stage *stages
        uf_step_list *lists
        void (*prepare_divisor)(uf_divisor *divisor, int type, uint64_t value) noexcept
        int setup_count
        unsigned float_errors, muted
        bint calls_numpy, writes_last

    ctypedef struct uf_extent:
        ptrdiff_t length, step "stride"

    ctypedef struct uf_operand:
        char *data
        int ndim
        const uf_extent *axes
        bint is_also_read

    ctypedef struct uf_table:
        const char *data
        ptrdiff_t step "stride"

    ctypedef struct uf_call:
        const uf_program *program
        const uf_operand *operands
        const uf_table *tables
        ptrdiff_t bytes

    ctypedef struct uf_machine:
        uf_step_function (*find_step)(const uf_step_key *key, const uf_step_key *join) noexcept
        ptrdiff_t (*scratch_bytes)(const uf_program *program) noexcept
        unsigned (*run)(const uf_call *, ptrdiff_t start, ptrdiff_t stop, char *) noexcept nogil

cdef extern from "ufuncs/interpreter/prefetching.h":
    uf_prefetching uf_choose_prefetching()

cdef extern from "ufuncs/kernels.h" nogil:
    enum:
        UF_OP_COUNT, UF_TYPE_COUNT, UF_LOOP_OPERANDS, UF_SCRATCH_BYTES
        UF_DIVIDED_BY_ZERO, UF_OVERFLOWED, UF_UNDERFLOWED, UF_INVALID
        UF_NONE
        UF_LOOPS, UF_COMMUTES, UF_ASSOCIATES, UF_IDEMPOTENT, UF_SATURATES, UF_SIGNLESS
        UF_STEPS, UF_COMPARES, UF_EXACT, UF_INTERNAL

    ctypedef struct uf_operation:
        const char *name
        int nin, nout, types, errors, identity, facts, cost

    ctypedef struct uf_type_facts:
        char kind
        ptrdiff_t size

    const uf_operation *uf_operations
    const uf_type_facts *uf_types
    void uf_store_bits(char *to, unsigned long long value, ptrdiff_t size)
    bint UF_REDUCES_IN_ANY_ORDER(int op, int type)
    int UF_SATURATED(int op, int type)

    ctypedef struct uf_axis:
        ptrdiff_t length, dst_step, src_step

    ctypedef struct uf_box:
        char *dst
        char *src
        char *scratch
        int ndim
        bint is_cold
        uf_axis *axes

    void uf_box_start(uf_box *box, char *dst, char *src)
    void uf_box_add_axis(uf_box *box, ptrdiff_t length, ptrdiff_t dst_step, ptrdiff_t src_step)
    void uf_box_simplify(uf_box *box, ptrdiff_t item_size)
    void uf_box_slice(uf_box *box, int axis, ptrdiff_t start, ptrdiff_t length)
    ptrdiff_t uf_box_bytes(const uf_box *box)
    bint uf_box_writes_once(const uf_box *box)
    bint uf_box_is_transposed(const uf_box *box)
    ptrdiff_t uf_box_reach(const uf_box *box, int axis)

    ctypedef void (*uf_box_kernel)(const uf_box *box) noexcept

    ctypedef struct uf_kernels:
        int vector_bytes
        uf_twin **twins
        uf_loop **loops
        uf_loop **indexed_loops
        uf_libm_loop *libm_loops
        uf_box_kernel copy, swap, mirror
        const uf_machine **machines
        void (*prepare_divisor)(uf_divisor *divisor, int type, uint64_t value) noexcept

cdef extern from "ufuncs/byte_range.h" nogil:
    ctypedef struct uf_byte_range:
        size_t start, stop

    uf_byte_range uf_range_of(
        const char *data, int ndim, const ptrdiff_t *shape, const ptrdiff_t *strides,
        ptrdiff_t item_size,
    )
    bint uf_ranges_overlap(uf_byte_range a, uf_byte_range b)

cdef extern from "ufuncs/loop/overlap.h" nogil:
    ctypedef enum uf_order:
        UF_INDEPENDENT, UF_FORWARDS, UF_REDUCTION, UF_SEQUENTIAL

    uf_order uf_classify(
        char **args, ptrdiff_t n, const ptrdiff_t *steps, int nin, int nout, const ptrdiff_t *sizes
    )

cdef extern from "ufuncs/float_errors.h" nogil:
    void uf_raise_float_errors(unsigned errors)


cdef inline int kernel_type(object dtype) except -2:
    """The uf_type of a dtype, or -1."""
    cdef char kind = ord(dtype.kind)
    cdef ptrdiff_t size = dtype.itemsize
    cdef int type
    for type in range(UF_TYPE_COUNT):
        if uf_types[type].kind == kind and uf_types[type].size == size:
            return type
    return -1
