"""The model of sorting."""

import functools
from typing import Any

from ufuncs._compose.front.values import Number, intrinsic

_MOST_WITH_NAN = 5


class _Unanswered(Exception):
    pass


@functools.cache
def _tree(count: int, answers: tuple[bool, ...] = ()) -> Any:
    """What this Python's own sort does with any keys: an order, or a test and what follows it."""
    given = iter(answers)

    def compare(a: int, b: int) -> int:
        if (answer := next(given, None)) is None:
            raise _Unanswered(a, b)
        return -answer

    try:
        return None, tuple(sorted(range(count), key=functools.cmp_to_key(compare))), None
    except _Unanswered as question:
        return question.args, _tree(count, (*answers, True)), _tree(count, (*answers, False))


_tree_for = intrinsic(lambda tracer, count: _tree(count))
_is_rarely_true = intrinsic(lambda tracer, x: tracer.step("rare", x) if type(x) is Number else x)


def in_order(items: list[Any], keys: list[Any]) -> list[Any]:
    """Any stable sort gives Python's result, unless there is a NaN. Then only its own does."""
    if _is_rarely_true(any(key != key for key in keys)):
        if len(items) > _MOST_WITH_NAN:
            raise ValueError(f"compose cannot sort more than {_MOST_WITH_NAN} numbers with a NaN")
        return _by_tree(_tree_for(len(items)), items, keys)
    pairs = [(key, item) for key, item in zip(keys, items, strict=True)]
    for end in tuple(range(1, len(pairs))):
        for n in tuple(range(end, 0, -1)):
            if pairs[n][0] < pairs[n - 1][0]:
                pairs[n - 1], pairs[n] = pairs[n], pairs[n - 1]
    return [item for _, item in pairs]


def _by_tree(tree: Any, items: list[Any], keys: list[Any]) -> list[Any]:
    test, if_less, otherwise = tree
    if test is None:
        return [items[n] for n in if_less]
    if keys[test[0]] < keys[test[1]]:
        return _by_tree(if_less, items, keys)
    return _by_tree(otherwise, items, keys)
