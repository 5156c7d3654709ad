"""Ufuncs, ``np.where`` and ``astype`` on the device. Host scalars are inputs, not constants, so a
new value compiles no shader. All checks come before anything is written."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ufuncs._compose.composed import definition_of
from ufuncs._engine.typing.graph import Value
from ufuncs._engine.typing.operands import WEAK, broadcast, probe
from ufuncs._engine.typing.refusal import Refusal
from ufuncs._engine.typing.ufuncs import check_known, loop_of
from ufuncs._operations import REJECTED
from ufuncs.gpu import _flags, _programs, _tasks
from ufuncs.gpu._storage import DType, Shape, Storage, as_host_array


def apply(
    ufunc: np.ufunc, inputs: Sequence[Any], outs: Sequence[Storage | None], **options: Any
) -> list[Storage]:
    definition, name = definition_of(ufunc), ufunc.__name__
    if definition is None:
        try:
            check_known(ufunc)
        except Refusal:
            raise _programs.host_only(name) from None
    inputs = list(map(_operand, inputs))
    outlines = list(map(_outline, inputs))

    # The same call on empty arrays raises what NumPy would. Only a composed one may also warn.
    probes = [probe(x) for x in outlines]
    options["out"] = tuple([None if out is None else np.empty(0, out.dtype) for out in outs])
    if definition is None:
        ufunc(*probes, **options)
    else:
        _flags.from_callers_line(ufunc, *probes, **options)
    loop = loop_of(ufunc, outlines, options.get("dtype"))
    return _run(name, definition or ufunc, inputs, loop, outs)


def where(*inputs: Any) -> Storage:
    condition, *choices = map(_operand, inputs)
    sample = np.where([True, False], *(probe(_outline(x), 2) for x in choices))
    _programs.check_dtypes("where", sample.dtype)
    # NumPy's own conversion, since np.where lets a Python int wrap where a ufunc would raise.
    choices = [sample[n, ...] if type(x) in WEAK else x for n, x in enumerate(choices)]
    loop = (np.dtype(bool), *[sample.dtype] * 3)
    return _run("where", np.where, [condition, *choices], loop, [None])[0]


def astype(source: Storage, dtype: DType) -> Storage:
    return _run("astype", np.astype, [source], (source.dtype, dtype), [None])[0]


def _run(
    name: str,
    function: Any,
    inputs: Sequence[Any],
    loop: tuple[DType, ...],
    outs: Sequence[Storage | None],
) -> list[Storage]:
    resident = [x.dtype for x in (*inputs, *outs) if isinstance(x, Storage)]
    _programs.check_dtypes(name, *loop, *resident)
    shape = _result_shape([getattr(x, "shape", ()) for x in inputs], outs)

    operands: list[_tasks.Input] = []
    given: list[DType | int] = []
    for x, dtype in zip(inputs, loop, strict=False):
        if isinstance(x, Storage):
            operands.append(x)
            given.append(x.dtype)
            continue
        try:
            array = np.asarray(x, dtype) if type(x) in WEAK else x
        except OverflowError:  # NumPy took it, so this is a comparison, which has one answer
            operands.append(x)
            given.append(x)
        else:
            operands.append(_tasks.from_host(array, dtype))
            given.append(dtype)
    if function is np.power and isinstance(exponent := operands[1], int):
        np.power(np.ones(1, loop[0]), exponent)  # a negative one is NumPy's ValueError
        given[1] = exponent

    results = zip(outs, loop[len(inputs) :], strict=True)
    dtypes = tuple([out.dtype if out else dtype for out, dtype in results])
    program, used = _programs.of_call(function, tuple(given), loop, dtypes)
    tasks = [_tasks.Task(program, shape, [operands[n] for n in used], dtypes, outs)]
    storages, flags = _tasks.compute(tasks, REJECTED)
    if flags & REJECTED:
        raise ValueError("an index given to np.unravel_index is out of bounds")
    storages = _tasks.deliver(tasks, storages)
    _flags.report(flags, name)
    return storages


def _operand(x: object) -> Any:
    return x if isinstance(x, Storage) or type(x) in WEAK else as_host_array(x)


def _outline(x: Any) -> Any:
    """All that typing needs of an operand."""
    return x if type(x) in WEAK else Value(0, x.dtype)


def _result_shape(shapes: Sequence[Shape], outs: Sequence[Storage | None]) -> Shape:
    shape = broadcast([*shapes, *(out.shape for out in outs if out)])
    for out in outs:
        if out and out.shape != shape:
            raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")
    return shape
