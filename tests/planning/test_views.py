"""The geometry of views, against the sets of addresses that it stands for."""

import itertools
import random

import numpy as np
import pytest

from ufuncs._engine.planning import views
from ufuncs._engine.planning.coverage import reach_all
from ufuncs._engine.planning.views import Inside, View

MEMORY = np.zeros(96, np.uint8)
SEEDS = range(400)


def view_of(x):
    return View(0, x.ctypes.data - MEMORY.ctypes.data, x.shape, x.strides, x.itemsize)


def random_view(rng):
    x = MEMORY.view(rng.choice(["u1", "u2", "u2", "u2", "u4"]))
    x = x.reshape(rng.choice([(-1,), (4, -1), (4, -1), (2, 3, -1)]))
    for axis, length in enumerate(x.shape):
        start, stop = sorted(rng.sample(range(length + 1), 2))
        x = x[(slice(None),) * axis + (slice(start, stop) if rng.random() < 0.6 else ...,)]
        x = x[(slice(None),) * axis + (slice(None, None, rng.choice([1, 1, 1, -1, 2, -3])),)]
    return view_of(x.transpose(rng.sample(range(x.ndim), x.ndim)))


def random_pair(seed):
    rng = random.Random(seed)
    return random_view(rng), random_view(rng)


def value(affine, index):
    return affine[0] + sum(map(int.__mul__, affine[1:], index))


def image(lengths, mapping):
    return [tuple(value(row, index) for row in mapping) for index in np.ndindex(lengths)]


def addresses(view):
    return [value((view.offset, *view.strides), index) for index in np.ndindex(view.shape)]


def bytes_of(view):
    return {address + byte for address in addresses(view) for byte in range(view.itemsize)}


def test_overlap_is_exact_on_small_views():
    for a, b in map(random_pair, SEEDS):
        assert views.overlap(a, b) == bool(bytes_of(a) & bytes_of(b)), (a, b)


def test_covers_is_never_wrong_and_mostly_knows():
    pairs = list(map(random_pair, range(2000)))
    said = {(a, b) for a, b in pairs if views.covers(a, b)}
    true = {(a, b) for a, b in pairs if bytes_of(b) <= bytes_of(a)}
    assert said <= true
    assert len(said) > 0.8 * len(true) > 50


def test_locate_finds_each_item_or_divides_the_space():
    kinds = set()
    for read, written in map(random_pair, SEEDS):
        lengths, mapping = views.whole(read.shape)
        size = min(read.itemsize, written.itemsize)
        found = views.locate(lengths, views.address_of(read, mapping), size, written)
        kinds.add(type(found))
        if found is None:
            assert not bytes_of(read._replace(itemsize=size)) & bytes_of(written)
        elif isinstance(found, Inside):
            indices = image(lengths, found.mapping)
            start = (written.offset + found.byte, *written.strides)
            assert set(indices) <= set(np.ndindex(written.shape))
            assert [value(start, index) for index in indices] == addresses(read)
        elif found:
            indices = [index for part in found for index in image(*part)]
            assert sorted(indices) == list(np.ndindex(lengths))
    assert len(kinds) == 3


def test_a_read_across_the_edge_of_a_write_is_cut_there():
    written = view_of(MEMORY[10:])
    parts = views.locate((20,), (4, 1), 1, written)
    assert parts == [((6,), ((0, 1),)), ((14,), ((6, 1),))]


def test_a_flat_read_of_interleaved_writes_gets_an_axis_for_them():
    assert views.locate((96,), (0, 1), 1, view_of(MEMORY[::3])) == [((32, 3), ((0, 3, 1),))]


def test_address_of_broadcasts_as_numpy_does():
    for view, _ in map(random_pair, range(100)):
        shape = (2, *[3 if length == 1 else length for length in view.shape])
        lengths, mapping = views.whole(shape)
        expected = np.broadcast_to(np.reshape(addresses(view), view.shape), shape)
        found = image(lengths, [views.address_of(view, mapping)])
        assert np.ravel(found).tolist() == expected.ravel().tolist()


def test_coalesced_axes_visit_the_same_addresses_in_order():
    for view, _ in map(random_pair, SEEDS):
        shape, strides = zip(*views.coalesced(view.shape, view.strides), strict=True)
        assert addresses(view._replace(shape=shape, strides=strides)) == addresses(view)
    assert views.coalesced((2, 1, 3, 4), (-12, 5, -4, -1)) == [(24, -1)]


def test_reach_all_is_exact_for_boxes():
    answers = []
    for rng in map(random.Random, SEEDS):
        shape, parts = (rng.randint(2, 4), rng.randint(2, 4)), []
        for _ in range(rng.randint(1, 9)):
            own = [range(n)[rng.randrange(2) :: rng.randint(1, 2)] for n in shape]
            rows, columns = [x[::-1] if rng.random() < 0.3 else x for x in own]
            mapping = (rows[0], rows.step, 0), (columns[0], 0, columns.step)
            parts.append(((len(rows), len(columns)), mapping))
        reached = set(itertools.chain(*itertools.starmap(image, parts)))
        answers.append(reach_all(shape, parts))
        assert answers[-1] == (len(reached) == shape[0] * shape[1]), (shape, parts)
    assert 50 < sum(answers) < len(answers) - 50


@pytest.mark.parametrize(
    ("shape", "parts", "expected"),
    [
        ((3, 3), [((3,), ((0, 1), (0, 1)))], False),  # a diagonal
        ((12,), [((3, 4), ((0, 4, 1),))], True),  # two axes that make up one
        ((12,), [((3, 3), ((0, 4, 1),))], False),
        ((1 << 30, 2), [((1 << 30,), ((0, 1), (k, 0))) for k in (0, 1)], True),
        ((1 << 30,), [(((1 << 30) - 1,), ((1, 1),))], False),
        ((5,), [], False),
    ],
)
def test_reach_all_beyond_small_boxes(shape, parts, expected):
    assert reach_all(shape, parts) == expected
