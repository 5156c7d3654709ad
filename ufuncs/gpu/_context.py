"""Choosing a device and opening an OpenGL context on it."""

import ctypes
import os
import sys
from collections.abc import Iterator
from typing import Any

_SOFTWARE = ("llvmpipe", "softpipe", "swrast", "swiftshader", "software", "basic render")
_MOST_DEVICES = 64
_EGL_EXTENSIONS, _EGL_CUDA_DEVICE_NV = 0x3055, 0x323A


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
    hidden = set() if choice else _hidden_cards()
    for index, context in _each_context(moderngl, hidden, failures):
        name = names[index] = context.info["GL_RENDERER"]
        if _is_chosen(choice, index, name):
            return context
        context.release()

    if hidden and not names:
        raise GPUUnavailableError(
            "CUDA_VISIBLE_DEVICES hides every card with OpenGL 4.3 that can be told apart; "
            "unset it, or name a card in UFUNCS_GPU_DEVICE"
        )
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


def _hidden_cards() -> set[int]:
    """If ``CUDA_VISIBLE_DEVICES`` is set, all of NVIDIA's cards but the first that it shows."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None or sys.platform == "win32" or os.environ.get("GLCONTEXT_DEVICE_INDEX"):
        return set()
    numbers, entries = _cuda_numbers(), visible.replace(" ", "").split(",")
    if not (entries[0].isdecimal() or entries[0].startswith("GPU-")):
        return set(numbers)
    known = [number for number in numbers.values() if number is not None]
    # The driver should number only the visible cards, from 0. One that numbers more ignores it.
    wanted = "0" if len(known) <= len(entries) else entries[0]
    chosen = [index for index, number in numbers.items() if str(number) == wanted]
    if not known and len(numbers) == 1 and entries[0] == "0":  # CUDA is not installed
        return set()
    return set(numbers) - set(chosen if len(chosen) == 1 else ())


def _cuda_numbers() -> dict[int, int | None]:
    """For the index of each device of NVIDIA's driver, its number in CUDA if it has one."""
    try:
        address_of = ctypes.CDLL("libEGL.so.1").eglGetProcAddress
    except OSError:
        return {}
    address_of.restype = pointer = ctypes.c_void_p
    addresses = [address_of(b"eglQueryDevice%bEXT" % name) for name in (b"s", b"String", b"Attrib")]
    if not all(addresses):
        return {}
    whole = ctypes.c_int
    list_devices = ctypes.CFUNCTYPE(whole, whole, pointer, pointer)(addresses[0])
    text_of = ctypes.CFUNCTYPE(ctypes.c_char_p, pointer, whole)(addresses[1])
    attribute_of = ctypes.CFUNCTYPE(whole, pointer, whole, pointer)(addresses[2])
    devices, count, number = (pointer * _MOST_DEVICES)(), whole(), ctypes.c_ssize_t()
    list_devices(_MOST_DEVICES, devices, ctypes.byref(count))
    return {
        index: number.value
        if attribute_of(own, _EGL_CUDA_DEVICE_NV, ctypes.byref(number))
        else None
        for index, own in enumerate(devices[: count.value])
        if b"EGL_NV_device_cuda" in (text_of(own, _EGL_EXTENSIONS) or b"")
    }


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


def _each_context(
    moderngl: Any, hidden: set[int], failures: list[str]
) -> Iterator[tuple[int, Any]]:
    """Opens one device after another, and notes in `failures` why any would not open."""
    # Windows offers one device, and glcontext's own variable overrides the index asked for.
    only_one = sys.platform == "win32" or os.environ.get("GLCONTEXT_DEVICE_INDEX")
    for index in sorted({*range(1 if only_one else _MOST_DEVICES)} - hidden):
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
