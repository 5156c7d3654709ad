from ufuncs._core.kernels cimport uf_box

cdef void copy_box(uf_box *box) noexcept nogil
