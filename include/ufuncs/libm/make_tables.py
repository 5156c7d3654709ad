"""Writes tables.hpp, beside this file. It asserts each fact of a table that a proof relies on."""

import math
import struct
from collections.abc import Iterable
from decimal import Decimal, localcontext
from fractions import Fraction
from pathlib import Path

DIGITS = 60
ROWS = 256  # for a factor of two, and for half a turn
# The logarithm's rows divide the doubles from this one to its double evenly, by their bits. So 1
# lies in the middle of a row.
FIRST_LOG_BITS = 0x3FE6A80000000000

Row = tuple[float, float]


def split(value: Decimal) -> Row:
    """The nearest double, and the nearest to what remains."""
    high = float(value)
    return high, float(value - Decimal(high))


def to_multiple(value: Decimal, bits: int) -> Decimal:
    """Round down to a multiple of 2^-bits."""
    return Decimal(math.floor(value * 2**bits)) / 2**bits


def sine(angle: Decimal) -> Decimal:
    """Taylor's series, for an angle of at most 4."""
    return sum(
        ((-1) ** n * angle ** (2 * n + 1) / math.factorial(2 * n + 1) for n in range(45)),
        Decimal(0),
    )


def pi() -> Decimal:
    """Each round of x + sin(x) triples the digits that are right."""
    x = Decimal(math.pi)
    for _ in range(2):
        x += sine(x)
    return x


def exp_row(j: int) -> Row:
    power = Decimal(2) ** (Decimal(j) / ROWS)
    high = float(power)
    return high, float(power / Decimal(high) - 1)


def log_row(j: int) -> Row:
    low, middle, high = (
        Fraction(struct.unpack("d", struct.pack("Q", FIRST_LOG_BITS + (half_rows << 43)))[0])
        for half_rows in (2 * j, 2 * j + 1, 2 * j + 2)
    )
    unit = Fraction(1, 256 if middle < 1 else 512)
    is_beside_one = abs(middle - 1) <= Fraction(1, 512)
    inverse = Fraction(1) if is_beside_one else round(1 / middle / unit) * unit
    for z in (low, high):
        r = abs(z * inverse - 1)
        assert r <= Fraction(3, 1024)
        assert r <= 1.01 * abs(math.log(z))
    logarithm = -Decimal(float(inverse)).ln()
    head = to_multiple(logarithm, 42)
    assert head == 0 or abs(head) > 3 / 1024
    packed = float(Decimal(float(inverse)) + (logarithm - head) * 2**32)
    assert 0 <= packed - inverse < 2**-10
    return float(head) + 0.0, packed


def sine_row(j: int, half_turn: Decimal) -> Row:
    if j % ROWS == 0:
        return 0.0, 0.0
    value = sine(half_turn * (j % ROWS) / ROWS) * (-1) ** (j // ROWS)
    return (float(value), 0.0) if j % ROWS == ROWS // 2 else split(value)


def constant(name: str, parts: Row) -> str:
    return f"constexpr Split {name} = {{{parts[0].hex()}, {parts[1].hex()}}};"


def table(name: str, rows: Iterable[Row]) -> str:
    texts = [f"{{{first.hex()}, {second.hex()}}}," for first, second in rows]
    lines = ["  " + " ".join(texts[i : i + 2]) for i in range(0, len(texts), 2)]
    return "\n".join([f"alignas(64) constexpr Split {name}[{len(texts)}] = {{", *lines, "};"])


def text() -> str:
    with localcontext(prec=DIGITS):
        half_turn, ln2 = pi(), Decimal(2).ln()
        ln2_head = to_multiple(ln2, 42)
        parts = [
            "// Written by make_tables.py. The file that reads a table says what its rows hold.",
            "// clang-format off\n#pragma once\n\nnamespace {\nnamespace libm {\n",
            "struct Split {\n    double high, low;\n};\n",
            constant("pi", split(half_turn)),
            constant("ln2", split(ln2)),
            constant("ln2_in_42_bits", (float(ln2_head), float(ln2 - ln2_head))),
            constant("inverse_of_ln2", split(1 / ln2)),
            f"constexpr unsigned long long first_log_bits = {FIRST_LOG_BITS:#x};\n",
            table("exp_table", map(exp_row, range(ROWS))),
            table("log_table", map(log_row, range(ROWS))),
            table("sine_table", (sine_row(j, half_turn) for j in range(2 * ROWS + ROWS // 2))),
            "\n}  // namespace libm\n}  // namespace\n",
        ]
    return "\n".join(parts)


if __name__ == "__main__":
    Path(__file__).with_name("tables.hpp").write_text(text(), "utf-8")
