"""What a composed ufunc is made from: its tape, its loops, and its rule for dtypes."""

import inspect
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ufuncs._compose.tape import Ref, Tape, merged
from ufuncs._compose.traced import Tracer
from ufuncs._core.composed import definition_of, make_ufunc
from ufuncs._engine import Code, DType, Program, Refusal, compile_program, is_supported

_DTYPES = [np.dtype(code) for code in "bBhHiIlLqQfd"]
_LOGIC = {"bitwise_and", "bitwise_or", "bitwise_xor", "invert"}
_TESTS = {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"}
_TESTS |= {"logical_and", "logical_or", "logical_xor", "logical_not"}
# Kinds of truth value. Only the last is still a bool.
_INPUT, _LOGIC_OF_INPUTS, _TEST = "input", "logic of inputs", "test"


class Labels(NamedTuple):
    """All of a composed ufunc but its program."""

    name: str
    module: str | None
    doc: str
    identity: tuple[object, ...]  # empty if none was given, which is not the same as None


class Definition:
    def __init__(self, labels: Labels, tape: Tape) -> None:
        for identity in labels.identity:
            if not isinstance(identity, int | float | np.number | np.bool | None):
                raise TypeError(f"identity must be a number or None, not {type(identity).__name__}")
        self.labels, self.name = labels, labels.name
        self.tape, self.nout = tape, len(tape.outputs)
        self.loops: dict[str, tuple[DType, ...]] = {}  # by the inputs' dtype.char
        self.failures: dict[str, tuple[type[Exception], str]] = {}
        with np.errstate(all="ignore"):
            for dtype in _DTYPES:
                try:
                    outputs = tape.replay([np.empty(0, dtype)] * tape.nin)
                except (TypeError, ValueError, OverflowError, IndexError) as error:
                    kind = OverflowError if isinstance(error, OverflowError) else TypeError
                    self.failures[dtype.char] = kind, str(error)
                else:
                    # NumPy turns long long into long, but `reduce` needs the inputs' own class.
                    natives = [x.dtype.newbyteorder("=") for x in outputs]
                    results = [dtype if native == dtype else native for native in natives]
                    self.loops[dtype.char] = (*[dtype] * tape.nin, *results)

    def make_ufunc(self) -> np.ufunc:
        if not self.loops and all(kind is TypeError for kind, _ in self.failures.values()):
            raise TypeError(self.failures["l"][1])
        name, module, doc, identity = self.labels
        loops, value = list(self.loops.values()), identity[0] if identity else None
        cleaned = inspect.cleandoc(doc)
        ufunc = make_ufunc(name, cleaned, self, self.tape.nin, loops, value, bool(identity))
        for attribute, text in (("__module__", module), ("__doc__", doc)):
            if text and hasattr(ufunc, "__dict__"):  # from NumPy 2.2
                setattr(ufunc, attribute, text)
        return ufunc

    def program(self, dtype: DType) -> Program:
        """For inputs of this dtype. Nothing is pruned, so an unused division still warns."""
        tracer = Tracer([(0,)] * self.tape.nin)
        inputs = [tracer.argument(dtype, 1)._value for _ in range(self.tape.nin)]
        with tracer.tracing():
            values = tracer.replay(self.tape, inputs)
            outputs = tuple(
                tracer.encoded(value._replace(dtype=value.dtype.newbyteorder("=")))
                for value in values
            )
            if tracer.errors:  # from converting a constant, which NumPy does in every call
                tracer.signal(tracer.constant("b1", 1), frozenset(), tracer.errors)
        program = tracer.program(outputs)
        if len(program.inputs) != self.tape.nin:  # only a damaged pickle can hold an array
            raise TypeError(f"{self.name} has an operand that is neither an input nor a number")
        return program

    def compile(self, dtype: DType) -> Code:
        try:
            return compile_program(self.program(dtype))
        except Refusal as refusal:
            raise TypeError(f"{self.name} {refusal}") from None

    def choose_loop(self, given: list[Any], fixed: list[Any]) -> tuple[DType, ...]:
        """From the DType classes of the inputs, and those that `dtype=` fixed for the outputs."""
        scalar_types = [dtype_class.type for dtype_class in given if dtype_class]
        wanted = [
            None if dtype_class is None else np.dtype(dtype_class.type) for dtype_class in fixed
        ]
        common = _common_dtype(scalar_types)
        # `dtype=` names the outputs, and the inputs with them if the function keeps their dtype.
        candidates = [*{dtype.char for dtype in wanted if dtype is not None}]
        candidates += [] if common is None else [common.char]
        for char in candidates:
            loop = self.loops.get(char)
            if loop and all(
                w is None or w == d for w, d in zip(wanted, loop[-self.nout :], strict=True)
            ):
                if not any(fixed):
                    self._warn_of_bools(given)
                return loop
        names = ", ".join(scalar_type.__name__ for scalar_type in scalar_types)
        if candidates and candidates[0] in self.failures:
            dtype, (kind, message) = np.dtype(candidates[0]), self.failures[candidates[0]]
            if dtype.kind == "f" and "q" in self.loops and not any(fixed):
                raise kind(
                    f"{self.name} needs a common integer dtype, and there is none for: {names}"
                )
            raise kind(f"{self.name} cannot compute in {dtype}: {message}")
        if common is None:
            raise TypeError(
                f"{self.name} needs a common float or integer dtype, and there is none for: {names}"
            )
        raise TypeError(f"{self.name} cannot give {', '.join(map(str, wanted))} for: {names}")

    def _warn_of_bools(self, given: Sequence[object]) -> None:
        """Promotion makes integers of bools, so logic on them is not what it is in NumPy."""
        if np.dtypes.BoolDType not in given:
            return
        inputs = [_INPUT if kind in (None, np.dtypes.BoolDType) else None for kind in given]
        outputs, inverts = _follow_bools(self.tape, inputs)
        if inverts or (all(inputs) and _LOGIC_OF_INPUTS in outputs):
            effect = "`~` flips all their bits" if inverts else "its logic gives int8"
            warnings.warn(
                f"{self.name} promotes bool inputs to integers, so {effect}; "
                "ufuncs.fuse keeps them bool",
                UserWarning,
                stacklevel=3,
            )


def _follow_bools(tape: Tape, inputs: Sequence[str | None]) -> tuple[list[str | None], bool]:
    """What kind of truth value each output is, if any, and whether a promoted bool reaches `~`."""
    kinds, inverts = list(inputs), False

    def kind_of(x: object) -> str | None:
        return kinds[x.number] if isinstance(x, Ref) else _TEST if type(x) is bool else None

    for function, args, _, results, _ in tape.calls:
        name, kind = function.__name__, None
        if inner := definition_of(function):
            outputs, inner_inverts = _follow_bools(inner.tape, [*map(kind_of, args)])
            kinds, inverts = kinds + outputs, inverts or inner_inverts
            continue
        if name in _TESTS:
            kind = _TEST
        elif name in _LOGIC or function is merged:  # `and` and `or` are branches
            operands = {*map(kind_of, args[-1] if function is merged else args)}
            kind = None if None in operands else _TEST if operands == {_TEST} else _LOGIC_OF_INPUTS
            inverts |= name == "invert" and kind == _LOGIC_OF_INPUTS
        kinds += [kind] * len(results)
    return [*map(kind_of, tape.outputs)], inverts


def _common_dtype(scalar_types: Sequence[Any]) -> DType | None:
    if not all(np.dtype(scalar_type).kind in "biuf" for scalar_type in scalar_types):
        return None
    dtype = np.result_type(*(kind() if kind in (int, float) else kind for kind in scalar_types))
    return np.dtype(np.int8) if dtype.kind == "b" else dtype if is_supported(dtype) else None
