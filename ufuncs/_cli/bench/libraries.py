"""Functions of installed libraries under `fuse`, unedited, on about a million elements.

They are public functions written in Python on NumPy's arrays. They were listed before any was
timed, and none is dropped for doing badly.
"""

import importlib.util
import pkgutil
import statistics
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

import ufuncs
from ufuncs._cli.bench.cases import noise
from ufuncs._cli.bench.measure import Case, Ndarray, Race, Row

GROUP = "functions of libraries, about 1M elements"
N, SIDE = 1_000_000, 577  # an image with this side and three channels has about N elements

# By the name that Python imports, the name that pip installs.
DISTRIBUTIONS = {
    "skimage": "scikit-image",
    "matplotlib": "matplotlib",
    "scipy": "scipy",
    "pandas": "pandas",
}


def _uniform(*shape: int, seed: int = 0) -> Ndarray:
    return np.random.default_rng(seed).random(shape)


def _photo(channels: int = 3, seed: int = 0) -> Ndarray:
    return noise("uint8", (SIDE, SIDE, channels), seed)


def _colours(seed: int = 0) -> Ndarray:
    return _uniform(SIDE, SIDE, 3, seed=seed)


def _lab(seed: int) -> Any:
    return np.array([100, 200, 200]) * _colours(seed) - [0, 100, 100]


def _grey(seed: int = 0) -> Ndarray:
    return _uniform(1000, 1000, seed=seed)


def _times() -> Ndarray:
    return np.linspace(0, 10, N)


# Each function's name, and what makes its arguments.
FUNCTIONS: dict[str, Callable[[], tuple[Any, ...]]] = {
    "skimage.color.rgb2gray": lambda: (_photo(),),
    "skimage.color.rgb2hsv": lambda: (_photo(),),
    "skimage.color.rgb2lab": lambda: (_photo(),),
    "skimage.color.lab2lch": lambda: (_lab(0),),
    "skimage.color.rgba2rgb": lambda: (_photo(4),),
    "skimage.color.deltaE_ciede94": lambda: (_lab(0), _lab(1)),
    "skimage.exposure.rescale_intensity": lambda: (_photo(), (20, 230)),
    "skimage.exposure.adjust_sigmoid": lambda: (_grey(),),
    "skimage.util.img_as_ubyte": lambda: (_colours(),),
    "skimage.metrics.peak_signal_noise_ratio": lambda: (_photo(), _photo(seed=1)),
    "matplotlib.colors.rgb_to_hsv": lambda: (_colours(),),
    "matplotlib.colors.hsv_to_rgb": lambda: (_colours(),),
    "matplotlib.mlab.detrend_linear": lambda: (_uniform(N),),
    "scipy.signal.sawtooth": lambda: (_times() * 440, 0.3),
    "scipy.signal.chirp": lambda: (_times(), 20, 10, 2000),
    "scipy.signal.gausspulse": lambda: (_times() - 5, 1),
    "scipy.special.softmax": lambda: (_grey(), 1),
    "scipy.special.logsumexp": lambda: (_grey(), 1),
    "scipy.stats.zscore": lambda: (_grey(),),
    "scipy.integrate.simpson": lambda: (_uniform(N + 1), np.linspace(0, 1, N + 1) ** 2),
    "scipy.spatial.distance.canberra": lambda: (_uniform(N), _uniform(N, seed=1)),
    "scipy.constants.convert_temperature": lambda: (_uniform(N) * 100, "Celsius", "Fahrenheit"),
    "pandas.util.hash_array": lambda: (noise("int64", N),),
    "pandas.cut": lambda: (_uniform(N), 10, True, False),
}


def race(name: str) -> Race:
    func, args = pkgutil.resolve_name(name), FUNCTIONS[name]()
    return Race(partial(ufuncs.fuse(func), *args), {"numpy": partial(func, *args)})


def _package(name: str) -> str:
    return name.partition(".")[0]


def _is_installed(name: str) -> bool:
    return importlib.util.find_spec(_package(name)) is not None


def cases() -> Iterator[Case]:
    for name in filter(_is_installed, FUNCTIONS):
        yield Case(GROUP, name, partial(race, name))


def advice(only: str) -> list[str]:
    """A line on what to install, if a row that is asked for needs it."""
    names = [name for name in FUNCTIONS if only in f"{GROUP}: {name}" and not _is_installed(name)]
    missing = dict.fromkeys(DISTRIBUTIONS[_package(name)] for name in names)
    return [f"For the functions of libraries: pip install {' '.join(missing)}"] if names else []


def verdict(rows: Iterable[Row]) -> list[str]:
    """A line with the geometric mean and the worst of this group's rows, if it has several."""
    own = [row for row in rows if row.group == GROUP]
    ratios = {row.name: row.seconds["numpy"] / row.seconds["ufuncs"] for row in own}
    if len(ratios) < 2:
        return []
    worst, mean = min(ratios, key=ratios.__getitem__), statistics.geometric_mean(ratios.values())
    return [f"  geometric mean of {len(ratios)}: {mean:.2f}x; worst: {ratios[worst]:.2f}x, {worst}"]
