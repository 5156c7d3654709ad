"""Runs a program into a small buffer, again and again, and reduces the buffer into totals."""

cimport cython
cimport numpy as cnp
from cython cimport floating
from libc.math cimport isfinite
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset
from numpy cimport npy_intp

from ufuncs._core.kernels cimport *
from ufuncs._core.pool cimport run_split
from ufuncs._core.ufunc_api cimport UFunc, find_loop
from ufuncs._cpu.sums cimport LONGEST_LEAF, leaf_sum, left_part, pairwise_sum
from ufuncs._engine.interpreter.code cimport MOST_OPERANDS

import numpy as np

cnp.import_array()

cdef enum:
    REDUCED_BYTES = 1 << 14  # computed at a time, so that they are reduced from the first cache
    MOST_PARTIAL_BYTES = 1 << 16  # of the totals that each thread may keep for itself
    SHORT_ROW = 32  # elements; a call of NumPy's loop pays only on longer ones
    BRANCHING_LEVELS = 7  # at the top of one sum's tree, whose branches threads share

cdef struct Reduction:
    const uf_machine *machine
    const uf_call *call
    legacy_loop loop  # total = loop(total, element)
    void *loop_data
    uf_operand totals
    ptrdiff_t itemsize, unit
    char *memory  # each thread's: scratch memory, elements, and any totals of its own
    ptrdiff_t share, elements_at, totals_at
    ptrdiff_t totals_offset  # of the first total that this job has, among all
    bint adds_short_rows  # of floats, each to the same row of totals
    double *branches  # of a float sum's tree


cdef void count_true(
    char **args, const npy_intp *n, const npy_intp *strides, void *data
) noexcept nogil:
    """A loop that adds bytes of 0 or 1 to totals of 64 bits."""
    cdef const unsigned char *truths = <unsigned char *>args[1]
    cdef npy_intp i, start = 0, length = n[0], stride = strides[0]
    cdef unsigned char count
    if stride:
        for i in range(length):
            (<int64_t *>(args[0] + i * stride))[0] += truths[i]
        return
    while start < length:  # a byte holds the count of a short run, so many are added at once
        count = 0
        for i in range(start, min(start + 240, length)):
            count += truths[i]
        (<int64_t *>args[0])[0] += count
        start += 240


cdef inline ptrdiff_t offset_of_total(const Reduction *reduction, ptrdiff_t element) noexcept nogil:
    cdef ptrdiff_t offset = 0
    cdef int axis
    for axis in range(reduction.totals.ndim - 1, -1, -1):
        offset += element % reduction.totals.axes[axis].length * reduction.totals.axes[axis].step
        element //= reduction.totals.axes[axis].length
    return offset


cdef void add_short_rows(
    const Reduction *reduction, char *totals, floating *elements, ptrdiff_t start, ptrdiff_t stop
) noexcept nogil:
    cdef const uf_extent *inner = &reduction.totals.axes[reduction.totals.ndim - 1]
    cdef ptrdiff_t i, count, column, width = inner.length, run = width * inner[-1].length
    cdef floating *row
    while start < stop:
        column, count = start % width, min(stop - start, run - start % run)
        row = <floating *>(totals + offset_of_total(reduction, start - column))
        for i in range(count):
            row[column] += elements[i]
            column = 0 if column + 1 == width else column + 1
        start, elements = start + count, elements + count


cdef void reduce_elements(
    const Reduction *reduction, char *totals, char *elements, ptrdiff_t start, ptrdiff_t stop
) noexcept nogil:
    cdef const uf_extent *axes = reduction.totals.axes
    cdef int inner = reduction.totals.ndim - 1
    cdef npy_intp strides[3]
    cdef char *args[3]
    cdef npy_intp count
    strides[0], strides[1], strides[2] = axes[inner].step, reduction.itemsize, axes[inner].step
    while start < stop:
        args[0] = totals + offset_of_total(reduction, start)
        count = min(stop - start, axes[inner].length - start % axes[inner].length)
        args[1], args[2] = elements, args[0]
        reduction.loop(args, &count, strides, reduction.loop_data)
        start, elements = start + count, elements + count * reduction.itemsize


cdef inline char *elements_of(const Reduction *reduction, int thread) noexcept nogil:
    return reduction.memory + thread * reduction.share + reduction.elements_at


cdef unsigned compute(
    const Reduction *reduction, ptrdiff_t start, ptrdiff_t stop, int thread
) noexcept nogil:
    """Runs the program for a few elements, whose values go to the thread's buffer."""
    cdef char *elements = elements_of(reduction, thread)
    cdef uf_call call = reduction.call[0]
    cdef int last = call.program.nin + call.program.nout - 1
    cdef uf_operand *operands = <uf_operand *>(elements + REDUCED_BYTES)
    cdef uf_extent row = uf_extent(stop, reduction.itemsize)
    memcpy(operands, call.operands, last * sizeof(uf_operand))
    operands[last] = uf_operand(
        <char *>(<size_t>elements - <size_t>(start * reduction.itemsize)), 1, &row, False
    )
    call.operands = operands
    return reduction.machine.run(&call, start, stop, elements - reduction.elements_at)


cdef unsigned reduce_part(
    void *context, ptrdiff_t start, ptrdiff_t stop, int thread
) noexcept nogil:
    """Each total takes its elements one after another."""
    cdef char *elements
    cdef const Reduction *reduction = <Reduction *>context
    cdef char *totals = reduction.totals.data
    if thread and reduction.totals_at:
        totals = reduction.memory + thread * reduction.share + reduction.totals_at
        totals += reduction.totals_offset
    cdef ptrdiff_t end
    cdef unsigned errors = 0
    start, stop = start * reduction.unit, stop * reduction.unit
    while start < stop:
        end = min(stop, start + REDUCED_BYTES // reduction.itemsize)
        errors |= compute(reduction, start, end, thread)
        elements = elements_of(reduction, thread)
        if not reduction.adds_short_rows:
            reduce_elements(reduction, totals, elements, start, end)
        elif reduction.itemsize == sizeof(float):
            add_short_rows(reduction, totals, <float *>elements, start, end)
        else:
            add_short_rows(reduction, totals, <double *>elements, start, end)
        start = end
    return errors


cdef floating sum_of_run(
    const Reduction *reduction, ptrdiff_t start, ptrdiff_t length, int thread, floating *elements,
    unsigned *errors,
) noexcept nogil:
    if length * <ptrdiff_t>sizeof(floating) <= REDUCED_BYTES:
        errors[0] |= compute(reduction, start, start + length, thread)
        return pairwise_sum(elements, length)
    cdef ptrdiff_t left = left_part(length)
    cdef floating total = sum_of_run(reduction, start, left, thread, elements, errors)
    return total + sum_of_run(reduction, start + left, length - left, thread, elements, errors)


cdef unsigned sum_rows(
    const Reduction *reduction, ptrdiff_t row, ptrdiff_t stop, int thread, floating *elements
) noexcept nogil:
    cdef floating *totals = <floating *>reduction.totals.data
    cdef ptrdiff_t i, count, length = reduction.unit
    cdef unsigned errors = 0
    while row < stop:
        count = max(min(stop - row, REDUCED_BYTES // reduction.itemsize // length), 1)
        if length > LONGEST_LEAF and count == 1:
            totals[row] += sum_of_run(reduction, row * length, length, thread, elements, &errors)
        else:
            errors |= compute(reduction, row * length, (row + count) * length, thread)
            if length <= LONGEST_LEAF:
                for i in range(count):
                    totals[row + i] += leaf_sum(elements + i * length, length)
            else:
                for i in range(count):
                    totals[row + i] += pairwise_sum(elements + i * length, length)
        row += count
    return errors


cdef unsigned sum_part(void *context, ptrdiff_t start, ptrdiff_t stop, int thread) noexcept nogil:
    cdef char *elements = elements_of(<Reduction *>context, thread)
    if (<Reduction *>context).itemsize == sizeof(float):
        return sum_rows(<Reduction *>context, start, stop, thread, <float *>elements)
    return sum_rows(<Reduction *>context, start, stop, thread, <double *>elements)


cdef unsigned sum_branches(
    void *context, ptrdiff_t branch, ptrdiff_t stop, int thread
) noexcept nogil:
    """Of a single row's tree. The bits of a branch's number are the way to it from the root."""
    cdef Reduction *reduction = <Reduction *>context
    cdef char *elements = elements_of(reduction, thread)
    cdef ptrdiff_t start, length, left
    cdef unsigned errors = 0
    cdef int level
    for branch in range(branch, stop):
        start, length = 0, reduction.unit
        for level in range(BRANCHING_LEVELS - 1, -1, -1):
            left = left_part(length)
            start, length = (start + left, length - left) if branch >> level & 1 else (start, left)
        if reduction.itemsize == sizeof(float):
            reduction.branches[branch] = sum_of_run(
                reduction, start, length, thread, <float *>elements, &errors
            )
        else:
            reduction.branches[branch] = sum_of_run(
                reduction, start, length, thread, <double *>elements, &errors
            )
    return errors


cdef void join_branches(double *branches, floating *total) noexcept nogil:
    cdef int level, i
    for level in range(BRANCHING_LEVELS - 1, -1, -1):
        for i in range(1 << level):
            branches[i] = <floating>branches[2 * i] + <floating>branches[2 * i + 1]
    total[0] += <floating>branches[0]


cdef unsigned sum_in_order(Reduction *reduction, ptrdiff_t size, int threads) noexcept nogil:
    cdef double branches[1 << BRANCHING_LEVELS]
    cdef unsigned errors
    if threads == 1 or size > reduction.unit or size < 2 * LONGEST_LEAF << BRANCHING_LEVELS:
        return run_split(sum_part, reduction, size // reduction.unit, threads)
    reduction.branches = branches
    errors = run_split(sum_branches, reduction, 1 << BRANCHING_LEVELS, threads)
    if reduction.itemsize == sizeof(float):
        join_branches(branches, <float *>reduction.totals.data)
    else:
        join_branches(branches, <double *>reduction.totals.data)
    return errors


cdef unsigned check_sums(Buffer totals, ptrdiff_t itemsize) noexcept:
    """One that has overflowed or was invalid is not finite, and then NumPy must make the call."""
    cdef ptrdiff_t i
    for i in range(totals.nbytes // itemsize):
        if (
            not isfinite(
                (<float *>totals.start)[i] if itemsize == 4 else (<double *>totals.start)[i]
            )
        ):
            return UF_REJECTED
    return 0


def sum_of(cnp.ndarray x not None):
    """To compare with NumPy's, for at least 8 contiguous floats."""
    if cnp.PyArray_ITEMSIZE(x) == sizeof(float):
        return pairwise_sum(<float *>cnp.PyArray_DATA(x), cnp.PyArray_SIZE(x))
    return pairwise_sum(<double *>cnp.PyArray_DATA(x), cnp.PyArray_SIZE(x))


@cython.final
cdef class Reducer:
    """By a ufunc's loop of these type numbers. If it `counts`, the values are bytes of 0 or 1.

    A float sum must be given its elements in the order of their indices, with whole rows.
    """

    def __init__(self, owner, bytes type_numbers, bint counts):
        cdef UFunc *ufunc = <UFunc *>owner
        cdef int loop = find_loop(ufunc, type_numbers)
        if loop < 0:
            raise TypeError(f"NumPy offers no inner loop of {owner}")
        self.keeps_order = owner is np.add and type_numbers[0] in (cnp.NPY_FLOAT, cnp.NPY_DOUBLE)
        self.is_idempotent = owner is not np.add and owner is not np.bitwise_xor
        self.merge_loop = ufunc.functions[loop]
        self.reduce_loop = count_true if counts else self.merge_loop
        self.loop_data = ufunc.data[loop] if ufunc.data != NULL else NULL

    cdef int run(self, Code code, const uf_call *call, ptrdiff_t size, Buffer totals) except -1:
        """Threads take whole rows where those have totals of their own, and else keep copies."""
        cdef int last = code.program.nin + code.program.nout - 1, errors, thread
        cdef int threads = code.threads_for(size)
        cdef npy_intp total_bytes = totals.nbytes, units
        cdef Reduction reduction
        reduction.machine, reduction.call = code.machines[UF_VECTOR_MACHINE], call
        reduction.loop, reduction.loop_data = self.reduce_loop, self.loop_data
        reduction.totals = call.operands[last]
        reduction.itemsize, reduction.unit = code.program.places[last].size, 1
        reduction.elements_at = (code.scratch_bytes[UF_VECTOR_MACHINE] + 63) // 64 * 64
        reduction.share = reduction.elements_at + REDUCED_BYTES + MOST_OPERANDS * sizeof(uf_operand)
        reduction.totals_at, reduction.totals_offset = 0, reduction.totals.data - totals.start
        cdef uf_extent inner = reduction.totals.axes[reduction.totals.ndim - 1]
        cdef bint is_pairwise = self.keeps_order and not inner.step
        reduction.adds_short_rows = (
            self.keeps_order and inner.length < SHORT_ROW and reduction.totals.ndim > 1
        )
        if is_pairwise:
            reduction.unit = inner.length
        elif reduction.totals.axes[0].step and reduction.totals.axes[0].length >= 8 * threads:
            reduction.unit = size // reduction.totals.axes[0].length
        elif total_bytes <= MOST_PARTIAL_BYTES and not self.keeps_order:
            reduction.totals_at = reduction.share
            reduction.share += (total_bytes + 63) // 64 * 64
        else:
            threads = 1
        cdef char *memory = <char *>malloc(threads * reduction.share + 64)
        if memory == NULL:
            raise MemoryError
        reduction.memory = memory + (0 - <size_t>memory) % 64
        cdef npy_intp strides[3]
        cdef char *args[3]
        try:
            for thread in range(1, threads if reduction.totals_at else 0):
                args[1] = reduction.memory + thread * reduction.share + reduction.totals_at
                if self.is_idempotent:  # so what the totals hold already may count twice
                    memcpy(args[1], totals.start, total_bytes)
                else:
                    memset(args[1], 0, total_bytes)
            units = size // reduction.unit
            with nogil:
                if is_pairwise:
                    errors = sum_in_order(&reduction, size, threads)
                else:
                    errors = run_split(reduce_part, &reduction, units, threads)
            if self.keeps_order:
                return errors | check_sums(totals, reduction.itemsize)
            strides[0] = strides[1] = strides[2] = (<cnp.dtype>totals.dtype).itemsize
            args[0] = args[2] = totals.start
            units = total_bytes // strides[0]
            for thread in range(1, threads if reduction.totals_at else 0):
                args[1] = reduction.memory + thread * reduction.share + reduction.totals_at
                self.merge_loop(args, &units, strides, self.loop_data)
            return errors
        finally:
            free(memory)
