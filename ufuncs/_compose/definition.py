"""What a composed ufunc is made from: its tape, its loops, and its rule for dtypes."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ufuncs._compose.program import Program
from ufuncs._compose.schedule import compile_program
from ufuncs._compose.tape import Ref, Tape
from ufuncs._compose.traced import Tracer
from ufuncs._compose.typed.graph import DType, is_supported
from ufuncs._core.engine import Code

_DTYPES = [np.dtype(code) for code in "bBhHiIlLqQfd"]
_LOGIC = {"bitwise_and", "bitwise_or", "bitwise_xor", "invert"}
_TESTS = {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"}


class Definition:
    def __init__(self, name: str, tape: Tape) -> None:
        self.name, self.tape, self.nout = name, tape, len(tape.outputs)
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
                    self.loops[dtype.char] = (dtype,) * tape.nin + tuple(
                        [x.dtype.newbyteorder("=") for x in outputs]
                    )

    def program(self, dtype: DType) -> Program:
        """For inputs of this dtype. Nothing is pruned, so a division that goes unused still warns."""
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
        types = tuple(tracer.nodes[value.node].type for value in inputs)
        return Program(types, tuple(tracer.nodes), outputs)

    def compile(self, dtype: DType) -> Code:
        return compile_program(self.program(dtype))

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
        for char in candidates[:1]:
            if char in self.failures:
                kind, message = self.failures[char]
                raise kind(f"{self.name} cannot compute in {np.dtype(char)}: {message}")
        names = ", ".join(scalar_type.__name__ for scalar_type in scalar_types)
        if common is None or not any(fixed):
            raise TypeError(
                f"{self.name} needs a common integer or float dtype, and there is none for: {names}"
            )
        raise TypeError(f"{self.name} cannot give {', '.join(map(str, wanted))} for: {names}")

    def _warn_of_bools(self, given: Sequence[object]) -> None:
        """Promotion makes integers of bools, so logic on them is not what it is in NumPy."""
        if np.dtypes.BoolDType not in given:
            return
        inputs = {Ref(n) for n, kind in enumerate(given) if kind in (None, np.dtypes.BoolDType)}
        logic, tests, inverts = set(inputs), set[Ref](), False  # promoted bools, and true ones
        for call in self.tape.calls:
            name, refs = call.function.__name__, {x for x in call.args if isinstance(x, Ref)}
            if name in _TESTS:
                tests.update(call.results)
            elif name in _LOGIC and all(
                x in logic or x in tests or type(x) is bool for x in call.args
            ):
                (logic if refs & logic else tests).update(call.results)
                inverts |= name == "invert" and bool(refs & logic)
        are_all_bool = len(inputs) == len(given)
        if inverts or (are_all_bool and (logic - inputs) & set(self.tape.outputs)):
            effect = "`~` flips all their bits" if inverts else "its logic gives int8"
            warnings.warn(
                f"{self.name} promotes bool inputs to integers, so {effect}; "
                "ufuncs.fuse keeps them bool",
                UserWarning,
                stacklevel=3,
            )


def _common_dtype(scalar_types: Sequence[Any]) -> DType | None:
    if not all(np.dtype(scalar_type).kind in "biuf" for scalar_type in scalar_types):
        return None
    dtype = np.result_type(*(kind() if kind in (int, float) else kind for kind in scalar_types))
    return np.dtype(np.int8) if dtype.kind == "b" else dtype if is_supported(dtype) else None
