"""The jobs that a user of numexpr or OpenCV would hand to it, as that user would write them.

Each takes the library, then the job's arguments.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ufuncs._cli.bench.measure import Ndarray

F32 = np.float32  # a literal in numexpr's text would make the result float64


def _cloud_mask(ne: Any, qa: Ndarray) -> Any:
    return ne.evaluate("((qa & 537) != 0) | (qa >= 49152)", {"qa": qa})


def _composite(ne: Any, top: Ndarray, bottom: Ndarray) -> Any:
    names = {"top": top, "bottom": bottom, "alpha": top[..., 3:], "k": F32(0.8)}
    return ne.evaluate("top * k + bottom * (1 - alpha * k)", names)


def _true_range(ne: Any, high: Ndarray, low: Ndarray, close: Ndarray) -> Any:
    # Prices need no abs here, and `maximum` is only in recent releases.
    text = "100 * (where(h > c, h, c) - where(l < c, l, c)) / c"
    return ne.evaluate(text, {"h": high[1:], "l": low[1:], "c": close[:-1]})


def _diffuse(ne: Any, u: Ndarray) -> Any:
    names = {"n": u[:-2, 1:-1], "s": u[2:, 1:-1], "w": u[1:-1, :-2], "e": u[1:-1, 2:]}
    text = "c + rate * (n + s + w + e - 4 * c)"
    return ne.evaluate(text, {**names, "c": u[1:-1, 1:-1], "rate": F32(0.2)})


def _vegetation(ne: Any, red: Ndarray, infrared: Ndarray) -> Any:
    names = {"r": red, "n": infrared, "tiny": F32(1e-6), "missing": F32(np.nan)}
    return ne.evaluate("where((r > 0) & (n > 0), (n - r) / (n + r + tiny), missing)", names)


NUMEXPR: dict[str, Callable[..., Any]] = {
    "cloud_mask": _cloud_mask,
    "composite": _composite,
    "true_range": _true_range,
    "diffuse": _diffuse,
    "vegetation": _vegetation,
}

OPENCV: dict[str, Callable[..., Any]] = {
    # It rounds to the nearest, which the extra 3/8 turns into rounding down.
    "brighten": lambda cv2, img: cv2.addWeighted(img, 1.25, img, 0, -40.375),
    "rgb565": lambda cv2, p: cv2.cvtColor(p[..., None].view(np.uint8), cv2.COLOR_BGR5652RGB),
    "grey": lambda cv2, img: cv2.cvtColor(img, cv2.COLOR_RGB2GRAY),
    "channel_mask": lambda cv2, img, mask: cv2.bitwise_and(img, (*mask.tolist(), 0)),
}
