"""What a composed ufunc is made from: its script, its loops, and its rule for dtypes."""

import copy
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ufuncs._compose import calls, methods
from ufuncs._compose.composed import adapt_calls, make_ufunc
from ufuncs._compose.ladder import Ladder
from ufuncs._compose.lowering.values import DOUBLE, INT64, SINGLE
from ufuncs._compose.lowering.whole import lowered, stored_results
from ufuncs._compose.parameters import Parameters
from ufuncs._compose.runner import Runner
from ufuncs._compose.script import Script, TooLarge, steps_of
from ufuncs._engine.ir.typed import Program
from ufuncs._engine.typing.graph import DType
from ufuncs._foreign import route_calls

Loop = tuple[DType, ...]

_HOLDING = {
    "b": "?bBhHiIlLqQfd",
    "i": "bBhHiIlLqQfd",
    "f": "fd",
}  # the dtypes for each kind of result
_LISTED = [np.dtype(code) for code in "bBhHiIlLqQfd"]


class Labels(NamedTuple):
    """All of a composed ufunc but its program."""

    name: str
    module: str | None
    doc: str
    identity: tuple[object, ...]  # empty if none was given, which is not the same as None


class Flat(NamedTuple):
    """One program, for another to take in. Its only table has a word for each item."""

    program: Program
    table: np.ndarray[Any, Any] | None


class Definition:
    """`composed.pyx` asks it for a loop's dtypes and for its runner, as calls need them."""

    def __init__(
        self,
        labels: Labels,
        script: Script,
        parameters: Parameters,
        variants: Sequence[np.ufunc] = (),
    ) -> None:
        for identity in labels.identity:
            if not isinstance(identity, int | float | np.number | np.bool | None):
                raise TypeError(f"identity must be a number or None, not {type(identity).__name__}")
        self.labels, self.name, self.script = labels, labels.name, script
        self.parameters, self.variants = parameters, variants
        self.nin, self.nout = script.nin, len(script.outputs)
        ops = {step.op for step in steps_of(script.items)}
        self._reads_widths = script.wraps or not ops.isdisjoint(["numpy.view", "numpy.byteswap"])
        self._results: dict[Loop, Loop | tuple[type[Exception], str]] = {}
        self._kinds: dict[Loop, str] = {}
        self._is_in_place = False  # it is the twin that serves `at`
        self.companion: np.ufunc | None = None  # `masking.py` makes it

    def results_for(self, inputs: Loop) -> Loop:
        """The dtypes that the function gives. Raises TypeError or OverflowError if it has none."""
        if inputs not in self._results:
            try:
                function = lowered(self.script, inputs)
                self._kinds[inputs], self._results[inputs] = (
                    function.kinds(),
                    function.natural_dtypes(),
                )
            except TooLarge:
                raise
            except (TypeError, OverflowError) as error:
                self._results[inputs] = (
                    OverflowError if isinstance(error, OverflowError) else TypeError,
                    str(error),
                )
        found: Any = self._results[inputs]
        if isinstance(found[0], type):
            names = " and ".join(dict.fromkeys(map(str, inputs)))
            raise found[0](f"{self.name} cannot take {names}: {found[1]}")
        # Long and long long are equal, but `reduce` needs the inputs' own class.
        return tuple([inputs[0] if dtype == inputs[0] else dtype for dtype in found])

    def kinds_for(self, inputs: Loop) -> str:
        """For each result, whether it is a bool, an integer or a float."""
        self.results_for(inputs)
        return self._kinds[inputs]

    def make_ufunc(self) -> np.ufunc:
        """Raises TypeError if no dtypes suit the function. A constant that is too large waits."""
        ufunc = self._bare_ufunc()
        attributes: dict[str, Any] = {"__module__": self.labels.module, "__doc__": self.labels.doc}
        if not self.script.wraps:
            plain, in_place = functools.cache(self._bare_ufunc), functools.cache(self._twin)
            for name in methods.NAMES:
                twin = in_place if name == "at" else plain
                attributes[name] = methods.Method(name, twin, self.make_ufunc)
        for name, own in attributes.items():
            if own and hasattr(ufunc, "__dict__"):  # from NumPy 2.2
                setattr(ufunc, name, own)
        return ufunc

    def _twin(self) -> np.ufunc:
        """For `at`. NumPy would cast each result to the target's dtype, and let it wrap."""
        twin = copy.copy(self)
        twin._is_in_place = True
        return twin._bare_ufunc()

    def _outputs_for(self, inputs: Loop) -> Loop:
        """Those of a call that asks for none."""
        natural = self.results_for(inputs)
        if self._is_in_place and inputs[0].kind in "iu" and self._kinds[inputs] == "i":
            return inputs[:1]
        return natural

    def _bare_ufunc(self) -> np.ufunc:
        loops, errors = list[Loop](), list[Exception]()
        for dtype in _LISTED:
            try:
                loops.append((*[dtype] * self.nin, *self._outputs_for((dtype,) * self.nin)))
            except TooLarge:
                raise
            except (TypeError, OverflowError) as error:
                errors.append(error.with_traceback(None))
        if not loops and all(type(error) is TypeError for error in errors):
            raise errors[_LISTED.index(INT64)]
        name, _, doc, identity = self.labels
        value = identity[0] if identity else None
        ufunc = make_ufunc(
            name, inspect.cleandoc(doc), self, self.nin, loops, value, bool(identity)
        )
        route_calls(ufunc)
        adapt_calls(ufunc)
        return ufunc

    def runner(self, loop: Loop, uniform: tuple[int, ...]) -> Runner:
        ladder = Ladder(self.script, loop, self.results_for(loop[: self.nin]), uniform)
        return Runner(ladder, self.nin, [dtype.itemsize for dtype in loop])

    def flat(self, loop: Loop) -> Flat:
        """Raises TypeError if a loop of the function cannot be written out."""
        function = lowered(self.script, loop[: self.nin], is_flat=True)
        results = stored_results(function, loop[self.nin :], self.results_for(loop[: self.nin]))
        tables = [x.items.view(f"u{x.items.itemsize}") for x in function.scope.context.tables]
        table = np.concatenate(tables, dtype=np.uint64) if tables else None
        return Flat(function.scope.program(results), table)

    def identity_as(self, dtype: DType) -> np.ndarray[Any, Any]:
        [identity] = self.labels.identity
        if self.script.wraps:
            return np.array(identity).astype(dtype)
        value = np.array(np.array(identity).item(), dtype)  # an integer must fit
        if dtype.kind != "f" and value != identity:
            raise OverflowError(f"the identity of {self.name}, {identity}, does not fit {dtype}")
        return value

    def adapted(self, ufunc: np.ufunc, args: list[Any], options: Any) -> Callable[[], Any] | None:
        return calls.adapted(ufunc, args, options)

    def choose_loop(self, given: list[Any], fixed: list[Any]) -> Loop:
        """The dtypes of the loop for a call that matches none exactly.

        `given` has the inputs' DType classes, and `fixed` those that ``dtype=`` demands of the
        outputs. Either has None where the class is open, as the first input of a reduction is.
        """
        wanted = [dtype_class and np.dtype(dtype_class.type) for dtype_class in fixed]
        kinds = [(dtype_class or given[-1]).type for dtype_class in given]
        loop = self.loop_for(kinds, wanted)
        if given[0] is None and loop[-1] != loop[0] and loop[-1].kind != "b":
            return self._reducing(kinds[1], loop[-1], wanted)
        if [*map(type, loop)] == given + fixed:
            # NumPy looks for a new loop only if a dtype has changed. A plain call has added its
            # own beforehand, so this is a method's, and its inputs are cast to ``dtype=``.
            loop = self.loop_for([loop[-1].type] * self.nin, wanted)
        if [*map(type, loop)] == given + fixed:
            raise TypeError(f"{self.name} cannot give {loop[-1]} here")
        return loop

    def _reducing(self, kind: type, total: DType, wanted: Sequence[DType | None]) -> Loop:
        """NumPy casts the first element to the total's dtype, and for `accumulate` all of them."""
        if not self.script.wraps and not np.can_cast(kind, total):
            total = DOUBLE if issubclass(kind, np.floating) else np.dtype(kind)
            wanted = [total]
        try:
            return self.loop_for([total.type] * 2, wanted)
        except TypeError:  # the elements are needed as integers, which only `reduce` allows
            return self.loop_for([total.type, kind], wanted)

    def loop_for(self, kinds: Sequence[type], wanted: Sequence[DType | None]) -> Loop:
        """A kind is one of NumPy's scalar types, or Python's int or float, which adapts."""
        inputs = self._inputs_for(kinds, wanted)
        asked = {dtype for dtype in wanted if dtype is not None}
        candidates = [inputs]
        if len(asked) == 1 and (dtype := asked.pop()) in _LISTED:
            # NumPy then casts the inputs, if `casting=` allows it.
            candidates.insert(0 if self._reads_widths else 1, (dtype,) * self.nin)
        errors = []
        for inputs in candidates:
            try:
                natural = self._outputs_for(inputs)
            except (TypeError, OverflowError) as error:
                errors.append(error)
                continue
            pairs = list(zip(natural, wanted, strict=True))
            if all(map(_can_give, self._kinds[inputs], wanted)):
                return (*inputs, *[own if other is None else other for own, other in pairs])
        names = ", ".join(kind.__name__ for kind in kinds)
        asked_for = ", ".join(map(str, wanted))
        raise (
            errors[0] if errors else TypeError(f"{self.name} cannot give {asked_for} for: {names}")
        )

    def _inputs_for(self, kinds: Sequence[type], wanted: Sequence[DType | None]) -> Loop:
        """Each keeps its own dtype, except that floats share a precision."""
        if not all(np.dtype(kind).char in "?bBhHiIlLqQefd" for kind in kinds):
            names = ", ".join(kind.__name__ for kind in kinds)
            raise TypeError(f"{self.name} takes bools, integers and floats, and not: {names}")
        common = np.result_type(*[kind() if kind in (int, float) else kind for kind in kinds])
        precision = SINGLE if common.char in "ef" else DOUBLE
        if asked := [dtype for dtype in wanted if dtype is not None and dtype.kind == "f"]:
            is_narrow = not any(np.dtype(kind) == DOUBLE for kind in kinds if kind is not float)
            precision = SINGLE if is_narrow and all(x == SINGLE for x in asked) else DOUBLE
        if self.script.wraps:
            common = (
                precision if common.kind == "f" else np.dtype("b") if common.kind == "b" else common
            )
            return (common,) * self.nin
        for_int = common if common.kind in "iu" else np.dtype("h") if precision == SINGLE else INT64
        dtypes = [for_int if kind is int else np.dtype(kind) for kind in kinds]
        return tuple([precision if dtype.kind == "f" else dtype for dtype in dtypes])


def _can_give(kind: str, wanted: DType | None) -> bool:
    return wanted is None or wanted.char in _HOLDING[kind]
