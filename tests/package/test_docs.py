"""The examples in the README, the manual and the docstrings. tests/gpu runs those that need GL."""

import doctest
from pathlib import Path

import numpy as np
import pytest

import ufuncs

ROOT = Path(__file__).parents[2]
PAGES = [
    page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if page.stem != "gpu"
]
TEXTS = {page.name: page.read_text("utf-8").replace("```", "") for page in PAGES}
TEXTS |= {name: getattr(ufuncs, name).__doc__ for name in ufuncs.__all__ if name != "gpu"}


@pytest.mark.parametrize("name", [name for name, text in TEXTS.items() if ">>>" in text])
def test_examples(name):
    names = {} if name == "README.md" else {"np": np, "ufuncs": ufuncs}
    examples = doctest.DocTestParser().get_doctest(TEXTS[name], names, name, None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert attempted
    assert not failed
