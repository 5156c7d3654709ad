"""Pickles that a release wrote. On NumPy 2.0 they name private modules, and later `ufuncs`."""

import operator
import pickle
from pathlib import Path

import numpy as np
import pytest
from support.compare import assert_identical

import ufuncs

HERE = Path(__file__).parent
STORED = sorted(HERE.glob("pickles/0.1.0-*.pickle"))


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_stored_pickles_load(path, monkeypatch):
    monkeypatch.syspath_prepend(HERE)
    stored = pickle.loads(path.read_bytes())
    assert stored.pop("hour")(np.int32([7200])).tolist() == [2]
    if b"add_composed" in path.read_bytes():
        assert stored.pop("add")(np.int32([1]), 3).tolist() == [7]
    assert len(stored) == 19
    for name, loaded in stored.items():
        assert loaded is operator.attrgetter(name)(ufuncs)


def test_the_samples_name_every_promised_module():
    text = b"".join(path.read_bytes() for path in STORED).decode()
    for module in ("_elementwise", "_reverse", "_flip", "_compose", "_patch", "_settings"):
        assert f"cufuncs.{module}\n" in text
    assert "cusers_module\nadd_composed\n" in text


def test_composed_ufuncs_stored_by_value_in_format_1():
    digit, safe, mixed = pickle.loads((HERE / "pickles/composed-1.pickle").read_bytes())
    assert digit([27, -1]).tolist() == [7, 9]
    assert safe([7, 7], [2, 0]).tolist() == [3, 0]
    assert (safe.__name__, safe.reduce(np.int8([]))) == ("safe", 1)
    assert [x.tolist() for x in mixed(np.int32([-2, 5]))] == [
        [-1, 2],
        [-1.0, 2.5],
        [65279, 1280],
        [2**32 - 2, 5],
        [9, 25],
        [-1, 1],
        [1, 1],
        [1, 2],
    ]


@pytest.mark.parametrize("is_stored_again", [False, True])
def test_those_of_format_1_still_wrap(is_stored_again):
    """The values are those that the release gave."""
    loaded = pickle.loads((HERE / "pickles/composed-1-wrapping.pickle").read_bytes())
    if is_stored_again:
        data = pickle.dumps(loaded)
        ufuncs._compose.pickling._recent.clear()
        loaded = pickle.loads(data)
    (grey, digest, nested, inverted), x = loaded, np.uint8([200, 7])
    assert_identical(grey(x, x, x), np.uint8([29, 7]))
    assert_identical(grey(x, x, x, dtype="u2"), np.uint16([200, 7]))
    assert_identical(digest(x), np.uint8([28, 22]))
    assert digest(np.int64([2**62])).tolist() == [5836665117072179003]
    assert_identical(nested(x, x[::-1]), np.uint8([141, 151]))
    assert_identical(nested(x, np.int8(-100)), np.int16([-20103, -803]))
    assert_identical(inverted([True, False]), np.int8([-2, -1]))
    assert_identical(ufuncs.compose(lambda a: grey(a, a, a))(x), np.uint8([29, 7]))


def test_a_composed_ufunc_stored_in_format_2():
    weigh = pickle.loads((HERE / "pickles/composed-2.pickle").read_bytes())
    assert weigh([0, 123, 2**40]).tolist() == [0.0, 2.5, 10.5]
    assert weigh([123], scale=2, limit=200).tolist() == [10.0]
    with pytest.raises(ValueError, match="123 is over 100"):
        weigh([123], limit=100)
