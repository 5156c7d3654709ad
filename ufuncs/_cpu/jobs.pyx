"""One program over one set of views: a pass over memory, or a part of one."""

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_AsString
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset
from numpy cimport npy_intp

from ufuncs._core.kernels cimport *
from ufuncs._core.pool cimport run_split
from ufuncs._core.ufunc_api cimport UFunc, find_loop
from ufuncs._engine.interpreter.code cimport MOST_OPERANDS, Scratch

import numpy as np

cnp.import_array()

cdef enum:
    HOLD_GIL_BELOW = 16384  # units of work
    REDUCED_BYTES = 1 << 14  # computed at a time, so that they are reduced from the first cache
    MOST_PARTIAL_BYTES = 1 << 16  # of the totals that each thread may keep for itself

# Where an operand lies in one of the tape's buffers, or which of its numbers it is.
cdef struct PackedView:
    ptrdiff_t slot, offset, ndim, is_also_read
    # uf_extent axes[ndim] follow


cdef bytes packed(numbers):
    return np.array(numbers, np.intp).tobytes()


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


cdef void reduce_elements(
    const Reduction *reduction, char *totals, char *elements, ptrdiff_t start, ptrdiff_t stop
) noexcept nogil:
    cdef const uf_extent *axes = reduction.totals.axes
    cdef int axis, inner = reduction.totals.ndim - 1
    cdef npy_intp strides[3]
    cdef char *args[3]
    cdef npy_intp rest, count
    strides[0], strides[1], strides[2] = axes[inner].step, reduction.itemsize, axes[inner].step
    while start < stop:
        args[0], rest = totals, start
        for axis in range(inner, -1, -1):
            args[0] += rest % axes[axis].length * axes[axis].step
            rest //= axes[axis].length
        count = min(stop - start, axes[inner].length - start % axes[inner].length)
        args[1], args[2] = elements, args[0]
        reduction.loop(args, &count, strides, reduction.loop_data)
        start, elements = start + count, elements + count * reduction.itemsize


cdef unsigned reduce_part(void *context, ptrdiff_t start, ptrdiff_t stop, int thread) noexcept nogil:
    """Runs the program into a buffer, a little at a time, and reduces the buffer into the totals."""
    cdef const Reduction *reduction = <Reduction *>context
    cdef char *memory = reduction.memory + thread * reduction.share
    cdef char *elements = memory + reduction.elements_at
    cdef char *totals = reduction.totals.data
    if thread and reduction.totals_at:
        totals = memory + reduction.totals_at + reduction.totals_offset
    cdef uf_call call = reduction.call[0]
    cdef int last = call.program.nin + call.program.nout - 1
    cdef uf_operand *operands = <uf_operand *>(elements + REDUCED_BYTES)
    cdef uf_extent row
    cdef ptrdiff_t end
    cdef unsigned errors = 0
    memcpy(operands, call.operands, last * sizeof(uf_operand))
    call.operands = operands
    start, stop = start * reduction.unit, stop * reduction.unit
    while start < stop:
        end = min(stop, start + REDUCED_BYTES // reduction.itemsize)
        row = uf_extent(end, reduction.itemsize)
        operands[last] = uf_operand(
            <char *>(<size_t>elements - <size_t>(start * reduction.itemsize)), 1, &row, False
        )
        errors |= reduction.machine.run(&call, start, end, memory)
        reduce_elements(reduction, totals, elements, start, end)
        start = end
    return errors


cdef inline char *address(Tape tape, ptrdiff_t slot, ptrdiff_t offset) except NULL:
    if slot < 0:
        return <char *>&tape.bits[~slot]
    return (<Buffer>tape.buffer(slot)).memory() + offset


@cython.final
cdef class CompiledJob:
    """A view is (slot, offset, axes, is_also_read), and a table is (slot, offset, stride).

    The slot of a number is the complement of its position. With a `reduction`, the last output holds
    contiguous totals, and the program's values are reduced into them. A reduction is a ufunc, the type
    numbers of its loop, and whether the values are bytes to be counted.
    """

    def __init__(self, Code code, ptrdiff_t size, views, tables, reduction=None):
        if len(views) != code.program.nin + code.program.nout or len(tables) > MOST_OPERANDS:
            raise ValueError("a job's operands do not match its program")
        numbers = []
        for slot, offset, axes, is_also_read in views:
            numbers += slot, offset, len(axes), is_also_read
            for axis in axes:
                numbers += axis
        self.code, self.size, self.views, self.tables = code, size, packed(numbers), packed(tables)
        cdef UFunc *ufunc
        cdef int loop
        if reduction is not None:
            owner, type_numbers, counts = reduction
            ufunc = <UFunc *>owner
            loop = find_loop(ufunc, type_numbers)
            if loop < 0:
                raise TypeError(f"NumPy offers no inner loop of {owner}")
            self.is_idempotent = owner is not np.add and owner is not np.bitwise_xor
            self.merge_loop = ufunc.functions[loop]
            self.reduce_loop = count_true if counts else self.merge_loop
            self.loop_data = ufunc.data[loop] if ufunc.data != NULL else NULL

    cdef int run(self, Tape tape) except -1:
        """Returns error bits. If it runs out of memory, it has written nothing."""
        cdef Code code = self.code
        cdef int i, errors, count = code.program.nin + code.program.nout
        cdef ptrdiff_t table_count = len(self.tables) // (3 * sizeof(ptrdiff_t))
        cdef ptrdiff_t size, flat_size = tape.flat_size()
        cdef Scratch scratch = Scratch(NULL, 0)
        cdef const PackedView *view = <PackedView *>PyBytes_AsString(self.views)
        cdef const ptrdiff_t *table = <ptrdiff_t *>PyBytes_AsString(self.tables)
        cdef uf_operand *operands = <uf_operand *>malloc(
            count * (sizeof(uf_operand) + sizeof(uf_extent)) + table_count * sizeof(uf_table) + 1
        )
        if operands == NULL:
            raise MemoryError
        cdef uf_extent *extents = <uf_extent *>(operands + count)
        cdef uf_table *tables = <uf_table *>(extents + count)
        cdef uf_call call = uf_call(&code.program, operands, tables, 0)
        try:
            for i in range(count):
                operands[i] = uf_operand(
                    address(tape, view.slot, view.offset), <int>view.ndim,
                    <uf_extent *>(view + 1), view.is_also_read,
                )
                view = <PackedView *>(operands[i].axes + view.ndim)
                if flat_size:
                    extents[i] = uf_extent(flat_size, operands[i].axes[0].step)
                    operands[i].axes = &extents[i]
            for i in range(table_count):
                tables[i].data, tables[i].step = address(tape, table[0], table[1]), table[2]
                table += 3
            code.link()
            if self.reduce_loop != NULL:
                return self.reduce(&call, <Buffer>tape.buffer(tape.arguments[tape.argument_count - 1].slot))
            size = flat_size or self.size
            if size < HOLD_GIL_BELOW and size * code.work < HOLD_GIL_BELOW:
                return code.run(&call, 0, size, False, &scratch)
            with nogil:
                errors = code.run(&call, 0, size, False, &scratch)
            return errors
        finally:
            free(scratch.memory)
            free(operands)

    cdef int reduce(self, const uf_call *call, Buffer totals) except -1:
        """Threads take whole rows where those have totals of their own, and else keep copies."""
        cdef Code code = self.code
        cdef int last = code.program.nin + code.program.nout - 1, errors, thread
        cdef int threads = code.threads_for(self.size)
        cdef npy_intp total_bytes = totals.nbytes, units
        cdef Reduction reduction
        reduction.machine, reduction.call = code.machines[UF_VECTOR_MACHINE], call
        reduction.loop, reduction.loop_data, reduction.totals = self.reduce_loop, self.loop_data, call.operands[last]
        reduction.itemsize, reduction.unit = code.program.places[last].size, 1
        reduction.elements_at = (code.scratch_bytes[UF_VECTOR_MACHINE] + 63) // 64 * 64
        reduction.share = reduction.elements_at + REDUCED_BYTES + MOST_OPERANDS * sizeof(uf_operand)
        reduction.totals_at, reduction.totals_offset = 0, reduction.totals.data - totals.start
        if reduction.totals.axes[0].step and reduction.totals.axes[0].length >= 8 * threads:
            reduction.unit = self.size // reduction.totals.axes[0].length
        elif total_bytes <= MOST_PARTIAL_BYTES:
            reduction.totals_at, reduction.share = reduction.share, reduction.share + (total_bytes + 63) // 64 * 64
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
            units = self.size // reduction.unit
            with nogil:
                errors = run_split(reduce_part, &reduction, units, threads)
            strides[0] = strides[1] = strides[2] = (<cnp.dtype>totals.dtype).itemsize
            args[0] = args[2] = totals.start
            units = total_bytes // strides[0]
            for thread in range(1, threads if reduction.totals_at else 0):
                args[1] = reduction.memory + thread * reduction.share + reduction.totals_at
                self.merge_loop(args, &units, strides, self.loop_data)
            return errors
        finally:
            free(memory)
