"""Every test here runs real shaders. Without OpenGL they skip, except in CI, where they fail."""

import os

import pytest

from ufuncs import gpu
from ufuncs.gpu import _device, _thread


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

    def watch(name):
        calls, method = [], getattr(_device.Device, name)
        monkeypatch.setattr(
            _device.Device, name, lambda self, *args: calls.append(args) or method(self, *args)
        )
        return calls

    return watch
