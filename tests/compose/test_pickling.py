"""Composed ufuncs travel by value."""

import binascii
import copy
import copyreg
import json
import pickle
import random

import numpy as np
import pytest
from support.compare import assert_same, outcome
from support.random_functions import INTEGERS, NUMBERS, ONE_DTYPE, Stop, random_function
from support.values import random_values

import ufuncs
from ufuncs import compose
from ufuncs._compose import load_composed, pickling


def sent(ufunc):
    """As another process would get it."""
    data = pickle.dumps(ufunc)
    pickling._recent.clear()
    loaded = pickle.loads(data)
    assert loaded is not ufunc
    assert pickle.dumps(loaded) == data
    for attribute in ("__name__", "__doc__", "nin", "nout", "types", "identity"):
        assert getattr(loaded, attribute) == getattr(ufunc, attribute)
    return loaded


def check(ufunc, *operands):
    assert_same(outcome(sent(ufunc), *operands), outcome(ufunc, *operands))


@pytest.mark.parametrize("seed", range(12))
def test_random_functions(seed):
    function = random_function(seed, ONE_DTYPE, ["i2", "i2"])
    check(compose(function), *random_values(np.int16, (2, 99), seed))
    function = random_function(seed, [INTEGERS, NUMBERS][seed % 2], ["i8", "i8"])
    check(compose(function), *np.random.default_rng(seed).integers(0, 4, (2, 9)))


def assigning(x):
    x = x.copy()
    x[x < 0] = np.int8(3)
    return x


inner = compose(lambda a, b: a // b if b else 0)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (x * -0.0 + np.inf, np.where(x > 0, np.nan, np.float32(0.1)), x * 0.1),
        lambda x: (x.astype(">u2").byteswap(), x.view("u8") >> np.uint64(2**63), x**2),
        lambda x: (np.add(x, 1, dtype=np.dtypes.Int8DType, casting="unsafe"), x + np.longlong(1)),
        lambda x: (
            np.select([x < 0, x > 9], [1, x], default=7),
            np.clip(x, None, 5),
            np.exp(x % 3),
        ),
        lambda x: (np.full_like(x, True, dtype=bool), np.zeros_like(x, float), x < 2**70),
        lambda x: np.unravel_index(x % 6, (np.int8(2), 3), order="F"),
        lambda x: inner(inner(x, x % 3), ufuncs.ceil_div_int(x, 1000)),
        assigning,
    ],
)
def test_every_kind_of_call_and_constant(function):
    assert outcome(compose(function), np.arange(-5, 20)).error is None
    check(compose(function), np.arange(-5, 20))


@pytest.mark.parametrize("options", [{}, {"identity": None}, {"identity": np.uint8(7)}])
def test_identity_and_reordering(options):
    ufunc = compose(lambda a, b: a | b, **options)
    for x in (np.zeros(0, int), np.arange(4).reshape(2, 2)):
        assert_same(outcome(sent(ufunc).reduce, x, None), outcome(ufunc.reduce, x, None))


def test_tables_exceptions_and_defaults():
    def function(n, scale=2, limit=None):
        if limit is not None and n > limit:
            raise Stop(f"{n} > {limit!r}")
        return [3, 1.5, 4][n] * scale + np.array([1, 2, 3], ">i2")[n]

    loaded = sent(compose(function))
    assert loaded([0, 1]).tolist() == [7, 5]
    with pytest.raises(Stop, match="2 > 1"):
        loaded([0, 2], limit=1)


def test_an_exception_whose_class_is_unknown_becomes_its_built_in_base():
    class Local(ZeroDivisionError):
        pass

    def function(n):
        if n:
            raise Local(n)
        return n

    with pytest.raises(ZeroDivisionError, match="4"):
        sent(compose(function))([4])


def test_a_copy_is_the_ufunc_itself():
    ufunc = compose(lambda x: x % 10)
    assert copy.copy(ufunc) is copy.deepcopy(ufunc) is pickle.loads(pickle.dumps(ufunc)) is ufunc


def test_other_ufuncs_still_go_by_name():
    for ufunc in (np.add, ufuncs.reverse):
        assert pickle.loads(pickle.dumps(ufunc)) is ufunc


def test_multiprocessing(python, tmp_path):
    (tmp_path / "program.py").write_text(
        "import multiprocessing, ufuncs\n"
        "@ufuncs.compose\n"
        "def digit(x): return x % 10\n"
        "def closure(n): return ufuncs.compose(lambda x: x % n)\n"
        "if __name__ == '__main__':\n"
        "    with multiprocessing.get_context('spawn').Pool(1) as pool:\n"
        "        for f in (digit, closure(10), closure(5)):\n"
        "            print(pool.apply(f, [[27, -1]]))\n"
    )
    assert python("program.py").stdout.splitlines() == ["[7 9]", "[7 9]", "[2 4]"]


def stored(ufunc):
    return copyreg.dispatch_table[np.ufunc](ufunc)[1]


def test_a_newer_format_says_to_upgrade():
    with pytest.raises(pickle.UnpicklingError, match=r"format 3.*upgrade"):
        load_composed(3, "anything", "at", "all")


def test_damage_is_seen():
    format_, text, checksum = stored(inner)
    for damaged in (text.replace("floordiv", "mod"), text[:-1], "", None):
        with pytest.raises(pickle.UnpicklingError, match="cannot be loaded"):
            load_composed(format_, damaged, checksum)


def load_edited(entries, format_):
    text = json.dumps(entries)
    return load_composed(format_, text, binascii.crc32(text.encode()))


@pytest.mark.parametrize(
    "call",
    [
        ["numpy.from_a_later_release", [{"value": 0}], {}, 1, None],
        ["tape.method", [{"value": 0}, "tolist"], {}, 1, None],
        ["numpy.negative", [{"value": 1}], {}, 1, None],
        ["numpy.negative", [{"value": 0}, {"value": 0}], {}, 1, None],
        ["numpy.negative", [{"value": 0}], {"out": {"value": 0}}, 1, None],
        ["numpy.negative", [{"value": 0}], {}, 2, None],
        ["numpy.add", [{"value": 0}, {"scalar": [{"dtype": "O"}, "01" * 8]}], {}, 1, None],
        [0, [{"value": 0}], {}, 1, None],
    ],
    ids=str,
)
def test_only_what_compose_wrote_in_format_1_is_loaded(call):
    entries = [{"name": "f", "module": None, "doc": "", "identity": [], "nin": 1, "outputs": [1]}]
    entries[0]["calls"] = [["numpy.invert", [{"value": 0}], {}, 1, None]]
    assert load_edited(entries, 1)(0) == -1
    entries[0]["calls"] = [call]
    with pytest.raises(pickle.UnpicklingError):
        load_edited(entries, 1)


def test_edits_behind_a_good_checksum_give_a_ufunc_or_an_error():
    rng, loaded = random.Random(0), 0
    text = stored(compose(lambda a, b: (inner(a, b) if a > 2 else a.astype("i1"), [4, 5][a % 2])))[
        1
    ]
    for _ in range(250):
        entries, places = json.loads(text), []

        def visit(x, places=places):
            for key in x if isinstance(x, dict) else range(len(x)):
                places.append((x, key))
                if isinstance(x[key], dict | list):
                    visit(x[key])

        visit(entries)
        (owner, key), (other, other_key) = rng.sample(places, 2)
        owner[key] = rng.choice([copy.deepcopy(other[other_key]), None, -1, 0, 1, 10**9, [], "x"])
        try:
            ufunc = load_edited(entries, 2)
        except pickle.UnpicklingError:
            continue
        loaded += 1
        assert outcome(ufunc, *[np.arange(40)] * ufunc.nin).error is not SystemError
    assert 0 < loaded < 250


def test_methods_pickle():
    add, x = compose(lambda a, b: a + b), np.array([1, 2])
    pickle.loads(pickle.dumps(add.at))(x, [0], 3)
    assert pickle.loads(pickle.dumps(add.accumulate))(x).tolist() == [4, 6]
    assert pickle.loads(pickle.dumps(add.reduceat))(x, [0]).tolist() == [6]
