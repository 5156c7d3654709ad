"""One program over one set of views: a pass over memory, or a part of one."""

cimport cython
from cpython.bytes cimport PyBytes_AsString
from libc.stdlib cimport free, malloc

from ufuncs._core.kernels cimport *
from ufuncs._engine.interpreter.code cimport MOST_OPERANDS, Scratch

import numpy as np

cdef enum:
    HOLD_GIL_BELOW = 16384  # units of work

# Where an operand lies in one of the tape's buffers, or which of its numbers it is.
cdef struct PackedView:
    ptrdiff_t slot, offset, ndim, is_also_read
    # uf_extent axes[ndim] follow


cdef bytes packed(numbers):
    return np.array(numbers, np.intp).tobytes()


cdef inline char *address(Tape tape, ptrdiff_t slot, ptrdiff_t offset) except NULL:
    if slot < 0:
        return <char *>&tape.bits[~slot]
    return (<Buffer>tape.buffer(slot)).memory() + offset


@cython.final
cdef class CompiledJob:
    """A view is (slot, offset, axes, is_also_read), and a table is (slot, offset, stride).

    The slot of a number is the complement of its position. With a `reducer`, the last output holds
    contiguous totals, into which the program's values are reduced.
    """

    def __init__(self, Code code, ptrdiff_t size, views, tables, Reducer reducer=None):
        if len(views) != code.program.nin + code.program.nout or len(tables) > MOST_OPERANDS:
            raise ValueError("a job's operands do not match its program")
        numbers = []
        for slot, offset, axes, is_also_read in views:
            numbers += slot, offset, len(axes), is_also_read
            for axis in axes:
                numbers += axis
        self.code, self.size, self.views, self.tables = code, size, packed(numbers), packed(tables)
        self.reducer = reducer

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
            if self.reducer is not None:
                totals = <Buffer>tape.buffer(tape.arguments[tape.argument_count - 1].slot)
                return self.reducer.run(code, &call, self.size, totals)
            size = flat_size or self.size
            if size < HOLD_GIL_BELOW and size * code.work < HOLD_GIL_BELOW:
                return code.run(&call, 0, size, False, &scratch)
            with nogil:
                errors = code.run(&call, 0, size, False, &scratch)
            return errors
        finally:
            free(scratch.memory)
            free(operands)
