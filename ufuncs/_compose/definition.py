"""What a composed ufunc is made from: its tape, its loops, and its rule for dtypes."""

import inspect
import warnings
from collections.abc import Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from ufuncs._compose.composed import definition_of, make_ufunc
from ufuncs._compose.tape import ComposedTape, Ref, merged
from ufuncs._compose.traced import Tracer
from ufuncs._engine.compiler import compile_program
from ufuncs._engine.interpreter.code import Code
from ufuncs._engine.ir.typed import Program
from ufuncs._engine.typing.graph import DType
from ufuncs._engine.typing.refusal import Refusal
from ufuncs._foreign import route_calls

_DTYPES = [np.dtype(code) for code in "bBhHiIlLqQfd"]
_LOGIC = {"bitwise_and", "bitwise_or", "bitwise_xor", "invert"}
_TESTS = {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"}
_TESTS |= {"logical_and", "logical_or", "logical_xor", "logical_not"}


class _Truth(Enum):
    """The kinds of value that the function's author would take for a bool."""

    INPUT = auto()  # a bool input, which promotion has made an integer
    LOGIC_OF_INPUTS = auto()  # from `&`, `|`, `^` or `~` on such an input, and so an integer too
    TEST = auto()  # from a comparison, and so a true bool


class Labels(NamedTuple):
    """All of a composed ufunc but its program."""

    name: str
    module: str | None
    doc: str
    identity: tuple[object, ...]  # empty if none was given, which is not the same as None


class Definition:
    """`_compose.composed` asks it for a loop's dtypes and for its code, as calls need them."""

    def __init__(self, labels: Labels, tape: ComposedTape) -> None:
        for identity in labels.identity:
            if not isinstance(identity, int | float | np.number | np.bool | None):
                raise TypeError(f"identity must be a number or None, not {type(identity).__name__}")
        self.labels, self.name = labels, labels.name
        self.tape, self.nout = tape, len(tape.outputs)
        self.loops: dict[str, tuple[DType, ...]] = {}  # by the inputs' dtype.char
        self.failures: dict[str, tuple[type[Exception], str]] = {}  # for the other dtypes
        for dtype in _DTYPES:
            self._find_loop(dtype)

    def _find_loop(self, dtype: DType) -> None:
        """Replay the tape on empty arrays, and keep the outputs' dtypes or the reason for none."""
        try:
            with np.errstate(all="ignore"):
                outputs = self.tape.replay([np.empty(0, dtype)] * self.tape.nin)
        except (TypeError, ValueError, OverflowError, IndexError) as error:
            kind = OverflowError if isinstance(error, OverflowError) else TypeError
            self.failures[dtype.char] = kind, str(error)
            return
        # NumPy turns long long into long, but `reduce` needs the inputs' own class.
        natives = [x.dtype.newbyteorder("=") for x in outputs]
        results = [dtype if native == dtype else native for native in natives]
        self.loops[dtype.char] = (*[dtype] * self.tape.nin, *results)

    def make_ufunc(self) -> np.ufunc:
        """Raise TypeError if no dtype suits the function. A constant that is too large waits."""
        if not self.loops and all(kind is TypeError for kind, _ in self.failures.values()):
            raise TypeError(self.failures["l"][1])
        name, module, doc, identity = self.labels
        loops, value = list(self.loops.values()), identity[0] if identity else None
        cleaned = inspect.cleandoc(doc)
        ufunc = make_ufunc(name, cleaned, self, self.tape.nin, loops, value, bool(identity))
        route_calls(ufunc)
        for attribute, text in (("__module__", module), ("__doc__", doc)):
            if text and hasattr(ufunc, "__dict__"):  # from NumPy 2.2
                setattr(ufunc, attribute, text)
        return ufunc

    def program(self, dtype: DType) -> Program:
        """Type the tape for inputs of one dtype. It is not pruned, so an unused division warns."""
        tracer = Tracer()
        inputs = [tracer.argument(dtype)._value for _ in range(self.tape.nin)]
        with tracer.tracing():
            values = tracer.replay(self.tape, inputs)
            outputs = tuple(
                tracer.encoded(value._replace(dtype=value.dtype.newbyteorder("=")))
                for value in values
            )
            if tracer.errors:  # from converting a constant, which NumPy does in every call
                tracer.signal(tracer.constant("b1", 1), tracer.errors)
        return tracer.program(outputs)

    def compile(self, dtype: DType, uniform: tuple[int, ...]) -> Code:
        try:
            return compile_program(self.program(dtype)._replace(uniform=uniform))
        except Refusal as refusal:
            raise TypeError(f"{self.name} {refusal}") from None

    def choose_loop(self, given: list[Any], fixed: list[Any]) -> tuple[DType, ...]:
        """Return the dtypes of the loop for a call that matches none exactly.

        `given` has the inputs' DType classes, and `fixed` those that ``dtype=`` demands of the
        outputs. Either has None where the class is open.
        """
        scalar_types = [dtype_class.type for dtype_class in given if dtype_class]
        wanted = [dtype_class and np.dtype(dtype_class.type) for dtype_class in fixed]
        common = _common_dtype(scalar_types)
        # `dtype=` names the outputs, and the inputs with them if the function keeps their dtype.
        candidates = [*{dtype.char for dtype in wanted if dtype is not None}]
        candidates += [] if common is None else [common.char]
        for char in candidates:
            if self._has_loop(char, wanted):
                if not any(fixed):
                    self._warn_of_bools(given)
                return self.loops[char]
        raise self._why_no_loop(scalar_types, wanted, candidates)

    def _has_loop(self, char: str, wanted: list[DType | None]) -> bool:
        """Whether there is a loop for inputs of this dtype, with the outputs that are wanted."""
        if char not in self.loops:
            return False
        pairs = zip(wanted, self.loops[char][-self.nout :], strict=True)
        return all(dtype is None or dtype == output for dtype, output in pairs)

    def _why_no_loop(
        self, scalar_types: list[Any], wanted: list[DType | None], candidates: list[str]
    ) -> Exception:
        names = ", ".join(scalar_type.__name__ for scalar_type in scalar_types)
        if candidates and candidates[0] in self.failures:
            dtype, (kind, message) = np.dtype(candidates[0]), self.failures[candidates[0]]
            # Integer inputs can promote to a float, as int64 and uint64 do.
            if dtype.kind == "f" and "q" in self.loops and all(x is None for x in wanted):
                return kind(
                    f"{self.name} needs a common integer dtype, and there is none for: {names}"
                )
            return kind(f"{self.name} cannot compute in {dtype}: {message}")
        if _common_dtype(scalar_types) is None:
            return TypeError(
                f"{self.name} needs a common float or integer dtype, and there is none for: {names}"
            )
        return TypeError(f"{self.name} cannot give {', '.join(map(str, wanted))} for: {names}")

    def _warn_of_bools(self, given: Sequence[object]) -> None:
        """Promotion makes integers of bools, so logic on them is not what it is in NumPy."""
        if np.dtypes.BoolDType not in given:
            return
        inputs = [_Truth.INPUT if kind in (None, np.dtypes.BoolDType) else None for kind in given]
        outputs, inverts = _follow_bools(self.tape, inputs)
        if inverts or (all(inputs) and _Truth.LOGIC_OF_INPUTS in outputs):
            effect = "`~` flips all their bits" if inverts else "its logic gives int8"
            warnings.warn(
                f"{self.name} promotes bool inputs to integers, so {effect}; "
                "ufuncs.fuse keeps them bool",
                UserWarning,
                stacklevel=3,
            )


def _follow_bools(
    tape: ComposedTape, inputs: Sequence[_Truth | None]
) -> tuple[list[_Truth | None], bool]:
    """Return each output's kind of truth value, if any, and whether a promoted bool reaches `~`."""
    kinds, inverts = list(inputs), False  # a kind for each value of the tape

    def kind_of(x: object) -> _Truth | None:
        if isinstance(x, Ref):
            return kinds[x.number]
        return _Truth.TEST if type(x) is bool else None

    for function, args, _, results, _ in tape.calls:
        if inner := definition_of(function):
            outputs, inner_inverts = _follow_bools(inner.tape, [*map(kind_of, args)])
            kinds, inverts = kinds + outputs, inverts or inner_inverts
        else:
            operands = args[-1] if function is merged else args
            kind = _kind_of_result(function, {*map(kind_of, operands)})
            inverts |= function.__name__ == "invert" and kind is _Truth.LOGIC_OF_INPUTS
            kinds += [kind] * len(results)
    return [*map(kind_of, tape.outputs)], inverts


def _kind_of_result(function: Any, operands: set[_Truth | None]) -> _Truth | None:
    if function.__name__ in _TESTS:
        return _Truth.TEST
    is_logic = function.__name__ in _LOGIC or function is merged  # `and` and `or` are branches
    if not is_logic or None in operands:
        return None
    return _Truth.TEST if operands == {_Truth.TEST} else _Truth.LOGIC_OF_INPUTS


def _common_dtype(scalar_types: Sequence[Any]) -> DType | None:
    """The dtype to which these types promote, with int8 for bool. None if we cannot use it."""
    if not all(np.dtype(scalar_type).kind in "biuf" for scalar_type in scalar_types):
        return None
    dtype = np.result_type(*(kind() if kind in (int, float) else kind for kind in scalar_types))
    return np.dtype(np.int8) if dtype.kind == "b" else dtype if dtype in _DTYPES else None
