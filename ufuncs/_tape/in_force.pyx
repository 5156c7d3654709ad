"""The policy for floating-point errors that is in force, at the least cost for each call."""

cimport cython
from cpython.list cimport PyList_GetItem
from cpython.tuple cimport PyTuple_GetItem
from libc.string cimport memset

from ufuncs._tape.tape cimport FLOAT_ERRORS

import itertools
import warnings

from ufuncs._tape import policy

cdef object get_errstate = policy.ERRSTATE.get, get_filters = policy.get_filters
cdef object serial_numbers = itertools.count(1)
cdef dict warnings_namespace = vars(warnings)
cdef int RAISED_BITS = policy.RAISED_SHIFT
cdef list last_policy = [None]


@cython.final
cdef class PolicyInForce:
    """A `Policy`, and what tells whether it still holds."""

    def __cinit__(self, errstate, filters):
        self.errstate, self.filters, self.items = errstate, filters, tuple(filters)
        self.policy, self.serial = policy.Policy(), next(serial_numbers)
        self.has_handler, self.shower = (
            self.policy.has_handler, warnings_namespace.get("showwarning")
        )
        self.has_own_shower = getattr(self.shower, "__module__", None) not in (
            "warnings", "_py_warnings"
        )

    cdef bint holds(self, errstate, filters) except -1:
        if (
            errstate is not self.errstate or filters is not self.filters
            or type(filters) is not list
        ):
            return False
        cdef Py_ssize_t i, count = len(self.items)
        if count != len(<list>filters) or self.shower is not warnings_namespace.get("showwarning"):
            return False
        for i in range(count):
            if PyList_GetItem(filters, i) != PyTuple_GetItem(self.items, i):
                return False
        return True

    cdef int muted_errors(
        self, Signature signature, uint64_t divisor, Site site, dict namespace
    ) except -2:
        """-1 if an error would be an exception, which must come from the call itself."""
        if signature.may_warn and self.policy.may_raise_warnings:
            return -1
        if not signature.errors:
            return FLOAT_ERRORS
        cdef uint64_t minus_one = 0
        if signature.divides_by_number:
            memset(&minus_one, 0xFF, signature.itemsizes[1])
            if divisor != 0 and divisor != minus_one:
                return FLOAT_ERRORS  # it has none
        cdef uint64_t key = (self.serial << 32) + signature.number
        key = (key * 0x9E3779B97F4A7C15ULL ^ <size_t><void *>namespace) * 0x9E3779B97F4A7C15ULL
        cdef uint64_t fate = site.last_fate
        if fate >> 8 != key >> 8:
            name = signature.operation.warns_as
            fate = key >> 8 << 8 | <int>self.policy.fate(site, name, namespace)
            site.last_fate = fate
        return -1 if fate >> RAISED_BITS & signature.errors else fate & FLOAT_ERRORS

    cdef int give_warnings(self, Tape tape) except -1:
        for error, suspects in tape.warnings:
            self.policy.warn(error, suspects, tape.was_made_by_numpy)
        self.serial = next(serial_numbers)  # some may be muted now
        return 0


cdef PolicyInForce policy_in_force():
    errstate, filters = get_errstate(), get_filters()
    cdef PolicyInForce last = last_policy[0]
    if last is None or not last.holds(errstate, filters):
        last_policy[0] = last = PolicyInForce(errstate, filters)
    return last
