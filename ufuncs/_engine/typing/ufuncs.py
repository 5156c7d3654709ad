"""A ufunc's call as nodes: by our own kernels where we have them, and else by NumPy's loop."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ufuncs._engine.ir.types import BOOL, FLOATS, RANGE, fits, unsigned
from ufuncs._engine.typing import halves, times
from ufuncs._engine.typing.borrowed import call_loop, is_lent_by_scipy, is_numpys
from ufuncs._engine.typing.graph import DType, Graph, Value, type_of
from ufuncs._engine.typing.operands import WEAK, cast, probe
from ufuncs._engine.typing.refusal import refuse
from ufuncs._operations import OPERATION_OF, OPERATIONS

_MIRRORED = {"greater": "less", "greater_equal": "less_equal"}
_COMPARISONS = {name for name, operation in OPERATIONS.items() if "compares" in operation.facts}
_LOGIC = {"logical_and": "bitwise_and", "logical_or": "bitwise_or", "logical_xor": "bitwise_xor"}
_LOGIC |= {"logical_not": "invert"}
_ON_BOOLS = {"add": "bitwise_or", "maximum": "bitwise_or", "not_equal": "bitwise_xor"}
_ON_BOOLS |= {"multiply": "bitwise_and", "minimum": "bitwise_and"}
_LARGEST_POWER = 64


def _float_sign(graph: Graph, x: int) -> int:
    """A NaN passes none of the three tests, and so stays as it is. Either zero gives 0.0."""
    zero, one, minus_one = (graph.number(graph.nodes[x].type, number) for number in (0, 1, -1))
    rest = graph.op("where", graph.op("equal", x, zero), zero, x)
    rest = graph.op("where", graph.op("less", x, zero), minus_one, rest)
    return graph.op("where", graph.op("less", zero, x), one, rest)


def _integer_sign(graph: Graph, x: int) -> int:
    is_signed = graph.nodes[x].type[0] == "i"
    return graph.by("minimum", graph.by("maximum", x, -1) if is_signed else x, 1)


def _bitwise_count(graph: Graph, x: int) -> int:
    """NumPy counts the bits of the absolute value."""
    magnitude = graph.converted(graph.op("absolute", x), unsigned(graph.nodes[x].type))
    return graph.converted(graph.op("count_ones", magnitude), "u1")


def _scaled_as(ufunc: np.ufunc) -> Callable[[Graph, int], int]:
    """NumPy converts an angle by one product, so its result for 1 is the factor."""
    return lambda graph, x: graph.by("multiply", x, ufunc(np.ones((), graph.nodes[x].type)))


def _signbit(graph: Graph, x: int) -> int:
    return graph.by("less", graph.viewed(x, f"i{graph.nodes[x].size}"), 0)


def _copysign(graph: Graph, x: int, y: int) -> int:
    type_, bits = graph.nodes[x].type, f"i{graph.nodes[x].size}"
    sign = graph.by("bitwise_and", graph.viewed(y, bits), RANGE[bits][0])
    magnitude = graph.by("bitwise_and", graph.viewed(x, bits), RANGE[bits][1])
    return graph.viewed(graph.op("bitwise_or", magnitude, sign), type_)


def _same(graph: Graph, x: int) -> int:
    return x


# Ufuncs that are made of other operations, and the kinds of dtype where they are.
_MADE_OF_OTHERS: list[tuple[str, str, Callable[..., int]]] = [
    ("positive conjugate", "iuf", _same),
    ("floor ceil trunc", "biu", _same),
    ("absolute", "b", _same),
    ("square", "iuf", lambda graph, x: graph.op("multiply", x, x)),
    ("reciprocal", "f", lambda g, x: g.op("divide", g.number(g.nodes[x].type, 1), x)),
    ("fabs", "f", lambda graph, x: graph.op("absolute", x)),
    ("radians deg2rad", "f", _scaled_as(np.deg2rad)),
    ("degrees rad2deg", "f", _scaled_as(np.rad2deg)),
    ("signbit", "f", _signbit),
    ("copysign", "f", _copysign),
    ("fmin", "iu", lambda graph, x, y: graph.op("minimum", x, y)),
    ("fmax", "iu", lambda graph, x, y: graph.op("maximum", x, y)),
    ("sign", "f", _float_sign),
    ("sign", "iu", _integer_sign),
    ("bitwise_count", "iu", _bitwise_count),
    ("isnan", "f", lambda graph, x: graph.op("not_equal", x, x)),
    ("isinf", "f", lambda graph, x: graph.by("equal", graph.op("absolute", x), np.inf)),
    ("isfinite", "f", lambda graph, x: graph.by("less", graph.op("absolute", x), np.inf)),
    ("isnan isinf", "biu", lambda graph, x: graph.regardless(False, graph.converted(x, "u1"))),
    ("isfinite", "biu", lambda graph, x: graph.regardless(True, graph.converted(x, "u1"))),
]
_DERIVED = {
    (name, kind): rule
    for names, kinds, rule in _MADE_OF_OTHERS
    for name in names.split()
    for kind in kinds
}


def check_known(ufunc: np.ufunc, foreign: bool = False) -> None:
    """Refuse all but the elementwise ufuncs of this package, NumPy and, if `foreign`, SciPy."""
    is_known = ufunc in OPERATION_OF or is_numpys(ufunc) or (foreign and is_lent_by_scipy(ufunc))
    if ufunc.signature or not is_known:
        whose = "NumPy's or scipy.special's" if foreign else "NumPy's"
        refuse(f"the ufunc {ufunc.__name__}", f"it is not one of {whose} elementwise ones")


def loop_of(ufunc: np.ufunc, operands: Sequence[Any], dtype: Any) -> tuple[DType, ...]:
    """The dtypes of the loop that NumPy picks, for a call that it has accepted."""
    given = [
        type(x) if type(x) in WEAK else x.dtype if isinstance(x, Value) else np.asarray(x).dtype
        for x in operands
    ]
    options: dict[str, Any] = {"casting": "unsafe"} if dtype is not None else {}
    if dtype is not None:
        is_class = isinstance(dtype, type) and issubclass(dtype, np.dtype)
        wanted = dtype if is_class else type(np.dtype(dtype))
        options["signature"] = (None,) * ufunc.nin + (wanted,) * ufunc.nout
    return ufunc.resolve_dtypes((*given, *[None] * ufunc.nout), **options)


def call(graph: Graph, ufunc: np.ufunc, operands: Sequence[Any], dtype: Any = None) -> list[Value]:
    """Add the nodes of a ufunc's call, which NumPy must have accepted on probes already."""
    loop = loop_of(ufunc, operands, dtype)
    inputs, outputs = loop[: ufunc.nin], loop[ufunc.nin :]
    name = OPERATION_OF[ufunc].name if ufunc in OPERATION_OF else ufunc.__name__
    if ufunc not in OPERATION_OF and not is_numpys(ufunc):  # its name may be that of one of NumPy's
        args = [cast(graph, x, dtype) for x, dtype in zip(operands, inputs, strict=True)]
        nodes = call_loop(graph, ufunc, args, loop, may_raise=True)
    elif (name in _COMPARISONS or name in _MIRRORED) and _is_out_of_range(operands, inputs):
        nodes = [_comparison_with_one_answer(graph, ufunc, operands)]
    elif name in _LOGIC:
        nodes = [graph.op(_LOGIC[name], *(cast(graph, x, np.dtype(bool)) for x in operands))]
    elif name in _MIRRORED:  # a > b is b < a
        mirrored = _MIRRORED[name]
        nodes = _results(graph, vars(np)[mirrored], operands[::-1], inputs[::-1] + outputs)
    else:
        nodes = _results(graph, ufunc, operands, loop)
    return [graph.result(n, d, *operands) for n, d in zip(nodes, outputs, strict=True)]


def _results(
    graph: Graph, ufunc: np.ufunc, operands: Sequence[Any], loop: Sequence[DType]
) -> list[int]:
    """Cast the operands to the loop's dtypes, and compute by our own operations if we can."""
    operation, inputs = OPERATION_OF.get(ufunc), loop[: ufunc.nin]
    name = operation.name if operation else ufunc.__name__
    args = [cast(graph, x, dtype) for x, dtype in zip(operands, inputs, strict=True)]
    kinds = "".join(dtype.kind for dtype in inputs)
    if "m" in kinds or "M" in kinds:
        by_scalar = not getattr(operands[-1], "ndim", 0)
        nodes = times.apply(graph, name, args, kinds, by_scalar)
    elif halves.is_half(inputs[0]):
        nodes = halves.apply(graph, name, args)
        if not nodes and ufunc.nin == 1:  # with AVX-512, NumPy rounds strided operands otherwise
            refuse(f"np.{name} on float16", "cast with astype(np.float32) first")
    else:
        nodes = _by_own_kernels(graph, name, args, inputs[0])
    return nodes or _by_numpy(graph, (operation and operation.twin) or ufunc, args, loop)


def _comparison_with_one_answer(graph: Graph, ufunc: np.ufunc, operands: Sequence[Any]) -> int:
    """All elements compare alike with an int beyond their dtype, so NumPy is asked about one."""
    answer = ufunc(*(probe(x, 1) for x in operands), out=np.empty(1, bool))[0]
    x = next((x for x in operands if isinstance(x, Value)), graph.scalar(answer))
    return graph.regardless(answer, x.node)


def _is_out_of_range(operands: Sequence[Any], inputs: Sequence[DType]) -> bool:
    """Whether an operand is a Python int that its dtype cannot hold, as a comparison allows."""
    return any(
        type(x) is int and dtype.kind in "iu" and not fits((x, x), type_of(dtype))
        for x, dtype in zip(operands, inputs, strict=True)
    )


def _by_own_kernels(graph: Graph, name: str, args: list[int], dtype: DType) -> list[int] | None:
    """The results from operations of our own, or None if they need NumPy's loop."""
    types = [graph.nodes[arg].type for arg in args]
    if derived := _DERIVED.get((name, dtype.kind)):
        return [derived(graph, *args)]
    if name == "power":
        return _small_power(graph, *args)
    if dtype.kind == "b":
        name = _ON_BOOLS.get(name, name)
        if name in _COMPARISONS:
            return [graph.op(name, *(graph.converted(arg, "u1") for arg in args))]
    operation = OPERATIONS.get(name)
    if operation is None or not operation.takes(dtype):
        return None
    if types[0] != types[-1]:
        return [_compare_int64_with_uint64(graph, name, args, types.index("i8"))]
    if name == "divmod":
        return [graph.op("floor_divide", *args), graph.op("remainder", *args)]
    return [graph.op(name, *args)]


def _compare_int64_with_uint64(graph: Graph, name: str, args: list[int], signed: int) -> int:
    """The operand at `signed` is less than the other if it is negative, and else fits a uint64."""
    as_unsigned = graph.op(name, *(graph.converted(arg, "u8") for arg in args))
    if_negative = name == "not_equal" or (name != "equal" and signed == 0)
    is_negative = graph.by("less", args[signed], 0)
    return graph.op("where", is_negative, graph.constant(BOOL, if_negative), as_unsigned)


def _small_power(graph: Graph, base: int, exponent: int) -> list[int] | None:
    """Square and multiply, for a small constant exponent. In floats only x * x rounds as `pow`."""
    type_ = graph.nodes[base].type
    if type_ in FLOATS:
        return [graph.op("multiply", base, base)] if exponent == graph.number(type_, 2) else None
    power = graph.value_of(exponent)
    if power is None or not 0 <= power <= _LARGEST_POWER:
        return None
    result = base if power else graph.converted(graph.regardless(True, base), type_)
    for digit in f"{power:b}"[1:]:
        result = graph.op("multiply", result, result)
        result = graph.op("multiply", result, base) if digit == "1" else result
    return [result]


def _by_numpy(graph: Graph, ufunc: np.ufunc, args: list[int], loop: Sequence[DType]) -> list[int]:
    """The results of a call of NumPy's own inner loop."""
    # A loop raises an exception if times overflow, or an integer has a negative exponent.
    divides_times = ufunc in (np.floor_divide, np.remainder, np.divmod) and loop[1].kind == "m"
    has_times = any(dtype.kind in "mM" for dtype in loop)
    may_raise = times.overflow_raises() and has_times and not divides_times
    if ufunc is np.power and loop[0].kind == "i":
        if graph.can_decline:  # this way it is found before any write, and threads may run the loop
            graph.signal(graph.by("less", args[1], 0))
            args = [args[0], graph.by("maximum", args[1], 0)]
        may_raise = not graph.can_decline
    return call_loop(graph, ufunc, args, loop, may_raise)


@functools.cache
def depends_on_stride_sign(ufunc: np.ufunc, type_: str) -> bool:
    """Whether NumPy's loop rounds a reversed array otherwise, as `exp` does with AVX-512."""
    if ufunc.nout > 1 or ufunc is np.ldexp:  # they are exact, and take other operands
        return False
    x = np.linspace(0.01, 2, 2000, dtype=type_)[::-1]
    operands = [x, np.array(1.7, type_)][: ufunc.nin]
    with np.errstate(all="ignore"):
        return not np.array_equal(ufunc(*operands), ufunc(*map(np.copy, operands)), equal_nan=True)
