"""Another thread never sees an unfilled array, and sees each write once it is told of it."""

import queue
import sys
import threading
import time
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.compare import assert_identical
from support.fusing import function_of, probing
from support.scenes import LARGE, N, ramp, scene

import ufuncs


@scene
def test_work_that_is_handed_to_threads(fuse):
    @fuse
    def function(x):
        x += 1
        y, out = x * 2, np.zeros(x.shape, int)

        def work(k):
            out[k::4] = y[k::4] * k + x[k::4]

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
            total = pool.submit(np.sum, out + 1).result()
        return out * 2, total

    return [function(ramp()) for _ in range(3)]


@scene
def test_a_thread_that_outlives_the_call(fuse):
    go, results = threading.Event(), []

    @fuse
    def function(x):
        y = x * 2 + 1
        thread = threading.Thread(target=lambda: go.wait() and results.append(y + 1))
        thread.start()
        return thread

    thread = function(x := ramp())
    x[:] = 0
    go.set()
    thread.join()
    return results


@scene
def test_another_thread_sees_a_write_once_it_is_told(fuse):
    x, written, seen = ramp(), threading.Event(), queue.Queue()
    watcher = threading.Thread(target=lambda: written.wait() and seen.put(x[0]))
    watcher.start()

    @fuse
    def function(x):
        x += 7
        written.set()
        return seen.get()

    return function(x), watcher.join()


@scene
def test_a_read_comes_before_its_owner_is_told_to_go_on(fuse):
    x, go, done = ramp(), threading.Event(), threading.Event()
    owner = threading.Thread(target=lambda: (go.wait(), x.fill(-1), done.set()))
    owner.start()

    @fuse
    def grab():
        snapshot = x * 2 + 1
        go.set()
        done.wait()
        return snapshot

    return grab(), owner.join()


@pytest.mark.parametrize(
    "text", ["with lock:;  x += 7;  x *= 2", "lock.acquire(); x += 7; x *= 2; lock.release()"]
)
def test_a_write_lands_before_its_lock_is_released(always_fused, text):
    lock, held = threading.Lock(), []
    with probing(lambda: held.append(lock.locked())):
        ufuncs.fuse(function_of(text, "x, lock"))(x := ramp(), lock)
    assert set(held) == {True}
    assert_identical(x, (ramp() + 7) * 2)


def test_updates_under_a_lock_are_never_lost(always_fused):
    total, lock = np.zeros(LARGE, int), threading.Lock()
    add = ufuncs.fuse(function_of("with lock:;  x[:] = x * 1 + 1", "x, lock"))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, [total] * 100, [lock] * 100))
    assert set(total) == {100}


@pytest.mark.parametrize("spin", ["while box.answer is None:;  pass", "while not answers:;  pass"])
@scene
def test_a_loop_spins_until_a_worker_has_seen_the_write(fuse, spin):
    request, box, answers = np.zeros(N, int), types.SimpleNamespace(answer=None), []

    def serve():
        deadline = time.monotonic() + 30  # only so that a failure ends
        while not request[-1] and time.monotonic() < deadline:
            time.sleep(0.001)
        box.answer = bool(request[-1])
        answers.append(box.answer)

    (worker := threading.Thread(target=serve)).start()
    ask = function_of(f"request[:] = x * 2 + 1; {spin}", "request, x, box, answers")
    fuse(ask)(request, ramp(), box, answers)
    worker.join()
    return answers


@pytest.mark.parametrize(
    "store",
    [
        "box.y = y",
        "items[0] = y",
        "items[:] = [y]",
        "items += [y]",
        "items.append(y)",
        "list.append(items, y)",
        "items = None; add = box.items.append; add(y)",
        "items = box.items; items.append(y)",
        "entries['y'] = y",
        "entries |= {'y': y}",
        "global G; G = y",
        "cell = y",
        "objects[0] = y",
    ],
)
def test_an_array_is_filled_before_it_is_published(always_fused, store):
    """The probe stands for a thread that looks while the barrier has yet to do its work."""
    text = f"cell = None; box.cell = lambda: cell; y = x * 2 + 1; {store}; return y + 1"
    function = function_of(text, "x, box, items, entries, objects")
    box, items, entries, objects = types.SimpleNamespace(y=None), [None], {}, np.empty(1, object)

    box.items = []

    def look():
        places = (
            box.y,
            *box.items,
            *items,
            *entries.values(),
            *objects,
            function.__globals__.get("G"),
            box.cell(),
        )
        seen.extend(np.array_equal(y, ramp() * 2 + 1) for y in places if y is not None)

    seen = []
    with probing(look):
        ufuncs.fuse(function)(ramp(), box, items, entries, objects)
    look()
    assert set(seen) == {True}


@scene
def test_a_write_that_is_made_at_once_comes_after_those_that_wait(fuse):
    """A worker may take the flag for a sign that the data is there."""

    def look():
        seen.add(int(flag[0]) <= int(data[-1]))

    data, flag, seen = np.zeros(N, int), np.zeros(1, "i1"), set()
    publish = fuse(function_of("data[:] = x * 0 + 1; flag[0] = 1", "x, data, flag"))
    publish(ramp(), data, flag)
    data[:] = flag[:] = 0
    with probing(look):
        publish(ramp(), data, flag)
    look()
    return seen


def test_numpy_is_never_patched_and_other_threads_see_nothing(always_fused):
    def look():
        return (
            dict(vars(np)),
            np.geterr(),
            type(np.zeros(3000)),
            sys.modules["numpy"],
            globals()["np"],
        )

    with ThreadPoolExecutor(1) as pool:
        before, seen = pool.submit(look).result(), []

        def function(x):
            out = np.zeros(x.shape)
            out[:] = np.asarray(x) * 2
            seen.append(pool.submit(look).result())
            seen.append(look())
            return out + 1

        assert ufuncs.explain(function, ramp()).passes
    for names, *rest in seen:
        assert all(names[name] is value for name, value in before[0].items())
        assert tuple(rest) == before[1:]


def test_from_many_threads(always_fused, eager_threads):
    fused = ufuncs.fuse(lambda x, k: (x + k) % 7)

    def call(n):
        x = np.arange(n * 10)[:: 1 + n % 2]
        report = ufuncs.explain(fused, x, n % 150)
        assert_identical(report.result, (x + n % 150) % 7)
        assert_identical(fused(x, n % 150), report.result)
        assert len(report.passes) == 1

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(call, range(1, 200)))
