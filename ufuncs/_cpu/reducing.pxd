cimport cython

from ufuncs._core.kernels cimport uf_call
from ufuncs._core.ufunc_api cimport legacy_loop
from ufuncs._engine.interpreter.code cimport Code
from ufuncs._tape.tape cimport Buffer


@cython.final
cdef class Reducer:
    cdef legacy_loop reduce_loop, merge_loop
    cdef void *loop_data
    cdef bint is_idempotent
    cdef readonly bint keeps_order

    cdef int run(self, Code code, const uf_call *call, ptrdiff_t size, Buffer totals) except -1
