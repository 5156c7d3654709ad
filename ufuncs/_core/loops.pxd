from ufuncs._core.ufunc_api cimport legacy_loop

cdef legacy_loop loop_for(int op, int type) noexcept
