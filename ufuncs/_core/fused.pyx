"""The quick part of calling a fused function: finding a plan for its arguments, and running it."""

cimport numpy as cnp
from cpython.bytearray cimport PyByteArray_AsString
from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject, PyTypeObject
from cpython.ref cimport Py_INCREF
from libc.stdlib cimport free
from libc.string cimport memcpy
from numpy cimport npy_intp

from ufuncs._core.engine cimport MOST_OPERANDS, Code, Scratch
from ufuncs._core.kernels cimport *
from ufuncs._core.ufunc_api cimport Descr, PyUFunc_GiveFloatingpointErrors

import numpy as np

cdef extern from "numpy/arrayobject.h":
    PyTypeObject PyArray_Type
    object PyArray_NewFromDescr(
        PyTypeObject *type, Descr *stolen, int ndim, const npy_intp *shape, const npy_intp *strides,
        void *data, int flags, PyObject *base,
    )

cnp.import_array()
cnp.import_ufunc()

cdef enum:
    HOLD_GIL_BELOW = 16384  # units of work
    WORK_BETWEEN_SIGNALS = 1 << 27  # for each thread: some tens of milliseconds
    LONGEST_KEY = 4096
    DEEPEST_NESTING = 8

cdef object ndarray = np.ndarray, memmap = np.memmap, generic = np.generic
cdef object DECLINED = object()

# Where an operand lies in one of a call's arrays.
cdef struct View:
    ptrdiff_t array, offset, ndim, is_also_read
    # uf_extent axes[ndim] follow


cdef bytes packed(numbers):
    return np.array(numbers, np.intp).tobytes()


cdef class Job:
    """One program over one set of views.

    A view is (array, offset, axes, is_also_read), and a table is (array, offset, step).
    """

    cdef Code code
    cdef ptrdiff_t size
    cdef bytes views, tables

    def __init__(self, Code code, ptrdiff_t size, views, tables):
        if max(len(views), len(tables)) > MOST_OPERANDS:
            raise ValueError("a job has too many operands")
        numbers = []
        for array, offset, axes, is_also_read in views:
            numbers += array, offset, len(axes), is_also_read
            for axis in axes:
                numbers += axis
        self.code, self.size, self.views, self.tables = code, size, packed(numbers), packed(tables)

    cdef int run(self, list arrays, ptrdiff_t flat_size) except -1:
        """Unless `flat_size` is 0, it replaces the length of each view's one axis."""
        cdef uf_operand operands[MOST_OPERANDS]
        cdef uf_extent extents[MOST_OPERANDS]
        cdef Code code = self.code
        cdef const View *view = <View *>PyBytes_AsString(self.views)
        cdef const ptrdiff_t *table = <ptrdiff_t *>PyBytes_AsString(self.tables)
        cdef int i
        for i in range(code.program.nin + code.program.nout):
            operands[i] = uf_operand(
                cnp.PyArray_BYTES(<cnp.ndarray>arrays[view.array]) + view.offset,
                <int>view.ndim, <uf_extent *>(view + 1), view.is_also_read,
            )
            view = <View *>(operands[i].axes + view.ndim)
            if flat_size:
                extents[i] = uf_extent(flat_size, operands[i].axes[0].step)
                operands[i].axes = &extents[i]
        cdef uf_call call = uf_call(&code.program, &operands[0], NULL, 0)
        cdef uf_table *tables
        cdef ptrdiff_t count = len(self.tables) // (3 * sizeof(ptrdiff_t))
        if count:
            space = bytearray(count * sizeof(uf_table))
            call.tables = tables = <uf_table *>PyByteArray_AsString(space)
            for i in range(count):
                tables[i].data = cnp.PyArray_BYTES(<cnp.ndarray>arrays[table[0]]) + table[1]
                tables[i].step = table[2]
                table += 3
        code.link()
        return run_in_slices(code, &call, flat_size or self.size)


cdef int run_in_slices(Code code, uf_call *call, ptrdiff_t size) except -1:
    """Between slices, Ctrl-C is answered."""
    cdef Scratch scratch = Scratch(NULL, 0)
    cdef ptrdiff_t start = 0, stop, length
    cdef int errors = 0
    try:
        if size < HOLD_GIL_BELOW and size * code.work < HOLD_GIL_BELOW:
            return code.run(call, 0, size, False, &scratch)
        length = (WORK_BETWEEN_SIGNALS // code.work // 4096 + 1) * 4096 * code.threads_for(size)
        while start < size and not errors & UF_REJECTED:
            stop = start + min(length, size - start)
            with nogil:
                errors |= code.run(call, start, stop, False, &scratch)
            PyErr_CheckSignals()
            start = stop
        return errors
    finally:
        free(scratch.memory)


cdef (char *, char *) bounds(cnp.ndarray x) noexcept:
    cdef char *low = cnp.PyArray_BYTES(x)
    cdef char *high = low + cnp.PyArray_ITEMSIZE(x)
    cdef ptrdiff_t reach
    cdef int axis
    for axis in range(cnp.PyArray_NDIM(x)):
        reach = (cnp.PyArray_DIM(x, axis) - 1) * cnp.PyArray_STRIDE(x, axis)
        if reach < 0:
            low += reach
        else:
            high += reach
    return low, high


cdef bint can_write(list arrays, ptrdiff_t position) except -1:
    cdef cnp.ndarray written = arrays[position]
    cdef ptrdiff_t other
    low, high = bounds(written)
    for other in range(len(arrays)):
        other_low, other_high = bounds(arrays[other])
        if other != position and low < other_high and other_low < high:
            return False
    return cnp.PyArray_ISWRITEABLE(written)


cdef class Plan:
    """All that a call does, for arguments of one kind and layout.

    Its arrays are the arguments, then `constants`, then one for each (dtype, shape, strides) of
    `allocations`. `finish` is the number of the array to return, a tuple of such numbers, or a
    function of the arrays. If `is_flat`, all arrays are contiguous and of the first one's shape,
    whatever that is.
    """

    cdef list jobs, constants, allocations
    cdef tuple written
    cdef object finish
    cdef int errors, declined_errors
    cdef bint may_report
    cdef readonly bint is_flat

    def __init__(
        self, jobs, constants, allocations, written, finish, errors, declined_errors, is_flat
    ):
        self.jobs, self.constants, self.written = list(jobs), list(constants), tuple(written)
        self.allocations = [
            (dtype, len(shape), packed(shape + strides)) for dtype, shape, strides in allocations
        ]
        self.may_report = errors or any([(<Job>job).code.schedule.may_report for job in self.jobs])
        self.finish, self.is_flat = finish, is_flat
        self.errors, self.declined_errors = errors, declined_errors | UF_REJECTED

    cdef object run(self, list arrays, bytes name):
        cdef cnp.ndarray first = arrays[0]
        cdef const npy_intp *shape
        cdef const npy_intp *strides
        cdef int errors = 0, ndim
        for position in self.written:
            if not can_write(arrays, position):
                return DECLINED
        if self.written and self.may_report and "raise" in np.geterr().values():
            return DECLINED  # NumPy would stop before the writes that follow an error
        arrays.extend(self.constants)
        for dtype, ndim, layout in self.allocations:
            shape = <npy_intp *>PyBytes_AsString(layout)
            strides = shape + ndim
            if self.is_flat:
                shape, strides = cnp.PyArray_DIMS(first), NULL
            Py_INCREF(dtype)
            arrays.append(PyArray_NewFromDescr(
                &PyArray_Type, <Descr *>dtype, ndim, shape, strides, NULL, 0, NULL
            ))
        for job in self.jobs:
            errors |= (<Job>job).run(arrays, cnp.PyArray_SIZE(first) if self.is_flat else 0)
            if errors & self.declined_errors:
                return DECLINED
        if errors | self.errors:
            PyUFunc_GiveFloatingpointErrors(name, errors | self.errors)
        if type(self.finish) is int:
            return arrays[self.finish]
        if type(self.finish) is tuple:
            return tuple([arrays[position] for position in <tuple>self.finish])
        return self.finish(arrays)


cdef bint are_flat(list arrays) except -1:
    cdef cnp.ndarray first = arrays[0], x
    for x in arrays:
        if not (
            cnp.PyArray_IS_C_CONTIGUOUS(x)
            and cnp.PyArray_NDIM(x) == cnp.PyArray_NDIM(first)
            and cnp.PyArray_SAMESHAPE(x, first)
        ):
            return False
    return cnp.PyArray_SIZE(first) > 1


cdef bytes layout_of(list arrays):
    cdef cnp.ndarray x
    cdef size_t length = 0
    for x in arrays:
        length += 2 * cnp.PyArray_NDIM(x) * sizeof(npy_intp)
    cdef bytes layout = PyBytes_FromStringAndSize(NULL, length)
    cdef char *to = layout
    for x in arrays:
        length = cnp.PyArray_NDIM(x) * sizeof(npy_intp)
        if length:
            memcpy(to, cnp.PyArray_DIMS(x), length)
            memcpy(to + length, cnp.PyArray_STRIDES(x), length)
        to += 2 * length
    return layout


cdef class Dispatcher:
    """A subclass gives three methods:

    `_describe(x)` gives a key for any other kind of argument, or None if it cannot be traced.
    `_prepare(key, layout, is_flat, arrays, args, kwargs)` gives a Plan, or None to have the
    function itself run, and may keep that in `_plans`.
    `_run_otherwise(args, kwargs)` takes the calls that cannot be traced.
    """

    cdef readonly dict _plans  # by (key, layout), or by (key, None) if flat
    cdef object function
    cdef bytes name

    def __init__(self, function, str name):
        self._plans, self.function, self.name = {}, function, name.encode(errors="replace")

    cdef bint describe(self, x, list key, list arrays, int depth) except -1:
        """Adds all that a trace may depend on to `key`, and each distinct array to `arrays`."""
        cdef ptrdiff_t position
        cdef double number
        kind = type(x)
        if kind is ndarray or kind is memmap:
            for position in range(len(arrays)):
                if arrays[position] is x:
                    key.append(position)
                    return True
            arrays.append(x)
            key.append(ndarray)
            key.append(cnp.PyArray_NDIM(<cnp.ndarray>x))
            key.append(<object>cnp.PyArray_DESCR(<cnp.ndarray>x))
            return True
        key.append(kind)
        if kind is int or kind is bool or kind is str or x is None:
            key.append(x)
        elif kind is float:
            number = x
            key.append(PyBytes_FromStringAndSize(<char *>&number, sizeof(double)))  # tells -0.0
        elif kind is tuple or kind is list or kind is dict or (
            isinstance(x, tuple) and hasattr(kind, "_fields")
        ):
            if depth == DEEPEST_NESTING or len(key) + len(x) > LONGEST_KEY:
                return False
            key.append(len(x))
            for item in x:
                if not self.describe(item, key, arrays, depth + 1):
                    return False
                if kind is dict and not self.describe(x[item], key, arrays, depth + 1):
                    return False
        elif issubclass(kind, generic):
            key.extend((x.dtype, x.tobytes()))
        else:
            described = self._describe(x)
            key.append(described)
            return described is not None
        return True

    def __call__(self, /, *args, **kwargs):
        cdef list items = [], arrays = []
        if not self.describe(args, items, arrays, 0) or (
            kwargs and not self.describe(kwargs, items, arrays, 0)
        ) or not arrays:
            return self._run_otherwise(args, kwargs)
        key = tuple(items)
        cdef bint flat = are_flat(arrays)
        plan = self._plans.get((key, None), DECLINED) if flat else DECLINED
        if plan is DECLINED:
            layout = layout_of(arrays)
            plan = self._plans.get((key, layout), DECLINED)
            if plan is DECLINED:
                plan = self._prepare(key, layout, flat, arrays, args, kwargs)
        if plan is not None:
            result = (<Plan?>plan).run(arrays, self.name)
            if result is not DECLINED:
                return result
            arrays.clear()  # its results are not wanted
        return self.function(*args, **kwargs)
