"""Every instruction, type and callable past which work may wait. All else is a barrier.

To be listed, a thing must run no code of the user's, store nothing where another could find it, and
read the values of an array only in ways that its hook checks. One that only drops a reference may
still start a finalizer, so `objects` checks that too.
"""

import collections
import enum
import functools
import gc
import math
import operator
import sys
import types
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import array_utils

from ufuncs._bytecode import Treatment
from ufuncs._flip import flip
from ufuncs._fuse.rules import elementwise, indexing, joining, making, reductions, shapes

# An instruction can keep its name and change its meaning, so on another version nothing is fused.
PYTHONS = ((3, 11), (3, 12), (3, 13), (3, 14), (3, 15))
PYTHON_IS_LISTED = sys.version_info[:2] in PYTHONS and sys.implementation.name == "cpython"

# Instructions.

_TESTS = "POP_JUMP_IF_TRUE POP_JUMP_IF_FALSE UNARY_NOT"
_INSTRUCTIONS = {
    Treatment.HARMLESS: """
        NOP RESUME NOT_TAKEN PUSH_NULL COPY SWAP JUMP_FORWARD JUMP_BACKWARD_NO_INTERRUPT
        LOAD_CONST LOAD_SMALL_INT LOAD_COMMON_CONSTANT LOAD_ASSERTION_ERROR
        LOAD_FAST LOAD_FAST_BORROW LOAD_FAST_CHECK LOAD_FAST_AND_CLEAR LOAD_DEREF LOAD_CLOSURE
        MAKE_CELL COPY_FREE_VARS MAKE_FUNCTION SET_FUNCTION_ATTRIBUTE PUSH_EXC_INFO
        BUILD_TUPLE BUILD_LIST BUILD_SLICE BUILD_CONST_KEY_MAP BUILD_EMPTY_MAP
        LIST_APPEND LIST_TO_TUPLE RETURN_GENERATOR
    """,
    Treatment.DROP: """
        POP_TOP POP_ITER IS_OP POP_JUMP_IF_NONE POP_JUMP_IF_NOT_NONE
        POP_JUMP_FORWARD_IF_NONE POP_JUMP_FORWARD_IF_NOT_NONE
    """,
    Treatment.TEST: """
        TO_BOOL POP_JUMP_FORWARD_IF_TRUE POP_JUMP_FORWARD_IF_FALSE
        JUMP_IF_TRUE_OR_POP JUMP_IF_FALSE_OR_POP
    """,
    Treatment.COMPARE: "CONTAINS_OP",
    Treatment.KEYS: "BUILD_MAP MAP_ADD",
    Treatment.ITERATE: "GET_ITER FOR_ITER UNPACK_SEQUENCE UNPACK_EX LIST_EXTEND DICT_MERGE",
    Treatment.ATTRIBUTE: "LOAD_ATTR",
    Treatment.REBIND: "STORE_FAST DELETE_FAST",
    Treatment.CELL: "STORE_DEREF",
    Treatment.RETURN: "RETURN_VALUE",
    Treatment.YIELD: "YIELD_VALUE",  # of a generator expression; no other generator has hooks
    Treatment.ROUND: "JUMP_BACKWARD",
    Treatment.OPERATOR: "BINARY_OP COMPARE_OP UNARY_NEGATIVE UNARY_POSITIVE UNARY_INVERT",
    Treatment.SUBSCRIPT: "BINARY_SUBSCR",
    Treatment.STORE: "STORE_SUBSCR",
    Treatment.CALL: "CALL CALL_KW CALL_FUNCTION_EX",
    Treatment.REPLACED: """
        LOAD_METHOD KW_NAMES PRECALL RETURN_CONST BINARY_SLICE STORE_SLICE END_FOR
        LOAD_FAST_LOAD_FAST LOAD_FAST_BORROW_LOAD_FAST_BORROW STORE_FAST_LOAD_FAST
        STORE_FAST_STORE_FAST POP_JUMP_BACKWARD_IF_TRUE POP_JUMP_BACKWARD_IF_FALSE
        POP_JUMP_BACKWARD_IF_NONE POP_JUMP_BACKWARD_IF_NOT_NONE
        CACHE EXTENDED_ARG RESERVED ENTER_EXECUTOR INTERPRETER_EXIT EXIT_INIT_CHECK TRACE_RECORD
    """,
    # These are named only so that a test can tell when a version brings a new instruction.
    Treatment.BARRIER: """
        STORE_ATTR STORE_GLOBAL STORE_NAME
        DELETE_ATTR DELETE_DEREF DELETE_GLOBAL DELETE_NAME DELETE_SUBSCR
        BEFORE_WITH LOAD_SPECIAL WITH_EXCEPT_START RAISE_VARARGS RERAISE POP_EXCEPT
        CHECK_EXC_MATCH CHECK_EG_MATCH PREP_RERAISE_STAR
        BUILD_SET SET_ADD SET_UPDATE DICT_UPDATE
        BUILD_STRING FORMAT_VALUE FORMAT_SIMPLE FORMAT_WITH_SPEC CONVERT_VALUE
        BUILD_INTERPOLATION BUILD_TEMPLATE PRINT_EXPR CALL_INTRINSIC_1 CALL_INTRINSIC_2
        IMPORT_NAME IMPORT_FROM IMPORT_STAR LOAD_BUILD_CLASS LOAD_SUPER_ATTR SETUP_ANNOTATIONS
        LOAD_NAME LOAD_LOCALS LOAD_CLASSDEREF LOAD_FROM_DICT_OR_DEREF LOAD_FROM_DICT_OR_GLOBALS
        GET_LEN MATCH_CLASS MATCH_KEYS MATCH_MAPPING MATCH_SEQUENCE
        SEND END_SEND CLEANUP_THROW GET_YIELD_FROM_ITER
        ASYNC_GEN_WRAP BEFORE_ASYNC_WITH END_ASYNC_FOR GET_AITER GET_ANEXT GET_AWAITABLE
    """,
}
INSTRUCTIONS = {name: how for how, names in _INSTRUCTIONS.items() for name in names.split()}
# From Python 3.13 these are given bools, and from 3.15 a global may be a lazy import.
INSTRUCTIONS |= dict.fromkeys(
    _TESTS.split(), Treatment.TEST if sys.version_info < (3, 13) else Treatment.HARMLESS
)
INSTRUCTIONS["LOAD_GLOBAL"] = Treatment.HARMLESS if sys.version_info < (3, 15) else Treatment.GLOBAL

# Each operator's ufunc. `**` has a rule, and `@` is left to NumPy.
OPERATORS = {
    **{"ADD": np.add, "SUBTRACT": np.subtract, "MULTIPLY": np.multiply, "TRUE_DIVIDE": np.divide},
    **{"FLOOR_DIVIDE": np.floor_divide, "REMAINDER": np.remainder, "POWER": np.power},
    **{"AND": np.bitwise_and, "OR": np.bitwise_or, "XOR": np.bitwise_xor, "INVERT": np.invert},
    **{"LSHIFT": np.left_shift, "RSHIFT": np.right_shift, "MATRIX_MULTIPLY": np.matmul},
    **{"NEGATIVE": np.negative, "POSITIVE": np.positive, "EQ": np.equal, "NE": np.not_equal},
    **{"LT": np.less, "LE": np.less_equal, "GT": np.greater, "GE": np.greater_equal},
}
# For these operators NumPy never writes the result over a temporary.
NEVER_ELIDED = [OPERATORS[name] for name in ("REMAINDER", "EQ", "NE", "LT", "LE", "GT", "GE")]

# Types, each of them exactly: a subclass may do anything.

_SCALAR_TYPES = [np.dtype(code).type for code in np.typecodes["All"] if code not in "OV"]

# These hold no other object that matters, and all that can be done with them is compiled code.
VALUES = [
    *(int, float, bool, complex, str, bytes, range, type(None), type(...), type(NotImplemented)),
    *_SCALAR_TYPES,
    *{type(np.dtype(kind)) for kind in _SCALAR_TYPES},
    *(types.CodeType, type(np.empty(0).flags)),
]
# These are as harmless as their items. Iterating over one, or its truth, looks at none of them.
CONTAINERS: list[type] = [tuple, list, dict, set, frozenset, slice]
CONTAINERS += map(type, ({}.keys(), {}.values(), {}.items()))
_ITERATED: list[Any] = [(), [], {}, {}.values(), {}.items(), set(), "", range(1), range(1 << 70)]
ITERATORS: list[type] = [*[type(iter(x)) for x in _ITERATED], type(reversed([]))]
# These are as harmless as what they iterate over.
ITERATOR_WRAPPERS = [zip, enumerate, reversed, type(iter(np.empty(0)))]
# The end of one of these only drops what it holds, as does that of a subclass with no `__del__`.
QUIETLY_FREED = [
    *(*CONTAINERS, *ITERATORS, *ITERATOR_WRAPPERS, object, np.ndarray, types.SimpleNamespace),
    *(types.FunctionType, types.MethodType, types.BuiltinFunctionType, types.CellType),
    functools.partial,
]
# Getting an attribute through one of these runs no code.
DESCRIPTORS = [
    *(types.FunctionType, types.MethodDescriptorType, types.MemberDescriptorType, staticmethod),
    type(vars(collections.namedtuple("Pair", "first")).get("first")),
]
# An array's methods are harmless to get, and these attributes too.
ARRAY_FACTS = frozenset(
    ["shape", "ndim", "size", "dtype", "itemsize", "nbytes", "strides", "flags", "T", "mT", "real"]
)

# Callables.


class Use(enum.IntEnum):
    """What a callable does with its arguments. All must be values, arrays or containers of such."""

    WRITES = enum.auto()  # so a call that its rule does not take is a barrier
    READS = enum.auto()  # any array must have its values, and none may be an output
    READS_LAYOUT = enum.auto()  # of its first argument, which may be unfilled; it READS the others
    READS_LAYOUTS = enum.auto()  # of all its positional arguments
    INSPECTS = enum.auto()  # as READS_LAYOUT, and of a container it looks at no item
    TESTS_TYPE = enum.auto()  # of an argument that may be anything, against any classes after it
    ADDS_ITEM = enum.auto()  # to a list, which must be one that only a local variable holds
    ITERATES = enum.auto()  # over its arguments, whose items may be anything and are only kept


class Listing(NamedTuple):
    use: Use
    inputs: int  # an array after so many positional arguments may be an output
    rule: Callable[..., Any] | None = None
    is_entered: bool = False  # on large arrays, its Python code runs with hooks as a helper's does


_ANY = sys.maxsize
CALLABLES: dict[Any, Listing] = {}


def _list(use: Use, inputs: int, *callables: Any, **more: Any) -> None:
    CALLABLES.update(dict.fromkeys(callables, Listing(use, inputs, **more)))


def _named(home: object, names: str) -> Iterable[Any]:
    return [getattr(home, name) for name in names.split()]


_ARRAY = np.ndarray
_list(Use.ITERATES, _ANY, zip, enumerate, reversed, tuple, list)
_list(Use.ADDS_ITEM, _ANY, list.append)
_list(Use.READS, _ANY, int, float, bool, complex, range, slice, min, max, sum, round, pow, any, all)
_list(Use.READS, _ANY, issubclass, *[x for x in vars(math).values() if type(x) is type(math.sin)])
_list(Use.READS, _ANY, *_named(np, "dtype iinfo finfo issubdtype promote_types broadcast_shapes"))
_list(Use.READS, _ANY, *_named(np, "arange linspace eye isdtype"), *_SCALAR_TYPES)
_list(Use.READS, _ANY, array_utils.normalize_axis_index, array_utils.normalize_axis_tuple)
_list(Use.READS, 1, np.prod, np.sort, np.argsort, np.cumsum, _ARRAY.item, _ARRAY.tolist)
_list(Use.READS, 2, np.dot, _ARRAY.dot)
_list(Use.READS, _ANY, *_named(str, "lower upper strip split partition startswith endswith"))
_list(Use.READS, 1, *_named(np.generic, "any all item astype"), int.bit_length, operator.index)
_list(Use.READS, _ANY, slice.indices, tuple.index, list.index, tuple.count, list.count)
_list(Use.TESTS_TYPE, 1, type, callable)
_list(Use.TESTS_TYPE, 2, isinstance)
_list(Use.INSPECTS, _ANY, len, hasattr, dict.get, dict.keys, dict.values, dict.items)
_list(Use.READS_LAYOUT, 1, *_named(np, "shape ndim size isscalar iscomplexobj isrealobj real"))
_list(Use.READS_LAYOUT, 1, *_named(np, "transpose swapaxes moveaxis rollaxis squeeze expand_dims"))
_list(Use.READS_LAYOUT, 1, *_named(np, "flip fliplr flipud rot90 broadcast_to matrix_transpose"))
_list(Use.READS_LAYOUT, 1, *_named(np, "split array_split hsplit vsplit dsplit"))
_list(Use.READS_LAYOUT, 1, *_named(_ARRAY, "transpose swapaxes squeeze view"))
_list(Use.READS_LAYOUTS, _ANY, *_named(np, "result_type can_cast common_type broadcast_arrays"))
_list(Use.READS_LAYOUTS, _ANY, np.atleast_1d, np.atleast_2d, np.atleast_3d)
_list(Use.READS, 2, *_named(np, "isclose allclose array_equal tile append outer"), is_entered=True)
_list(Use.READS, 1, *_named(np, "isposinf isneginf pad sinc ptp gradient"), is_entered=True)
_list(Use.READS, 2, np.polyval, is_entered=True)
_list(Use.WRITES, 0, *_named(np, "var std average trapezoid cross"), is_entered=True)
_list(Use.WRITES, 0, np.linalg.norm, is_entered=True)

# These have rules, which record the calls that they take. `Use` is for the other calls.
_list(Use.READS, _ANY, abs, rule=elementwise.absolute)
_list(Use.READS, _ANY, divmod, rule=elementwise.quotient_and_remainder)
_list(Use.READS, _ANY, np.where, rule=elementwise.where)
_list(Use.READS, _ANY, np.select, rule=elementwise.select)
_list(Use.WRITES, 0, np.nan_to_num, rule=elementwise.nan_to_num)
_list(Use.READS, _ANY, np.diff, rule=elementwise.diff)
_list(Use.READS, 3, np.clip, rule=elementwise.clip)
_list(Use.READS, 3, _ARRAY.clip, rule=elementwise.clip_method)
_list(Use.READS, 1, np.round, np.around, _ARRAY.round, rule=elementwise.round_)
_list(Use.WRITES, 1, _ARRAY.byteswap, rule=elementwise.byteswap)
_list(Use.WRITES, 0, np.ufunc.outer, rule=elementwise.outer)
_list(Use.READS, 2, np.take, _ARRAY.take, rule=indexing.take)
_list(Use.READS, 1, np.nonzero, _ARRAY.nonzero, rule=indexing.nonzero)
_list(Use.READS, 1, np.unravel_index, rule=indexing.unravel_index)
_list(Use.WRITES, 0, np.extract, rule=indexing.extract)
_list(Use.WRITES, 0, np.putmask, rule=indexing.putmask)
_list(Use.WRITES, 0, np.place, rule=indexing.place)
_list(Use.READS, 1, np.concatenate, rule=joining.concatenate)
_list(Use.READS, 1, np.stack, rule=joining.stack)
_list(Use.READS, 1, np.hstack, rule=joining.hstack)
_list(Use.READS, 1, np.vstack, rule=joining.vstack)
_list(Use.READS, 1, np.dstack, rule=joining.dstack)
_list(Use.READS, 1, np.column_stack, rule=joining.column_stack)
_list(Use.READS, 1, np.roll, rule=joining.roll)
_list(Use.READS, 1, _ARRAY.astype, rule=making.astype)
_list(Use.READS, 1, np.astype, rule=making.astype_function)
_list(Use.READS, 1, _ARRAY.copy, rule=making.copy_method)
_list(Use.READS, 1, np.copy, rule=making.copy)
_list(Use.READS, 1, np.array, rule=making.array)
_list(Use.READS, 1, np.asarray, np.asanyarray, rule=making.asarray)
_list(Use.READS, 1, np.ascontiguousarray, rule=making.ascontiguousarray)
_list(Use.READS, 1, np.asfortranarray, rule=making.asfortranarray)
_list(Use.READS, _ANY, np.empty, rule=making.empty)
_list(Use.READS, _ANY, np.zeros, rule=making.zeros)
_list(Use.READS, _ANY, np.ones, rule=making.ones)
_list(Use.READS, _ANY, np.full, rule=making.full)
_list(Use.READS_LAYOUT, _ANY, np.empty_like, rule=making.empty_like)
_list(Use.READS_LAYOUT, _ANY, np.zeros_like, rule=making.zeros_like)
_list(Use.READS_LAYOUT, _ANY, np.ones_like, rule=making.ones_like)
_list(Use.READS_LAYOUT, _ANY, np.full_like, rule=making.full_like)
_list(Use.WRITES, 0, _ARRAY.fill, rule=making.fill)
_list(Use.WRITES, 0, np.copyto, rule=making.copyto)
_list(Use.READS, 1, _ARRAY.reshape, rule=shapes.reshape_method)
_list(Use.READS, 1, np.reshape, rule=shapes.reshape)
_list(Use.READS, 1, np.ravel, _ARRAY.ravel, rule=shapes.ravel)
_list(Use.READS, 1, _ARRAY.flatten, rule=shapes.flatten)
_list(Use.READS, 1, np.repeat, _ARRAY.repeat, rule=shapes.repeat)
_list(Use.READS, 1, flip, rule=shapes.flipped_copy)
_list(Use.WRITES, 0, np.ufunc.reduce, rule=reductions.reduce)
_list(Use.READS, 1, np.sum, _ARRAY.sum, rule=reductions.sum_)
_list(Use.READS, 1, np.mean, _ARRAY.mean, rule=reductions.mean)
_list(Use.READS, 1, np.any, _ARRAY.any, rule=reductions.any_)
_list(Use.READS, 1, np.all, _ARRAY.all, rule=reductions.all_)
_list(Use.READS, 1, np.min, np.amin, _ARRAY.min, rule=reductions.min_)
_list(Use.READS, 1, np.max, np.amax, _ARRAY.max, rule=reductions.max_)
_list(Use.READS, 1, np.count_nonzero, rule=reductions.count_nonzero)
for _code in "?bBhHiIlLqQefd":  # as in np.uint32(x)
    _list(Use.READS, 1, np.dtype(_code).type, rule=making.converter_to(np.dtype(_code)))

# A hook drives a generator expression that goes straight to one of these, and work waits past that.
CONSUMERS = (sum, tuple, list, any, all)

# Every ufunc has this rule. NumPy's own, and this package's five, also READ their inputs.
UFUNC_RULE = elementwise.call_ufunc

# A Python function is entered, unless it comes from one of these and its caller does not.
# They would only spend time in hooks.
NOT_ENTERED = {"numpy", "ufuncs", "pandas", "xarray", "dask", "polars", "pyarrow", "torch", "jax"}
NOT_ENTERED |= sys.stdlib_module_names


def may_start(callee: Any) -> bool:
    """Whether a function, or its code, may start while work waits. Tests watch for any other."""
    if isinstance(callee, types.CodeType):
        return callee in _listed_code() or callee.co_filename.startswith(_DEVICE_FOLDER)
    owner = getattr(callee, "__self__", None)
    if isinstance(callee, types.BuiltinMethodType) and not isinstance(
        owner, types.ModuleType | None
    ):
        callee = getattr(type(owner), callee.__name__, None)
    return any(callee is listed for listed in CALLABLES)


_DEVICE_FOLDER = str(Path(__file__).parents[2] / "gpu")


@functools.cache
def _listed_code() -> set[types.CodeType]:
    """That of the listed callables, of NumPy's dispatchers for them, and of a memmap's methods."""
    methods = [x for kind in (np.memmap, np.iinfo, np.finfo) for x in vars(kind).values()]
    functions: list[Any] = [getattr(x, "__func__", x) for x in methods]
    for listed in CALLABLES:
        functions += listed, getattr(listed, "__wrapped__", None), *gc.get_referents(listed)
    return {x.__code__ for x in functions if isinstance(x, types.FunctionType)}
