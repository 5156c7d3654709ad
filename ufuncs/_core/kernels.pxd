# The C interface of include/ufuncs.

cdef extern from "<stdlib.h>":
    pass  # the limited API no longer includes it, and NumPy's headers need it

cdef extern from "ufuncs/kernels.h" nogil:
    enum:
        UF_FLOOR_DIVIDE, UF_REMAINDER, UF_DIVMOD, UF_CEIL_DIVIDE, UF_BITWISE_AND, UF_OP_COUNT
        UF_BOOL, UF_TYPE_COUNT
        UF_DIVIDED_BY_ZERO, UF_OVERFLOWED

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


cdef inline int kernel_type(object dtype) except -1:
    """The uf_type of an integer or bool dtype."""
    if dtype.kind == "b":
        return UF_BOOL
    return 2 * (dtype.itemsize.bit_length() - 1) + (dtype.kind == "u")


cdef inline ptrdiff_t kernel_type_size(int type) noexcept nogil:
    return 1 if type == UF_BOOL else 1 << (type // 2)
