"""Each claim of docs/ecosystem.md, against the real library."""

import numpy as np
import pytest
from support.compare import assert_identical, outcome
from support.fusing import Watched
from support.optional import require
from support.samples import noise
from support.twins import ELEMENTWISE, ONE_OUTPUT, TWINS, name, reference
from support.values import random_values, random_widths

import ufuncs
from ufuncs import ceil_div_int, divmod_int, flip, floor_div_int, reverse


@ufuncs.compose
def hour(t):
    return t // 3600 % 24


@ufuncs.fuse
def grey(image):
    w = image.astype(np.uint32)
    return ((w[..., 0] * 77 + w[..., 1] * 150 + w[..., 2] * 29) >> 8).astype(np.uint8)


def each(results):
    return results if isinstance(results, tuple) else (results,)


def test_a_photograph(target):
    photo = require("skimage.data").astronaut()
    ours = ufuncs.bitwise_and(floor_div_int(flip(flip(photo, 1), 2), 12), 0x1E)
    assert_identical(ours, (photo[:, ::-1, ::-1] // 12) & 0x1E)


def test_a_pil_image():
    pixels = noise("u1", (9, 70, 3))
    assert_identical(flip(require("PIL.Image").fromarray(pixels), 1), pixels[:, ::-1])


@pytest.mark.parametrize("ufunc", TWINS, ids=name)
def test_masked_arrays_as_with_numpys_ufuncs(ufunc):
    a = np.ma.array([7, 8, 9, -128], np.int8, mask=[0, 1, 0, 0])
    for b in (np.int8([2, 2, 0, 3]), np.ma.array([0, 2, 2, 2], mask=[0, 0, 1, 0]), 0):
        ours, theirs = outcome(ufunc, a, b), outcome(TWINS[ufunc], a, b)
        assert (ours.error, ours.warnings) == (None, theirs.warnings)
        for mine, expected in zip(ours.results, theirs.results, strict=True):
            assert_identical(mine.data, expected.data)
            assert_identical(mine.mask, expected.mask)


def test_masked_ceiling_and_compose():
    a = np.ma.array([7, 8, 7200], mask=[0, 1, 0])
    with np.errstate(divide="ignore"):
        assert ceil_div_int(a, [2, 2, 0]).tolist() == [4, None, None]
    assert hour(a).tolist() == [0, None, 2]


@pytest.mark.parametrize("dtype", ["int64", "Int64"])
@pytest.mark.parametrize("ufunc", ELEMENTWISE, ids=name)
def test_pandas_keeps_labels_and_missing_values(ufunc, dtype):
    pd = require("pandas")
    a = pd.Series([7, -7, 9 if dtype == "int64" else None], ["x", "y", "z"], dtype, name="n")
    b = pd.Series([4, 3, 2], ["z", "y", "x"], dtype, name="n")
    plain = each(reference(ufunc)(np.array([7, -7, 9]), np.array([2, 3, 4])))
    for result, values in zip(each(ufunc(a, b)), plain, strict=True):
        expected = pd.Series(values, a.index, dtype, name="n").mask(a.isna())
        pd.testing.assert_series_equal(result, expected)


def test_flip_of_pandas_is_numpys():
    pd = require("pandas")
    series = pd.Series([7, 8, 9], ["x", "y", "z"])
    pd.testing.assert_series_equal(flip(series), np.flip(series))
    frame = series.to_frame("n")
    ours, theirs = outcome(flip, frame, 0), outcome(np.flip, frame, 0)
    assert (ours.error, repr(ours.results)) == (theirs.error, repr(theirs.results))
    with pytest.raises(TypeError, match="out="):
        flip(series, out=np.empty(3, int))


def test_dask_sees_that_a_function_was_redefined(python):
    require("dask.array")
    code = """
        import dask, dask.array, ufuncs
        x, results = dask.array.arange(3), []
        for step in (1, 2):
            @ufuncs.compose
            def shifted(a):
                return a + step
            results.append(shifted(x))
        print(*dask.compute(*results))
    """
    assert python(code=code).stdout.strip() == "[1 2 3] [2 3 4]"


def test_dask_tokens_follow_the_program():
    tokenize = require("dask.base").tokenize
    constants = [1, 1.0, True, np.int8(1), 2, 1]
    tokens = [tokenize(ufuncs.compose(lambda x, c=c: x + c, 1)) for c in constants]
    assert len(set(tokens)) == 5
    assert tokens[0] == tokens[-1]


def test_joblib_workers(python):
    require("joblib")
    code = """
        import joblib, ufuncs
        @ufuncs.compose
        def digit(x):
            return x % 10
        functions = digit, ufuncs.compose(lambda x: x % 10)
        print(*joblib.Parallel(2)(joblib.delayed(f)([27, -1]) for f in functions))
    """
    assert python(code=code).stdout.strip() == "[7 9] [7 9]"


def test_a_sparse_array():
    matrix = require("scipy.sparse").csr_array([[1, 0, 2], [0, 3, 0]])
    assert flip(matrix).toarray().tolist() == [[0, 3, 0], [2, 0, 1]]
    assert flip(matrix, 1).toarray().tolist() == [[2, 0, 1], [0, 3, 0]]


def test_xarray():
    xr = require("xarray")
    x = xr.DataArray([[7, -7, 9], [1, 2, 3]], {"row": [5, 6], "column": ["a", "b", "c"]})
    for ufunc in ELEMENTWISE:
        for result, values in zip(
            each(ufunc(x, 2)), each(reference(ufunc)(x.data, 2)), strict=True
        ):
            xr.testing.assert_identical(result, x.copy(data=values))
    xr.testing.assert_identical(floor_div_int(x.where(x > 1), 2), x.where(x > 1) // 2)
    xr.testing.assert_identical(hour(x * 3600), x % 24)
    xr.testing.assert_identical(flip(x, 1), np.flip(x, 1))
    core = [["column"]]
    reversed_ = xr.apply_ufunc(reverse, x, input_core_dims=core, output_core_dims=core)
    xr.testing.assert_identical(reversed_, x.copy(data=x.data[:, ::-1]))


def test_fuse_leaves_other_libraries_arrays_to_the_function(always_fused):
    pd, xr, da = require("pandas"), require("xarray"), require("dask.array")
    halved, values = Watched(lambda x, y=2: x // y), np.array([7, -7, 9])
    series, labelled = pd.Series(values, ["x", "y", "z"]), xr.DataArray(values, dims="row")
    pd.testing.assert_series_equal(halved(values, series), values // series)
    pd.testing.assert_frame_equal(halved(series.to_frame()), series.to_frame() // 2)
    xr.testing.assert_identical(halved(labelled), labelled // 2)
    assert_identical(halved(da.from_array(values)).compute(), values // 2)
    pd.testing.assert_series_equal(ufuncs.fuse(lambda x: x + series)(values), values + series)


def test_fuse_under_map_blocks_and_apply_ufunc():
    da, xr = require("dask.array"), require("xarray")
    pixels, passes = noise("u1", (40, 60, 3)), []
    images, photo = (
        da.from_array(pixels, (20, 30, 3)),
        xr.DataArray(pixels, dims=["y", "x", "channel"]),
    )

    def counted(block):
        report = ufuncs.explain(grey, block)
        passes.extend(report.passes)
        return report.result

    for function in (grey, counted):
        lazy = da.map_blocks(function, images, drop_axis=-1, dtype=np.uint8)
        labelled = xr.apply_ufunc(function, photo, input_core_dims=[["channel"]])
        assert_identical(lazy.compute(), grey.__wrapped__(pixels))
        xr.testing.assert_identical(labelled, grey.__wrapped__(photo))
    assert len(passes) == images.npartitions + 1


def test_memmap_in_and_out(tmp_path):
    values = random_values(np.int32, (700, 1000))
    values.tofile(tmp_path / "in")
    source = np.memmap(tmp_path / "in", np.int32, "r", shape=values.shape)
    out = np.memmap(tmp_path / "out", np.int32, "w+", shape=values.shape)

    def on_disk():
        out.flush()
        return np.fromfile(tmp_path / "out", np.int32).reshape(values.shape)

    floor_div_int(source, 7, out=out)
    assert_identical(on_disk(), values // 7)
    hour(source, out=out)
    assert_identical(on_disk(), values // 3600 % 24)
    assert flip(flip(source, 0, out=out), 1, out=out) is out
    assert_identical(on_disk(), values[::-1, ::-1])
    assert_identical(flip(source), values[::-1, ::-1])


@pytest.fixture(scope="module")
def client():
    distributed = require("distributed")
    where = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, scheduler_kwargs=scheduler, **where
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_dask_on_a_cluster(client):
    da = require("dask.array")
    a, b = random_values(np.int32, (60, 50)), random_widths(np.int32, 50, 1) | 1
    x, y = da.from_array(a, (25, 20)), da.from_array(b, 20)
    pairs = [(ufunc(x, y), reference(ufunc)(a, b)) for ufunc in ONE_OUTPUT]
    pairs += [(hour(x), a // 3600 % 24), (flip(x), a[::-1, ::-1]), (flip(x, -1), a[:, ::-1])]
    pairs += [(ufuncs.compose(lambda x, n=n: x % n, 1)(x), a % n) for n in (10, 11)]
    pairs += zip(da.apply_gufunc(divmod_int, "(),()->(),()", x, y), divmod(a, b), strict=True)
    pairs += zip(divmod_int(x, y), divmod(a, b), strict=True)
    pairs += [(ceil_div_int(x, 2**40, dtype="i8"), reference(ceil_div_int)(a, np.int64(2**40)))]
    pairs += [(reverse(x.rechunk({1: -1})), a[:, ::-1])]
    pixels = noise("u1", (20, 30, 3))
    blocks = da.map_blocks(grey, da.from_array(pixels, (20, 30, 3)), drop_axis=-1, dtype=np.uint8)
    pairs += [(blocks, grey.__wrapped__(pixels))]
    for lazy, expected in pairs:
        assert isinstance(lazy, da.Array)
        assert_identical(client.compute(lazy).result(), expected)
    with pytest.raises(ValueError, match="chunk"):
        reverse(x)


def test_patching_dask_workers(client):
    class Patch(require("distributed").WorkerPlugin):
        def setup(self, worker):
            ufuncs.patch_numpy()

    assert list(client.run(ufuncs.is_patched).values()) == [False, False]
    client.register_plugin(Patch())
    assert list(client.run(ufuncs.is_patched).values()) == [True, True]
    assert (require("dask.array").arange(1000, chunks=100) % 7).sum().compute() == 2997
