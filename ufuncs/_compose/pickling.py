"""Composed ufuncs pickle by value: a format number, the tapes as JSON text, and its checksum.

Format 1 is a list of ufuncs, each of which may call those before it; the last is the one pickled.
Each has a name, module, doc, `identity` (a list of none or one), `nin`, `calls` and `outputs`.
A call is [function, arguments, keywords, number of results, guard]. A function is a name in
`_functions`, or a place in the list. `_encoded` shows how arguments are written.
"""

import binascii
import copyreg
import functools
import json
import operator
import pickle
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ufuncs._compose import tape
from ufuncs._compose.composed import MAX_OPERANDS, definition_of
from ufuncs._compose.definition import Definition, Labels
from ufuncs._compose.tape import MAX_VALUES, ComposedCall, ComposedTape, Ref
from ufuncs._elementwise import UFUNCS
from ufuncs._engine.typing.functions import ELEMENTWISE

FORMAT = 1
_MOST_RECENT = 64

# By their text. A worker gets the same ufunc with each task, and should compile it once.
_recent: dict[str, np.ufunc] = {}


@functools.cache
def _functions() -> dict[str, Callable[..., Any]]:
    """All that a tape may call, but for composed ufuncs."""
    numpys = [f for f in vars(np).values() if isinstance(f, np.ufunc) and not f.signature]
    groups: dict[str, Any] = {
        "numpy": [*numpys, *ELEMENTWISE],
        "ufuncs": UFUNCS.values(),
        "operator": [operator.pow],
        "tape": [tape.method, tape.view, tape.assigned, tape.counted, tape.merged],
    }
    return {f"{group}.{f.__name__}": f for group, members in groups.items() for f in members}


def _encoded(x: Any) -> Any:
    """An argument of a call, as JSON can hold it."""
    if isinstance(x, Ref):
        return {"value": x.number}
    if isinstance(x, np.number | np.bool):
        return {"scalar": [_encoded(x.dtype), x.tobytes().hex()]}
    if isinstance(x, float):  # as bits, since JSON has no NaN
        return {"float": np.array(x, "<f8").tobytes().hex()}
    if isinstance(x, type):  # a scalar type, or a DType class, which has one
        return _encoded(np.dtype(getattr(x, "type", x)))
    if isinstance(x, np.dtype):  # long long is a class of its own, whatever the width of long
        return {"dtype": x.char if x.char in "qQ" and x.isnative else x.str}
    if isinstance(x, np.ufunc):  # for `tape.counted`
        return {"ufunc": x.__name__}
    if isinstance(x, tuple | range):
        return {"tuple": [*map(_encoded, x)]}
    if isinstance(x, list):
        return [*map(_encoded, x)]
    if isinstance(x, int | str | None):
        return x
    raise pickle.PicklingError(
        f"a composed ufunc cannot be pickled with a {type(x).__name__} in it"
    )


def _decoded(x: Any, values: int) -> Any:
    """The reverse of `_encoded`. A reference must be to one of the first `values` values."""
    match x:
        case None | int() | str():
            return x
        case list():
            return [_decoded(item, values) for item in x]
        case {"value": int(number)} if 0 <= number < values:
            return Ref(number)
        case {"scalar": [dtype, str(digits)]}:
            return np.frombuffer(bytes.fromhex(digits), _decoded(dtype, 0)).reshape(())[()]
        case {"float": str(digits)}:
            return np.frombuffer(bytes.fromhex(digits), "<f8").item()
        case {"dtype": str(name)} if np.dtype(name).kind in "biufcmM":
            return np.dtype(name)
        case {"ufunc": "add" | "subtract" | "negative" | "positive" as name}:
            return getattr(np, name)
        case {"tuple": list(items)}:
            return tuple(_decoded(items, values))
    raise ValueError(f"{x!r:.60} is not an argument")


def _text_of(ufunc: np.ufunc) -> str:
    """The JSON text of a composed ufunc, and of all that it calls."""
    names: dict[Any, str | int] = {function: name for name, function in _functions().items()}
    entries: list[dict[str, Any]] = []

    def name_of(function: Any) -> str | int:
        """A composed ufunc is added to the list when it is first met, after those it calls."""
        if function not in names:
            definition = definition_of(function)
            calls = [
                [
                    name_of(callee),
                    _encoded(list(args)),
                    {keyword: _encoded(x) for keyword, x in kwargs.items()},
                    len(results),
                    _encoded(guard),
                ]
                for callee, args, kwargs, results, guard in definition.tape.calls
            ]
            labels, outputs = definition.labels, [ref.number for ref in definition.tape.outputs]
            entries.append(
                labels._asdict()
                | {"identity": _encoded(list(labels.identity)), "nin": definition.tape.nin}
                | {"calls": calls, "outputs": outputs}
            )
            names[function] = len(entries) - 1
        return names[function]

    name_of(ufunc)
    return json.dumps(entries, separators=(",", ":"))


def _read_call(entry: Any, values: int, earlier: list[np.ufunc]) -> ComposedCall:
    """Read a call that follows `values` values. It must be one that `compose` could have made."""
    name, args, kwargs, count, guard = entry
    function = earlier[name] if type(name) is int else _functions().get(name)
    if function is None:
        raise ValueError(f"it calls {name}, which is unknown with NumPy {np.__version__}")
    args, guard = tuple(_decoded(args, values)), _decoded(guard, values)
    kwargs = {keyword: _decoded(x, values) for keyword, x in kwargs.items()}
    if isinstance(function, np.ufunc):
        is_sound = (len(args), count) == (function.nin, function.nout)
        is_sound &= kwargs.keys() <= {"dtype", "casting"}
    elif function is np.unravel_index:
        is_sound = count == np.size(args[1] if len(args) > 1 else kwargs["shape"])
    else:
        is_sound = count == 1 and not kwargs.keys() & {"out", "shape"}
        is_sound &= function is not tape.method or args[1] in ("astype", "byteswap")
    if not is_sound or not isinstance(guard, Ref | None):
        raise ValueError(f"its call of {function.__name__} is malformed")
    return ComposedCall(
        function, args, kwargs, tuple(map(Ref, range(values, values + count))), guard
    )


def _read_ufunc(entry: Any, earlier: list[np.ufunc]) -> np.ufunc:
    """Make the ufunc of one entry of the list, which may call the `earlier` ones."""
    match entry:
        case {
            "name": str(name),
            "module": str() | None as module,
            "doc": str(doc),
            "identity": [] | [_] as identity,
            "nin": int(nin),
            "calls": list(listed),
            "outputs": list(outputs),
        } if outputs and 0 < nin <= MAX_OPERANDS - len(outputs) and len(listed) <= MAX_VALUES:
            calls, values = [], nin
            for call in listed:
                calls.append(_read_call(call, values, earlier))
                values += len(calls[-1].results)
            refs = tuple(_decoded({"value": number}, values) for number in outputs)
            labels = Labels(name, module, doc, tuple(_decoded(identity, 0)))
            return Definition(labels, ComposedTape(nin, tuple(calls), refs)).make_ufunc()
    raise ValueError("a ufunc in it is malformed")


def _already_here(text: str, entry: Any) -> np.ufunc | None:
    """Find an equal ufunc under the stored name, so that a decorated `def` unpickles as itself."""
    found: Any = getattr(sys.modules.get(entry["module"]), "__dict__", {}).get(entry["name"])
    return found if definition_of(found) and _text_of(found) == text else None


def _remember(text: str, ufunc: np.ufunc) -> np.ufunc:
    if len(_recent) >= _MOST_RECENT:
        _recent.clear()
    _recent[text] = ufunc
    return ufunc


def load_composed(format_: int, *stored: Any) -> np.ufunc:
    """What pickles call, as `ufuncs._compose.load_composed`."""
    if type(format_) is not int or format_ != FORMAT:
        raise pickle.UnpicklingError(
            f"this composed ufunc was pickled in format {format_!r}, and this release of ufuncs "
            f"reads format {FORMAT}; if the pickle is newer, upgrade ufuncs"
        )
    try:
        text, checksum = stored
        if checksum != binascii.crc32(text.encode()):
            raise ValueError("it is damaged, since its checksum is wrong")
        if (known := _recent.get(text)) is not None:
            return known
        entries = json.loads(text)
        if (found := _already_here(text, entries[-1])) is not None:
            return _remember(text, found)
        made: list[np.ufunc] = []
        for entry in entries:
            made.append(_read_ufunc(entry, made))
        return _remember(text, made[-1])
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise pickle.UnpicklingError(f"this composed ufunc cannot be loaded: {error}") from None


def register() -> None:
    """A type has one reducer, so ours hands every other ufunc on to the one that it replaces."""
    others = copyreg.dispatch_table.get(np.ufunc, operator.methodcaller("__reduce__"))

    def reduce(ufunc: np.ufunc) -> Any:
        if definition_of(ufunc) is None:
            return others(ufunc)
        text = _text_of(ufunc)
        _remember(text, ufunc)  # so that a copy is the ufunc itself, as for a function
        return load_composed, (FORMAT, text, binascii.crc32(text.encode()))

    copyreg.pickle(np.ufunc, reduce)
