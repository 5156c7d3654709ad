"""Compares a program's fused runs with its plain ones."""

import _thread
import dis
import functools
import itertools
import operator
import signal
import sys
from typing import NamedTuple

import ufuncs
from support.fusing import probing
from support.poisoning import unwatched
from support.programs.growing import Program
from support.programs.running import FILENAME, WORLD, Stage, run


def _fail(program, heading, differences):
    details = [f"{field}{difference}" for field, difference in differences.items()]
    raise AssertionError("\n".join([heading, *details, str(program)]))


def _stands_for(found, expected):
    """Whether a fused run's warning may be given for this one of the plain run.

    A pass that has overwritten its input names all the calls that could have warned, as in "exp or
    add", with the line of the first. And a ufunc's casts warn under the ufunc's name.
    """
    (category, text, place), (own_category, own_text, own_place) = found, expected
    kind, _, names = text.partition(" encountered in ")
    texts = [text, *[f"{kind} encountered in {name}" for name in ("cast", *names.split(" or "))]]
    is_placed = own_place in (place, None) or " or " in names
    return category is own_category and own_text in texts and is_placed


def _warn_alike(found, expected):
    pairs = [pair for pair in itertools.product(found, expected) if _stands_for(*pair)]
    return {mine for mine, _ in pairs} == found and {theirs for _, theirs in pairs} == expected


def check_runs(program, action="always", fuse=ufuncs.fuse):
    """Gives the report of the first run, or None if that raises.

    To find the line of a warning, `fuse` may have NumPy make the calls again. So only a run that
    ignores warnings is sure to show the engine's own values.
    """
    reports = []

    def explained(enter, function, arguments):
        reports.append(enter(functools.partial(ufuncs.explain, function), arguments))
        result, reports[0].result = reports[0].result, None
        return result

    with unwatched():
        plain = functools.cache(functools.partial(run, Stage(program.code, program.inputs)))
        stage = Stage(program.code, program.inputs, fuse)
    quiet = "ignore" if action == "always" else action
    runs = [(3, quiet), (3, action), (3, action), (program.seed % 7, quiet)]
    for position, (k, own) in enumerate(runs):
        with unwatched():
            expected = plain(k, own)
        found = run(stage, k, own, operator.call if position else explained)
        # The first warning from a pass may have the line of another call of the same name.
        but = ["warnings"] * (position == 1 or _warn_alike(found.warnings, expected.warnings))
        if differences := found.differences(expected, but):
            _fail(
                program,
                f"run {position}, with k = {k} and the filter {own!r}, differs",
                differences,
            )
    return reports[0] if reports else None


def program_of(seed):
    with unwatched():
        return Program(seed)


def _frames_to_the_program(frame):
    """From this one outwards, up to the innermost frame of the program or its world."""
    frames = [frame]
    while frames[-1].f_back and not _is_the_programs(frames[-1]):
        frames.append(frames[-1].f_back)
    return frames


def _is_the_programs(frame):
    return frame.f_code.co_filename in (FILENAME, WORLD)


@functools.lru_cache(64)
def _spans(code):
    return list(code.co_positions())


class _Moment(NamedTuple):
    """Roughly when something happens in a run."""

    log_length: int
    function: str
    span: tuple  # of source: lines, then columns

    @classmethod
    def of(cls, frame, stage):
        code = frame.f_code
        return cls(len(stage.names["LOG"]), code.co_qualname, _spans(code)[frame.f_lasti // 2])

    def distance(self, other):
        lines = abs((self.span[0] or 0) - (other.span[0] or 0))
        return self[:1] != other[:1], self[1:2] != other[1:2], lines, self.span != other.span


def _padded(line):
    """With an instruction after a statement, so that an exception can arrive within its block."""
    is_simple = line.startswith(" " * 8) and not line.endswith(":") and line.lstrip()[0] != "@"
    return line + "; np" * is_simple


class _PlainInterrupts:
    """The runs of the plain program in which an exception arrives before one instruction."""

    # An exception before one of these would leave the thread handling an earlier one for ever.
    _UNSAFE = frozenset(dis.opmap[name] for name in ("PUSH_EXC_INFO", "POP_EXCEPT", "COPY"))

    def __init__(self, program, kind):
        code = compile("\n".join(map(_padded, program.source.splitlines())), FILENAME, "exec")
        self._stage, self._kind, self._steps = Stage(code, program.inputs), kind, []
        self.at = functools.cache(self._run)
        self.whole = self._run(None)

    def _run(self, target):
        stage, count = self._stage, itertools.count()

        def trace(frame, event, argument):
            if not _is_the_programs(frame):
                return None
            frame.f_trace_opcodes = True
            if event == "opcode" and frame.f_code.co_code[frame.f_lasti] not in self._UNSAFE:
                if target is None:
                    self._steps.append(_Moment.of(frame, stage))
                elif next(count) == target:
                    raise self._kind
            return trace

        def traced(enter, *arguments):
            sys._getframe().f_trace_opcodes = True  # Python 3.12 reads this as the tracing starts
            sys.settrace(trace)
            try:
                return enter(*arguments)
            finally:
                sys.settrace(previous)

        previous = sys.gettrace()
        return run(stage, call=traced)

    def nearest_first(self, moment):
        distances = [*map(moment.distance, self._steps)]
        return map(self.at, sorted(range(len(distances)), key=distances.__getitem__))


def _interrupted(stage, position, kind):
    """The fused run in which call `position` of the probe interrupts, and when that arrived."""
    moments = []

    def arrive(frame):
        moments.append(_Moment.of(_frames_to_the_program(frame)[-1], stage))
        raise kind

    def handler(_, frame):
        """Within NumPy's Python there is no plain run to compare with, so it passes there."""
        *inner, last = _frames_to_the_program(frame)
        is_ours = any(own.f_globals.get("__name__", "").startswith("ufuncs.") for own in inner)
        if _is_the_programs(last) and (is_ours or not inner):
            arrive(frame)

    def fail():
        arrive(sys._getframe())

    # Only a probe that runs no Python leaves the signal for later code to find.
    interrupt = _thread.interrupt_main if kind is KeyboardInterrupt else fail
    calls = itertools.chain([int] * position, [interrupt], itertools.repeat(int))
    previous = signal.signal(signal.SIGINT, handler)
    try:
        with probing(map(operator.call, calls).__next__):
            return run(stage), moments
    finally:
        signal.signal(signal.SIGINT, previous)


def check_interrupts(program, kind):
    """Interrupts each barrier in turn, by a MemoryError or by Ctrl-C. Gives how many arrived.

    Each run must end as the plain program does when the exception arrives at some instruction.
    """
    probes, arrived = itertools.count(), 0
    with unwatched():  # a signal would arrive in the watcher, and so end it
        with probing(probes.__next__):
            stage = Stage(program.code, program.inputs, ufuncs.fuse)
            run(stage)
        plain = _PlainInterrupts(program, kind)
        for position in range(next(probes)):
            if kind is KeyboardInterrupt and position % 5 == 0:  # so that some arrive in planning
                stage = Stage(program.code, program.inputs, ufuncs.fuse)
            found, moments = _interrupted(stage, position, kind)
            arrived += len(moments)
            runs = plain.nearest_first(moments[0]) if moments else iter([plain.whole])
            nearest, but = next(runs), ["warnings", "error_line"]
            but += ["warning_kinds"] * (kind is KeyboardInterrupt)  # it may arrive as one is shown
            heading = f"{kind.__name__} at probe {position}, at {moments},"
            if all(found.differences(own, but) for own in itertools.chain([nearest], runs)):
                runs = plain.nearest_first(moments[0]) if moments else [nearest]
                fewest = min((found.differences(own, but) for own in runs), key=len)
                _fail(program, f"{heading} is like no plain run", fewest)
            if found.holds_lock and kind is MemoryError:
                _fail(program, f"{heading} leaves the lock held", {})
    return arrived
