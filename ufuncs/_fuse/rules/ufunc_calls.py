"""A ufunc's call as an operation, and the ufuncs that ``**`` and `clip` come down to."""

import functools
import math
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ufuncs._compose.composed import definition_of
from ufuncs._compose.script import Loop
from ufuncs._elementwise import ceil_div_int, divmod_int, floor_div_int, remainder_int
from ufuncs._engine.libm import has_vector_form
from ufuncs._engine.passes import simplify
from ufuncs._engine.planning.work import Handicap, handicap_of
from ufuncs._engine.typing import functions
from ufuncs._engine.typing.borrowed import is_lent_by_scipy, is_numpys
from ufuncs._engine.typing.graph import DType, Graph, Value
from ufuncs._engine.typing.operands import WEAK, cast_value
from ufuncs._engine.typing.ufuncs import call, check_known, loop_of
from ufuncs._fuse.rules.forms import is_known_array
from ufuncs._operations import OPERATION_OF, REJECTED
from ufuncs._tape.operations import (
    DTypes,
    Elementwise,
    Resolution,
    Unsupported,
    is_array,
    taken_as,
)
from ufuncs._tape.signature import Order

_DIVISIONS: tuple[np.ufunc, ...] = (np.floor_divide, np.remainder, np.divmod)
_DIVISIONS += (floor_div_int, remainder_int, divmod_int, ceil_div_int)
_LARGEST_FIXED_POWER = 64
_LARGEST_EXPONENT = 1 << 62
_WARNS_OF_UNITS = np.lib.NumpyVersion(np.__version__) > "2.4.99"
# With these exponents NumPy may take a shortcut that rounds otherwise than `pow`.
_SHORTCUTS = {-1: np.reciprocal, 0: None, 0.5: np.sqrt, 1: None, 2: np.square}


class _Spy(np.ndarray[Any, Any]):
    """Tells which ufunc NumPy calls for an operator or a method, and on what."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return ufunc, inputs


CLIP: np.ufunc = np.empty(0).view(_Spy).clip(0, 1)[0]


class UfuncCall(Elementwise):
    def __init__(self, ufunc: np.ufunc, order: Order, **options: Any) -> None:
        """The options are `dtype` and `casting`."""
        super().__init__(ufunc.__name__, order)
        self.ufunc, self._options, self._dtype = ufunc, options, options.get("dtype")
        self.has_rule = bool(ufunc is np.power or ufunc.signature or is_lent_by_scipy(ufunc))
        self.is_listed = is_numpys(ufunc) or ufunc in OPERATION_OF  # so work may wait past it
        self.takes_out = True

    def resolve(self, probes: list[Any], outs: list[Any]) -> Resolution:
        ufunc = self.ufunc
        kinds = {np.result_type(x).kind for x in probes}
        scales = ufunc.__name__ in ("multiply", "divide", "floor_divide")
        if _WARNS_OF_UNITS and kinds & set("mM") and kinds & set("biu") and not scales:
            raise Unsupported("NumPy warns of an integer that is taken for a time")
        if ufunc is not CLIP and definition_of(ufunc) is None:
            check_known(ufunc, foreign=True)
        results = self.bound(probes, tuple(outs) or (None,) * ufunc.nout)()
        dtypes = [x.dtype for x in (results if ufunc.nout > 1 else [results])]
        loop = loop_of(ufunc, probes, self._dtype)
        if definition_of(ufunc):
            _check_composed(ufunc, loop, dtypes)
        taken = [taken_as(x, dtype) for x, dtype in zip(probes, loop, strict=False)]
        if loop_of(ufunc, [np.empty(0, dtype) for dtype in taken], self._dtype) != loop:
            raise Unsupported("its loop depends on an operand's being a Python number")
        if outs and not self._options:
            given = [type(x) if type(x) in WEAK else np.result_type(x) for x in probes]
            if ufunc.resolve_dtypes((*given, *dtypes)) != loop:
                raise Unsupported("its loop depends on its output")
        is_float = loop[0].kind == "f"
        if ufunc is np.power and is_float and is_array(probes[1]):
            raise Unsupported("NumPy's answer depends on how the exponent lies in memory")
        depends_on_broadcasting = 0b110 if ufunc is CLIP and is_float else 0
        divides = ufunc in _DIVISIONS and all(x.kind in "iu" for x in (*taken, *loop, *dtypes))
        by_number = divides and not is_array(probes[1]) and taken[1] == loop[1]
        has_casts = (*taken, *dtypes) != loop
        handicap = handicap_of(ufunc.__name__, loop[0], has_casts, by_number)
        handicap = handicap._replace(libm_calls=has_vector_form(ufunc, loop[0]))
        casts = [*zip(taken, loop, strict=False), *zip(loop[ufunc.nin :], dtypes, strict=True)]
        # Under a mask NumPy also casts the output's old values to the loop's dtype.
        casts += [(out, own) for own, out in casts[ufunc.nin :] if out.kind == "f"]
        is_unsafe = not all(np.can_cast(*pair) for pair in casts)
        return Resolution(taken, dtypes, handicap, depends_on_broadcasting, by_number, is_unsafe)

    def compute(self, graph: Graph, operands: list[Any], dtypes: DTypes) -> Sequence[Value]:
        definition = definition_of(self.ufunc)
        if definition is None and self.ufunc is not CLIP:
            results = call(graph, self.ufunc, operands, self._dtype)
        else:
            loop = loop_of(self.ufunc, operands, self._dtype)
            inputs = [cast_value(graph, *pair) for pair in zip(operands, loop, strict=False)]
            if definition is None:
                results = [functions.clip(graph, *inputs)]
            else:
                program = definition.flat(loop).program
                results = functions.inline(graph, program, inputs, loop[len(inputs) :])
        return [cast_value(graph, *pair) for pair in zip(results, dtypes, strict=True)]

    def bound(self, operands: Sequence[Any], outs: Any, where: Any = True) -> Callable[[], Any]:
        options = self._options if where is True else {**self._options, "where": where}
        return functools.partial(self.ufunc, *operands, out=outs, **options)


def _check_composed(ufunc: np.ufunc, loop: DTypes, results: DTypes) -> None:
    """One that may fail is quicker by itself, since it can then assume ranges of its inputs."""
    definition = definition_of(ufunc)
    if tuple(results) != loop[ufunc.nin :]:
        raise Unsupported("its output has another dtype")
    if any(isinstance(item, Loop) for item in definition.script.items):
        raise Unsupported("it has a loop")
    nodes = simplify(definition.flat(loop).program).nodes
    if any(x.op == "lookup" or x.errors & REJECTED for x in nodes):
        raise Unsupported("it looks values up, or may raise")


class _FixedPower(UfuncCall):
    """An integer to a small power, which is a few multiplications once the exponent is known."""

    def __init__(self, exponent: Any) -> None:
        super().__init__(np.power, Order.ITERATED)
        self._exponent = exponent

    def resolve(self, probes: list[Any], outs: list[Any]) -> Resolution:
        dtype = self.bound(probes, tuple(outs) or None)().dtype
        return Resolution([probes[0].dtype], [dtype], Handicap(branches=1))

    def compute(self, graph: Graph, operands: list[Any], dtypes: DTypes) -> Sequence[Value]:
        [result] = call(graph, np.power, [*operands, self._exponent])
        return [cast_value(graph, result, dtypes[0])]

    def bound(self, operands: Sequence[Any], outs: Any, where: Any = True) -> Callable[[], Any]:
        return super().bound([*operands, self._exponent], outs, where)


class _TrivialPower(_FixedPower):
    """A float to the power of 0 or 1."""

    def compute(self, graph: Graph, operands: list[Any], dtypes: DTypes) -> Sequence[Value]:
        x = operands[0] if self._exponent else graph.scalar(dtypes[0].type(1))
        return [cast_value(graph, x, dtypes[0])]


@functools.lru_cache(512, typed=True)
def operation_of(ufunc: np.ufunc, order: Order = Order.ITERATED, **options: Any) -> UfuncCall:
    return UfuncCall(ufunc, order, **options)


_fixed_power = functools.cache(_FixedPower)


@functools.lru_cache(64, typed=True)
def _trivial_power(dtype: DType, exponent: Any) -> _TrivialPower | None:
    """None if NumPy would report an error for any value, as libm does for a signalling NaN."""
    x = np.array([np.inf, 0, -np.inf, np.nan, -0.0, -3.5], dtype)
    x.view(f"u{dtype.itemsize}")[:2] += 1
    errors: list[object] = []
    with np.errstate(all="call", call=lambda *error: errors.append(error)):
        result = np.power(x, exponent)
    expected = x if exponent else np.ones_like(x)
    is_trivial = result.dtype == dtype and result.tobytes() == expected.tobytes() and not errors
    return _TrivialPower(exponent) if is_trivial else None


@functools.cache
def _within_power(shortcut: np.ufunc, dtype: DType) -> UfuncCall:
    operation = UfuncCall(shortcut, Order.ITERATED, dtype=dtype)
    operation.warns_as = "power"
    return operation


@functools.cache
def _takes_shortcut(dtype: DType, exponent: float) -> bool:
    """Whether ``np.power`` by this number is the simpler ufunc, to the bit."""
    shortcut = _SHORTCUTS[exponent]
    x = np.append(np.linspace(0.01, 9, 4000), [-np.inf, -0.0]).astype(dtype)
    with np.errstate(all="ignore"):
        return shortcut is not None and np.power(x, exponent).tobytes() == shortcut(x).tobytes()


_NUMBERS = frozenset([int, float, bool, *[np.dtype(code).type for code in "?bBhHiIlLqQefd"]])


def _plain(number: Any) -> Any:
    return number.item() if isinstance(number, np.generic) else number


def power_call(base: Any, exponent: Any) -> tuple[Elementwise, tuple[Any, ...]] | None:
    """The operation and operands of ``np.power``, or None if NumPy must make the call."""
    if type(exponent) not in _NUMBERS:
        is_number = type(exponent) is np.ndarray and not exponent.ndim
        return None if is_number else (operation_of(np.power), (base, exponent))
    if not is_known_array(base) or not -_LARGEST_EXPONENT < _plain(exponent) < _LARGEST_EXPONENT:
        return None
    dtype = base.dtype
    if dtype.kind in "iu" and type(exponent) is int and 0 <= exponent <= _LARGEST_FIXED_POWER:
        return _fixed_power(exponent), (base,)
    if dtype.kind in "mM":
        return None
    loop = np.result_type(dtype, exponent)
    with np.errstate(all="ignore"):
        rounded = float(loop.type(exponent)) if loop.kind == "f" else math.nan
    if rounded in (0, 1) and dtype.kind == "f" and dtype.isnative:
        trivial = _trivial_power(dtype, exponent)
        return (trivial, (base,)) if trivial else None
    if rounded not in _SHORTCUTS:
        return operation_of(np.power), (base, exponent)
    if not _takes_shortcut(loop, rounded):
        return None
    return _within_power(_SHORTCUTS[rounded], loop), (base,)


@functools.lru_cache(256, typed=True)
def _ufunc_of_power(power: Callable[[Any, Any], Any], dtype: DType, exponent: Any) -> Any:
    """The ufunc that ``**`` calls. None if NumPy first casts the base, as some versions do."""
    ufunc, inputs = power(np.empty(0, dtype).view(_Spy), exponent)
    return ufunc if inputs[0].dtype == dtype else None


def power_operator(
    base: Any, exponent: Any, is_in_place: bool
) -> tuple[Elementwise, tuple[Any, ...]] | None:
    """As `power_call`, for operands that may be anything."""
    ufunc = np.power
    if is_known_array(base) and type(exponent) in _NUMBERS and exponent in _SHORTCUTS:
        if base.dtype.kind in "mM":
            return None
        function = operator.ipow if is_in_place else operator.pow
        ufunc = _ufunc_of_power(function, base.dtype, exponent)
    if ufunc is np.power:
        return power_call(base, exponent)
    return None if ufunc is None else (operation_of(ufunc), (base,))


def scipy_is_silent() -> bool:
    """Whether scipy.special ignores errors, as by default. It has an errstate of its own."""
    modes = sys.modules["scipy.special"].geterr()
    return all(mode == "ignore" for kind, mode in modes.items() if kind != "memory")
