"""Lets calls that write the channels of one array share a pass, though their shapes differ.

The components of a curl each lack the last plane along another axis. So each call is cut into the
box that all have in common, and a few thin slabs.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ufuncs._engine.planning import views
from ufuncs._engine.planning.limits import Limits
from ufuncs._engine.planning.recording import RecordedCall
from ufuncs._engine.planning.views import Lengths, View
from ufuncs._engine.planning.work import Handicap

Box = tuple[range, ...]

_LEAST_SHARED = 0.85  # of the pixels of each call


def cut_to_common_boxes(recorded: Sequence[RecordedCall], limits: Limits) -> list[RecordedCall]:
    """The same work. Each part has the position of its call."""
    groups = defaultdict(list)
    for call in filter(_can_be_cut, recorded):
        view = call.results[0]
        step = min(view.strides, default=0)
        if len(view.shape) > 1 and 1 < step / view.itemsize <= limits.most_channels:
            groups[view.slot, view.strides].append(call)
    boxes: dict[int, Box] = {}
    for calls in groups.values():
        boxes |= _common_boxes(calls, limits)
    if not boxes:
        return list(recorded)
    # The calls that make their operands are cut in the same places.
    wanted: dict[View, Box] = {}
    for call in reversed(recorded):
        box = boxes.get(call.position) or (_can_be_cut(call) and wanted.get(call.results[0]))
        if box:
            boxes[call.position] = box
            shape = call.results[0].shape
            wanted |= {x: box for x in call.operands if isinstance(x, View) and x.shape == shape}
    return [part for call in recorded for part in _parts(call, boxes.get(call.position))]


def _can_be_cut(call: RecordedCall) -> bool:
    """Each element must depend only on those at its own indices, which no other part writes."""
    result, *others = call.results
    if others or call.typing.reduction or call.typing.takes_table:
        return False
    arrays = [x for x in call.operands if isinstance(x, View) and x.slot == result.slot]
    return all(x == result or not views.overlap(x, result) for x in arrays)


def _common_boxes(calls: list[RecordedCall], limits: Limits) -> dict[int, Box]:
    """For each call, its indices of the pixels that all write. Any other box is only slower."""
    written = [call.results[0] for call in calls]
    if len({view.shape for view in written}) == 1:
        return {}
    first = min(view.offset for view in written)
    starts = [_indices(view.offset - first, view.strides) for view in written]
    ends = [
        map(sum, zip(own, x.shape, strict=True)) for own, x in zip(starts, written, strict=True)
    ]
    common = list(map(range, map(max, *starts), map(min, *ends)))
    size = math.prod(map(len, common))
    if size < 32 * limits.least_piece or any(
        size < _LEAST_SHARED * math.prod(view.shape) for view in written
    ):
        return {}
    return {
        call.position: tuple(
            range(span.start - start, span.stop - start)
            for span, start in zip(common, own, strict=True)
        )
        for call, own in zip(calls, starts, strict=True)
    }


def _indices(offset: int, strides: Lengths) -> list[int]:
    """Of the pixel that is nearest to an offset."""
    indices = [0] * len(strides)
    for axis in sorted(range(len(strides)), key=lambda axis: -strides[axis]):
        indices[axis] = round(offset / strides[axis]) if strides[axis] > min(strides) else 0
        offset -= indices[axis] * strides[axis]
    indices[strides.index(min(strides))] = offset // min(strides)
    return indices


def _parts(call: RecordedCall, box: Box | None) -> Iterator[RecordedCall]:
    if box is None:
        yield call
        return
    whole = tuple(map(range, call.results[0].shape))
    parts = [box]
    for axis, span in enumerate(box):
        for rest in (range(span.start), range(span.stop, len(whole[axis]))):
            parts += [(*box[:axis], rest, *whole[axis + 1 :])] if rest else []
    # NumPy can make only whole calls, so no part may look as if NumPy were as quick.
    typing = call.typing._replace(is_copy=False, handicap=Handicap(branches=1))
    for part in parts:
        yield call._replace(typing=typing).with_views(functools.partial(_within, part))


def _within(box: Box, view: View) -> View:
    """An axis of length 1 may be broadcast."""
    own = box[len(box) - len(view.shape) :]
    spans = [span if n > 1 else range(1) for span, n in zip(own, view.shape, strict=True)]
    offset = sum(span.start * stride for span, stride in zip(spans, view.strides, strict=True))
    return view._replace(offset=view.offset + offset, shape=tuple(map(len, spans)))
