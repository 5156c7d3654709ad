"""The forms of arguments, and the test of whether a call has only those that its rule lists."""

cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject
from libc.math cimport INFINITY

from ufuncs._tape.layout cimport MOST_AXES, size_of
from ufuncs._tape.recording cimport is_array, is_host_array
from ufuncs._tape.signature cimport PYTHON_INT, SCALAR, code_of, is_list_of_numbers, kind_of_number

import inspect
import types
import typing

import numpy as np

cnp.import_array()

cdef enum:
    MOST_PARTS = 32

cpdef enum Form:
    NDARRAY = 1
    MEMMAP = 1 << 1
    DEVICE_ARRAY = 1 << 2
    NO_AXES = 1 << 3  # an ndarray that has none
    NUMBER = 1 << 4
    INT = 1 << 5
    BOOL = 1 << 6
    NONE = 1 << 7
    DTYPE = 1 << 8
    UFUNC = 1 << 9
    # Short lists and tuples.
    INT_TUPLE = 1 << 10
    INT_LIST = 1 << 11
    NUMBERS = 1 << 12
    ARRAYS = 1 << 13
    OPERANDS = 1 << 14
    ELLIPSIS = 1 << 16
    IS_SHAPE = 1 << 15  # of a parameter: the argument gives the size of the call

cdef object ndarray = np.ndarray, ufunc = np.ufunc
cdef dict DTYPES = {
    name: dtype
    for dtype in map(np.dtype, "?bBhHiIlLqQefd")
    for name in (dtype.type, dtype.char, dtype.name, *[e + dtype.str[1:] for e in ["", *"<>=|"]])
    for dtype in [np.dtype(name)]
}
DTYPES |= {name: np.dtype(name) for name in (bool, int, float, "int", "float", "double", "intp")}
DTYPES |= {
    f"{kind}[{unit}]": np.dtype(f"{kind}[{unit}]")
    for kind in ("m8", "M8", "timedelta64", "datetime64")
    for unit in "Y M W D h m s ms us ns".split()
}


def dtype_of(x):
    """For an argument of the form DTYPE."""
    return x if cnp.PyArray_DescrCheck(x) else DTYPES[x]


def is_known_array(x):
    """Whether it is an array with axes, on the host or a device, of a dtype that the engine has."""
    cdef double size = 0
    return form_of_item(x, &size) & (NDARRAY | MEMMAP | DEVICE_ARRAY) != 0


def is_number(x):
    return kind_of_number(<PyObject *>x) >= 0


cdef int form_of_item(x, double *size) except -1:
    cdef int kind
    if is_host_array(<PyObject *>x):
        array = <cnp.ndarray>x
        if code_of(<cnp.dtype>cnp.PyArray_DESCR(array)) < 0 or cnp.PyArray_NDIM(array) > MOST_AXES:
            return 0
        size[0] += size_of(array)
        return NO_AXES if not cnp.PyArray_NDIM(array) else NDARRAY if type(x) is ndarray else MEMMAP
    if is_array(<PyObject *>x):
        size[0] = INFINITY
        return DEVICE_ARRAY if code_of(x.dtype) >= 0 and x.ndim <= MOST_AXES else 0
    kind = kind_of_number(<PyObject *>x)
    if kind == PYTHON_INT or SCALAR + cnp.NPY_BYTE <= kind <= SCALAR + cnp.NPY_ULONGLONG:
        return NUMBER | INT
    return 0 if kind < 0 else NUMBER | (BOOL if type(x) is bool else 0)


cdef int form_of(x, double *size) except -1:
    """All the forms that it has. The elements of its arrays are added to `size`."""
    kind = type(x)
    if x is None:
        return NONE
    if x is Ellipsis:
        return ELLIPSIS
    if kind is ufunc:
        return UFUNC
    if kind is str or kind is type:
        return DTYPE if x in DTYPES else 0
    if cnp.PyArray_DescrCheck(x):
        return DTYPE if code_of(<cnp.dtype>x) >= 0 else 0
    if kind is not tuple and kind is not list:
        return form_of_item(x, size)
    cdef int own, shared = -1, forms = NUMBERS if is_list_of_numbers(x) else 0
    cdef bint are_operands = True
    if not 0 < len(x) <= MOST_PARTS:
        return forms
    for item in x:
        own = form_of_item(item, size)
        shared, are_operands = shared & own, are_operands and own & (NDARRAY | NUMBER)
    if shared & INT:
        forms |= INT_TUPLE if kind is tuple else INT_LIST
    return forms | (ARRAYS if shared & NDARRAY else 0) | (OPERANDS if are_operands else 0)


cdef tuple listed_by(annotation):
    """The forms and the strings that an annotation stands for."""
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return int(parts[1]), ()
    if origin is typing.Literal:
        return 0, parts
    if origin is None:
        plain = {bool: BOOL, types.NoneType: NONE, None: NONE, types.EllipsisType: ELLIPSIS}
        return plain[annotation], ()
    forms, literals = 0, ()
    for part in parts:
        own, strings = listed_by(part)
        forms, literals = forms | own, literals + strings
    return forms, literals


@cython.final
cdef class Rule:
    def __init__(self, function):
        parameters = [*inspect.signature(function).parameters.values()]
        if len(parameters) > MOST_PARAMETERS:
            raise ValueError("a rule has too many parameters")
        self.function, self.literals, self.positions, self.variadic = function, [], {}, -1
        for i, parameter in enumerate(parameters):
            self.forms[i], literals = listed_by(parameter.annotation)
            self.literals.append(literals)
            self.takes_shape |= self.forms[i] & IS_SHAPE != 0
            if parameter.kind == parameter.VAR_POSITIONAL:
                self.variadic = i
                continue
            self.positional += parameter.kind != parameter.KEYWORD_ONLY
            self.required |= (parameter.default is parameter.empty) << i
            if parameter.kind != parameter.POSITIONAL_ONLY:
                self.positions[parameter.name] = i

    cdef bint takes(self, int parameter, x, double *size) except -1:
        cdef int forms = self.forms[parameter]
        cdef double elements = 1
        if not form_of(x, size) & forms:
            return type(x) is str and x in self.literals[parameter]
        if forms & IS_SHAPE and x is not None:
            for length in x if type(x) is tuple or type(x) is list else (x,):
                if not 0 <= length < 1 << 60:
                    return False
                elements *= <double>length
            size[0] += elements
        return True

    cdef double size_of_call(self, tuple args, dict kwargs) except -2:
        """The elements that its arguments have, or -1 if the rule does not take them."""
        cdef double size = 0
        cdef int i, given = 0
        if len(args) > self.positional and self.variadic < 0:
            return -1
        for i in range(len(args)):
            if not self.takes(i if i < self.positional else self.variadic, args[i], &size):
                return -1
            given |= 1 << i if i < self.positional else 0
        if kwargs:
            for name, x in kwargs.items():
                i = self.positions.get(name, -1) if type(name) is str else -1
                if i < 0 or given >> i & 1 or not self.takes(i, x, &size):
                    return -1
                given |= 1 << i
        return size if given & self.required == self.required else -1

    cdef str objection(self, tuple args, dict kwargs):
        """Why it does not take a call."""
        cdef double size = 0
        for i, x in enumerate(args):
            if i >= self.positional and self.variadic < 0:
                return f"no rule takes {len(args)} positional arguments"
            if not self.takes(i if i < self.positional else self.variadic, x, &size):
                return f"no rule takes this {type(x).__name__} as argument {i + 1}"
        for name, x in (kwargs or {}).items():
            if name not in self.positions:
                is_required = self.required >> len(args)
                return f"`{name}` is given by keyword" if is_required else f"no rule takes {name}="
            if not self.takes(self.positions[name], x, &size):
                return f"no rule takes this {type(x).__name__} as {name}="
        return f"no rule takes only {len(args)} of its arguments"
