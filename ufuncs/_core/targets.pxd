from ufuncs._core.kernels cimport uf_kernels

cdef const uf_kernels *kernels
