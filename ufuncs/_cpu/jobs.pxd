cimport cython

from ufuncs._core.kernels cimport uf_call
from ufuncs._core.ufunc_api cimport legacy_loop
from ufuncs._engine.interpreter.code cimport Code
from ufuncs._tape.tape cimport Buffer, Tape


@cython.final
cdef class CompiledJob:
    cdef Code code
    cdef readonly ptrdiff_t size
    cdef bytes views, tables
    cdef legacy_loop reduce_loop, merge_loop
    cdef void *loop_data
    cdef bint is_idempotent

    cdef int run(self, Tape tape) except -1
    cdef int reduce(self, const uf_call *call, Buffer totals) except -1
