"""Choosing a device and opening an OpenGL context on it."""

import os
import sys
from collections.abc import Iterator
from typing import Any

_SOFTWARE = ("llvmpipe", "softpipe", "swrast", "swiftshader", "software", "basic render")
_MOST_DEVICES = 64


class GPUUnavailableError(RuntimeError):
    """No GPU can be used. The message gives the cause and the cure.

    The rest of the package is not affected.
    """

    __module__ = "ufuncs.gpu"


class DeviceChoiceError(GPUUnavailableError, ValueError):
    """There are devices, but ``UFUNCS_GPU_DEVICE`` names none of them."""


def is_software(renderer: str) -> bool:
    """Whether a renderer of this name runs its shaders on the CPU."""
    return any(word in renderer.lower() for word in _SOFTWARE)


def open_context() -> Any:
    """A context on the chosen device, current on the calling thread."""
    if sys.platform == "darwin":
        raise GPUUnavailableError(
            "macOS has no OpenGL compute shaders; keep the arrays on the host, "
            "as ufuncs.gpu.offload does"
        )
    moderngl = _import_moderngl()
    choice = os.environ.get("UFUNCS_GPU_DEVICE", "").strip()
    names: dict[int, str] = {}
    failures: list[str] = []
    for index, context in _each_context(moderngl, failures):
        name = names[index] = context.info["GL_RENDERER"]
        if _is_chosen(choice, index, name):
            return context
        context.release()

    if not names:
        raise GPUUnavailableError(
            f"no device offers OpenGL 4.3 ({'; '.join(dict.fromkeys(failures))}). Install or "
            "update the GPU's driver; on Debian and Ubuntu, the packages libegl1 and "
            "libgl1-mesa-dri cover Intel and AMD"
        )
    if choice:
        listed = ", ".join(f"{index} ({name})" for index, name in names.items())
        raise DeviceChoiceError(
            f"UFUNCS_GPU_DEVICE={choice!r} matches no device with OpenGL 4.3; "
            f"give the number or part of the name of one of: {listed}"
        )
    return _create(moderngl, min(names))


def _is_chosen(choice: str, index: int, name: str) -> bool:
    if not choice:
        return not is_software(name)
    return int(choice) == index if choice.isdecimal() else choice.lower() in name.lower()


def _import_moderngl() -> Any:
    cure = "run: pip install 'moderngl>=5.13'"
    try:
        import moderngl
    except ImportError as error:
        raise GPUUnavailableError(f"moderngl cannot be imported ({error}); {cure}") from None
    # Earlier versions wrap the size of a buffer of 2 GiB or more, silently.
    if tuple(map(int, moderngl.__version__.split(".")[:2])) < (5, 13):
        raise GPUUnavailableError(f"moderngl {moderngl.__version__} is older than 5.13; {cure}")
    if not hasattr(getattr(moderngl, "_store", None), "default_context"):
        raise GPUUnavailableError(
            f"moderngl {moderngl.__version__} keeps its default context in a way that ufuncs does "
            "not know, so another library's context could be displaced; "
            "run: pip install 'moderngl==5.13.*'"
        )
    return moderngl


def _each_context(moderngl: Any, failures: list[str]) -> Iterator[tuple[int, Any]]:
    """Opens one device after another, and notes in `failures` why any would not open."""
    # Windows offers one device, and glcontext's own variable overrides the index asked for.
    only_one = sys.platform == "win32" or os.environ.get("GLCONTEXT_DEVICE_INDEX")
    for index in range(1 if only_one else _MOST_DEVICES):
        try:
            context = _create(moderngl, index)
        except Exception as error:  # moderngl raises nothing more specific
            if index and "requested device index" in str(error):
                return
            failures.append(str(error))
        else:
            yield index, context


def _create(moderngl: Any, index: int) -> Any:
    # EGL needs no display server. The libraries are named in full because the unversioned names
    # exist only where development packages are installed.
    egl = {"backend": "egl", "libgl": "libEGL.so.1", "libegl": "libEGL.so.1", "device_index": index}
    # A host application must go on finding its own context in moderngl.get_context().
    host_context = moderngl._store.default_context
    try:
        return moderngl.create_context(
            require=430, standalone=True, **({} if sys.platform == "win32" else egl)
        )
    finally:
        moderngl._store.default_context = host_context
