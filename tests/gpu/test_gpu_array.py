"""What a `DeviceArray` is, what it refuses, and when `offload` makes one."""

import copy
import operator
import pickle

import numpy as np
import pytest
from support.compare import assert_same, outcome
from support.gpu_checks import assert_bytes, random_bytes

import ufuncs
from ufuncs import gpu
from ufuncs.gpu import _device

LARGE = np.arange(2**20, dtype=np.int32)


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f4", "m8[s]", "U3", "i1,f8"])
@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,), (5, 7)])
def test_round_trip(dtype, shape):
    x = random_bytes(dtype, shape)
    resident = gpu.asarray(x)
    for name in ("shape", "dtype", "ndim", "size", "nbytes"):
        assert getattr(resident, name) == getattr(x, name)
    assert_bytes(resident, x)


@pytest.mark.parametrize("dtype", ["V0", []])
def test_items_of_no_bytes(dtype):
    x = np.zeros((2, 3), dtype)
    assert_bytes(np.flip(gpu.asarray(x)), x)


def test_len_and_repr():
    resident = gpu.asarray(np.zeros((4, 2), np.uint8))
    assert len(resident) == 4
    assert repr(resident) == "DeviceArray(shape=(4, 2), dtype=uint8)"
    with pytest.raises(TypeError, match="unsized"):
        len(gpu.asarray(5))


def test_equality_is_elementwise_so_there_is_no_hash():
    resident = gpu.asarray([1, 2])
    assert_bytes(resident == 2, np.array([False, True]))
    with pytest.raises(TypeError, match="unhashable"):
        hash(resident)


def test_each_transfer_is_a_copy():
    x = np.int32([1, 2])
    resident = gpu.asarray(x)
    assert gpu.asarray(resident) is resident
    x[0] = 9
    np.asarray(resident)[1] = 9
    assert np.asarray(resident, np.float32).tobytes() == np.float32([1, 2]).tobytes()
    with pytest.raises(ValueError, match="copy"):
        np.asarray(resident, copy=False)


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        (np.array([None]), "host memory"),
        (np.zeros(2, "i4,O"), "host memory"),
        (np.array(["a"], "T"), "host memory"),
        (np.ma.array([1, 2], mask=[0, 1]), "mask"),
    ],
)
def test_what_cannot_be_uploaded(x, cause):
    with pytest.raises(TypeError, match=cause):
        gpu.asarray(x)


REFUSED = {
    "iteration": list,
    "`mean`": lambda d: d.mean(),
    "`flat`": lambda d: d.flat,
    "numpy.mean": np.mean,
    "numpy.repeat": lambda d: np.repeat(d, 2),
    "order='F'": lambda d: d[None].copy("F"),
    "integer indices": lambda d: operator.setitem(d, [0], 0),
    "a mask together": lambda d: d[None][[True], [0]],
    "a bool with no axes": lambda d: d[True],
    "add.reduce with where=": lambda d: d.sum(where=[True, False]),
    "add.reduce on the GPU": lambda d: d.sum(dtype=float),
    "a cast on the GPU": lambda d: np.concatenate([d, [0.5]]),
    "an array on the host": lambda d: np.arange(4)[d],
    "index an array on the host": lambda d: np.take(np.arange(4), d),
    "cannot index": lambda d: operator.setitem(np.arange(2), d > 1, 0),
    "equal": lambda d: d == None,  # noqa: E711
    "not_equal": lambda d: np.ones(2) != d,
    "less": lambda d: d < 1.5,
    "add": lambda d: d + 1j,
    "gcd": lambda d: np.gcd(d, 6),
    "matmul": lambda d: d @ d,
    "power, other than by a small constant": lambda d: 2**d,
    "astype": lambda d: d.astype(np.float32),
    "where on the GPU": lambda d: np.where(d, 1, 0.5),
    "numpy.where": np.where,
    "divide": lambda d: d / 2,
    "numpy.array_equal": lambda d: np.array_equal(d, [1, 2]),
    "written to ndarray": lambda d: operator.ifloordiv(np.int32([4, 4]), d),
    "floor_div_int.reduce": ufuncs.floor_div_int.reduce,
    "bitwise_and.accumulate": ufuncs.bitwise_and.accumulate,
    "floor_divide.outer": lambda d: np.floor_divide.outer(d, d),
    "remainder_int.at": lambda d: ufuncs.remainder_int.at(d, [0], 2),
    "where=": lambda d: np.floor_divide(d, 2, where=[True, False]),
    "order=": lambda d: np.floor_divide(d, 2, order="F"),
    "axes=": lambda d: ufuncs.reverse(d, axes=[0, 0]),
    "float64": lambda d: d // 2.0,
    "float32": lambda d: gpu.asarray(np.float32([1])) // 2,
    "float16": lambda d: np.floor_divide(d, 2, dtype="f2", casting="unsafe"),
    "complex128": lambda d: np.floor_divide(d, 2, out=gpu.asarray(np.zeros(2, complex))),
    "timedelta64": lambda d: np.timedelta64(5, "s") // d,
    "object": lambda d: d // None,
}


@pytest.mark.parametrize("cause", REFUSED)
@pytest.mark.parametrize("wrap", [lambda func: func, ufuncs.fuse], ids=["alone", "fused"])
def test_refusals_name_the_cause_and_the_cure(cause, wrap, spy):
    resident = gpu.asarray(np.int32([1, 2]))
    reads = spy("read")
    with pytest.raises(TypeError, match=rf"{cause}.*np\.asarray"):
        wrap(REFUSED[cause])(resident)
    assert not reads


def test_what_is_not_offered_is_no_attribute():
    assert not hasattr(gpu.asarray([1]), "tolist")


def test_a_download_that_is_asked_for_follows_a_refused_one():
    resident, target = gpu.asarray([1, 0]), np.zeros(2, int)
    with pytest.raises(TypeError, match="host"):
        target[resident]
    target[...] = resident
    assert target[np.asarray(resident)].tolist() == [0, 1]
    assert target[resident.max()] == 0


@pytest.mark.parametrize("func", [bool, int, float, operator.index, lambda x: x.item()])
@pytest.mark.parametrize(
    "x", [np.array(-7), np.uint8([[0]]), np.array(True), np.arange(2), LARGE[:0]]
)
def test_one_element_as_a_python_number(func, x, spy):
    reads = spy("read")
    assert_same(outcome(lambda: func(gpu.asarray(x))), outcome(lambda: func(x)))
    assert x.size == 1 or not reads


def test_items_rows_and_membership():
    x = np.arange(6).reshape(2, 3)
    resident = gpu.asarray(x)
    assert [resident.item(4), resident.item(1, 2), resident.item((0, 1))] == [4, 5, 1]
    assert [np.asarray(row).tolist() for row in resident] == x.tolist()
    assert (5 in resident, 6 in resident) == (True, False)


@pytest.mark.parametrize(
    "func", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
@pytest.mark.parametrize("dtype", ["u1", "f8", "i1,U2"])
def test_copies_and_pickles_have_memory_of_their_own(func, dtype):
    x = random_bytes(dtype, (4, 5))
    resident = gpu.asarray(x)
    result = func(resident[::-1, 1:])
    resident[...] = np.zeros((), dtype)
    assert_bytes(result, x[::-1, 1:])


def test_a_stored_pickle_loads():
    """It names a public function, and holds the values in whatever way NumPy pickles them."""
    assert_bytes(pickle.loads(b"cufuncs.gpu\nasarray\n((lI7\natR."), np.array([7]))
    assert pickle.dumps(gpu.asarray([7]), 0).startswith(b"cufuncs.gpu\nasarray\n")


def test_masks_and_labels_are_never_dropped():
    class Labelled:
        def __array_ufunc__(self, *args, **kwargs):
            return "handled by the other operand"

        __array_function__ = __array_ufunc__

    resident, masked = gpu.asarray([1, 2]), np.ma.array([1, 2], mask=[0, 1])
    assert resident // Labelled() == "handled by the other operand"
    assert np.where(resident, Labelled(), 0) == "handled by the other operand"
    fused = ufuncs.fuse(operator.floordiv)
    assert fused(resident, Labelled()) == "handled by the other operand"
    for operands in [(resident, masked), (masked, resident)]:
        for func in (operator.floordiv, operator.add, fused, lambda a, b: np.where(a, b, 0)):
            with pytest.raises(TypeError, match="mask"):
                func(*operands)


def test_the_class_is_not_a_constructor():
    with pytest.raises(TypeError, match="asarray"):
        gpu.DeviceArray([1, 2])


@pytest.fixture
def hardware(device, monkeypatch):
    monkeypatch.setattr(device, "name", "NVIDIA GeForce RTX 4090/PCIe/SSE2")


def test_offload_moves_a_large_array_to_hardware(hardware):
    resident = gpu.offload(LARGE)
    assert gpu.offload(resident) is resident
    assert_bytes(resident // 7, LARGE // 7)


@pytest.mark.parametrize("x", [LARGE[1:], LARGE.view("f4"), np.ma.array(LARGE)], ids=type)
def test_offload_leaves_other_arrays(hardware, x):
    assert gpu.offload(x) is x


@pytest.mark.parametrize(
    "name", ["llvmpipe (LLVM 15.0.6, 256 bits)", "D3D12 (Microsoft Basic Render Driver)"]
)
def test_offload_never_picks_a_software_renderer(device, monkeypatch, name):
    monkeypatch.setattr(device, "name", name)
    assert gpu.offload(LARGE) is LARGE


def test_offload_leaves_what_does_not_fit(hardware, monkeypatch):
    allocate = _device.Device.allocate
    monkeypatch.setattr(_device.Device, "allocate", lambda self, nbytes: allocate(self, 2**50))
    assert gpu.offload(LARGE) is LARGE


def test_available_and_describe(device):
    assert gpu.available() is True
    facts = gpu._describe()
    assert facts["device"] == device.context.info["GL_RENDERER"]
    assert facts["storage_block_bytes"] >= 2**24
