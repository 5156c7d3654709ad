"""Composed ufuncs pickle by value: a format number, JSON text, and its checksum.

The text is a list of ufuncs, of which the last is the one pickled. Each has a name, module, doc,
`identity` (a list of none or one) and `nin`. In format 2 the others are its variants, and each also
has the rest of its `Script` and its `Parameters`. An item is a list of the fields of a `Step`, or
{"loop": those of a `Loop`}. `encoding.py` shows how values are written, and `format_1.py` reads the
format before.
"""

import binascii
import copyreg
import json
import operator
import pickle
import sys
from typing import Any

import numpy as np

from ufuncs._compose.composed import MAX_OPERANDS, definition_of
from ufuncs._compose.definition import Definition, Labels
from ufuncs._compose.encoding import decoded, encoded
from ufuncs._compose.parameters import Parameters
from ufuncs._compose.script import Carried, Items, Loop, Script, Step, Table

FORMAT = 2
_MOST_RECENT = 64

# By their text. A worker gets the same ufunc with each task, and should compile it once.
_recent: dict[str, np.ufunc] = {}


def _written(items: Items, tables: dict[Table, int]) -> list[Any]:
    """Many steps may share a table, so they give its place in a list."""
    listed: list[Any] = []
    for x in items:
        if isinstance(x, Loop):
            carried = encoded([*map(list, x.carried)])
            body = _written(x.body, tables)
            listed.append({"loop": [encoded(x.guard), carried, body, encoded(x.again), x.place]})
        else:
            options = (
                (tables.setdefault(x.options[0], len(tables)),) if x.op == "item" else x.options
            )
            listed.append(encoded([*x._replace(options=options)]))
    return listed


def _read(listed: list[Any], tables: list[Table]) -> Items:
    items = list[Step | Loop]()
    for x in listed:
        match x:
            case {"loop": [guard, list(carried), list(body), again, str(place)]}:
                values = tuple([Carried(*own) for own in decoded(carried)])
                items.append(
                    Loop(decoded(guard), values, _read(body, tables), decoded(again), place)
                )
            case _:
                step = Step(*decoded(x))
                options = (tables[step.options[0]],) if step.op == "item" else step.options
                items.append(step._replace(options=options))
    return tuple(items)


def _entry_of(ufunc: np.ufunc) -> dict[str, Any]:
    definition, tables = definition_of(ufunc), dict[Table, int]()
    labels, script = definition.labels, definition.script
    return {
        **labels._asdict(),
        "identity": encoded(list(labels.identity)),
        **script._asdict(),
        "items": _written(script.items, tables),
        "outputs": encoded(list(script.outputs)),
        "tables": encoded(list(tables)),
        "parameters": encoded(list(definition.parameters)),
    }


def _text_of(ufunc: np.ufunc) -> str:
    entries = [*map(_entry_of, [*definition_of(ufunc).variants, ufunc])]
    return json.dumps(entries, separators=(",", ":"))


def _read_ufunc(format_: int, entry: Any, earlier: list[np.ufunc]) -> np.ufunc:
    """Typing the script for its loops shows whether it is one that `compose` could have made."""
    match entry:
        case {
            "name": str(name),
            "module": str() | None as module,
            "doc": str(doc),
            "identity": [] | [_] as identity,
            "nin": int(nin),
            "outputs": list(outputs),
        } if outputs and 0 < nin <= MAX_OPERANDS - len(outputs):
            labels = Labels(name, module, doc, tuple(decoded(identity)))
        case _:
            raise ValueError("a ufunc in it is malformed")
    if format_ == 1:
        from ufuncs._compose.format_1 import script_of  # it needs the front, and so `bytecode`

        return Definition(labels, script_of(entry, earlier), Parameters()).make_ufunc()
    items = _read(entry["items"], decoded(entry["tables"]))
    script = Script(
        nin, items, tuple(decoded(outputs)), int(entry["nesting"]), bool(entry["wraps"])
    )
    return Definition(
        labels, script, Parameters(*decoded(entry["parameters"])), earlier
    ).make_ufunc()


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
    if type(format_) is not int or not 1 <= format_ <= FORMAT:
        raise pickle.UnpicklingError(
            f"this composed ufunc was pickled in format {format_!r}, and this release of ufuncs "
            f"reads formats 1 to {FORMAT}; if the pickle is newer, upgrade ufuncs"
        )
    try:
        text, checksum = stored
        if checksum != binascii.crc32(text.encode()):
            raise ValueError("it is damaged, since its checksum is wrong")
        if (known := _recent.get(text)) is not None:
            return known
        *others, last = json.loads(text)
        if (found := _already_here(text, last)) is not None:
            return _remember(text, found)
        made: list[np.ufunc] = []
        for entry in others:
            made.append(_read_ufunc(format_, entry, made if format_ == 1 else []))
        return _remember(text, _read_ufunc(format_, last, made))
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
