from ufuncs._fuse.capture.hooks cimport Hook
from ufuncs._tape.recording cimport Recorder

cdef object consumed(Recorder recorder, Hook hook, tuple operands)
cdef object unpacked(Recorder recorder, generator, int count)
