from ufuncs._kernels cimport uf_kernels

cdef const uf_kernels *kernels
