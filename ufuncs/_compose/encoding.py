"""Numbers, dtypes and the parts of a script, as JSON can hold them."""

import base64
import builtins
import pickle
from typing import Any

import numpy as np

from ufuncs._compose.failures import TEXT_FUNCTIONS
from ufuncs._compose.script import MAX_DETAILS, Detail, ErrorType, Ref, Table, Text


def encoded(x: Any) -> Any:
    match x:
        case Ref():
            return {"value": x.number}
        case np.number() | np.bool():
            return {"scalar": [encoded(x.dtype), x.tobytes().hex()]}
        case float():  # as bits, since JSON has no NaN
            return {"float": np.array(x, "<f8").tobytes().hex()}
        case np.dtype():  # long long is a class of its own, whatever the width of long
            return {"dtype": x.char if x.char in "qQ" and x.isnative else x.str}
        case Table():
            return {
                "table": [
                    encoded(x.items.dtype),
                    base64.b64encode(x.items.tobytes()).decode(),
                    x.is_pythons,
                ]
            }
        case ErrorType():
            return {"error": [x.module, x.name, x.base]}
        case Text():
            return {"text": [x.function, encoded(x.args)]}
        case Detail():
            return {"detail": x.position}
        case tuple():
            return {"tuple": [*map(encoded, x)]}
        case list():
            return [*map(encoded, x)]
        case int() | str() | None:
            return x
    raise pickle.PicklingError(
        f"a composed ufunc cannot be pickled with a {type(x).__name__} in it"
    )


def decoded(x: Any) -> Any:
    match x:
        case None | int() | str():
            return x
        case list():
            return [*map(decoded, x)]
        case {"value": int(number)}:
            return Ref(number)
        case {"scalar": [{"dtype": _} as dtype, str(digits)]}:
            return np.frombuffer(bytes.fromhex(digits), decoded(dtype)).reshape(())[()]
        case {"float": str(digits)}:
            return np.frombuffer(bytes.fromhex(digits), "<f8").item()
        case {"dtype": str(name)} if np.dtype(name).kind in "biufcmM":
            return np.dtype(name)
        case {"table": [{"dtype": _} as dtype, str(digits), bool(is_pythons)]} if digits:
            items = np.frombuffer(base64.b64decode(digits), decoded(dtype))
            if items.size and items.dtype.char in "?bBhHiIlLqQefd":
                return Table(items.astype(items.dtype.newbyteorder("=")), is_pythons)
        case {"error": [str(module), str(name), str(base)]}:
            if issubclass(vars(builtins)[base], BaseException):
                return ErrorType(module, name, base)
        case {"text": [str(function), {"tuple": _} as args]} if function in TEXT_FUNCTIONS:
            return Text(function, decoded(args))
        case {"detail": int(position)} if 0 <= position < MAX_DETAILS:
            return Detail(position)
        case {"tuple": list(items)}:
            return tuple(map(decoded, items))
        case {"ufunc": "add" | "subtract" | "negative" | "positive" as name}:  # in format 1
            return f"numpy.{name}"
    raise ValueError(f"{x!r:.60} is not an argument")
