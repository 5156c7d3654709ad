"""The examples in the README, the manual and the docstrings. tests/gpu runs those that need GL."""

import doctest
import re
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
@pytest.mark.filterwarnings("default::RuntimeWarning")
def test_examples(name):
    names = {} if name == "README.md" else {"np": np, "ufuncs": ufuncs}
    examples = doctest.DocTestParser().get_doctest(TEXTS[name], names, name, None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert attempted
    assert not failed


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"
