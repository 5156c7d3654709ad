"""The examples in the GPU manual and in the docstrings."""

import doctest
from pathlib import Path

import numpy as np
import pytest

from ufuncs import gpu

MANUAL = Path(__file__).parents[2] / "docs" / "gpu.md"


@pytest.mark.parametrize("source", [MANUAL, gpu.asarray, gpu.offload, gpu.DeviceArray])
def test_examples(source):
    text = source.read_text("utf-8").replace("```", "") if source is MANUAL else source.__doc__
    examples = doctest.DocTestParser().get_doctest(text, {"np": np}, str(source), None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert attempted
    assert not failed
