"""The forms that a program's statements take.

| field | stands for |
| --- | --- |
| x | an array: a local, a global, a cell, an attribute or an item, and mostly a recent one |
| y, z; m | arrays, mostly of the same shape; a mask of that shape |
| e | an elementwise expression of that shape |
| c; o, p | a constant at the edges of the dtype of x; an array or such a constant |
| n; j; d | an everyday number; a small count; a divisor |
| t; a; s, r; w | a dtype; an axis; slices; a scalar time |
| i | a number that no other statement has, for new names |

In a block, BODY is a few more statements, and INNER is the same within a nested function.
The forms keep the bits of a NaN out of sight, since a NaN may be any NaN.
"""

import textwrap


def _forms(text):
    return [form.strip() for line in text.strip().splitlines() for form in line.split(" ¦ ")]


def _blocks(text):
    return textwrap.dedent(text).strip().split("\n\n")


# Values.

BITS = _forms("""
    {x} + {o} ¦ {x} - {o} ¦ {o} - {x} ¦ {x} * {o} ¦ {x} & {o} ¦ {x} | {o} ¦ {x} ^ {o} ¦ ~{x} ¦ -{x}
    {x} << {j} ¦ {x} >> {j} ¦ {x} >> {j} ¦ {x} << {o} ¦ {o} >> {x} ¦ {x} & (2 ** {j} - 1)
    {x} // {d} ¦ {x} % {d} ¦ {x} // {d} ¦ {x} % {d} ¦ {x} // {o} ¦ {x} % {o} ¦ {o} // {x}
    {x} // {d} + {x} % {d} ¦ {x} * {d} + {o} ¦ {x} ^ {x} >> {j} ¦ ({x} | {x} << {j}) & {c}
    {x} >> {j} & {d} ¦ {x} // ({y} % {d} + 1) ¦ {x} % {d} - {j} ¦ {x} << ({y} & 7) ¦ {x} * {j}
    {x}.astype({t}) ¦ {x}.astype({t}) ¦ {x}.astype({t}) ¦ {x}.astype({t}) ¦ {x}.astype({t})
    {x} < {o} ¦ {x} <= {o} ¦ {x} > {o} ¦ {x} >= {o} ¦ {x} == {o} ¦ {x} != {o} ¦ {o} < {x}
    np.where({m}, {x}, {o}) ¦ np.where({x}, {o}, {p}) ¦ np.where({x} < {y}, {x}, {y}) ¦ abs({x})
    np.minimum({x}, {o}) ¦ np.maximum({o}, {x}) ¦ np.clip({x}, {j}, {d}) ¦ {x} & {d}
    integers({x}).view("u%d" % {x}.itemsize) ¦ integers({x}).byteswap()
""")
NUMBERS = _forms("""
    {x} / {o} ¦ {o} / {x} ¦ {x} ** {j} ¦ {x} ** 2 ¦ {x} ** 0.5 ¦ {x} ** -1 ¦ {x} ** ({y} & 3) ¦ +{x}
    sum(divmod({x}, {o})) ¦ ufuncs.ceil_div_int({x}, {o}) ¦ ufuncs.floor_div_int({x}, {o})
    ufuncs.remainder_int({x}, {o}) ¦ ufuncs.bitwise_and({x}, {o}) ¦ composed({x}, {y})
    np.logical_and({x}, {o}) ¦ np.logical_or({o}, {x}) ¦ np.logical_xor({x}, {y})
    np.logical_not({x}) ¦ np.sign({x}) ¦ np.floor({x}) ¦ np.ceil({x}) ¦ np.trunc({x}) ¦ np.rint({x})
    np.sqrt({x}) ¦ np.isnan({x}) ¦ np.isinf({x}) ¦ np.isfinite({x}) ¦ np.bitwise_count({x})
    np.square({x}) ¦ np.reciprocal({x}) ¦ np.fabs({x}) ¦ np.fmod({x}, {o}) ¦ np.gcd({x}, {o})
    np.frexp(np.nan_to_num({x}))[1] ¦ np.select([{m}, {x} > {o}], [{y}, {p}], {c})
    np.clip({x}, {o}, {p}) ¦ {x}.clip(max={o}) ¦ {x}.copy() ¦ {x} + np.ones_like({y}, {t})
    np.full_like({x}, {o}) + {x} ¦ sum(np.unravel_index({x} % 60, (3, 4, 5)))
    np.add({x}, {o}, dtype={t}) ¦ np.multiply({x}, {y}, dtype={t}, casting="unsafe")
    table[{x} % 200 - 100] ¦ table[{x} & 63] ¦ table[::-2][{x} >> {j}]
    np.where({x} == {x}, {x}, {x}.dtype.type(0)).view("i%d" % {x}.itemsize)
    ({x}.astype("u1").astype("i4") << 22).view("f4") ¦ {x} ** 0 ¦ {x} ** 1.0 ¦ np.sin({x})
    np.nan_to_num({x}, True, {c}, {n}) ¦ np.exp({x}) ¦ np.log({x}) ¦ abs({x}) ** 1.7
""")
TIMES = _forms("""
    {x} + {y} ¦ {x} - {y} ¦ {x} + {w} ¦ {x} - {w} ¦ {w} - {x} ¦ {x} // {w} ¦ {x} % {w} ¦ {x} // {y}
    {x} % {y} ¦ {x} < {y} ¦ {x} <= {w} ¦ {x} > {w} ¦ {x} >= {y} ¦ {x} == {y} ¦ {x} != {y}
    {x} != {w} ¦ np.isnat({x}) ¦ np.where({m}, {x}, {x} + {w}) ¦ np.maximum({x}, {y}) ¦ {x} * {j}
    {x} / {w} ¦ -{x} ¦ {x}.astype("M8[m]") ¦ {x}.astype("m8[s]") ¦ {x}.astype("i8") ¦ {x} + {j}
    ({x} - {y}).astype("m8[s]").view("i8")
""")
ELEMENTWISE = _forms("""
    {y} + {z} ¦ {y} - {n} ¦ {y} * {z} ¦ {n} * {y} ¦ {y} // {z} ¦ {y} % {n} ¦ {y} / {z} ¦ -{y}
    abs({y}) ¦ {y} & {z} ¦ {y} >> 1 ¦ {y} ^ k ¦ ~{y} ¦ {y} * k ¦ {y} // k ¦ {y} ** 2 ¦ {y} ** 0.5
    {y} < {z} ¦ {y} >= {n} ¦ np.minimum({y}, {z}) ¦ np.sqrt({y}) ¦ np.exp({y}) ¦ np.log({y})
    np.where({m}, {y}, {z}) ¦ np.where({m}, {y}, {n}) ¦ np.clip({y}, 2, 9) ¦ {y}.clip({z}, None)
    {y}.astype({t}) ¦ np.round({y}, 1) ¦ np.select([{m}, {y} > 3], [{y}, {z}], 1)
    np.isclose({y}, {z}) ¦ np.nan_to_num({y}) ¦ np.flip({y}, {a}) ¦ np.roll({y}, 2, {a})
    TABLE[{y}.astype(int) & 15] ¦ {y} + ROW[0] ¦ ({y} + {z}) * {n} ¦ {y} * {y} + {z}
    np.cumsum({y}, {a}) ¦ {y} - {y}.min() ¦ {y} + {y}[:1] ¦ helper({y}, {z}) ¦ {y} * state.gain
    state.forward({y}) ¦ {y} * GAIN + {z} ¦ {y} * 2 + 1 ¦ ({y} - {z}) * {y}
""")
SHAPES = _forms("""
    {x} ¦ {x}[{s}] ¦ {x}[..., {s}] ¦ {x}[{s}, ..., {r}] ¦ {x}[1] ¦ {x}[..., 0] ¦ {x}[None] ¦ {x}.T
    {x}[..., None] ¦ {x}[:, 1] ¦ {x}[..., -1:] ¦ {x}[..., 0] + {y}[..., 1] ¦ {x}.swapaxes(0, -1)
    {x}.ravel() ¦ {x}.flatten() ¦ {x}.reshape(-1, 2) ¦ {x}.reshape(2, -1) ¦ {x}.reshape(-1, 2, 2)
    {x}.copy() ¦ {x}.squeeze() ¦ np.copy({x}) ¦ np.asarray({x}) ¦ np.asarray({x}, {t})
    np.array({x}, order="F") ¦ np.rot90({x}) ¦ np.ascontiguousarray({x}) ¦ np.expand_dims({x}, {a})
    {x}.astype({t}, copy=False) ¦ {x}.astype({t}, order="C") ¦ integers({x}).view("u1")
    integers({x}).view("i2") ¦ integers({x}).view("u4") ¦ np.broadcast_to({x}, (2, *{x}.shape))
    np.zeros_like({x}) ¦ np.full_like({x}, {n}, {t}) ¦ np.zeros({x}.shape, {t})
    np.ones({x}.shape, order="F") ¦ np.array([{x}, {y}]) ¦ np.stack([{x}, {e}], {a})
    np.stack([{e}, {y}, {z}], -1) ¦ np.concatenate([{x}, {e}], {a}) ¦ np.hstack([{x}, {y}])
    np.dstack([{x}, {y}]) ¦ np.column_stack([{x}, {y}]) ¦ np.pad({x}, 1) ¦ np.tile({x}, 2)
    np.repeat({x}, 2, {a}) ¦ np.diff({x}, axis={a}) ¦ np.add.outer({x}[0], ROW)
    {x}[1:] - {y}[:-1] ¦ {x}[2:] + {x}[1:-1] * {x}[:-2] ¦ {x}[..., ::2] + {y}[..., 1::2]
    ufuncs.flip({x}, {a})
""")
SELECTIONS = _forms("""
    {x}[{m}] ¦ {x}[{m}] * 2 + {y}[{m}] ¦ np.sort({x}) ¦ np.take(TABLE, {x}.astype(int) % 120)
    PALETTE[{x}.astype("u1") % 16] ¦ TABLE[{x}] ¦ divmod({x}, {n})[1] ¦ ({e}).sum({a})
    ({e}).max({a}, keepdims=True) ¦ np.min({e}, {a}) ¦ ({e}).any({a}) ¦ np.all({e}, axis={a})
    np.count_nonzero({e}, {a}) ¦ ({e}).mean({a}) ¦ np.ptp({x}, {a}) ¦ ({e}).sum() ¦ ({e}).max()
    np.bitwise_xor.reduce({e}, {a}) ¦ np.add({x}, {y}, dtype={t}, casting="unsafe")
    np.unravel_index({x}.astype(int) % 13, (3, 4))[0] ¦ {x} @ {y}.T ¦ {x} * 1j
    np.var({e}, {a}) ¦ np.std({e}) ¦ np.linalg.norm({e}, axis={a}) ¦ np.average({e}, {a})
    np.gradient({e}, axis={a}) ¦ np.cross({e}, {y}) ¦ np.trapezoid({e}) ¦ {x}[integers({y}) % 2]
""")
CALLS = _forms("""
    helper({e}, by={n}) ¦ helper(*[{e}, {y}], **dict(by=3)) ¦ repeated({e}, 3) ¦ foreign({e})
    scaler({e})({y}) ¦ state({e}) ¦ state.scaled({e}) ¦ ({e}) + state.doubled
    ({e}) * state.level + {y} ¦ ({e}) + state.entries["absent"] ¦ (lambda a, b={y}: a * b)({e})
    sum([{e} for _ in range(2)]) ¦ sum({e} for _ in range(2)) ¦ next(map(np.negative, [{e}]))
    {{n: {e} for n in range(2)}}[1] ¦ functools.partial(helper, {e})({y}) ¦ operator.add({e}, {y})
    ({e}) if k else ({e}) ¦ ({e}) + checksum({x}) % 2 ¦ ({e}) + Spy({x}) ¦ fused_helper({e}, {y})
    leased({x}, {e}) * 2 ¦ ({e}) + deposit({x}, {y}).size ¦ tracked(({e}) + 0, {x})
    ({e}) + next(frames({x})) ¦ [Lease({x}), {e}][1] ¦ ({e}) * Lease({x}).array
    sum([{e}, {n}, {e}]) ¦ tuple({e} for _ in range(2))[1] ¦ list(Lease(a).array for a in [{e}])[0]
    sum(leased(a, {y}) for a in ({x}, {e})) ¦ sum(a for a in ({e}, Spy({x})))
""")

# Statements.

WRITES = _forms("""
    {x} += {e} ¦ {x} += {o} ¦ {x} *= {n} ¦ {x} //= {o} ¦ {x} ^= {y} ¦ {x} &= {o} ¦ {x} >>= {j}
    {x}[...] = {e} ¦ {x}[...] = {o} ¦ {x}[{s}] = {n} ¦ {x}[{s}] = ({e})[{s}] ¦ {x}[0] = {y}[-1]
    {x}[..., {s}] += {y}[..., {s}] ¦ {x}[1:] = {x}[:-1] ¦ {x}[1:-1] = {x}[2:] + {y}[:-2]
    {x}[..., 0] = {x}[..., 1] * k ¦ {x}[::-1] += {x} ¦ {x}.fill(3) ¦ {x}[{m}] = {c} ¦ {x}[{m}] *= 2
    {x}[{m}] = {y}[{m}] // {z}[{m}] ¦ {x}[{m}] = np.log({y}[{m}]) ¦ {x}[{m}] = {n}
    {x}[{x} > 3] = {x}[{x} > 3] - k ¦ {x}[{m}[..., 0]] = 1 ¦ {x}[{m}[..., 0], 1] += 1
    picked = {y}[{m}]; {x}[{m}] = picked + 1; kept.append(picked)
    picked = {x}[{m}]; {x} += 1; picked *= 2; {y}[{m}] = picked
    np.subtract({y}, {o}, out={x}) ¦ np.divide({y}, {z}, out={x}, where={m})
    np.floor_divide({y}, {z}, out={x}, where={m}) ¦ np.clip({y}, 1, 7, {x})
    np.copyto({x}, {e}, "unsafe", {m}) ¦ np.putmask({x}, {m}, 2) ¦ np.place({x}, {m}, {y}[{m}])
    {x}.sort() ¦ np.add.at({x}, [0, 0], 1) ¦ {x}.flat[2] = 1 ¦ {x}[(0,) * {x}.ndim] = 5
    {x} = {e} ¦ {x} = {e} ¦ {x} = {e} ¦ {x} = {e} ¦ {x}, {y} = {y}, {e} ¦ {e}
    np.nan_to_num({x}, False)
""")
# Writes to channels that each lack a border, as in a curl. A plan may cut them to a common box.
_SHIFTS = [("1:", ":-1"), (":-1", "1:"), ("1:-1", "2:"), (":, 1:", ":, :-1"), (":, :-1", ":, 1:")]
CHANNELS = [
    form.replace("TO", f"{here}, ..., {channel}").replace("FROM", f"{there}, ..., {channel - 1}")
    for here, there in [*_SHIFTS, (":", "::-1")]
    for channel in (0, 1, -1)
    for form in _forms("""
        v0[TO] += {y}[TO] - {y}[FROM] ¦ v0[TO] = v1[FROM] * {n} + v2[TO]
        v0[TO] -= v0[FROM] ¦ {x}[TO] = {n} ¦ {x}[TO] = ({e})[FROM] ¦ v0[TO] = v1[FROM][0]
        v0[TO] = v1[FROM][None] ¦ np.copyto(v0[TO], v1[FROM], "unsafe", {y}[TO] > 3)
        kept.append(a := {y}[FROM] * 2); v0[TO] = a ¦ v0[TO] = table[(v1[FROM] > 3) * 7]
    """)
]
EFFECTS = _forms("""
    overwrite({x}) ¦ clear_first({x}) ¦ wipe({x}) ¦ state.update({e}) ¦ advance() ¦ TABLE[3] += 1
    state.calls += 1 ¦ state.level = 2 ¦ state.last = {e} ¦ ROW[0] = {x}.flat[0] > 1 ¦ {x} = {y}
    note({i}, {x}) ¦ note({i}, {e}, {y}) ¦ kept.append({x}) ¦ kept += [dict(pair=({e}, {y}))]
    kept.append(({e}).sum()) ¦ kept.append(np.count_nonzero({e})) ¦ kept.append(({e}).tolist())
    kept.append(({x}.shape, {x}.dtype, type({x}), isinstance({x}, np.ndarray), {x} is {y}))
    kept.append(f'''{{{x}.flat[0]}} {{{e}!r:.30}}''') ¦ kept.append(Lease({x})) ¦ kept.clear()
    memoryview({x}.view("u1").ravel())[0] = 0 ¦ first, *rest = {e}; kept.append(first)
    state.held = Lease({x}) ¦ state.held = tracked(Token(), {x}) ¦ state.held = None
    assert ({e}).shape == {y}.shape ¦ import math ¦ warnings.warn("own", UserWarning)
    own = [Lease({x})]; own.append({e}); own[0] = {e}; kept.append(own)
    own = {{}}; own[0] = Lease({x}); own[1] = {e}; own[0] = own[1] + {y}; kept.append(own)
""")
# Each of these starts a special method of `spy`, which looks at x.
SPYING = [
    f"spy = Spy({{x}}); {{x}} += {{e}}; {use}"
    for use in _forms("""
        spy.anything ¦ spy[0] ¦ not spy ¦ spy and k ¦ len(spy) ¦ TABLE[spy] ¦ range(spy) ¦ {{spy}}
        spy == 1 ¦ 1 in [spy] ¦ (1,) == (spy,) ¦ [*spy] ¦ first, second = spy ¦ f"{{spy}}"
        {y}[:spy] ¦ 1 + spy ¦ sum([spy]) ¦ getattr(spy, "x") ¦ dict(a=1).get(spy) ¦ [1, 2][spy]
    """)
]

# Blocks.

CONTROL = _blocks("""
    if ({e}).any():
        BODY

    if np.all({y} >= {n}):
        BODY
    else:
        BODY

    if np.any({y} == {n}):
        raise KeyError

    if np.any({y} == k + 2):
        return {e}

    for _ in range(3):
        BODY

    for index{i}, item{i} in enumerate([{x}, {y}]):
        item{i} += index{i}
        BODY

    for row in {x}[:4]:
        row += row

    for index in range(1, min(len({x}), 9)):
        {x}[index] += {x}[index - 1]

    {x} += {e}
    count = 0
    while count < 150:
        count += 1
    BODY

    for index{i} in range(120):
        if index{i} in (0, 110):
            BODY

    match {e}:
        case np.ndarray(ndim=1):
            BODY
        case _:
            BODY

    def inner{i}(a):
        INNER
        return a + {y}
    kept.append(inner{i}({e}) * 2)

    def steps{i}():
        INNER
        yield {e}
    for item{i} in steps{i}():
        kept.append(item{i} + item{i})
""")
HANDLERS = _blocks("""
    with np.errstate(all="ignore"):
        BODY

    with warnings.catch_warnings(action="ignore"):
        BODY

    try:
        with np.errstate(all="raise"):
            BODY
    except FloatingPointError:
        note({i}, {x})

    try:
        BODY
    except (IndexError, ValueError, TypeError, RuntimeWarning):
        note({i}, {x})

    try:
        BODY
        TABLE[integers({x}).astype(int) * 11]
        BODY
    except IndexError:
        BODY
    else:
        note({i})

    try:
        BODY
    except (MemoryError, KeyboardInterrupt):
        note({i}, {x}, {y})

    try:
        BODY
    finally:
        BODY

    with LOCK:
        BODY

    with LOCK, Watch({x}):
        BODY

    with Watch({x}, KeyError):
        BODY
        raise KeyError

    with restored({x}):
        BODY
""")
_OWNERS = "Lease({x})", "tracked(Token(), {x})", "[dict(a=Lease({x}))]", "scaler(Lease({x}))"
FINALIZERS = [
    block.replace("OWNER", owner)
    for owner in _OWNERS
    for block in _blocks("""
        owner{i} = OWNER
        BODY
        del owner{i}

        owner{i} = OWNER
        BODY
        owner{i} = {e}

        owner{i} = OWNER
        BODY

        def inner{i}():
            owner{i} = OWNER
            INNER
            return {e}
        kept.append(inner{i}() + {x})

        def inner{i}(owner):
            INNER
            raise KeyError
        try:
            inner{i}(OWNER)
        except KeyError:
            BODY
    """)
] + _blocks("""
    for _ in frames({x}):
        BODY
        break

    for _ in frames({x}):
        BODY

    try:
        for _ in frames({x}):
            BODY
            raise KeyError
    except KeyError:
        BODY

    def inner{i}():
        for frame in frames({x}):
            INNER
            return frame * 2
    kept.append(inner{i}() + {x})

    steps{i} = frames({x})
    next(steps{i})
    BODY
    steps{i} = None
""")
