"""What Microsoft's compiler would refuse, found by reading the source."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2] / "include"
LAMBDA = re.compile(r"(?<![\w\])>])\[[^\[\]]*\]\([^{};]*\{")
LOCAL_CONSTANTS = re.compile(r"^ +constexpr ([^;(]*=[^;]*);", re.MULTILINE)


def end_of_block(text, start):
    """Where the braces close that are open at `start`."""
    depth = 1
    for brace in re.compile("[{}]").finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return brace.start()
    raise ValueError("the braces do not match")


def constants_in_lambdas(text):
    text = re.sub("//.*", "", text)
    for declaration in LOCAL_CONSTANTS.finditer(text):
        scope = text[declaration.end() : end_of_block(text, declaration.end()) + 1]
        bodies = [scope[m.end() : end_of_block(scope, m.end())] for m in LAMBDA.finditer(scope)]
        used = set(re.findall(r"\w+", " ".join(bodies)))
        yield from used.intersection(re.findall(r"(\w+) = ", declaration[1]))


def test_the_search_finds_such_a_constant():
    text = "void f() {\n    constexpr int a = 1, b = 2;\n    g([](int i) { return i + b; }, a);\n}"
    assert list(constants_in_lambdas(text)) == ["b"]
    assert list(constants_in_lambdas(text.replace("constexpr", "static constexpr"))) == []


def test_a_constant_that_a_lambda_uses_is_static():
    """Without /Zc:lambda, MSVC must capture any other, and then it is no longer a constant."""
    sources = sorted(ROOT.rglob("*.?pp"))
    found = [(p.name, name) for p in sources for name in constants_in_lambdas(p.read_text("utf-8"))]
    assert sources
    assert found == []
