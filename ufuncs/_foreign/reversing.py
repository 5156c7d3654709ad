"""Libraries treat a gufunc as elementwise, and so would move data but not their mask or labels."""

from typing import Any

import numpy as np

from ufuncs._foreign.operands import (
    Route,
    every_argument,
    is_pandas,
    library_of,
    refuse_lossy_conversion,
)
from ufuncs._mapped import may_map_same_bytes
from ufuncs._reverse import reverse


def route(args: tuple[Any, ...], options: dict[str, Any]) -> Route:
    arguments = every_argument(args, options)
    if any(library_of(x) == "ufuncs" for x in arguments):
        return None
    for x in arguments:
        if is_pandas(x, "Series", "DataFrame", "ExtensionArray"):
            raise TypeError(
                f"reverse would leave the labels or gaps of a {type(x).__name__} behind; "
                "slice it with [::-1]"
            )
        if isinstance(x, np.ndarray) and hasattr(type(x), "mask"):
            raise ValueError("reverse would leave a masked array's mask behind; use ufuncs.flip")
        refuse_lossy_conversion("reverse", x)
    if args and any(may_map_same_bytes(args[0], x) for x in arguments[1:]):
        return _from_a_copy
    return None


def _from_a_copy(x: Any, *args: Any, **options: Any) -> Any:
    return reverse(np.array(x), *args, **options)
