# The C interface of include/ufuncs.

cdef extern from "<stdlib.h>":
    pass  # the limited API no longer includes it, and NumPy's headers need it

cdef extern from "ufuncs/kernels.h" nogil:
    enum:
        UF_OP_COUNT, UF_TYPE_COUNT, UF_LOOP_OPERANDS
        UF_DIVIDED_BY_ZERO, UF_OVERFLOWED, UF_UNDERFLOWED, UF_INVALID
        UF_NONE
        UF_LOOPS, UF_COMMUTES, UF_ASSOCIATES, UF_IDEMPOTENT, UF_SATURATES, UF_SIGNLESS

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
        int ndim
        uf_axis *axes

    void uf_box_start(uf_box *box, char *dst, char *src)
    void uf_box_add_axis(uf_box *box, ptrdiff_t length, ptrdiff_t dst_step, ptrdiff_t src_step)
    void uf_box_simplify(uf_box *box, ptrdiff_t item_size)
    void uf_box_slice(uf_box *box, int axis, ptrdiff_t start, ptrdiff_t length)
    ptrdiff_t uf_box_bytes(const uf_box *box)
    bint uf_box_writes_once(const uf_box *box)

    ctypedef unsigned (*uf_loop)(char **args, ptrdiff_t n, const ptrdiff_t *steps) noexcept
    ctypedef void (*uf_box_kernel)(const uf_box *box) noexcept

    ctypedef struct uf_kernels:
        uf_loop **loops
        uf_box_kernel copy, swap, mirror

cdef extern from "ufuncs/loop/overlap.h" nogil:
    ctypedef enum uf_order:
        UF_INDEPENDENT, UF_REDUCTION, UF_SEQUENTIAL

    uf_order uf_classify(
        char **args, ptrdiff_t n, const ptrdiff_t *steps, int nin, int nout, ptrdiff_t size
    )

cdef extern from "<fenv.h>" nogil:
    enum: FE_DIVBYZERO, FE_OVERFLOW, FE_UNDERFLOW, FE_INVALID
    int feraiseexcept(int flags)
    int fetestexcept(int flags)


cdef inline void raise_errors(unsigned errors) noexcept nogil:
    # NumPy reads these flags after the loop, on the calling thread, and applies errstate.
    if errors & UF_DIVIDED_BY_ZERO:
        feraiseexcept(FE_DIVBYZERO)
    if errors & UF_OVERFLOWED:
        feraiseexcept(FE_OVERFLOW)


cdef inline int kernel_type(object dtype) except -2:
    """The uf_type of a dtype, or -1."""
    cdef char kind = ord(dtype.kind)
    cdef ptrdiff_t size = dtype.itemsize
    cdef int type
    for type in range(UF_TYPE_COUNT):
        if uf_types[type].kind == kind and uf_types[type].size == size:
            return type
    return -1
