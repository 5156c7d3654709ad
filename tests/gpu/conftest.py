"""Every test here runs real shaders. Without OpenGL they skip, except in CI, where they fail."""

import os

import pytest

from ufuncs import gpu
from ufuncs.gpu import _calls, _device, _thread


@pytest.fixture(autouse=True)
def device():
    try:
        return _thread.call(lambda device: device)
    except gpu.GPUUnavailableError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture
def limit(device, monkeypatch):
    """Call with fields of `DeviceLimits` to make the device pass for a lesser one."""
    return lambda **limits: monkeypatch.setattr(device, "limits", device.limits._replace(**limits))


@pytest.fixture
def spy(monkeypatch):
    """Call with the name of a `Device` method to get a list of the arguments of its calls."""
    monkeypatch.setattr(_calls, "_MOST_POSTED_BYTES", -1)  # so that each is made before it returns

    def watch(name):
        calls, method = [], getattr(_device.Device, name)
        monkeypatch.setattr(
            _device.Device, name, lambda self, *args: calls.append(args) or method(self, *args)
        )
        return calls

    return watch


@pytest.fixture
def compiled(device, spy, monkeypatch):
    """The sources of the shaders that are compiled from now on."""
    sources, compile_ = [], device.context.compute_shader
    monkeypatch.setattr(
        device.context, "compute_shader", lambda source: sources.append(source) or compile_(source)
    )
    return sources
