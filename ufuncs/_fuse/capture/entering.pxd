from ufuncs._tape.recorder cimport Recorder

cdef object with_hooks(function, Recorder recorder, dict hooks)
cdef object entered(callee, bint is_asked_for, Recorder recorder, dict hooks)
cdef bint is_generator_expression(callee) except -1
cdef bint is_fused(callee) except -1
