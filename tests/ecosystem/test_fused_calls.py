"""Other libraries' code, called from a fused function or fused itself."""

import warnings

import numpy as np
import pytest
from support.fusing import Watched, check, compare_calls, warnings_do_not_raise
from support.optional import require
from support.scenes import ramp, scene

import ufuncs

pytestmark = warnings_do_not_raise
OFFSET = 5
IMAGE = (ramp(60 * 80 * 3) * 37 % 251).astype(np.uint8).reshape(60, 80, 3)


def check_between_passes(middle, x):
    def function(x):
        y = x // 2 + 1
        z = middle(y)
        return z // 3 + 2, y * 2 + 1

    watched = Watched(function)
    assert not compare_calls(watched, [x.copy()], [x.copy()], {}).error
    first, *_, last = watched.report.passes
    assert first.calls[:2] == ("floor_divide", "add")
    assert last.calls[-1] == "add"


def test_opencv():
    cv2 = require("cv2")

    def drawn(y):
        before = y + 1
        cv2.circle(y, (30, 30), 9, (255, 0, 0), -1)
        return before + y

    for middle in (
        lambda y: cv2.GaussianBlur(y, (5, 5), 0),
        lambda y: cv2.resize(src=y, dsize=(40, 30)),
        lambda y: cv2.merge([y[..., 0] + 1, y[..., 1] * 2]),
        lambda y: cv2.threshold(y, 50, 255, cv2.THRESH_BINARY)[1],
        lambda y: cv2.add(y, y, dst=np.empty_like(y)),
        drawn,
    ):
        check_between_passes(middle, IMAGE)


@scene
def test_opencv_through_an_object(fuse):
    """Such a call is not seen, so OpenCV may refuse the stand-in."""
    cv2 = require("cv2")
    fused = fuse(lambda x, equaliser: equaliser.apply(x[..., 0] // 2 + 1) + 1)
    return [fused(IMAGE, cv2.createCLAHE()) for _ in range(2)]


def test_scipy():
    ndimage, signal, fft = (require(f"scipy.{name}") for name in ("ndimage", "signal", "fft"))
    linalg, sparse = require("scipy.linalg"), require("scipy.sparse")

    def into(y):
        before = y + 1
        ndimage.uniform_filter(y, 3, output=y)
        return before + y

    for middle in (
        lambda y: ndimage.gaussian_filter(y, 1.5),
        lambda y: ndimage.label(y > 60)[0],
        lambda y: signal.lfilter([1, 2], [1, 0.5], y),
        lambda y: signal.fftconvolve(y, y[:5, :5]),
        lambda y: fft.dct(y, overwrite_x=True),
        lambda y: linalg.lu(y)[2],
        lambda y: sparse.csr_array(y).toarray(),
        lambda y: sparse.eye_array(60) @ y,
        into,
    ):
        check_between_passes(middle, IMAGE[..., 0] * 1.0)


def test_scipys_ufuncs_are_part_of_a_pass():
    special = require("scipy.special")

    def gelu(x):
        return x * (1 + special.erf(x / 2**0.5)) / 2 + special.expit(x)

    x = np.linspace(-5, 5, 3000)
    with warnings.catch_warnings():
        warnings.resetwarnings()  # their loops may give any warning, so no filter may raise
        check(gelu, x)
        assert len(ufuncs.explain(gelu, x).passes) == 1
    with special.errstate(all="raise"):
        assert check(lambda x: special.gammaln(x * 0) + 1, x).error is special.SpecialFunctionError


def test_numba():
    # It refuses to load beside a NumPy that is newer than it knows.
    numba = pytest.importorskip("numba", exc_type=ImportError)

    @numba.njit
    def running_total(y):
        for i in range(1, len(y)):
            y[i] += y[i - 1]
        return y

    class Filter:
        def apply(self, y):
            return running_total(y)

    check_between_passes(lambda y: (y + 1) * running_total(y), ramp())
    check_between_passes(numba.vectorize(lambda y: y % 7), ramp())
    unseen = ufuncs.fuse(lambda x, own: own.apply(x * 2 + 1))
    assert (unseen(ramp(), Filter()) == np.cumsum(ramp() * 2 + 1)).all()


def test_pandas():
    pd = require("pandas")

    def columns(x):
        frame = pd.DataFrame({"a": x * 2 + 1})
        frame["b"] = x % 7 + 1
        return frame.groupby("b")["a"].transform("sum").to_numpy() + pd.Series(x + 1).values

    check(columns, ramp(), fuses=False)
    times = ramp().view("m8[m]")
    assert not check(lambda t: (t + t) // pd.Timedelta("15min"), times, fuses=False).error


@scene
def test_arrays_within_other_libraries_objects(fuse):
    pd, xr = require("pandas"), require("xarray")

    @fuse
    def wrap(x, frame):
        frame["y"] = x * 2 + 1
        return pd.Series(x * 3 + 1), xr.DataArray(x * 4 + 1).assign_coords(dim_0=x + 1) + (x + 1)

    series, labelled = wrap(ramp(), frame := pd.DataFrame({"x": ramp()}))
    return frame["y"].values, series.values, labelled.data, labelled.dim_0.data


@scene
def test_pillow(fuse):
    image = require("PIL.Image")
    return fuse(lambda x: np.asarray(image.fromarray(x // 2 + 1).rotate(30)) + x)(IMAGE)


@pytest.mark.parametrize("name", ["rgb2hsv", "rgb2lab", "rgb2ycbcr", "rgb2gray", "hsv2rgb"])
def test_a_librarys_own_function(name):
    function = getattr(require("skimage.color"), name)
    for x in (IMAGE, IMAGE / 255):
        assert not check(function, x, fuses=False).error


@scene
def test_libraries_that_read_the_callers_variables(fuse):
    pd = require("pandas")

    @fuse
    def function(x):
        y = x * 2 + 1  # noqa: F841
        return pd.eval("y * 2 + OFFSET"), pd.DataFrame({"a": x}).eval("a + @y").to_numpy()

    return function(ramp())


@scene
def test_a_function_that_numba_compiles_within_the_call(fuse):
    numba = pytest.importorskip("numba", exc_type=ImportError)
    return fuse(lambda x: numba.njit(lambda y: np.cumsum(y) + IMAGE[0, 0, 1])(x * 2 + 1))(ramp())
