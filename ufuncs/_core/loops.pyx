"""NumPy inner loops over the kernel table: they split large calls and raise the error flags."""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy
from numpy cimport npy_intp

from ufuncs._core.kernels cimport *
from ufuncs._core.pool cimport run_split, threads_for
from ufuncs._core.targets cimport kernels

cdef extern from *:
    # Replacing one of NumPy's loops leaves its `data` alone, so each loop must be its own function.
    """
    static void uf_run(char **, npy_intp const *, npy_intp const *, int, int);

    #define UF_EACH_TYPE(X, op) \
        X(op, 0) X(op, 1) X(op, 2) X(op, 3) X(op, 4) X(op, 5) X(op, 6) X(op, 7) X(op, 8)
    #define UF_EACH_LOOP(X) \
        UF_EACH_TYPE(X, UF_FLOOR_DIVIDE) UF_EACH_TYPE(X, UF_REMAINDER) UF_EACH_TYPE(X, UF_DIVMOD) \
        UF_EACH_TYPE(X, UF_CEIL_DIVIDE) UF_EACH_TYPE(X, UF_BITWISE_AND)
    #define UF_DEFINE(op, type) \
        static void op##_##type(char **args, npy_intp const *n, npy_intp const *steps, void *_) { \
            uf_run(args, n, steps, op, type); \
        }
    #define UF_LIST(op, type) [op][type] = op##_##type,

    UF_EACH_LOOP(UF_DEFINE)
    static const PyUFuncGenericFunction uf_legacy_loops[UF_OP_COUNT][UF_TYPE_COUNT] = {
        UF_EACH_LOOP(UF_LIST)
    };
    """
    const legacy_loop **uf_legacy_loops

cdef enum:
    SHORTEST_SPLIT = 1024  # elements; spares short calls the question
    DIVISION_COST = 2  # of dividing by an array

cdef struct Call:
    uf_loop kernel
    char **args
    const ptrdiff_t *steps
    int nargs
    ptrdiff_t size


cdef uint64_t run_part(void *context, ptrdiff_t start, ptrdiff_t stop) noexcept nogil:
    cdef Call *call = <Call *>context
    cdef char *args[4]
    cdef int i
    for i in range(call.nargs):
        args[i] = call.args[i] + start * call.steps[i]
    return call.kernel(args, stop - start, call.steps)


cdef uint64_t bits_cleared_by_part(void *context, ptrdiff_t start, ptrdiff_t stop) noexcept nogil:
    """Reduces one part by AND. The pool ORs what parts return, hence the complement."""
    cdef Call *call = <Call *>context
    cdef uint64_t total = 0
    memcpy(&total, call.args[0], call.size)
    cdef char *args[3]
    args[0] = args[2] = <char *>&total
    args[1] = call.args[1] + start * call.steps[1]
    call.kernel(args, stop - start, call.steps)
    return ~total


cdef unsigned run_long(
    char **args, ptrdiff_t n, const ptrdiff_t *steps, int op, int type
) noexcept nogil:
    cdef Call call = Call(
        kernels.loops[op][type], args, steps, 4 if op == UF_DIVMOD else 3, kernel_type_size(type)
    )
    cdef bint reduces = steps[2] == 0
    cdef ptrdiff_t work = n * call.size
    if reduces:
        work //= 4  # it only reads
    elif steps[1] == 0 or (steps[0] == 0 and op == UF_BITWISE_AND):
        work -= work // 3  # it moves two arrays, not three
    elif op != UF_BITWISE_AND:
        work *= DIVISION_COST
    cdef int threads = threads_for(work)
    cdef uf_order order
    cdef uint64_t total
    if threads > 1:
        order = uf_classify(args, n, steps, 2, call.nargs - 2, call.size)
        if order == UF_INDEPENDENT:
            return <unsigned>run_split(run_part, &call, n, threads)
        if order == UF_REDUCTION and op == UF_BITWISE_AND:
            # Most reductions reach zero at once, long before a worker could wake.
            total = bits_cleared_by_part(&call, 0, SHORTEST_SPLIT)
            if ~total:
                total = run_split(bits_cleared_by_part, &call, n, threads)
            total = ~total
            memcpy(args[2], &total, call.size)
            return 0
    return call.kernel(args, n, steps)


cdef void run "uf_run" (
    char **args, const npy_intp *n, const npy_intp *steps, int op, int type
) noexcept nogil:
    cdef unsigned errors
    if n[0] < SHORTEST_SPLIT:
        errors = kernels.loops[op][type](args, n[0], <const ptrdiff_t *>steps)
    else:
        errors = run_long(args, n[0], <const ptrdiff_t *>steps, op, type)
    if errors:
        raise_errors(errors)


cdef legacy_loop loop_for(int op, int type) noexcept:
    """NULL where there is no kernel."""
    return uf_legacy_loops[op][type] if kernels.loops[op][type] != NULL else NULL
