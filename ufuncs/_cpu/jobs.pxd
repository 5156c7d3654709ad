cimport cython

from ufuncs._cpu.reducing cimport Reducer
from ufuncs._engine.interpreter.code cimport Code
from ufuncs._tape.tape cimport Buffer, Tape


@cython.final
cdef class CompiledJob:
    cdef Code code
    cdef readonly ptrdiff_t size
    cdef bytes views, tables
    cdef Reducer reducer

    cdef int run(self, Tape tape) except -1
