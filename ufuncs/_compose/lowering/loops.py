"""Lowers a script's items, and above all its loops.

A number passes into or out of a loop's body as a few nodes in memory. Its *shape* says which: it is
the list of its cases, with their types and bounds. The body is lowered again until the shapes of
the numbers that it carries hold for every round.
"""

from collections.abc import Iterator
from typing import Any

from ufuncs._compose.lowering import cases, floats, integers
from ufuncs._compose.lowering.scope import FALSE, TRUE, Entry, Repetition, Scope
from ufuncs._compose.lowering.steps import Values, lower_step, number_of, test_of
from ufuncs._compose.lowering.values import (
    MOST,
    Bool,
    Float,
    Int,
    Number,
    is_single_precision,
    kind_of,
    merged_origin,
)
from ufuncs._compose.script import Items, Loop, Ref, Step, made_in, used_in
from ufuncs._engine.ir.types import BOOL
from ufuncs._engine.typing.graph import type_of

_LEAST_SIZE = 4  # of an integer that grows; a narrower one would soon have to be widened
_TRIALS_WITH_OWN_BOUNDS = 2
_MOST_UNROLLED_NODES, _MOST_UNROLLED_ROUNDS = 60_000, 4096


def lower_items(scope: Scope, values: Values, items: Items, wanted: set[int]) -> None:
    """`wanted` has the values that are used after the items."""
    for position, item in enumerate(items):
        if isinstance(item, Step):
            lower_step(scope, values, item)
            continue
        results = sorted(made_in([item]) & (wanted | used_in(items[position + 1 :])))
        enters = scope.both(scope.guard, test_of(scope, values, item.guard))
        if enters == FALSE:
            values.update({number: [] for number in results})
        else:
            lower = _unroll if scope.context.is_flat else _repeat
            values.update(zip(results, lower(scope, values, item, enters, results), strict=True))


def _round(
    scope: Scope, values: Values, loop: Loop, results: list[int]
) -> tuple[int, list[Number]]:
    """Lower the body. Returns whether to go on, and the values for the next round."""
    ends = [loop.again, *[x.following for x in loop.carried]]
    lower_items(scope, values, loop.body, {*results, *[x.number for x in ends if type(x) is Ref]})
    return test_of(scope, values, loop.again), [number_of(scope, values, x) for x in ends[1:]]


def _unroll(
    scope: Scope, values: Values, loop: Loop, enters: int, results: list[int]
) -> list[Number]:
    """Write the rounds out, until bounds show that no element goes on."""
    carried = [number_of(scope, values, x.first) for x in loop.carried]
    last = [Number() for _ in results]
    for _ in range(_MOST_UNROLLED_ROUNDS):
        values.update(
            zip([x.number for x in loop.carried], map(cases.varying, carried), strict=True)
        )
        with scope.guarded(enters):
            again, carried = _round(scope, values, loop, results)
        last = [
            cases.select(scope, enters, values[n], x) for n, x in zip(results, last, strict=True)
        ]
        if (enters := scope.both(enters, again)) == FALSE:
            return last
        if len(scope.nodes) > _MOST_UNROLLED_NODES:
            break
    raise TypeError(f"a loop with no bound, or too long a one ({loop.place})")


def _repeat(
    scope: Scope, values: Values, loop: Loop, enters: int, results: list[int]
) -> list[Number]:
    firsts = [cases.varying(number_of(scope, values, x.first)) for x in loop.carried]
    outer = {n: values[n] for n in sorted(used_in([loop._replace(guard=None)]) - made_in([loop]))}
    shapes, trial = [_shape(x) for x in firsts], 0
    while True:
        body, inputs = Scope(scope.context, is_body=True), list[list[int]]()
        inner = {n: _received(body, _shape(x), inputs) for n, x in outer.items()}
        for carried, shape in zip(loop.carried, shapes, strict=True):
            inner[carried.number] = _received(body, shape, inputs)
        again, followings = _round(body, inner, loop, results)
        triples = zip(shapes, followings, firsts, strict=True)
        wider = [_widened(scope, *triple, trial) for triple in triples]
        if wider == shapes:
            break
        shapes, trial = wider, trial + 1
    with scope.guarded(enters):
        pairs = zip(
            [*outer.values(), *firsts], [*map(_shape, outer.values()), *shapes], strict=True
        )
        starts = [_stored(scope, number, shape) for number, shape in pairs]
    with body.guarded(again):
        nexts = [
            _stored(body, number, shape) for number, shape in zip(followings, shapes, strict=True)
        ]
    entries = []
    for position, (own, start) in enumerate(zip(inputs, starts, strict=True)):
        for n, node in enumerate(own):
            is_carried = position >= len(outer)
            following = (
                body.where(again, nexts[position - len(outer)][n], node) if is_carried else None
            )
            entries.append(Entry(node, start[n], following))
    exits = list[tuple[int, int]]()
    repetition = Repetition(body, scope.stored(enters), body.stored(again), entries, exits)
    scope.cut(repetition)
    made = []
    for number in results:
        shape, inputs = _shape(inner[number]), []
        made.append(_received(scope, shape, inputs))
        exits += zip(_stored(body, inner[number], shape), inputs[0], strict=True)
    body.cut()
    return made


def _shape(number: Number) -> list[Any]:
    """Its cases, with no nodes. `lost` says only whether an integer may be."""
    return [
        x._replace(node=FALSE, negative=FALSE, lost=int(x.lost != FALSE))
        if type(x) is Int
        else x._replace(node=FALSE)
        for _, x in number
    ]


def _widened(
    scope: Scope, shape: list[Any], following: Number, first: Number, trial: int
) -> list[Any]:
    kinds = {kind_of(x): x for x in shape}
    for new in _shape(cases.varying(following)):
        old = kinds.get(kind_of(new), new)
        wider = old._replace(origin=merged_origin(old.origin, new.origin))
        if type(new) is Int:
            start = max([max(-x.low, x.high + 1) for _, x in first if type(x) is Int], default=0)
            wider = _widened_int(scope, wider, new, start, trial)
        kinds[kind_of(new)] = wider
    return list(kinds.values())


def _widened_int(scope: Scope, old: Int, new: Int, start: int, trial: int) -> Int:
    """A bound that keeps moving goes to the limit. A plan that assumes one checks it each round."""
    limit, assumptions = MOST + 1, scope.context.assumptions
    if assumptions and start <= 2**61 and old.lost == FALSE:
        limit = assumptions.limit if start <= assumptions.limit else 2**61
    least, most = max(-limit, -MOST), limit - 1
    is_early = trial < _TRIALS_WITH_OWN_BOUNDS
    low = old.low if new.low >= old.low else new.low if is_early else least
    high = old.high if new.high <= old.high else new.high if is_early else most
    if limit > MOST:
        lost, places = max(old.lost, new.lost), old.places or new.places
        return old._replace(low=low, high=high, lost=lost, places=places, valid=64)
    if not is_early or new.lost != FALSE:
        scope.context.has_used_limit |= new.low < least or new.high > most
        low, high = max(low, min(least, old.low)), min(high, max(most, old.high))
    return old._replace(low=low, high=high)


def _types(x: Any) -> list[str]:
    """Those of the nodes of one case."""
    if type(x) is Int:
        if x.constant is not None:
            return []
        own = None if x.lost != FALSE else integers.type_for((x.low, x.high), _LEAST_SIZE)
        return [own or "u8", *[BOOL] * (x.is_wide + (x.lost != FALSE))]
    if x.origin.literal is not None:
        return []
    if type(x) is Float:
        return ["f4" if is_single_precision(x.origin) else "f8"]
    return [BOOL if type(x) is Bool else type_of(x.dtype)]


def _received(scope: Scope, shape: list[Any], inputs: list[list[int]]) -> Number:
    """A number that lies in new inputs, which are listed in `inputs`."""
    inputs.append([])

    def node(type_: str) -> int:
        stored, value = scope.received(type_)
        inputs[-1].append(stored)
        return value

    number = Number()
    for x in shape:
        condition, nodes = TRUE if len(shape) == 1 else node(BOOL), [*map(node, _types(x))]
        if not nodes:
            constant = cases.of_constant(scope, x.constant if type(x) is Int else x.origin.literal)
            x = constant._replace(origin=x.origin)
        elif type(x) is Int:
            negative, lost = nodes[1] if x.is_wide else FALSE, nodes[-1] if x.lost else FALSE
            x = x._replace(node=nodes[0], negative=negative, lost=lost)
        else:
            x = x._replace(node=nodes[0])
        number.append((condition, x))
    return number


def _stored(scope: Scope, number: Number, shape: list[Any]) -> list[int]:
    """The nodes for the inputs that `_received` makes."""
    own, nodes = {kind_of(x): (condition, x) for condition, x in number}, list[int]()
    for form in shape:
        condition, x = own.get(kind_of(form), (FALSE, None))
        nodes += [condition] * (len(shape) > 1)
        if x is None:
            nodes += [scope.constant(type_, 0) for type_ in _types(form)]
        elif type(x) is Int:
            with scope.guarded(condition):
                nodes += _nodes_of_int(scope, x, form)
        elif type(x) is Float:
            with scope.silent():
                nodes += [floats.node_of(scope, x, type_) for type_ in _types(form)]
        else:
            nodes += [x.node for _ in _types(form)]
    return [scope.stored(node) for node in nodes]


def _nodes_of_int(scope: Scope, x: Int, form: Int) -> Iterator[int]:
    if x.valid < form.valid and form.lost != FALSE:
        x = integers.exact(scope, x)
    if form.lost == FALSE:
        scope.assume(x.lost)
        scope.assume(integers.is_outside(scope, x._replace(lost=FALSE), (form.low, form.high)))
    if types := _types(form):
        yield scope.converted(x.node, types[0])
        yield from [integers.is_negative(scope, x)] * form.is_wide
        yield from [x.lost] * (form.lost != FALSE)
