"""Each pass on its own, by the program that it gives. test_rules.py checks the values."""

import numpy as np
import pytest
from support.engine import one_line, program_of

import ufuncs
from ufuncs._engine.compiler import each_form
from ufuncs._engine.interpreter.schedule import Shortcut


def after(name, func, dtypes):
    return dict(each_form(program_of(func, dtypes)))[name]


def cases(*rows):
    return pytest.mark.parametrize(("dtypes", "func", "expected"), rows, ids=range(len(rows)))


@cases(
    ("i4", lambda x: (x + 0) * 1 ^ 0, "x0"),
    ("i4", lambda x: 3 + x + 4, "add.i4(x0, 7)"),
    (
        "i4",
        lambda x: (x // 8, x % 8, x * 8),
        "right_shift.i4(x0, 3); bitwise_and.i4(x0, 7); left_shift.i4(x0, 3)",
    ),
    ("u1", lambda x: x.astype("i8") % 256 & 511, "cast.i8(x0)"),
    ("u1", lambda x: x.astype("i2") + 1 > 0, "1"),
    (
        "u1",
        lambda x: np.clip(x.astype("i2") + 40, 0, 255),
        "minimum.i2(add.i2(cast.i2(x0), 40), 255)",
    ),
    ("i4", lambda x: (x << 32, x >> 40), "0; right_shift.i4(x0, 31)"),
    ("u2", lambda x: (x >> 5 & 63) << 2, "bitwise_and.u2(right_shift.u2(x0, 3), 252)"),
    ("i4 i4", lambda a, b: np.where(a < b, a, b), "minimum.i4(x0, x1)"),
    ("i4 i4", lambda a, b: (a // b) * 0, "0; floor_divide.i4(x0, x1)"),
    ("f8", lambda x: (x / 4, x / 3), "multiply.f8(x0, 0.25); divide.f8(x0, 3.0)"),
    ("f8", lambda x: (x + 1) + 2, "add.f8(add.f8(x0, 1.0), 2.0); add.f8(x0, 1.0)"),
    (">u4", lambda x: x.byteswap().astype("u4"), "x0"),
    (
        "u2",
        lambda x: (x & 1 != 0) | (x >> 8 & 3 >= 2),
        "cast.u1(not_equal.b1(bitwise_and.u2(x0, 513), 0))",
    ),
    ("u4", lambda x: x >> 28 <= 9, "cast.u1(less.b1(x0, 2684354560))"),
    ("i4", lambda x: (x >= 10) & (x < 20), "cast.u1(less.b1(cast.u4(subtract.i4(x0, 10)), 10))"),
    ("M8[s]", lambda t: np.isnat(t), "cast.u1(equal.b1(x0, -9223372036854775808))"),
    (
        "u1",
        lambda x: np.unravel_index(x, (16, 16)),
        "right_shift.i8(cast.i8(x0), 4); bitwise_and.i8(cast.i8(x0), 15)",
    ),
    ("i4", lambda x: x.astype("i2").astype("u1"), "cast.u1(x0)"),
    ("u1", lambda x: abs(x.astype("i2")).astype("i8") % 300, "cast.i8(x0)"),
    (
        "i4 i4",
        lambda a, b: (np.where(~(a == 3), a, b), np.where(a == 3, b, b), a & a),
        "where.i4(equal.b1(x0, 3), x1, x0); x1; x0",
    ),
    ("u1 u1", lambda a, b: (np.where(a <= 255, a, b), np.where(a > 255, a, b)), "x0; x1"),
    ("i4", lambda x: (x == 3).astype("i2").astype(bool), "cast.u1(equal.b1(x0, 3))"),
    ("u1", lambda x: x >> 4 == 15, "cast.u1(less.b1(239, x0))"),
    (
        "i4 i4",
        lambda a, b: (a > 3) & (b == 0) & (a < 9),
        "cast.u1(bitwise_and.b1(equal.b1(x1, 0), less.b1(cast.u4(subtract.i4(x0, 4)), 5)))",
    ),
    (
        "i4",
        lambda x: ufuncs.ceil_div_int(x, 3),
        "add.i4(floor_divide.i4(x0, 3), cast.i4(not_equal.b1(remainder.i4(x0, 3), 0)))",
    ),
)
def test_simplify(dtypes, func, expected):
    assert one_line(after("simplify", func, dtypes)) == expected


@cases(
    ("u1", lambda x: x.astype("f4"), "to_float.f4(cast.i4(x0))"),
    ("u4", lambda x: x.astype("f4"), "cast.f4(to_float.f8(cast.i8(x0)))"),
    ("f4", lambda x: x.astype("i8"), "to_signed.i8(cast.f8(x0))"),
    ("f8", lambda x: x.astype("i4"), "cast.i4(x0)"),
)
def test_spell_out_casts(dtypes, func, expected):
    assert one_line(after("spell_out_casts", func, dtypes)) == expected


@cases(
    (
        "u1 u1",
        lambda a, b: ((a.astype("i8") * b + 128) >> 8).astype("u1"),
        "resize.u1(right_shift.u2(add.u2(multiply.u2(resize.u2(x0), resize.u2(x1)), 128), 8))",
    ),
    ("u1 u1", lambda a, b: (a.astype("i8") * b).astype("u1"), "multiply.u1(x0, x1)"),
    ("i8", lambda x: (x & 7) + 1, "add.i8(bitwise_and.i8(x0, 7), 1)"),
    ("f8", lambda x: np.where(x < 0, x, 1), "where.f8(less.f8(x0, 0.0), x0, 1.0)"),
    ("u1", lambda x: x > 3, "bitwise_and.i1(less.u1(3, x0), 1)"),
)
def test_choose_lanes(dtypes, func, expected):
    assert one_line(after("choose_lanes", func, dtypes)) == expected


@cases(
    (
        "u1",
        lambda x: x.astype("u2") * 200 // 255,
        "multiply_high_shift.u2(multiply.u2(resize.u2(x0), 200), 32897, 7)",
    ),
    (
        "u4",
        lambda x: (x >> 16) // 7 + x,
        "add.u4(multiply_high_shift.u4(right_shift.u4(x0, 16), 613566757, 0), x0)",
    ),
    (
        "i4",
        lambda x: (x >> 8) // 10,
        "subtract.u4(multiply_high_shift.u4(add.u4(right_shift.i4(x0, 8), 8388610), 429496730, "
        "0), 838861)",
    ),
    ("i8", lambda x: x // 86400, "quotient_by.i8(x0, 86400)"),
    ("u4", lambda x: x % 7, "remainder_by.u4(x0, 7)"),
    (
        "i8",
        lambda x: divmod(x, 60)[1] + x // 60,
        "add.i8(bitwise_and.i8(subtract.u8(x0, multiply_halves.u8(quotient_by.i8(x0, 60), "
        "60)), 4294967295), quotient_by.i8(x0, 60))",
    ),
    ("i4", lambda x: x // -1, "floor_divide.i4(x0, -1)"),
)
def test_divide_by_multiplying(dtypes, func, expected):
    assert one_line(after("divide_by_multiplying", func, dtypes)) == expected


@cases(
    ("u8", lambda x: x ^ x >> 30, "xor_shifted.u8(x0, 30)"),
    ("u8", lambda x: (x | x << 8) & 0xFF00FF00FF00FF00, "spread.u8(x0, 8, 18374966859414961920)"),
    ("u4", lambda x: x >> 3 & 0xFFFFF, "shift_and.u4(x0, 3, 1048575)"),
    (
        "u4",
        lambda x: x & 0xFF000000 == 0x0A000000,
        "bitwise_and.i1(resize.i1(and_equal.u4(x0, 4278190080, 167772160)), 1)",
    ),
    ("u4 u4", lambda a, b: a * 31 + b, "multiply_add.u4(x0, 31, x1)"),
    ("i2", lambda x: np.minimum(np.maximum(x, -300), 300), "clamp.i2(x0, -300, 300)"),
    ("u4 u4", lambda a, b: a.astype("u8") * b, "multiply_halves.u8(resize.u8(x0), resize.u8(x1))"),
    (
        "u8",
        lambda x: (x ^ x >> 30, x >> 30),
        "bitwise_xor.u8(x0, right_shift.u8(x0, 30)); right_shift.u8(x0, 30)",
    ),
    (
        "u4",
        lambda x: ((x << 3) & 0x7000000, (x & 0x700000) << 2),
        "shift_left_and.i4(x0, 3, 117440512); shift_left_and.i4(x0, 2, 29360128)",
    ),
    ("i2 u1", lambda a, b: a.astype("i4") * b, "multiply_halves.i4(resize.i4(x0), resize.u4(x1))"),
    ("i2", lambda x: x.astype("f8"), "resize.f8(x0)"),
    ("i1", lambda x: x != 0, "bitwise_and.i1(less.u1(0, x0), 1)"),
    ("f4", lambda x: np.minimum(1.0, np.maximum(0.0, x)), "clamp.f4(x0, 0.0, 1.0)"),
)
def test_combine(dtypes, func, expected):
    assert one_line(after("combine", func, dtypes)) == expected


def written(step):
    """A shortcut is in brackets, and its join follows a colon."""
    if not isinstance(step, Shortcut):
        return step.op
    return f"[{step.term.op}{':' + step.join.op if step.join else ''}]"


def scheduled(func, dtypes):
    """The schedule, and its stages by kind or by the names of their steps."""
    schedule = after("schedule", func, dtypes)
    return schedule, [
        " ".join(word for word in map(written, stage.steps) if word not in ("prefetch", "return"))
        if stage.kind == "steps"
        else stage.kind
        for stage in schedule.stages
    ]


def twice(a, b):
    kept = np.sqrt(a + 1)
    return (kept + b * 2) * kept


@cases(
    ("f8 f8", lambda a, b: (a + b) * 3 - a, ["[add] multiply subtract store"]),
    ("f8 f8", lambda a, b: a * 2 + np.sqrt(b + 1), ["[add] sqrt [multiply:add] store"]),
    ("f8 f8", twice, ["[add] sqrt store [multiply:add] multiply store"]),
    (
        "i4 i4",
        lambda a, b: np.where(b < 5, 0, a ^ b ^ 9),
        ["[bitwise_xor] bitwise_xor [less:where] store"],
    ),
    (
        "u1 u1",
        lambda a, b: (a.astype("u2") * 3 ^ 1) - b,
        ["load multiply bitwise_xor [load:subtract] store"],
    ),
    ("i4 i4", lambda a, b: (a // b) ^ (a % b), ["loop", "[bitwise_xor] store"]),
    ("f8", lambda a: np.exp(a + 1) * a, ["[add] store", "numpy", "[multiply] store"]),
    (
        "u1 f8",
        lambda a, b: np.where((a > 9) & (a ^ 5 < 99), np.sqrt(b + 1) * b, 0),
        ["[bitwise_xor] less [less:bitwise_and] store", "[add] sqrt multiply [load:where] store"],
    ),
)
def test_stages(dtypes, func, expected):
    assert scheduled(func, dtypes)[1] == expected


def ignoring(func, **modes):
    def quietly(*args):
        with np.errstate(**modes):
            return func(*args)

    return quietly


def test_one_errstate_splits_no_stage():
    schedule, stages = scheduled(ignoring(lambda x: np.rint(x * 3) + 1, over="ignore"), "f8")
    assert stages == ["[multiply] rint add store"]
    assert (schedule.muted, schedule.stages[0].muted) == (2, 0)


def test_two_errstates_split_only_what_may_report():
    inner = ignoring(lambda x: np.rint(x * 3) * 5, over="ignore")
    schedule, stages = scheduled(lambda x: inner(x) + 1, "f8")
    assert stages == ["[multiply] rint multiply store", "[add] store"]
    assert [schedule.muted, *(stage.muted for stage in schedule.stages)] == [0, 2, 0]


def test_places_are_reused():
    def chain(x):
        for _ in range(50):
            x = np.sqrt(x) * x + np.exp(x)
        return x

    assert len(scheduled(chain, "f8")[0].places) <= 6


@pytest.mark.parametrize(
    ("term", "dtypes"),
    [(lambda x, i: np.sin(i * x) / i, "f8"), (lambda x, i: x // (x + i), "i8")],
    ids=["NumPy's loop", "our loop"],
)
def test_few_terms_of_a_long_sum_wait_at_once(term, dtypes):
    schedule, _ = scheduled(lambda x: sum(term(x, i) for i in range(1, 300)), dtypes)
    assert len(schedule.places) <= 16


def test_an_output_is_written_in_place_only_after_the_last_read():
    assert scheduled(lambda a, b: a + b, "i4 i4")[0].writes_last
    assert not scheduled(lambda a, b: (a + b, a - b), "i4 i4")[0].writes_last
