from ufuncs._core.kernels cimport uf_kernels

cdef const uf_kernels *kernels
cdef const uf_kernels *scalar_kernels
cdef bint streamed_copies_pay
