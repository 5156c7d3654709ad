from ufuncs._tape.recording cimport Recorder

cdef enum:
    HUGE_SIZE_CLASS = 20  # the bit length of a size at which one call pays for instrumenting

cdef object with_hooks(function, bint is_urgent, Recorder recorder, dict hooks)
cdef object entered(callee, bint is_asked_for, bint is_urgent, Recorder recorder, dict hooks)
cdef bint is_generator_expression(callee) except -1
cdef bint is_fused(callee) except -1
