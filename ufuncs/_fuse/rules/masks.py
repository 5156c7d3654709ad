"""``x[mask]`` and what is made of it, which need not be gathered if it goes back under that mask.

``y[m] = f(x[m])`` then computes `f` at every element, with errors reported only where `m` holds,
and selects. Any other use of such a value gathers it first.
"""

from typing import Any

import numpy as np

from ufuncs._core import lazy
from ufuncs._core.lazy import Lazy, Order
from ufuncs._fuse.errors import collecting_errstate, within
from ufuncs._fuse.rules.making import assign, assignable
from ufuncs._fuse.rules.table import DECLINED, NUMBERS, rule_for
from ufuncs._tape.operations import Elementwise, copy_as, masked

_MOST_CALLS = 48  # that one selection may wait for
_SPARSE = 48  # NumPy skips through a mask with fewer true values than one in so many


class _Selection:
    """Values at the elements where `mask` is true, out of an array of this shape."""

    def __init__(self, mask: Lazy, shape: tuple[int, ...]) -> None:
        self.mask, self.shape = mask, shape
        self.value: Any = None  # once it is gathered, for the selections that are made of it
        self.is_shared = self.may_warn = False
        self.parts: list[Any] = []  # the selections and numbers that it is made of
        self.calls = 0

    def tree(self) -> list["_Selection"]:
        """Itself and all that it is made of, each after its parts."""
        found: dict[_Selection, None] = {}
        for part in self.parts:
            found |= dict.fromkeys(part.tree() if isinstance(part, _Selection) else ())
        return [*found, self]

    @property
    def sources(self) -> list[Lazy]:
        """The arrays that must not change before it is gathered."""
        picked = [x for x in self.tree() if isinstance(x, _Picked) and x.value is None]
        return [array for x in picked for array in (x.source, x.mask)]

    def gathered(self) -> Any:
        """A new array, which may be written."""
        value = self.values()
        return value.copy() if self.is_shared else value

    def values(self) -> Any:
        if self.value is None:
            self.value, self.parts, self.may_warn = self._gather(), [], False
        return self.value

    def _gather(self) -> Any:
        raise NotImplementedError


class _Picked(_Selection):
    def __init__(self, source: Lazy, mask: Lazy) -> None:
        super().__init__(mask, source.shape)
        self.source = source

    def _gather(self) -> Any:
        source, self.source = self.source, self.mask
        lazy.left_to_numpy("the selected elements are needed by themselves")
        return lazy.called_plainly(lazy.get_masked, (source, self.mask), None, 0, "getitem")


class _Computed(_Selection):
    """`muted` is the errors that were ignored when the call was made, if it may have any."""

    def __init__(self, operation: Elementwise, parts: list[Any], muted: int | None) -> None:
        selections = [x for x in parts if isinstance(x, _Selection)]
        super().__init__(selections[0].mask, selections[0].shape)
        self.operation, self.parts, self.muted = operation, parts, muted
        self.calls = 1 + sum(x.calls for x in selections)
        self.may_warn = muted is not None or any(x.may_warn for x in selections)
        for x in selections:
            x.is_shared, x.may_warn = True, False  # this one now owes their warnings

    def is_as_before(self) -> bool:
        return self.muted is None or self.muted == lazy.errors_in_force()

    def _gather(self) -> Any:
        operands = tuple([x.values() if isinstance(x, _Selection) else x for x in self.parts])
        result = lazy.noted(self.operation, operands) if self.is_as_before() else DECLINED
        if result is not DECLINED:
            return result
        with within(collecting_errstate(self.muted or 0)):
            return lazy.called_plainly(self.operation.run, operands, None, 0, self.operation.name)


def _fresh(x: Lazy) -> Lazy:
    """A view that only a selection has, so that no one can change its shape."""
    return lazy.view(x, x.shape, x.strides, is_memmap=False)  # type: ignore[no-any-return]


def _is_mask(x: Any) -> bool:
    return x.__class__ is np.ndarray and x.dtype == np.bool_


def under_mask(x: Lazy, key: Any) -> tuple[Lazy, Any] | None:
    """For a key that starts with a mask: a view of `x`, and a mask of its leading axes."""
    mask, *rest = key if type(key) is tuple and key else (key,)
    if not _is_mask(mask) or mask.shape != x.shape[: mask.ndim]:
        return None
    if not all(type(item) in (int, slice) or item is ... for item in rest):
        return None
    return (x[(slice(None),) * mask.ndim + tuple(rest)] if rest else x), mask


def pick(x: Any, mask: Any) -> Any:
    if not (isinstance(x, Lazy) and isinstance(mask, Lazy) and lazy.is_large(x.size)):
        return DECLINED
    if not (lazy.is_private(x) and lazy.is_private(mask)) or x.ndim > mask.ndim + 1:
        return DECLINED  # with more axes, NumPy's result follows their order in memory
    return lazy.selected(_Picked(_fresh(x), _fresh(mask)), x.dtype)


def _is_under(selection: _Selection, mask: Any, shape: tuple[int, ...]) -> bool:
    return (
        selection.shape == shape
        and selection.value is None
        and isinstance(mask, Lazy)
        and lazy.is_same_value(selection.mask, mask)
    )


def select_call(operation: Elementwise, operands: tuple[Any, ...], outs: tuple[Any, ...]) -> Any:
    """A call whose operands are numbers, and selections under one mask."""
    parts = [lazy.selection_of(x) or x for x in operands]
    selections = [x for x in parts if not isinstance(x, NUMBERS)]
    if not selections or not all(isinstance(x, _Selection) for x in selections):
        return DECLINED
    first = selections[0]
    if not all(_is_under(x, first.mask, first.shape) for x in selections):
        return DECLINED
    if outs and (len(outs) > 1 or lazy.selection_of(outs[0]) not in selections):
        return DECLINED
    signature = lazy.signature_for(operation, operands)
    if signature is None or signature.nout > 1:
        return DECLINED
    if signature.rejects or signature.doubts or signature.is_foreign:
        return DECLINED
    if operation.takes_table or operation.folds or sum(x.calls for x in selections) >= _MOST_CALLS:
        return DECLINED
    muted = lazy.errors_in_force() if signature.errors else None
    if signature.errors and (muted is None or not operation.takes_out):
        return DECLINED
    if outs and outs[0].dtype != signature.dtypes[-1]:
        return DECLINED
    return lazy.selected(_Computed(operation, parts, muted), signature.dtypes[-1], *outs)


def _everywhere(selection: _Selection, mask: Lazy) -> Any:
    """An array of the full shape that has the selection's values where the mask is true."""
    tree, whole = selection.tree(), dict[_Selection, Any]()
    if any(
        x.value is not None or (isinstance(x, _Computed) and not x.is_as_before()) for x in tree
    ):
        return DECLINED
    for x in tree:
        if isinstance(x, _Picked):
            whole[x] = x.source
            continue
        assert isinstance(x, _Computed)
        operands = [whole[part] if isinstance(part, _Selection) else part for part in x.parts]
        if x.muted is None:
            whole[x] = lazy.noted(x.operation, tuple(operands))
        else:
            whole[x] = lazy.noted(masked(x.operation, False), (*operands, mask))
        if whole[x] is DECLINED:
            return DECLINED
    return whole[selection]


def is_better_skipped(target: Lazy, mask: Any) -> bool:
    """Whether NumPy would touch so few elements that a pass over all of them cannot pay."""
    if lazy.is_waiting(target) or (isinstance(mask, Lazy) and lazy.is_waiting(mask)):
        return False
    truths = lazy.values_of(mask) if isinstance(mask, Lazy) else mask
    return type(truths) is np.ndarray and int(np.count_nonzero(truths)) * _SPARSE < truths.size


def put(target: Any, mask: Any, value: Any) -> Any:
    """``target[mask] = value``, for a mask of the leading axes."""
    if not isinstance(target, Lazy):
        return DECLINED
    if is_better_skipped(target, mask):
        return lazy.left_to_numpy("its mask is sparse")
    extra_axes = target.ndim - mask.ndim
    spread = mask[(..., *[None] * extra_axes)] if extra_axes else mask
    selection = lazy.selection_of(value)
    if selection is None:
        if isinstance(value, NUMBERS):
            sample = np.empty(1, target.dtype)
            sample[[True]] = value  # it converts otherwise than an assignment to a slice
            value = sample[0]
        elif np.ndim(value := assignable(value, target.dtype)) > extra_axes:
            return lazy.left_to_numpy("its values have been gathered")
        return assign(target, value, spread)
    if value.dtype.kind == "f" and target.dtype.kind == "u" and target.dtype.itemsize > 2:
        return DECLINED  # out of range, NumPy's cast depends on the gathered array's length
    whole = _everywhere(selection, spread) if _is_under(selection, mask, target.shape) else DECLINED
    if whole is not DECLINED and lazy.shares_block(whole, target):
        whole = lazy.noted(copy_as(whole.dtype, Order.KEPT), (whole,))
    if whole is DECLINED:
        return DECLINED
    # The value may be used again, and must not be gathered just because its sources now change.
    selection.may_warn = False
    lazy.selected(_Picked(_fresh(whole), selection.mask), value.dtype, value)
    return assign(target, whole, spread)


@rule_for(np.extract)
def _extract(mask: Lazy, x: Any, /) -> Any:
    return pick(x, mask) if _is_mask(mask) and mask.shape == np.shape(x) else DECLINED


@rule_for(np.place, written=1)
def _place(target: Lazy, mask: Any, values: Any, /) -> Any:
    if not _is_mask(mask) or mask.shape != target.shape or not _suits(target, values):
        return DECLINED
    return DECLINED if put(target, mask, values) is DECLINED else None


@rule_for(np.putmask, written=1)
def _putmask(target: Lazy, mask: Any, values: Any, /) -> Any:
    if not _is_mask(mask) or mask.shape != target.shape or not _suits(target, values):
        return DECLINED
    if isinstance(values, Lazy):
        if values.shape != target.shape or lazy.shares_block(values, target):
            return DECLINED
        return DECLINED if assign(target, values, mask) is DECLINED else None
    return DECLINED if put(target, mask, values) is DECLINED else None


def _suits(target: Lazy, values: Any) -> bool:
    """Whether `place` and `putmask`, which cast only safely, write what an assignment would."""
    if isinstance(values, Lazy):
        return bool(np.can_cast(values.dtype, target.dtype))
    return type(values) is int or (type(values) is float and target.dtype.kind == "f")
