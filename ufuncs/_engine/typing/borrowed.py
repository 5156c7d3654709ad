"""Inner loops of ufuncs that a program calls, and which of them it may.

A program calls a loop on blocks of its own choosing, and once for two equal calls. That is safe if
each result depends only on the operands' elements at its position. Nothing about a ufunc says so:
mkl_umath's round otherwise above 8,192 elements, and Numba's may draw random numbers. So only
NumPy and scipy.special lend their loops.

SciPy's loops report errors through Python, by an errstate of its own that belongs to the thread.
They are therefore marked `may_raise`: a program that has one stays on the calling thread, and must
run while the errstate and the handlers of the original call are in force.
"""

import sys
from collections.abc import Sequence

import numpy as np

from ufuncs._engine.interpreter.code import MAX_LOOP_OPERANDS, has_loop
from ufuncs._engine.ir.typed import NumpyLoop
from ufuncs._engine.ir.types import BOOL
from ufuncs._engine.typing.graph import DType, Graph, Value, decline_unless, stored_type, type_of
from ufuncs._engine.typing.refusal import refuse


def is_numpys(ufunc: np.ufunc) -> bool:
    return vars(np).get(ufunc.__name__) is ufunc


def is_lent_by_scipy(ufunc: np.ufunc) -> bool:
    """scipy.stats calls ufuncs that only the private module names."""
    modules = (sys.modules.get(name) for name in ("scipy.special", "scipy.special._ufuncs"))
    is_scipys = any(getattr(module, ufunc.__name__, None) is ufunc for module in modules)
    return is_scipys and ufunc.nargs <= MAX_LOOP_OPERANDS


def loops_are_replaced() -> bool:
    """Whether mkl_umath has put its loops in the place of NumPy's. That may change at any time."""
    is_patched = getattr(sys.modules.get("mkl_umath"), "is_patched", None)
    return bool(is_patched and is_patched())


def _type_numbers(ufunc: np.ufunc, loop: Sequence[DType]) -> bytes:
    """The numbers by which a ufunc's table knows a loop. One that we cannot call is refused."""
    for dtype in loop:
        type_of(dtype)  # it refuses an unsupported dtype
    # Where long and long long are the same, a table may hold only one of them.
    as_long_long = [np.dtype("q") if dtype == np.int64 else dtype for dtype in loop]
    for dtypes in (loop, as_long_long):
        if has_loop(ufunc, numbers := bytes(dtype.num for dtype in dtypes)):
            return numbers
    refuse(f"np.{ufunc.__name__} on {loop[0]}", f"NumPy {np.__version__} does not lend that loop")


def call_loop(
    graph: Graph, ufunc: np.ufunc, args: Sequence[int], loop: Sequence[DType], may_raise: bool
) -> list[int]:
    """The results of a call of the loop for these dtypes, which takes and gives bools as bytes."""
    decline_unless(not (graph.can_decline and loops_are_replaced()))
    types = _type_numbers(ufunc, loop)
    stored = tuple(
        graph.converted(arg, "u1") if graph.nodes[arg].type == BOOL else arg for arg in args
    )
    results = tuple(map(stored_type, loop[ufunc.nin :]))
    nodes = []
    for position, dtype in enumerate(loop[ufunc.nin :]):
        numpy_loop = NumpyLoop(ufunc, types, results, position, may_raise)
        node = graph.emit("call", results[position], stored, loop=numpy_loop)
        nodes.append(graph.decoded(Value(node, dtype)).node)
    return nodes
