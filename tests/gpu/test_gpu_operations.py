"""Each operation of the list as a shader, and the operators and functions that reach them."""

import operator

import numpy as np
import pytest
from support.compare import assert_identical
from support.gpu_checks import check, check_values
from support.twins import numpy_ceiling
from support.values import INTEGER_DTYPES, edge_pairs, edge_values, random_values

import ufuncs
from ufuncs import gpu
from ufuncs._engine.ir.typed import Builder, Node
from ufuncs._engine.ir.types import BOOL, RANGE
from ufuncs._engine.planning.programs import Operand
from ufuncs._operations import OPERATIONS
from ufuncs.gpu import _launch, _library, _plans, _thread

DTYPES = [np.dtype(bool), *INTEGER_DTYPES]
# A new operation that NumPy has no ufunc for needs a line here.
REFERENCES = {
    "ceil_divide": numpy_ceiling,
    "count_ones": lambda a: np.bitwise_count(a.view(f"u{a.itemsize}")).astype(a.dtype),
    "byteswap": np.ndarray.byteswap,
    "where": np.where,
}


def _operations_on(type_):
    return [op for op in OPERATIONS.values() if type_ in op.types and "internal" not in op.facts]


def _pairs(dtype):
    if dtype.kind == "b":
        return np.indices((2, 2)).reshape(2, -1).astype(bool)
    a, b = edge_pairs(dtype)
    counts = (np.arange(a.size) % 70).astype(dtype)
    return np.tile(a, 2), np.append(b, counts)


def _run_as_written(operations, type_, arrays):
    """No typing or simplifying comes between, so each operation's own GLSL runs."""
    builder, stored = Builder(), "u1" if type_ == BOOL else type_
    a, b, condition = (
        builder.add(Node("cast", to, (builder.add(Node("input", origin, position=n)),)))
        for n, (origin, to) in enumerate([(stored, type_), (stored, type_), ("u1", BOOL)])
    )
    outputs, dtypes = [], []
    for operation in operations:
        result = BOOL if "compares" in operation.facts else type_
        args = [(a,), (a, b), (condition, a, b)][operation.nin - 1]
        number = builder.add(Node(operation.name, result, args))
        outputs.append(builder.add(Node("cast", "u1", (number,))) if result == BOOL else number)
        dtypes.append(np.dtype(result))
    program = builder.program(outputs)
    size, resident = arrays[0].size, [gpu.asarray(x) for x in arrays]
    resident += [np.empty_like(resident[0], dtype) for dtype in dtypes]
    operands = [Operand(slot, (0, x.itemsize), x.itemsize) for slot, x in enumerate(resident)]
    box = _launch.Box(program, (size,), operands[:3], operands[3:])
    only = _plans.DevicePass([], size, [_launch.dispatch(box, _thread.limits())], 0, [])
    plan = _plans.DevicePlan([only], b"", set(range(len(resident))), [])
    _thread.call(lambda device: plan.run(device, [x._memory for x in resident], b"", [0]))
    return [np.asarray(x) for x in resident[3:]]


@pytest.mark.parametrize("type_", RANGE)
def test_every_operation_of_the_list_has_glsl(type_):
    assert {operation.name for operation in _operations_on(type_)} <= _library.defined_for(type_)


@pytest.mark.parametrize("type_", RANGE)
def test_every_operation_at_the_edges(type_, device):
    a, b = _pairs(np.dtype(type_))
    condition = random_values(bool, a.size)
    # A program holds a divmod as its two halves, which both call its GLSL.
    operations = [operation for operation in _operations_on(type_) if operation.nout == 1]
    room = device.limits.blocks - 3
    for start in range(0, len(operations), room):
        batch = operations[start : start + room]
        for op, ours in zip(batch, _run_as_written(batch, type_, [a, b, condition]), strict=True):
            args = [(a,), (a, b), (condition, a, b)][op.nin - 1]
            with np.errstate(all="ignore"):
                assert_identical(ours, (op.twin or REFERENCES[op.name])(*args))


@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_every_cast_at_the_edges(source):
    x = np.uint8([0, 1, 2, 255]).view(bool) if source.kind == "b" else edge_values(source)
    for targets in (DTYPES[::2], DTYPES[1::2]):

        def func(x, targets=targets):
            return tuple(x.astype(target) for target in targets)

        check_values(ufuncs.fuse(func), x, reference=func)


ARITHMETIC = ["add", "sub", "mul", "floordiv", "mod", "and", "or", "xor", "lshift", "rshift"]
LEFT, RIGHT = np.int16([-(2**15), -7, 0, 5, 300, 2**15 - 1]), np.int8([-1, 3, 0, 5, 17, 1])


@pytest.mark.parametrize("name", [*ARITHMETIC, "eq", "ne", "lt", "le", "gt", "ge"])
def test_operators_plain_reflected_and_in_place(name):
    op = getattr(operator, f"__{name}__")
    check_values(op, LEFT, RIGHT)
    check_values(op, 100, LEFT)
    if name in ARITHMETIC:
        check_values(getattr(operator, f"__i{name}__"), LEFT.copy(), RIGHT)
        assert check(getattr(operator, f"__i{name}__"), np.uint8([1]), np.int8([1])).error


@pytest.mark.parametrize(
    "func",
    [
        *(operator.neg, operator.pos, operator.invert, abs, np.sign, np.square),
        *(np.bitwise_count, np.logical_not, np.isfinite),
    ],
)
@pytest.mark.parametrize("x", [LEFT, RIGHT > 0], ids=["int16", "bool"])
def test_functions_of_one_operand(func, x):
    check(func, x)


@pytest.mark.parametrize(
    "ufunc", [np.add, np.subtract, np.minimum, np.less, np.logical_or, np.logical_xor]
)
def test_bools_of_any_byte(ufunc):
    a, b = (x.astype(np.uint8) for x in np.meshgrid([0, 1, 2, 255], [0, 1, 128]))
    check(ufunc, a.view(bool), b.view(bool), reference=lambda *_: ufunc(a != 0, b != 0))


@pytest.mark.parametrize("op", [operator.eq, operator.lt, operator.ge])
def test_comparisons_are_exact_where_no_dtype_holds_both_sides(op):
    check_values(op, edge_values("i8")[:, None], edge_values("u8"))
    for number in (-1, 255, 256, -(2**70)):
        check_values(op, np.uint8([0, 255]), number)
    check_values(op, np.uint64([0, 2**63]), np.int64(-1))


@pytest.mark.parametrize(
    "exponent", [0, 1, 2, 7, 64, -1, 2**40, np.int64(2), np.array(3)], ids=repr
)
def test_small_powers(exponent):
    for x in (LEFT, RIGHT > 0):
        if x.dtype.kind == "b" and exponent == 2**40:
            continue  # it fits the result's int64, and is not small
        for func in (operator.pow, operator.ipow, np.power):
            check(func, x.copy(), exponent, resident=[0])


def test_astype():
    check_values(lambda x: x.astype(np.uint8), LEFT)
    check_values(lambda x: np.astype(x, bool), LEFT)
    assert check(lambda x: x.astype(np.uint8, casting="safe"), LEFT).error is TypeError
    x = gpu.asarray(LEFT)
    assert x.astype(np.int16, copy=False) is x
    copy = x.astype(np.int16)
    x += 1
    assert_identical(np.asarray(copy), LEFT)


@pytest.mark.parametrize(
    ("args", "resident"),
    [
        ((RIGHT > 0, LEFT, RIGHT), [0, 1, 2]),
        ((LEFT, RIGHT[:, None], 7), [0]),
        ((RIGHT > 0, 1, -1), [0]),
        ((RIGHT > 0, True, RIGHT == 0), [2]),
        (([0.5, 0, 1, 1, 0, 0], RIGHT, 300), [1]),
        ((0, RIGHT, np.uint32(9)), [1]),
        ((RIGHT > 0, RIGHT, 2**70), [1]),
        ((RIGHT > 0, RIGHT, RIGHT[:2]), [1]),
    ],
)
def test_where(args, resident):
    check(np.where, *args, resident=resident)
