"""Dropping a reference can run code. It runs at the plain function's time, in its order."""

import gc
import types
import weakref

import numpy as np
import pytest
from support.fusing import function_of
from support.scenes import N, ramp, scene


class Lease:
    """As it ends, it notes what its array holds, and wipes that for the next borrower."""

    size = 2

    def __init__(self, array, log, name="lease"):
        self.array, self.log, self.name = array, log, name

    def __del__(self):
        self.log.append((self.name, int(self.array[-1])))
        self.array.fill(0)


class Token:
    pass


class Buffer(bytearray):
    pass


def with_a_callback(owner, x, log):
    log.append(weakref.ref(owner, lambda _: (log.pop(0), Lease(x, log))))
    return owner


def frames(x, log):
    try:
        yield x
        yield x
    finally:
        Lease(x, log)


def started(generator):
    next(generator)
    return generator


def closure_over(lease):
    return lambda: lease


# Each makes an object whose end looks at `x`, and then overwrites it.
OWNERS = {
    "__del__": Lease,
    "weak reference": lambda x, log: with_a_callback(Token(), x, log),
    "weak reference to an array": lambda x, log: with_a_callback(np.ones(N), x, log),
    "weak reference to a result": lambda x, log: with_a_callback(x * 2 + 1, x, log),
    "weak reference to a function": lambda x, log: with_a_callback(lambda: x, x, log),
    "base of a view": lambda x, log: with_a_callback(np.ones(N), x, log)[1:],
    "buffer of an array": lambda x, log: np.frombuffer(with_a_callback(Buffer(8), x, log)),
    "generator": lambda x, log: started(frames(x, log)),
    "containers": lambda x, log: [(1, {"lease": Lease(x, log)})],
    "attribute": lambda x, log: types.SimpleNamespace(lease=Lease(x, log)),
    "closure": lambda x, log: closure_over(Lease(x, log)),
    "bound method": lambda x, log: Lease(x, log).__del__,
    "iterator": lambda x, log: iter([Lease(x, log)]),
    "object array": lambda x, log: np.array([Lease(x, log)]),
}

# In each, `busy` leaves a read and a write of `x` waiting just before the owner is dropped.
DROPS = {
    "del": "owner = make(x, log); y = busy(x); del owner",
    "rebinding": "owner = make(x, log); y = busy(x); owner = y",
    "pop": "(make(x, log), y := busy(x))",
    "subscript": "y = [make(x, log), busy(x)][1]",
    "is": "make(x, log) is (y := busy(x))",
    "argument": "y = (lambda owner, y: y)(make(x, log), busy(x))",
    "builtin's argument": "len([make(x, log), y := busy(x)])",
    "unpacking": "_, y = make(x, log), busy(x); _, z = 1, 2",
    "return": "def inner():;  owner = make(x, log);  return busy(x); y = inner()",
    "break": "for _ in [1, make(x, log)]:;  y = busy(x);  break",
    "end of a loop": "for _ in (make(x, log), 1):;  y = busy(x)",
    "comprehension": "[y] = [busy(x) for owner in [make(x, log)]]",
    "unwinding": "try:;  make(x, log), (y := busy(x)), 1 // 0; except ZeroDivisionError:;  pass",
    "item": "box = [make(x, log)]; y = busy(x); box[0] = 1",
    "cell": "owner = make(x, log); lambda: owner; y = busy(x); owner = 1",
    "global": "global G; G = make(x, log); y = busy(x); del G",
    "default": "f = lambda owner=make(x, log): 1; y = busy(x); f = 1",
}


def busy(x):
    y = x * 2 + 1
    x += 5
    return y


@pytest.mark.parametrize("drop", DROPS.values(), ids=DROPS)
@scene
def test_each_owner_is_dropped_in_each_way(fuse, drop):
    text = f"{drop}; x += 100; z = x * 3 + y; log.append('end'); return y, z"
    fused, seen = fuse(function_of(text, "x, log, make", busy=busy)), {}
    for name, make in OWNERS.items():
        x, log = ramp(), []
        seen[name] = fused(x, log, make), x, log
        assert log.index("end") > 0
    return seen


@scene
def test_a_finalizer_within_the_call_that_ends_it(fuse):
    @fuse
    def function(x, log):
        lease = Lease(x, log)
        return busy(lease.array)

    return function(x := ramp(), log := []), x, log


@scene
def test_a_load_of_an_attribute_drops_its_object(fuse):
    def deposit(total, x, log):
        lease = Lease(x, log)
        total += lease.array
        return lease

    fused = fuse(lambda total, x, log: total // deposit(total, x, log).size + x)
    return fused(total := ramp(), ramp(), log := []), total, log


@scene
def test_a_loop_drops_its_generator(fuse):
    def first(x, log):
        for frame in frames(x, log):
            return frame * 10 + 1

    return fuse(lambda x, log: first(x, log) + x)(ramp(), log := []), log


@scene
def test_an_input_that_only_waiting_work_still_needs(fuse):
    @fuse
    def function(x, log):
        y = with_a_callback(np.arange(N), x, log) * 2 + 1
        x += 5
        return y + x

    return function(x := ramp(), log := []), x, log


@scene
def test_the_order_of_many(fuse):
    def inner(x, log, second):
        first, third = Lease(x, log, "first"), Lease(x, log, "third")  # noqa: F841
        x += 1
        del third
        x += 2
        return x * 2

    @fuse
    def function(x, log):
        late, early = Lease(x, log, "late"), Lease(x, log, "early")
        y = inner(x, log, Lease(x, log, "second")) + 1
        x += 3
        del early, late
        return y

    return function(x := ramp(), log := []), x, log


@scene
def test_an_object_that_its_holder_lets_go(fuse):
    @fuse
    def function(x, holder):
        lease = holder.lease
        holder.lease = None
        y = busy(x)
        del lease
        x += 100
        return y

    x, log = ramp(), []
    return function(x, types.SimpleNamespace(lease=Lease(x, log))), x, log


@scene
def test_more_objects_than_can_be_held_back(fuse):
    @fuse
    def function(x, log):
        leases = [Lease(x[: n + 1], log, n) for n in range(300)]
        tokens = [Token() for _ in range(3000)]
        for lease in leases:
            x += lease.size
        del tokens, lease
        x += 1
        del leases
        return x * 2 + 1

    return function(ramp(), log := []), log


@scene
def test_a_traceback_keeps_its_frames_owners(fuse):
    @fuse
    def function(x, log):
        lease = Lease(x, log)
        busy(lease.array)
        raise KeyError

    x, log = ramp(), []
    try:
        function(x, log)
    except KeyError:
        log.append("caught")
    return x, [*log]


@scene
def test_a_finalizer_that_calls_a_fused_function(fuse):
    doubled = fuse(lambda x: x * 2 + 1)

    class Reporter(Lease):
        def __del__(self):
            self.log.append(doubled(self.array))

    @fuse
    def function(x, log):
        reporter = Reporter(x, log)
        y = busy(x)
        del reporter
        return busy(y)

    return function(ramp(), log := []), log


def test_a_call_that_the_engine_lacks_keeps_no_frame_alive(python):
    """Each kind of call is typed once in a process."""
    code = """
        import gc, weakref, numpy as np, ufuncs

        @ufuncs.fuse
        def function(x):
            y = x.astype(np.float16)
            return weakref.ref(y), np.log(y) @ y

        gc.disable()
        assert function(np.ones(3000))[0]() is None
    """
    python(code=code, UFUNCS_FUSE="always")


@scene
def test_a_collection_that_the_function_asks_for(fuse):
    @fuse
    def function(x, log):
        cycle = [Lease(x, log)]
        cycle.append(cycle)
        y = busy(x)
        del cycle
        gc.collect(0)
        return y + x

    gc.disable()
    try:
        return function(ramp(), log := []), log
    finally:
        gc.enable()
