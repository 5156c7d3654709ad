"""Expressions on which the rules of the passes apply, and on which they nearly do.

In a template, {c} and {d} are constants of the first argument's type, and {k} and {j} are counts of
bits. support/exactness.py has the names that an expression may use.
"""

import itertools
import string

from ufuncs._engine.ir.types import RANGE

BYTES = ["i1", "u1"]
SOME = [*BYTES, "i2", "u4", "i8"]
INTEGERS = [f"{kind}{size}" for size in "1248" for kind in "iu"]
FLOATS = ["f4", "f8"]
NUMBERS = INTEGERS + FLOATS
ORDERS = ["<", "<=", ">", ">="]
TESTS = [*ORDERS, "==", "!="]


def on(dtypes, *templates, **words):
    """Cases for each of the dtypes, with each choice of `words` in the templates' other fields."""
    return [
        (string.Template(template).substitute(dict(zip(words, chosen, strict=True))), dtype)
        for template in templates
        for chosen in itertools.product(*words.values())
        for dtype in dtypes
    ]


def pairs(dtypes):
    return [f"{dtype} {dtype}" for dtype in dtypes]


SIMPLIFY = {
    "signal_that_never_fires": on(
        ["u1"], "np.unravel_index(x, ($n, 16))", "np.unravel_index(x | 255, ($n, 16))", n=[15, 16]
    ),
    "cast_to_same_type": on(["i1"], "i1(i4(x))"),
    "cast_of_cast": on(
        ["i1", "u2", "i4", "f4", "f8"],
        "$a($b(x))",
        a=["u1", "i4", "i8", *FLOATS],
        b=["i1", "u2", "u4", "f4"],
    ),
    "done_twice": on(SOME, "~~x, ~-x, ~(x + 1), x.byteswap().byteswap(), (~x).byteswap()")
    + on(["i4", "u4"], "x.view('f4').view('$t') >> 1", t=["i4", "u4"]),
    "absolute_of_non_negative": on(SOME + FLOATS, "abs(x), abs(maximum(x, 0))")
    + on(["i1"], "abs(maximum(x, -1))"),
    "where_without_a_choice": on(
        pairs(BYTES),
        "where(x & 0, x, y), where(x | 1 | 255 // 2, x, y), where(x, y, y), where(x, x, y)",
    )
    + on(pairs(BYTES), "where(i2(x) < 300, x, y)"),
    "where_not": on(pairs(BYTES), "where(~(x < 3), x, y), where((x < 3) ^ (y > 9), x, y)"),
    "where_as_extreme": on(
        pairs([*BYTES, "i8", "f4"]),
        "where(x $t y, x, y), where(x $t y, y, x), where(x $t y, x, 3)",
        t=TESTS,
    ),
    "divide_by_power_of_two": on(
        FLOATS,
        "x / $c",
        c=[4, -0.125, 3, 10, 0.0, "inf", "nan", "2**98", "2**127", "2**-127", "2**-140"],
    )
    + on(["f8"], "x / 2**-1030", "x / 2.0**1023", "4 / x", "muted(np.divide, x, 0.25)"),
    "equal_operands": on(SOME, "x & x, x | x, x ^ x, x & 5, minimum(x, x), maximum(x, x)")
    + on(FLOATS, "minimum(x, x), maximum(x, x)"),
    "extreme_of_ordered": on(BYTES, "minimum(x >> 2, {c}), maximum({c}, x >> 2)")
    + on(FLOATS, "minimum(x, 0.0), maximum(-0.0, x), minimum(0.0, x), maximum(x, 1.0)"),
    "neutral_operand": on(SOME, "x + {c}, x - {c}, {c} - x, x * {c}, x & {c}, x | {c}, x ^ {c}")
    + on(FLOATS, "x + 0.0, x - 0.0, 0.0 + x, x * 1.0, x * 0.0"),
    "truth_of_cast_truth": on(["i2"], "u1(x > 3) != $c, u1(x) != $c, -x != $c", c=[0, 1, 2])
    + on(["i2"], "(~(x > 3)) ^ (x > 9), u1(x > 3) + 1 != 0"),
    "mask_that_keeps_all": on(BYTES, "x >> 3 & {c}, maximum(x, 0) & {c}"),
    "remainder_of_smaller": on(BYTES, "(x >> 3) % {c}, (x & 31) % {c}"),
    "two_constants": on(BYTES, "(x $o {c}) $o {d}", o="+*&|^")
    + on(BYTES, "minimum(minimum(x, {c}), {d}), (x + {c}) * {d}, (x + (x >> 1)) + {c}"),
    "shift_out_of_range": on(SOME, "x << {c}, x >> {c}, (x & 127) >> {c}"),
    "moved_field": on([*BYTES, "i8"], "(x >> {k} & 45) << {j}, (x >> {k}) << {j}, (x & 5) << {j}")
    + on(pairs(BYTES), "(x >> y & 5) << 1, (x >> 1 & y) << 1"),
    "ceiling_by_floor": on(SOME, "ufuncs.ceil_div_int(x, {c})")
    + on(["i1"], "muted(ufuncs.ceil_div_int, x, $c)", c=[0, -1]),
    "power_of_two": on(SOME, "x * {c}, x // {c}, x % {c}"),
    "strict_order": on(SOME, "x <= {c}, x >= {c}")
    + on(FLOATS, "x <= 1.0, x >= 1.0, x == 0.0, 1.0 != x")
    + on(pairs(BYTES), "x <= y, (x > 3) <= (y > 3), np.isnan(x > 3)"),
    "field_in_place": on(BYTES, "x >> 3 $t {c}, x >> 2 & 22 $t {c}", t=["<", ">", "==", "!="])
    + on([*BYTES, "i8"], "x >> {k} & $m $t 2", m=[6, 63, 127], t=["<", ">", "=="])
    + on(
        ["i1"], "x >> 2 & $m $t $c", m=[-2, -6, -100], t=["<", ">", "=="], c=[-128, -40, -4, 2, 40]
    ),
    "top_bit_decides": on(BYTES, "x & 0b1001011 > {c}, x & 0b1001011 < {c}, x > {c}")
    + on(["i1"], "x & $m > {c}", m=[-16, -127]),
    "two_tests_as_one": on(BYTES, "(x > {c}) & (x < {d}), (x < {d}) | (x > {c})")
    + on(["i8", "u4"], "(x >= {c}) & (x <= {d})")
    + on(
        ["i1"],
        "(x & 5 $s $c) $o (x & 48 $t $d)",
        s=["==", "!=", ">"],
        t=["==", "!=", "<"],
        o="&|",
        c=[0, 1],
        d=[0, 16],
    )
    + on(["i1"], "(x $s 3) & (x $t 40)", s=TESTS, t=TESTS)
    + on(
        pairs(["i1"]),
        "(x > 3) & (y < 40), (x & 1 != 0) | (y & 2 != 0), (x & 1 == 0) $o (x < y) $p (x & 6 == 0)",
        "((y > 0) $o (x > 3)) $p (x < 40), (x < 40) $p ((x > 3) $o (y > 0))",
        o="&|^",
        p="&|",
    )
    + on(FLOATS, "(x > 1.0) & (x < 3.0), (x != 0.0) | (x != 0.0)"),
}

COMBINE = {
    "xor_shifted": on(SOME, "x ^ x >> {k}", "x >> 3 ^ x", "x ^ x << 3", "x + 1 ^ x >> 3")
    + on(pairs(BYTES), "x ^ x >> y")
    + on(["i1"], "u1(x) ^ u1(x >> 3)"),
    "shift_then_mask": on(SOME, "x >> {k} & 45", "x << {k} & 109")
    + on(["i1"], "x >> 6 & 125", "u1(x >> 3) & 254")
    + on(pairs(BYTES), "x >> 3 & y", "x >> y & 5", "x << 3 & y"),
    "spread": on(SOME, "(x | x << {k}) & 109", "(x ^ x << 2) & 109", "(x + 1 | x << 2) & 109")
    + on(pairs(BYTES), "(x | x << 2) & y", "(x | y) & 109"),
    "mask_then_shift": on(SOME, "(x & 45) << {k}", "(x | 45) << 1")
    + on(pairs(BYTES), "(x & 45) << y", "(x & y) << 1"),
    "and_equal": on(SOME, "x & 45 == 9", "x | 45 == 47") + on(pairs(BYTES), "x & 45 == y"),
    "non_zero": on(SOME + FLOATS, "x != 0", "x != 1"),
    "multiply_add": on(pairs(SOME + FLOATS), "x * 3 + y", "y + x * 3", "x * y + 3")
    + on(["f4 i4"], "(x * 3).view('i4') + y"),
    "product_of_32_bits": on(
        ["u4 u4", "i4 i4", "u4 i4", "i4 u4", "i8 u4", "u4 i8", "i8 i4", "i4 i8"], "i8(x) * i8(y)"
    )
    + on(["u4 u4", "u1 u1"], "x * y", "u8(x) * y")
    + on(["i8 i8"], "((x & 2**32 - 1) * (y & 2**32 - 1) + x) & 2**40 - 1"),
    "product_of_16_bits": on(
        ["i2 u1", "u1 i2", "i2 i2", "u2 u1", "u1 u2", "i2 u2", "i1 i1", "i4 u1"], "i4(x) * i4(y)"
    )
    + on(["i1 u1", "i2 u1"], "x * y"),
    "integer_clamp": on(BYTES, "minimum(maximum(x, {c}), {d})")
    + on(pairs(BYTES), "minimum(maximum(x, 3), y)", "minimum(maximum(x, y), 9)")
    + on(["i1", "u1"], "minimum($t(maximum(x, $c)), $d)", t=BYTES, c=[0, 5], d=[3, 100])
    + on(["i1"], "minimum(u1(maximum(x, $c)), $d)", c=[-5, 5], d=[100, 200])
    + on(["u1"], "minimum(i1(maximum(x, 5)), -3)", "minimum(maximum(i2(x), 5), 300)"),
    "converting_load": on(INTEGERS, "f4(x), f8(x)", "f8(u8(x)), f4(u4(x))", "f8(x >> 3) * f8(x)")
    + on(["i8", "f8"], "f4(i4(x))")
    + on(["f4"], "f8(f8(maximum(where(x == x, x, 1), 1)).view('i8'))")
    + on(["i2 f4", "u1 f8"], "y * y + x, y * 3 - x, x - y * y, (y + 1) * x"),
    "float_clamp": on(
        FLOATS,
        "clip(x, $c, $d)",
        "minimum($d, maximum($c, x))",
        c=["nan", 0.0, -1.0],
        d=["nan", 1.0, -0.0],
    )
    + on(
        pairs(FLOATS),
        "minimum(y, maximum(0.0, x))",
        "minimum(1.0, maximum(y, x))",
        "minimum(1.0, 2.0 * x)",
    )
    + on(
        ["i4"],
        "minimum(1.0, maximum(5, x).view('f4'))",
        "minimum(maximum((x & 2**30 - 1).view('f4'), 1.0).view('i4'), 7)",
    ),
}

DIVISORS = [3, 7, 10, 255, 641, 32767]
WHOLE_WAY = {
    "casts": on(NUMBERS, "f4(x), f8(x), x.astype(bool)")
    + on(FLOATS, "i4(x)", "i8(x)", "f4(x + 1), f8(x + 1)")
    + on(INTEGERS, "$t(x)", t=INTEGERS)
    + on(
        ["i8"],
        "f4(minimum(x, 5))",
        "f4(maximum(x, 5))",
        "f4(x >> $k), f8(x >> $k)",
        k=[9, 10, 31, 32],
    )
    + on(["i4"], "f4(x > 3)", "x.view('f4') + 1", "np.full_like(x, -2**30).view('f4') + f4(x)"),
    "narrow lanes": on(
        ["i1 i1", "u1 i1", "i2 u1"],
        "$t(x) $o $t(y)",
        "u1($t(x) $o $t(y))",
        t=["i4", "u8"],
        o=["+", "-", "*", "&", "//", "%", "<<", ">>", "<", "=="],
    )
    + on(
        ["i1", "u1", "i2"],
        "$t(x) << {k}",
        "$t(x) >> {k}",
        "u1($t(x) << {k})",
        "i8(abs(x)), abs($t(x))",
        "np.bitwise_count($t(x))",
        "i8(x + 100) + i8(x)",
        "($t(x) * 77 & 255) + 1",
        "$t(x) * 77 & -2",
        "$t(x).byteswap()",
        "i8(-x) * 2**40",
        "($t(x) * 3 & 1023) * 5",
        t=["i4", "i8"],
    )
    + on(
        ["i1"],
        "i4(x) >> 8",
        "i4(x) >> 9",
        "i4(x) << 8 & 255",
        "u1(i4(x) << 8) + u1(x)",
        "u1(i4(x) << 8) + 3",
    )
    + on(
        ["i8 i8"],
        "i8(i1(x) + i1(y)) + x",
        "i8(abs(i1(x))) + y",
        "i8(u1(x) // u1(y)) + x",
        "u1(x // y)",
    )
    + on(["i1 i1"], "i4(x) // minimum(i4(y), $c)", "i4(x) // maximum(i4(y), $c)", c=[-2, -1, 0])
    + on(
        ["f8 u1", "f4 i8"],
        "where(x < 1, y, 3)",
        "where(y < 9, x, 3)",
        "(x < 1) & (y > 2)",
        "i2(x < 1) + y",
    )
    # The difference is computed in bytes, and so lies outside its bounds when it is widened.
    + on(["u1 i4"], "(i4(u2(x) * 3 - 1000) + (y >> 8)) & 255")
    + on(["u4"], "(i2(x) << 15) & -2")
    # The chain is long enough that it would pay to run it in bytes, if the mask allowed that.
    + on(["u1"], "((((i8(x) + 200) ^ 9) + i8(x) ^ 5) + i8(x) ^ 3) + 7 & $m", m=[-2, 254])
    + on(["u1 i2"], "u1(i4(x) << i4(y))", "u1(i4(x) >> i4(y))", "u1(u4(x).byteswap())")
    + on(
        ["i1", "u1"],
        "i4(x) // -1",
        "(x > 3) ^ True",
        "where(x > 3, True, x < -3)",
        "(i4(x) * 77 & -2) > 1000",
    )
    + on(
        ["i8 u1"],
        "where((x < 1) ^ (y > 2), x, y)",
        "where(~(x < y) | (y > 2), 300, x)",
        "x * 0 > 1, y",
    ),
    "division by constants": on(
        ["i2", "u2", "i4", "u4", "i8", "u8"], "x // $d", "x % $d", "divmod(x, $d)", d=DIVISORS
    )
    + on(["i1", "i2", "i8"], "x // $d", "x % $d", "divmod(x, $d)", d=[3, 127, -3, -128, -1, 0])
    + on(
        ["i8"],
        "divmod(x, $d)",
        "divmod(x >> 30, $d)",
        d=[2**32 - 1, 2**32 + 1, 2**40 + 1, -(2**33) - 1],
    )
    + on(["i2"], "divmod(u2(x), 7)")
    + on(["i8"], "divmod(u8(x), 2**32 + 1)")
    + on(["i4"], "within(x, -5, -1) % 6700417")  # it divides 2^32 + 1, so its shift is 32
    + on(["f4"], "x // 3, x % 3")
    + [
        (f"*divmod(within(x, {low}, {high}), {d}), x", dtype)
        for dtype, bits in (("i2", 15), ("i4", 31), ("i8", 63))
        for high in (5, 2 ** (bits // 2) - 1, 2 ** (bits - 3), 2**bits - 1)
        for low in (0, -high - 1, -(2**bits))
        for d in (3, 7, 641, 2**bits - 1, -7)
    ],
    "ufuncs that are made of other operations": on(
        FLOATS, "np.$f(x)", f=["radians", "deg2rad", "degrees", "rad2deg", "signbit"]
    )
    + on(pairs(FLOATS), "np.copysign(x, y), np.signbit(np.copysign(x, y))")
    + on(pairs(SOME), "np.fmin(x, y), np.fmax(x, y)"),
    "calls and errors": on(
        pairs(["i4", "f8"]),
        "divmod(x, y)",
        "x // y, y // x",
        "muted(np.floor_divide, x, y)",
        "(x // y) * 0",
        "muted(np.floor_divide, x, y), x % y",
        "np.fmod(x, y), np.fmod(x, 3), np.fmod(3, y)",
        "x, x, y + 1, y + 1, np.ones_like(x)",
        "x + y, x - y, (x + y) * (x - y)",
    )
    + on(["f8"], "np.modf(x)", "np.modf(x)[1] + 1", "muted(np.sqrt, x) + 1", "np.ldexp(x, 3)")
    + on(
        FLOATS, "muted(np.multiply, x, x) // 3", "np.exp(muted(np.exp, x * x))", "np.fmax(x * x, 1)"
    )
    + on(["i4 f4"], "muted(np.floor_divide, x, x), 1 / y", "x // x, muted(np.divide, 1, y)")
    + on(["u1"], "np.gcd(i8(x), 6) + 1", "np.gcd(i8(x) * 300, x)"),
}

# These run on all 65,536 pairs of bytes.
ALL_PAIRS = on(
    ["i1 i1"], "where(x < y, x, y), where(x <= y, y, x)", "i4(x) // i4(y)", "x * 3 + y"
) + on(["i1 u1"], "(i4(x) * y + 128) // 255")


def expanded(cases, all_bytes=False):
    """The cases, with values for their constants."""
    for template, dtypes in dict.fromkeys(cases):
        letters = [letter for letter in "cdkj" if f"{{{letter}}}" in template]
        type_ = dtypes.split()[0]
        (low, high), width = RANGE.get(type_, (0, 0)), 8 * int(type_[1])
        counts = sorted({0, 1, 3, 6, width - 1})
        constants = {low, low + 1, -8, -1, 0, 1, 2, 7, 20, high}
        if letters == ["c"]:
            constants |= {-2, 3, 64, width - 1, width, high // 2 + 1}
            constants |= set(range(low, high)) if all_bytes and width == 8 else set()
        constants = sorted(c for c in constants if low <= c <= high)
        choices = [constants if letter in "cd" else counts for letter in letters]
        for values in itertools.product(*choices):
            numbers = {letter: f"({value})" for letter, value in zip(letters, values, strict=True)}
            yield template.format(**numbers), dtypes
