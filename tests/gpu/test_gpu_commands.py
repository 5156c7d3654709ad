"""The GPU's part in ``python -m ufuncs``."""

import json
import sys

import pytest


def test_info_names_the_device_and_its_limits(python, device):
    report = python("-m", "ufuncs", "info", UFUNCS_GPU_DEVICE=device.name).stdout
    assert device.name in report
    assert str(device.limits.block_bytes) in report


def test_bench_checks_and_times_each_row(python, device):
    command = ("-m", "ufuncs", "bench", "--gpu", "--quick", "--json")
    report = json.loads(python(*command, UFUNCS_GPU_DEVICE=device.name).stdout)
    assert ("not GPU figures" in report["machine"]["gpu"]) != device.is_hardware
    resident = [row for row in report["rows"] if row["group"].startswith("resident")]
    assert len(report["rows"]) == 2 * len(resident) > 0
    assert all({"cpu", "copying shader"} < row["seconds"].keys() for row in resident)


@pytest.mark.skipif(sys.platform != "linux", reason="hides the driver from EGL")
def test_both_give_the_reason_when_there_is_no_device(python):
    no_driver = {"__EGL_VENDOR_LIBRARY_FILENAMES": "missing.json"}
    assert "OpenGL 4.3" in python("-m", "ufuncs", "info", **no_driver).stdout
    assert "OpenGL 4.3" in python("-m", "ufuncs", "bench", "--gpu", status=1, **no_driver).stderr


def test_a_bad_device_gets_one_line(python):
    result = python("-m", "ufuncs", "info", status=2, UFUNCS_GPU_DEVICE="no such card")
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert "UFUNCS_GPU_DEVICE" in result.stderr
