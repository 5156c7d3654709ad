"""NumPy inner loops over the kernel table: they split large calls and raise the error flags."""

from libc.stdint cimport uint64_t, uintptr_t
from libc.string cimport memcmp
from numpy cimport npy_intp

from ufuncs._core.kernels cimport *
from ufuncs._core.pool cimport run_split, threads_for
from ufuncs._core.targets cimport kernels

cdef extern from *:
    # Replacing one of NumPy's loops leaves its `data` alone, so each loop must be its own function.
    """
    static void uf_run(char **, npy_intp const *, npy_intp const *, int, int);

    /* A call of fewer elements goes straight to NumPy's loop. */
    static struct { npy_intp fewest; uf_twin twin; } uf_handovers[UF_OP_COUNT][UF_TYPE_COUNT];

    /* NumPy is slow with one bool against many, however few those are. */
    #define UF_HANDS_OVER(op, type) \
        (n[0] < uf_handovers[op][type].fewest && \
         (type != UF_boolean || n[0] < 32 || (steps[1] && (steps[0] || !steps[2]))))

    #define UF_DEFINE(type, c_type, kind, op) \
        static void op##_##type(char **args, npy_intp const *n, npy_intp const *steps, void *_) { \
            const uf_twin *twin = &uf_handovers[op][UF_##type].twin; \
            if (UF_HANDS_OVER(op, UF_##type)) \
                twin->function(args, (const ptrdiff_t *)n, (const ptrdiff_t *)steps, twin->data); \
            else uf_run(args, n, steps, op, UF_##type); \
        }
    #define UF_LIST(type, c_type, kind, op) \
        case op * UF_TYPE_COUNT + UF_##type: \
            return uf_operations[op].facts & UF_LOOPS ? op##_##type : NULL;
    #define UF_DEFINE_ALL(name, nin, nout, types, errors, identity, facts, cost) \
        UF_TYPES(UF_DEFINE, UF_##name)
    #define UF_LIST_ALL(name, nin, nout, types, errors, identity, facts, cost) \
        UF_TYPES(UF_LIST, UF_##name)

    UF_OPERATIONS(UF_DEFINE_ALL)
    static PyUFuncGenericFunction uf_legacy_loop(int op, int type) {
        switch (op * UF_TYPE_COUNT + type) { UF_OPERATIONS(UF_LIST_ALL) }
        return NULL;
    }
    """
    legacy_loop uf_legacy_loop(int op, int type)

    ctypedef struct Handover:
        npy_intp fewest
        uf_twin twin
    Handover **uf_handovers

cdef enum:
    # Below these, NumPy's loop is as good as ours, and starts sooner.
    FEWEST_ELEMENTS = 12
    FEWEST_BYTES_IF_CHEAP = 4096
    NEVER_SPLIT_BELOW = 1024  # elements; spares such calls the question
    MOST_BYTES_IN_CACHE = 2 << 20  # of one operand
    NUMPYS_REGISTER = 32  # bytes
    MOST_TOTALS = 64  # threads in one reduction; memory is saturated long before

cdef struct SplitLoop:
    uf_loop kernel
    char **args
    const ptrdiff_t *steps
    int nargs
    uint64_t *totals  # of a reduction, one for each thread


cdef unsigned run_part(void *context, ptrdiff_t start, ptrdiff_t stop, int thread) noexcept nogil:
    cdef SplitLoop *call = <SplitLoop *>context
    cdef char *args[UF_LOOP_OPERANDS]
    cdef int i
    for i in range(call.nargs):
        args[i] = call.args[i] + start * call.steps[i]
    if call.totals != NULL:
        args[0] = args[2] = <char *>&call.totals[thread]
    return call.kernel(args, stop - start, call.steps)


cdef unsigned reduce_split(
    SplitLoop *call, ptrdiff_t n, int op, int type, int threads
) noexcept nogil:
    cdef ptrdiff_t size = uf_types[type].size, first = NEVER_SPLIT_BELOW
    cdef uint64_t totals[MOST_TOTALS]
    cdef char saturated[8]
    cdef int thread
    # Most reductions that can saturate do so at once, long before a worker could wake.
    cdef unsigned errors = call.kernel(call.args, first, call.steps)
    uf_store_bits(saturated, UF_SATURATED(op, type), size)
    if n == first or (
        uf_operations[op].facts & UF_SATURATES and memcmp(call.args[2], saturated, size) == 0
    ):
        return errors

    threads = min(threads, <int>MOST_TOTALS)
    for thread in range(threads):
        uf_store_bits(<char *>&totals[thread], uf_operations[op].identity, size)
    cdef char *args[3]
    args[0], args[1], args[2] = call.args[0], call.args[1] + first * call.steps[1], call.args[2]
    call.args, call.totals = args, totals
    errors |= run_split(run_part, call, n - first, threads)
    cdef ptrdiff_t[3] steps = [0, sizeof(uint64_t), 0]
    args[1] = <char *>totals
    return errors | call.kernel(args, threads, steps)


cdef bint suits_numpys_loop(
    char **args, ptrdiff_t n, const ptrdiff_t *steps, int op, int type
) noexcept nogil:
    """In the cache, a cheap kernel gains only by aligning its stores.

    With nothing to align, NumPy's plainer loop is up to a sixth faster on some CPUs.
    """
    cdef ptrdiff_t size = uf_types[type].size
    cdef uintptr_t addresses = <uintptr_t>args[0] | <uintptr_t>args[1] | <uintptr_t>args[2]
    return (
        uf_operations[op].cost == 1
        and addresses % NUMPYS_REGISTER == 0
        and steps[0] == steps[1] == steps[2] == size
        and n * size <= MOST_BYTES_IN_CACHE
        and uf_types[type].kind != b"b"
        and uf_handovers[op][type].fewest != 0
    )


cdef unsigned run_large(
    char **args, ptrdiff_t n, const ptrdiff_t *steps, int op, int type
) noexcept nogil:
    cdef const uf_operation *operation = &uf_operations[op]
    cdef SplitLoop call = SplitLoop(
        kernels.loops[op][type], args, steps, operation.nin + operation.nout, NULL
    )
    cdef ptrdiff_t size = uf_types[type].size, work = n * size
    if steps[2] == 0:
        work //= 4  # a reduction only reads
    elif uf_types[type].kind == b"f":
        work *= operation.cost  # a scalar divisor saves nothing
    elif steps[1] == 0 or (steps[0] == 0 and operation.facts & UF_COMMUTES):
        work -= work // 3  # with a scalar every kernel is cheap, and moves two arrays, not three
    else:
        work *= operation.cost
    cdef int threads = threads_for(work)
    cdef uf_order order
    cdef ptrdiff_t[UF_LOOP_OPERANDS] sizes = [size, size, size, size]
    if threads > 1:
        order = uf_classify(args, n, steps, operation.nin, operation.nout, sizes)
        if order == UF_INDEPENDENT:
            return run_split(run_part, &call, n, threads)
        if order == UF_REDUCTION and UF_REDUCES_IN_ANY_ORDER(op, type):
            return reduce_split(&call, n, op, type, threads)
    elif suits_numpys_loop(args, n, steps, op, type):
        uf_handovers[op][type].twin.function(args, &n, steps, uf_handovers[op][type].twin.data)
        return 0
    return call.kernel(args, n, steps)


cdef void run "uf_run" (
    char **args, const npy_intp *n, const npy_intp *steps, int op, int type
) noexcept nogil:
    cdef unsigned errors
    if n[0] < NEVER_SPLIT_BELOW:
        errors = kernels.loops[op][type](args, n[0], <const ptrdiff_t *>steps)
    else:
        errors = run_large(args, n[0], <const ptrdiff_t *>steps, op, type)
    if errors:
        uf_raise_float_errors(errors)


cdef legacy_loop loop_for(int op, int type) noexcept:
    """NULL where there is no kernel."""
    return uf_legacy_loop(op, type) if kernels.loops[op][type] != NULL else NULL


def hand_few_elements_to_numpy(bint wanted=True):
    """Call it once the twins are known. Tests turn it off, to reach our loops at every length."""
    cdef int op, type
    cdef npy_intp fewest
    for op in range(UF_OP_COUNT):
        for type in range(UF_TYPE_COUNT):
            fewest = FEWEST_ELEMENTS
            if uf_operations[op].cost == 1:
                fewest = FEWEST_BYTES_IF_CHEAP // uf_types[type].size
            uf_handovers[op][type].twin = kernels.twins[op][type]
            if not (wanted and kernels.twins[op][type].function):
                fewest = 0
            uf_handovers[op][type].fewest = fewest
