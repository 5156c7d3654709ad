cimport numpy as cnp

from ufuncs._core.kernels cimport uf_box

cdef bint is_borrowed(cnp.ndarray x) noexcept
cdef void copy_box(uf_box *box) noexcept nogil
