"""A slow evaluator of typed programs, lowered programs and schedules: the oracle for the passes.

It shares no code with the engine or the kernels. A value is a column of Python integers, one for
each element, that hold the bits of its lane. Integer arithmetic is on Python's big integers, and
float arithmetic is NumPy's. Errors are gathered over all elements, as they are for a call.
"""

import functools
import operator

import numpy as np

from ufuncs._engine.interpreter.schedule import Schedule, Shortcut
from ufuncs._engine.ir.typed import Program

DIVIDED_BY_ZERO, OVERFLOWED = 1, 2
_DTYPES = {np.dtype(code).num: np.dtype(code) for code in "?bBhHiIlLqQefd"}


def width_of(type_):
    return 1 if type_ == "b1" else 8 * int(type_[1])


def to_bits(numbers, type_):
    mask = (1 << width_of(type_)) - 1
    return [number & mask for number in numbers]


def integers(column, type_):
    sign = 1 << width_of(type_) - 1
    return [(bits ^ sign) - sign for bits in column] if type_[0] == "i" else column


def array(column, dtype):
    return np.array(column, f"u{np.dtype(dtype).itemsize}").view(dtype)


def column_of(values):
    return values.view(f"u{values.itemsize}").tolist()


def _floor_divide(a, b):
    return a // b if b else 0


def _remainder(a, b):
    return a % b if b else 0


@functools.cache
def _integer_operations(type_):
    """The exact result of each operation, before it wraps."""
    width = width_of(type_)
    ones, half = (1 << width) - 1, (1 << width // 2) - 1

    def left(a, count):
        return a << count if 0 <= count < width else 0

    def right(a, count):
        return a >> (count if 0 <= count < width else width)

    def multiply_halves(a, b):
        if type_ == "u8":
            return (a & half) * (b & half)
        sign = half // 2 + 1
        a_low, b_low = ((a & half) ^ sign) - sign, ((b & half) ^ sign) - sign
        if type_ == "i4":  # targets differ outside the kernel's contract
            assert (a, b) == (a_low, b_low & half), f"multiply_halves.i4({a}, {b}) is undefined"
        return a_low * b_low

    def multiply_high_shift(a, m, count):
        assert width < 64, "there is no high half of a 64-bit product"
        return right((a & ones) * (m & ones) >> width, count)

    return {
        "add": operator.add,
        "subtract": operator.sub,
        "multiply": operator.mul,
        "negative": operator.neg,
        "absolute": abs,
        "invert": operator.invert,
        "bitwise_and": operator.and_,
        "bitwise_or": operator.or_,
        "bitwise_xor": operator.xor,
        "left_shift": left,
        "right_shift": right,
        "floor_divide": _floor_divide,
        "remainder": _remainder,
        "ceil_divide": lambda a, b: -_floor_divide(-a, b),
        "minimum": min,
        "maximum": max,
        "count_ones": lambda a: (a & ones).bit_count(),
        "byteswap": lambda a: int.from_bytes((a & ones).to_bytes(width // 8, "little"), "big"),
        "equal": lambda a, b: -(a == b),
        "not_equal": lambda a, b: -(a != b),
        "less": lambda a, b: -(a < b),
        "less_equal": lambda a, b: -(a <= b),
        "multiply_halves": multiply_halves,
        "multiply_high_shift": multiply_high_shift,
        "shift_and": lambda a, count, kept: right(a, count) & kept,
        "shift_left_and": lambda a, count, kept: left(a, count) & kept,
        "and_equal": lambda a, kept, wanted: -(a & kept == wanted),
        "xor_shifted": lambda a, count: a ^ right(a, count),
        "spread": lambda a, count, kept: (a | left(a, count)) & kept,
        "multiply_add": lambda a, factor, b: a * factor + b,
        "clamp": lambda a, low, high: min(max(a, low), high),
    }


def cast_singly(x, dtype):
    """Outside an integer's range, NumPy's vector code may differ from its scalar code."""
    if x.dtype.kind != "f" or np.dtype(dtype).kind not in "iu":
        return x.astype(dtype)
    return np.concatenate([item.astype(dtype) for item in x.reshape(-1, 1)]).reshape(x.shape)


# Which of two zeros NumPy takes depends on the CPU.
_FLOAT_OPERATIONS = {
    "minimum": np.minimum,
    "maximum": np.maximum,
    "clamp": lambda a, low, high: np.minimum(high, np.maximum(low, a)),
}


def _nearest_float(number, type_):
    """Rounds once, to even, on big integers."""
    dropped = max(abs(number).bit_length() - (24 if type_ == "f4" else 53), 0)
    kept, rest = divmod(number, 1 << dropped)
    return float((kept + (2 * rest + (kept & 1) > 1 << dropped)) << dropped)


class _Machine:
    def __init__(self, inputs, tables):
        self.inputs, self.tables, self.count = inputs, tables, len(inputs[0])
        self.errors = self.muted = 0

    def report(self, errors):
        self.errors |= errors & ~self.muted

    def by_numpy(self, function, *args, **options):
        with np.errstate(all="call", call=lambda kind, errors: self.report(errors)):
            return function(*args, **options)

    def operation(self, op, type_, columns):
        """The operands are read as `type_`. A comparison gives a mask of that width."""
        if op == "where":
            assert set(columns[0]) <= {0, (1 << width_of(type_)) - 1}, "a mask is not whole"
            return [yes if mask else no for mask, yes, no in zip(*columns, strict=True)]
        if op in ("to_float", "to_signed"):
            return self.convert(columns[0], type_, ("f" if op == "to_float" else "i") + type_[1])
        if op == "from_half":
            return column_of(self.by_numpy(array(columns[0], "f2").astype, f"f{type_[1]}"))
        if op == "to_half":
            return self.convert(columns[0], type_, "f2")
        if type_[0] == "f":
            function = _FLOAT_OPERATIONS.get(op) or getattr(np, op)
            result = self.by_numpy(function, *(array(column, type_) for column in columns))
            return column_of(-result.astype(f"i{type_[1]}") if result.dtype == bool else result)
        op = {"quotient_by": "floor_divide", "remainder_by": "remainder"}.get(op, op)
        operands = [integers(column, type_) for column in columns]
        results = list(map(_integer_operations(type_)[op], *operands))
        if op in ("floor_divide", "ceil_divide", "remainder"):
            self.report(DIVIDED_BY_ZERO * (0 in operands[1]))
            self.report(OVERFLOWED * (type_[0] == "i" and 1 << width_of(type_) - 1 in results))
        return to_bits(results, type_)

    def convert(self, column, source, target):
        if source[0] == "f":
            return column_of(self.by_numpy(cast_singly, array(column, source), target))
        numbers = integers(column, source)
        if target[0] == "f":
            return column_of(np.array([_nearest_float(n, target) for n in numbers], target))
        return to_bits(numbers, target)

    def call(self, ufunc, type_numbers, columns):
        nin, dtypes = ufunc.nin, [_DTYPES[number] for number in type_numbers]
        arrays = list(map(array, columns[:nin], dtypes))
        mask = np.array(columns[nin], bool) if len(columns) > nin else True
        background = columns[nin + 1] if len(columns) > nin + 1 else [0] * self.count
        results = tuple([array(background, dtype) for dtype in dtypes[nin:]])
        self.by_numpy(ufunc, *arrays, out=results, where=mask)
        return list(map(column_of, results))

    def look_up(self, table, indexes):
        return [self.tables[table][index] for index in indexes]

    def constant(self, value, type_):
        return to_bits([value], type_) * self.count


def _node_value(machine, node, type_, columns):
    """For what both forms of program share."""
    if node.op == "input":
        return machine.inputs[node.position]
    if node.op == "constant":
        return machine.constant(node.value, type_)
    if node.op == "call":
        return machine.call(node.loop.ufunc, node.loop.type_numbers, columns)[node.loop.result]
    if node.op == "lookup":
        return machine.look_up(node.table, *columns)
    if node.op == "signal":
        machine.report(node.errors * any(columns[0]))
        return None
    return machine.operation(node.op, type_, columns)


def _typed_value(machine, node, operands, columns):
    if node.op == "cast":
        return machine.convert(columns[0], operands[0].type, node.type)
    if node.op == "view":
        return columns[0]
    if node.op == "where":
        return [yes if truth else no for truth, yes, no in zip(*columns, strict=True)]
    column = _node_value(machine, node, operands[-1].type if operands else node.type, columns)
    return to_bits(column, "b1") if node.type == "b1" and column else column


def _lowered_value(machine, node, operands, columns):
    if node.op == "resize":
        return machine.convert(columns[0], node.resized_from, node.lanes)
    return _node_value(machine, node, node.lanes, columns)


def _run_program(machine, program):
    """Also checks that each value lies within the bounds that a pass has given it."""
    is_typed, values = isinstance(program, Program), []
    for node in program.nodes:
        machine.muted = node.muted
        operands, columns = [program.nodes[a] for a in node.args], [values[a] for a in node.args]
        values.append(
            (_typed_value if is_typed else _lowered_value)(machine, node, operands, columns)
        )
        if node.bounds and node.op != "signal":
            low, high = node.bounds
            type_ = node.type if is_typed else ("i" if low < 0 else "u") + node.lanes[1]
            numbers = integers(values[-1], type_)
            assert low <= min(numbers) <= max(numbers) <= high, f"{node} leaves its bounds"
    return [values[number] for number in program.outputs]


def _run_steps(machine, places, steps, held, takes_shortcuts):
    """Returns the accumulator. All elements are one strip."""

    def fetch(source, lanes, accumulator):
        if source.origin == "accumulator":
            return accumulator
        is_constant = source.origin in ("immediate", "divisor")
        return machine.constant(source.bits, lanes) if is_constant else places[source.place]

    for step in steps:
        if isinstance(step, Shortcut) and not takes_shortcuts:
            held = _run_steps(machine, places, step.longhand, held, False)
        elif isinstance(step, Shortcut):
            old, held = held, _run_steps(machine, places, [step.term], None, True)
            if join := step.join:
                columns = [
                    old if x.origin == "memory" else fetch(x, join.lanes, held)
                    for x in join.operands
                ]
                held = machine.operation(join.op, join.lanes, columns)
        elif step.op == "load":
            held = machine.convert(fetch(*step.operands, step.lanes, None), step.stored, step.lanes)
        elif step.op == "store":
            places[step.operands[0].place] = machine.convert(held, step.lanes, step.stored)
        elif step.op == "signal":
            machine.report(step.operands[0].bits * any(held))
        elif step.op not in ("prefetch", "return"):
            columns = [fetch(source, step.lanes, held) for source in step.operands]
            held = machine.operation(step.op, step.lanes, columns)
    return held


def _run_schedule(machine, schedule, takes_shortcuts):
    places = dict(enumerate(machine.inputs))
    for number, (kind, size, bits) in enumerate(schedule.places):
        if kind == "value":
            places[number] = machine.constant(bits, f"u{size}")
    for stage in schedule.stages:
        machine.muted = stage.muted | schedule.muted
        if stage.kind == "steps":
            _run_steps(machine, places, stage.steps, None, takes_shortcuts)
            continue
        columns = [places[place] for place in stage.inputs]
        if stage.kind == "loop":
            ops = ["floor_divide", "remainder"] if stage.op == "divmod" else [stage.op]
            results = [machine.operation(op, stage.type, columns) for op in ops]
        elif stage.kind == "numpy":
            calls = [machine.call(ufunc, stage.type_numbers, columns) for ufunc in stage.ufuncs]
            results = [result for call in calls for result in call]
        else:
            results = [machine.look_up(stage.table, *columns)]
        places.update(zip(stage.outputs, results, strict=True))
    return [places[schedule.nin + position] for position in range(schedule.nout)]


def evaluate(form, inputs, tables=(), takes_shortcuts=True):
    """Returns a column for each output, and the errors that were reported and not muted."""
    machine = _Machine(inputs, tables)
    if isinstance(form, Schedule):
        return _run_schedule(machine, form, takes_shortcuts), machine.errors
    return _run_program(machine, form), machine.errors
