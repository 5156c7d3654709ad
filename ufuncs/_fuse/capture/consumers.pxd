from ufuncs._fuse.capture.hooks cimport Hook
from ufuncs._tape.recorder cimport Recorder

cdef object consumed(Recorder recorder, Hook hook, tuple operands)
cdef object unpacked(Recorder recorder, generator, int count)
