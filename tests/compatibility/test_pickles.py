"""Pickles that a release wrote. On NumPy 2.0 they name private modules, and later `ufuncs`."""

import operator
import pickle
from pathlib import Path

import numpy as np
import pytest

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
