"""Detect a Jetson, offline CPU cores and the GPU."""

import ctypes
import platform
import re
from dataclasses import dataclass
from pathlib import Path

from robot_tral.errors import EngineError

_RELEASE_FILE = Path("/etc/nv_tegra_release")
_CPU_FOLDER = Path("/sys/devices/system/cpu")
# From cuda.h: CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, _MINOR and _MULTIPROCESSOR_COUNT.
_ATTRIBUTES = (75, 76, 16)


@dataclass(frozen=True)
class Gpu:
    name: str
    capability: str
    multiprocessors: int
    """Every Orin has one name and capability, but this differs by module and power mode."""


def is_jetson() -> bool:
    return "tegra" in platform.release() or _RELEASE_FILE.exists()


def jetson_linux() -> tuple[int, int] | None:
    """Return the L4T release, such as (36, 4) for JetPack 6.1, or None if no file gives it."""
    text = _RELEASE_FILE.read_text(errors="replace") if _RELEASE_FILE.exists() else ""
    release = re.search(r"R(\d+).*?REVISION: (\d+)", text)
    return (int(release[1]), int(release[2])) if release else None


def has_offline_cores() -> bool:
    """Return whether a CPU core is switched off, as in a Jetson's lower power modes."""
    lists = (_CPU_FOLDER / "present", _CPU_FOLDER / "online")
    return len({path.read_text() for path in lists if path.exists()}) > 1


def first_gpu() -> Gpu:
    """Return GPU 0 as the driver reports it. Its interface is the same in every CUDA version."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise _no_gpu("NVIDIA's driver is not installed") from error
    device = ctypes.c_int()
    if status := driver.cuInit(0) or driver.cuDeviceGet(ctypes.byref(device), 0):
        raise _no_gpu(f"NVIDIA's driver finds none, with error {status}")
    name = ctypes.create_string_buffer(256)
    driver.cuDeviceGetName(name, len(name), device)
    major, minor, multiprocessors = parts = [ctypes.c_int() for _ in _ATTRIBUTES]
    for part, attribute in zip(parts, _ATTRIBUTES, strict=True):
        driver.cuDeviceGetAttribute(ctypes.byref(part), attribute, device)
    return Gpu(name.value.decode(), f"{major.value}.{minor.value}", multiprocessors.value)


def _no_gpu(cause: str) -> EngineError:
    fix = (
        "Join the video and render groups, and start a container with --runtime nvidia"
        if is_jetson()
        else "Check that `nvidia-smi` works and that CUDA_VISIBLE_DEVICES does not hide it"
    )
    return EngineError(f"The GPU cannot be used ({cause}). {fix}; or give --device cpu.")
