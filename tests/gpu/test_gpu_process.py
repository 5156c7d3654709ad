"""Start-up, forks, exit and host applications: each in a fresh interpreter."""

import sys
import textwrap

import pytest

from ufuncs.gpu import _context

PRELUDE = """
import os, sys
import numpy as np
import ufuncs
from ufuncs import gpu

def works():
    return np.asarray(gpu.asarray([2**62 + 1, -7]) // 2).tolist() == [2**61, -4]

def reason():
    assert gpu.available() is False
    assert ufuncs.floor_div_int(7, 2) == 3
    try:
        gpu.asarray([1])
    except gpu.GPUUnavailableError as error:
        assert gpu._describe() == {"available": False, "reason": str(error)}
        return str(error)

large = np.zeros(2**20, np.int64)
"""

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs EGL and fork")


@pytest.fixture
def run(python):
    def output_of(script, **variables):
        done = python(code=PRELUDE + textwrap.dedent(script), **variables)
        assert "Traceback" not in done.stderr
        return done.stdout.strip()

    return output_of


@pytest.fixture
def mesa(device):
    if "Mesa" not in device.version:
        pytest.skip("needs Mesa's environment variables")


def test_nothing_starts_until_a_device_is_needed(run):
    script = """
        import threading
        gpu.offload([1, 2])
        print("moderngl" in sys.modules, threading.active_count())
    """
    assert run(script) == "False 1"


@pytest.mark.parametrize(
    ("setup", "cause", "cure"),
    [
        ("sys.modules['moderngl'] = None", "cannot be imported", "pip install 'moderngl"),
        ("import moderngl; del moderngl._store", "default context", "pip install 'moderngl"),
        ("import moderngl; moderngl.__version__ = '5.12.0'", "5.12.0", "pip install 'moderngl"),
        ("np.ma; sys.platform = 'darwin'", "macOS", "offload"),
    ],
)
def test_missing_software(run, setup, cause, cure):
    message = run(f"{setup}; assert gpu.offload(large) is large; print(reason())")
    assert cause in message
    assert cure in message


@linux_only
@pytest.mark.parametrize(
    "variables",
    [{"__EGL_VENDOR_LIBRARY_FILENAMES": "missing.json"}, {"MESA_GL_VERSION_OVERRIDE": "4.1"}],
    ids=["no driver", "old driver"],
)
def test_no_usable_driver(run, mesa, variables):
    message = run("assert gpu.offload(large) is large; print(reason())", **variables)
    assert "OpenGL 4.3" in message
    assert "libegl1" in message


def test_a_driver_without_int64(run, mesa):
    script = "print(gpu._describe()['int64'], works())"
    hidden = "-GL_ARB_gpu_shader_int64 -GL_AMD_gpu_shader_int64"
    assert run(script, MESA_EXTENSION_OVERRIDE=hidden) == "emulated True"


@pytest.mark.parametrize("choice", ["99", "-1", "no such card"])
def test_a_bad_choice_lists_the_devices(run, device, choice):
    script = """
        try:
            gpu.offload(large)
        except ValueError:
            print(reason())
    """
    message = run(script, UFUNCS_GPU_DEVICE=choice)
    assert repr(choice) in message
    assert device.name in message


@pytest.mark.parametrize(
    ("visible", "numbers", "hidden"),
    [
        (None, [0, 1], []),
        ("1", [None, 0], [0]),
        ("GPU-8932f937", [None, 0, None], [0, 2]),
        ("2, 0", [1, None, 0], [0, 1]),
        ("", [0, 1], [0, 1]),
        ("-1", [None], [0]),
        ("MIG-8932f937", [0], [0]),
        ("1", [0, 1], [0]),  # this driver takes no notice of the variable
        ("GPU-8932f937", [0, 1], [0, 1]),
        ("0", [0, 0], [0, 1]),
        ("0", [None], []),  # CUDA is not installed
        ("1", [None], [0]),
        ("0", [None, None], [0, 1]),
    ],
)
@linux_only
def test_cards_that_cuda_would_not_use(monkeypatch, visible, numbers, hidden):
    monkeypatch.delenv("GLCONTEXT_DEVICE_INDEX", raising=False)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.setattr(_context, "_cuda_numbers", lambda: dict(enumerate(numbers)))
    assert sorted(_context._hidden_cards()) == hidden


@linux_only
def test_hiding_cards_leaves_mesas_devices(run, mesa):
    assert run("print(works())", CUDA_VISIBLE_DEVICES="") == "True"


@linux_only
def test_when_every_device_is_hidden(run):
    script = "gpu._context._cuda_numbers = lambda: dict.fromkeys(range(64)); print(reason())"
    assert "CUDA_VISIBLE_DEVICES" in run(script, CUDA_VISIBLE_DEVICES="3", UFUNCS_GPU_DEVICE="")


@linux_only
@pytest.mark.parametrize(
    ("choice", "visible", "chosen"),
    [
        ("", "0", "Card A"),
        ("", "1", "Card B"),
        ("", "", "llvmpipe"),
        ("0", "0", "llvmpipe"),
        ("3", "0", "Card B"),
        ("card b", "", "Card B"),
    ],
)
def test_choosing_among_several_devices(run, choice, visible, chosen):
    """The one real device poses as four, of which the second will not open."""
    script = """
        gpu._context._cuda_numbers = lambda: {2: 0, 3: 1}
        import moderngl
        names = ["llvmpipe", None, "Card A", "Card B"]
        create = moderngl.create_context

        def pose(device_index, **settings):
            if device_index >= len(names):
                raise Exception(f"requested device index {device_index}, but found 4 devices")
            if names[device_index] is None:
                raise Exception("eglInitialize failed")
            context = create(**settings)
            context.info["GL_RENDERER"] = names[device_index]
            return context

        moderngl.create_context = pose
        assert works()
        print(gpu._describe()["device"])
    """
    assert run(script, UFUNCS_GPU_DEVICE=choice, CUDA_VISIBLE_DEVICES=visible) == chosen


FORK = """
sys.stdout.flush()
if os.fork() == 0:
    {child}
    sys.stdout.flush()
    os._exit(0)
assert os.wait()[1] == 0
assert works()
"""
HOST_CONTEXT = """
import moderngl
host = moderngl.create_context(
    standalone=True, backend="egl", libgl="libEGL.so.1", libegl="libEGL.so.1"
)
"""


@linux_only
@pytest.mark.parametrize("parent", ["resident = gpu.asarray([1]) // 2", HOST_CONTEXT])
def test_a_child_forked_after_gl_was_used_refuses(run, parent):
    child = "resident = None; assert gpu.offload(large) is large; print(reason())"
    assert "spawn" in run(parent + FORK.format(child=child))


@linux_only
def test_a_child_that_imports_the_module_only_after_the_fork(python):
    script = "if os.fork() == 0: print(ufuncs.gpu.available(), flush=True), os._exit(0)\nos.wait()"
    assert python(code="import os, ufuncs" + HOST_CONTEXT + script).stdout.strip() == "False"


@linux_only
def test_a_child_forked_earlier_works(run):
    assert run(FORK.format(child="print(works())")) == "True"


@linux_only
def test_beside_a_host_applications_context(run):
    script = """
        host.gc_mode = "auto"
        before = host.buffer(b"mine")
        assert works() and works()
        assert moderngl.get_context() is host
        after = host.buffer(b"ours")
        assert after.glo == before.glo + 1  # none of our buffers landed in its context
        assert works()
        print(before.read(), after.read(), host.error)
    """
    assert run(HOST_CONTEXT + textwrap.dedent(script)) == "b'mine' b'ours' GL_NO_ERROR"


def test_exit_handlers_work_and_late_finalizers_do_not_hang(run):
    script = """
        import atexit

        class Late:
            def __del__(self, available=gpu.available, write=os.write):
                write(1, b"%r" % available())

        atexit.register(lambda: print(works(), flush=True))
        resident, late = gpu.asarray([1]), Late()
    """
    assert run(script).split() == ["True", "False"]


def test_the_gl_thread_has_a_stack_of_its_own_size(run):
    script = """
        import threading
        try:
            threading.stack_size(small := 32768)
        except ValueError:  # the least on Arm, and from Python 3.14
            threading.stack_size(small := 2**18)
        print(np.asarray(gpu.asarray([-7, 7]) // 2), threading.stack_size() == small)
    """
    assert run(script).strip() == "[-4  3] True"
